"""The named choices of the API and the command line. Free of imports, so that `--help` starts at once."""

METHODS = ("auto", "samplewise", "exact", "milp", "decomposition", "moment")
SEARCHES = ("exact", "milp", "decomposition")
"""The methods that leave no proof to check, but by searching again."""
BOXES = "boxes"
"""What proves a bound for radius neighbours, under `auto` or `exact`."""
METRICS = ("accuracy", "robustness", "balanced", "recall")
AGGREGATIONS = ("plurality", "runoff")
"""The voting rules for classes. Regression's is `MEDIAN`."""
MEDIAN = "median"
DESIGNS = ("partition", "hash", "finite", "bootstrap")
"""The ways in which the trainers give rows to members."""
OVERLAP = "overlap"
"""The design of which all that is known is how many members one edit can control."""
NEIGHBORS = "neighbors"
"""The design and the voting rule in which each training row votes on the samples that it is near."""
THREATS = ("insert-delete", "modify")
UNITS = ("row", "contributor")
BLOCK_SIZE = 50
