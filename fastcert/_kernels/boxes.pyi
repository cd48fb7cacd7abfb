from collections.abc import Callable

import numpy as np

class Search:
    """Maximise the weight of the samples that have a pair with `x[rival] + x[own] >= rhs`.

    The variables are each class's insertions, and then its deletions. `pairs` holds (sample, rival, own, rhs)
    in order of sample, each within the budget's reach. With `modify`, each half has the budget to itself.
    """

    work: int
    """Done so far, in about the cost of looking at a pair."""
    best: int
    attack: np.ndarray
    """It flips at least the weight `best`."""
    top: int
    """The bound that the latest tree proves."""

    def __init__(
        self,
        pairs: np.ndarray,
        weight: np.ndarray,
        n_classes: int,
        budget: int,
        modify: bool,
        most_nodes: int,
    ) -> None: ...
    def root_bound(self) -> int:
        """A target that a tree of one leaf meets."""

    def prove(
        self, target: int, most_work: int, stopped: Callable[[], bool], high: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None:
        """Show that no x up to `high` flips more than `target` or `best`. Return the tree of a `BoxProof`."""
