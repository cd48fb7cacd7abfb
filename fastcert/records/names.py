"""The named choices of the API and the command line. Free of imports, so that `--help` starts at once."""

METHODS = ("auto", "samplewise", "exact", "milp", "decomposition", "moment")
AGGREGATIONS = ("plurality", "runoff")
DESIGNS = ("partition", "hash", "finite", "bootstrap")
THREATS = ("insert-delete", "modify")
BLOCK_SIZE = 50
