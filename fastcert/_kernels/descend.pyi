from typing import Any

import numpy as np

class Descent:
    """A search for a set as large as `start` that meets more than `to_beat`.

    The layout holds deficits: `-rhs` is the slack if every member taken has the top gain, and a column is
    what one member takes off it. `worth` is a sample's weight at the first constraint of each of its clauses.
    """

    best: memoryview
    to_beat: int
    tries_left: int
    """The work that it may still do, in members looked at. The search is complete only if some is left."""

    def __init__(self, layout: Any, worth: np.ndarray, start: np.ndarray, to_beat: int) -> None: ...
    def run(self, first: int) -> None:
        """Search the sets whose lowest member is `first`."""
