from typing import Any

import numpy as np

class Walk:
    """One run over the moves of a layout."""

    chosen: memoryview
    best: memoryview

class MoveWalk(Walk):
    def __init__(self, layout: Any, chosen: np.ndarray) -> None: ...
    def run(self, slots: np.ndarray, proposals: np.ndarray, allowances: np.ndarray) -> None:
        """Put each proposed move in its slot, unless that loses more weight than its allowance."""

class MemberWalk(Walk):
    """For a layout in which move j is member j, and no slack passes the range of int16."""

    def __init__(self, layout: Any, chosen: np.ndarray, groups: np.ndarray) -> None: ...
    def run(self, heat: float, slots: np.ndarray, noise: np.ndarray, offsets: np.ndarray) -> None:
        """Release the member in each of `slots` in turn, and draw its successor from the same group.

        `noise` holds Gumbel variates. From its offset on, a step reads one for each member and 63 more.
        """
