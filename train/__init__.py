"""The paper's networks, data sets and experiments. Run its modules from the repository's root."""
