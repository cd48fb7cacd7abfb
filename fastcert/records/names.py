"""The named choices of the API and the command line. Free of imports, so that `--help` starts at once."""

METHODS = ("auto", "samplewise", "exact", "milp", "decomposition", "moment")
METRICS = ("accuracy", "robustness", "balanced", "recall")
AGGREGATIONS = ("plurality", "runoff")
"""The voting rules for classes. Regression's is `MEDIAN`."""
MEDIAN = "median"
DESIGNS = ("partition", "hash", "finite", "bootstrap")
"""The ways in which the trainers give rows to members."""
OVERLAP = "overlap"
"""The design of which all that is known is how many members one edit can control."""
THREATS = ("insert-delete", "modify")
UNITS = ("row", "contributor")
BLOCK_SIZE = 50
