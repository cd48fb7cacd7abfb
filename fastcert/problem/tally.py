"""Counts of small whole numbers along the rows of a matrix."""

import numpy as np

from fastcert._kernels import tally as kernels
from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort

_WORTH_A_THREAD = 1 << 21


def tally(values: np.ndarray, n_values: int) -> np.ndarray:
    """How often each of `range(n_values)` occurs in each row. No other value may occur."""
    counts = np.zeros((len(values), n_values), np.int32)
    kernels.tally(np.ascontiguousarray(values), _scratch(n_values), counts)
    return counts


def top_two(
    votes: np.ndarray, jobs: int = 1, abstain: int | None = None, void: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's winner, its votes, the runner-up and its votes. Ties go to the smaller class.

    Votes for `abstain` do not count, and nor do `void` of the votes for class 0.
    """
    out = np.empty((4, len(votes)), np.int32)
    n_values = 256 if votes.itemsize == 1 else int(votes.max(initial=0)) + 1

    def count(part: slice) -> None:
        own = np.ascontiguousarray(votes[part])
        kernels.top_two(own, _scratch(n_values), abstain or -1, void, out, part.start)

    n_parts = min(jobs, votes.size // _WORTH_A_THREAD) or 1
    Effort(jobs).map(count, chunks(len(votes), -(-len(votes) // n_parts)))
    return out[0], out[1], out[2], out[3]


def _scratch(n_values: int) -> np.ndarray:
    return np.zeros((n_values + 4, kernels.TILE_ROWS), np.int32)
