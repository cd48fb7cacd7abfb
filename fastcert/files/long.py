"""Tables with a row for each vote: (sample, member, vote)."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from fastcert.files.held import Held

if TYPE_CHECKING:
    import pandas as pd

_MOST_CELLS_A_ROW = 100


def check_wide(columns: Sequence[np.ndarray]) -> None:
    """Refuse a few columns in which two form a grid, with each pair of their values once, as no votes do."""
    for pair in combinations(columns if 3 <= len(columns) <= 8 else [], 2):
        head = list(zip(*(map(str, column[:64]) for column in pair), strict=True))
        if len(head) < 8 or len(set(head)) < len(head):
            continue
        a, b = (np.unique(c.astype(str) if c.dtype == object else c, return_inverse=True)[1] for c in pair)
        n_a, n_b = a.max() + 1, b.max() + 1
        is_grid = min(n_a, n_b) > 1 and len(np.unique(a * n_b + b)) == len(a) >= 0.8 * n_a * n_b
        # A short grid can arise by chance, but not in runs.
        in_runs = np.count_nonzero(np.diff(a)) < n_a or np.count_nonzero(np.diff(b)) < n_b
        if is_grid and (len(a) >= 24 or (in_runs and len(a) == n_a * n_b)):
            raise ValueError(
                "it looks like a long table, with a row for each sample and member; if so, name its columns "
                "with --long SAMPLE,MEMBER,VOTE, and if not, pass --axes samples,members"
            )


def widen(frame: pd.DataFrame, columns: Sequence[int], label: int | None, gaps: bool) -> Held:
    """Samples and members rise if they are numbers, and otherwise come in the order of their first rows."""
    if len(columns) != 3 or frame.empty:
        raise ValueError("--long must name three columns of a table with rows: SAMPLE,MEMBER,VOTE")
    sample, member, vote = (frame.iloc[:, i] for i in columns)
    (rows, samples), (places, members) = (c.factorize(sort=c.dtype.kind in "iuf") for c in (sample, member))
    if (unnamed := (rows < 0) | (places < 0)).any():
        raise ValueError(f"row {unnamed.argmax()} names no sample or no member")
    n_cells = len(samples) * len(members)
    if n_cells > len(frame) * (_MOST_CELLS_A_ROW if gaps else 1):
        raise ValueError(
            f"it has {len(frame):,} votes for {len(samples):,} samples by {len(members):,} members; "
            "pass --abstain nan if the missing ones, up to 99 in 100, are abstentions"
        )
    source = np.full((len(samples), len(members)), -1)
    source[rows, places] = np.arange(len(frame))
    for row in np.flatnonzero(source[rows, places] != np.arange(len(frame)))[:1]:
        raise ValueError(f"member {str(member.iloc[row])!r} votes twice on sample {str(sample.iloc[row])!r}")
    votes = vote.to_numpy()[source]
    if n_cells > len(frame):
        votes = np.where(source < 0, np.nan, votes if votes.dtype.kind in "iuf" else votes.astype(object))

    labels = None
    reading = [
        f"Each row is one vote: that of {member.name!r} on {sample.name!r}, in the column {vote.name!r}."
    ]
    if label is not None:
        true, any_row = frame.iloc[:, label], source.max(axis=1)
        codes = true.factorize()[0]
        for row in np.flatnonzero(codes != codes[any_row][rows])[:1]:
            raise ValueError(f"sample {str(sample.iloc[row])!r} has two labels")
        labels = true.to_numpy()[any_row]
        reading.append(f"The labels are the column {true.name!r}.")
    return Held(votes, labels, np.asarray(samples), reading=tuple(reading), certain=True)
