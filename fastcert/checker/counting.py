"""Counting in bounded memory."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

BATCH_CELLS = 1 << 21
_FEW_VALUES = 16


def batches(indices: np.ndarray, cells_each: int) -> Iterator[np.ndarray]:
    """Cut `indices` into pieces that each stand for a small array."""
    step = max(1, BATCH_CELLS // max(1, cells_each))
    for start in range(0, len(indices), step):
        yield indices[start : start + step]


def count(mask: np.ndarray) -> np.ndarray:
    """The true entries in each line of a matrix. Packing them first is ten times as fast as adding them."""
    return np.bitwise_count(np.packbits(mask, axis=1)).sum(axis=1, dtype=int)


def tally(values: np.ndarray, n: int) -> np.ndarray:
    """How often each of 0, ..., n - 1 occurs in each line of a matrix. An entry of n is not counted."""
    if n <= _FEW_VALUES:
        return np.column_stack([count(values == value) for value in range(n)])
    cells = values + (n + 1) * np.arange(len(values))[:, None]
    return np.bincount(cells.ravel(), minlength=(n + 1) * len(values)).reshape(-1, n + 1)[:, :n]


def levels(gain: np.ndarray) -> np.ndarray:
    """For each line, how many gains are at least 1, 2, ..., in some order.

    A gain of j is counted at j levels, so the k largest gains add up to `minimum(levels, k).sum()`.
    """
    return tally(gain, int(gain.max(initial=0)) + 1)[:, :0:-1].cumsum(axis=1)


def by_group(gain: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """The columns of each group. `groups` numbers them, in rising order."""
    return [gain[:, a:b] for a, b in pairwise([0, *np.bincount(groups).cumsum()])]
