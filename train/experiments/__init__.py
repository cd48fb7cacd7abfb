"""The paper's experiments: train, certify, and write the page of results."""
