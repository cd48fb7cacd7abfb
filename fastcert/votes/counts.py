"""Validate the counts of a radius neighbours classifier."""

from typing import Any

import numpy as np

from fastcert.files.cells import as_array
from fastcert.files.limits import MAX_CLASSES, check_size
from fastcert.records.ballots import Ballots
from fastcert.records.names import NEIGHBORS
from fastcert.votes.classes import Classes

MAX_COUNT = 2**29


def as_counts(counts: Any, classes: Classes | None) -> Ballots:
    """Ballots that hold, for each sample and class, how many training rows are near."""
    if not isinstance(counts, Ballots):
        array = as_array(counts, "counts")
        if array.ndim != 2 or not array.size or not 2 <= array.shape[1] <= MAX_CLASSES:
            raise ValueError(
                f"counts must have shape (samples, 2 to {MAX_CLASSES:,} classes), not {array.shape}"
            )
        check_size("counts", array.shape, array.itemsize)
        in_range = array.dtype.kind in "iuf" and 0 <= array.min().item() <= array.max().item() <= MAX_COUNT
        if not in_range or (array.dtype.kind == "f" and (array % 1).any()):
            raise ValueError(f"counts must be whole numbers from 0 to {MAX_COUNT:,}")
        names = classes.names if classes else None
        if names and len(names) != array.shape[1]:
            raise ValueError(f"the counts have {array.shape[1]} classes, but {len(names)} are named")
        counts = Ballots(array.astype(np.int32, copy=False), None, names, None, array.shape[1], NEIGHBORS)
    if counts.aggregation != NEIGHBORS:
        raise ValueError("the design 'neighbors' needs counts, but these are members' votes")
    return counts
