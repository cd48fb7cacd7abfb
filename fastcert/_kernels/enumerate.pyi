from typing import Any

import numpy as np

BITS: int
"""The tails in a vector."""
RESERVED: int
"""The vectors at the start of a table, before its levels."""

class Search:
    """One thread's search among up to `BITS` tails, whose levels are in `table`."""

    best: memoryview
    to_beat: int
    """The weight that `best` meets."""

    def __init__(
        self, layout: Any, order: Any, table: np.ndarray, tails: np.ndarray, start: np.ndarray, to_beat: int
    ) -> None: ...
    def run(self, heads: np.ndarray, n_tails: np.ndarray) -> None:
        """Try each head with its first `n_tails` tails, and keep the best set."""
