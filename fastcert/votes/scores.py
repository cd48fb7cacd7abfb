"""The vote that each member's scores amount to."""

from typing import Any

import numpy as np

from fastcert._runtime.chunks import chunks
from fastcert.votes.classes import value_of
from fastcert.votes.coding import CHUNK, index_type


def first_choices(scores: np.ndarray, silent: np.ndarray | None) -> np.ndarray:
    """The first highest class of each ballot. Only those marked `silent` may hold NaN."""
    votes = np.empty(scores.shape[:2], index_type(scores.shape[2]))
    for rows in chunks(len(scores), CHUNK // scores[0].size):
        chunk = scores[rows]
        votes[rows] = chunk.argmax(axis=2)
        if chunk.dtype.kind == "f" and np.isnan(chunk.max()):
            broken = np.isnan(chunk).any(axis=2) & (True if silent is None else ~silent[rows])
            for sample, member in np.argwhere(broken)[:1]:
                raise ValueError(
                    f"scores[{rows.start + sample}, {member}] holds NaN; "
                    "a member abstains where all of its scores are the value of --abstain"
                )
    return votes


def abstentions(scores: np.ndarray, abstain: Any) -> np.ndarray:
    """Marks the ballots in which every score is `abstain`."""
    value = value_of(abstain)
    if isinstance(value, str):
        raise ValueError(f"scores are numbers, so none of them is the abstention {abstain!r}")
    parts = (scores[rows] for rows in chunks(len(scores), CHUNK // scores[0].size))
    return np.concatenate(
        [(np.isnan(part) if value is None else part == value).all(axis=2) for part in parts]
    )
