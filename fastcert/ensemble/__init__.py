"""Train ensembles in which one edit of the training set changes only the members that the design allows."""
