"""The rows that members vote on, and how far they can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fastcert.ensemble.hashing import row_keys
from fastcert.ensemble.tables.schema import Rows
from fastcert.ensemble.tables.words import counted

_SHARE = 0.2


def held_out(X: pd.DataFrame) -> np.ndarray:
    """Mark about a fifth of the rows for testing, each by its own hash, so that no row moves another."""
    return row_keys(X) < _SHARE * 2.0**64


@dataclass(frozen=True)
class Holdout:
    """The test rows."""

    rows: Rows
    origin: str
    """Words that follow "test rows"."""
    notices: tuple[str, ...]

    @classmethod
    def cut_from(cls, rows: Rows) -> tuple[Rows, Self]:
        """Divide a table into training and test rows. Copies fall on one side, and are tested once."""
        marked = held_out(rows.X)
        if marked.all() or not marked.any():
            raise ValueError("too few distinct rows to hold some out; give --test")
        tested = rows.take(marked)
        repeats = _repeats(tested)
        notice = f"Counted each held-out row once, leaving out {counted(repeats.sum(), 'repeat')}."
        origin = f"held out from {rows.table.path.name}, which the attacker can write to"
        return rows.take(~marked), cls(tested.take(~repeats), origin, (notice,) if repeats.any() else ())

    @classmethod
    def given(cls, tested: Rows, trained: Rows) -> Self:
        """Every row of the user's own file stays, so that the votes line up with it."""
        counts = {
            "Repeats of an earlier test row, each counted": _repeats(tested).sum(),
            "Test rows that are also training rows": np.isin(row_keys(tested.X), row_keys(trained.X)).sum(),
        }
        notices = [f"{what}: {count:,} of {len(tested.X):,}." for what, count in counts.items() if count]
        return cls(tested, f"from {tested.table.path.name}", tuple(notices))


def _repeats(rows: Rows) -> np.ndarray:
    return pd.DataFrame({"key": row_keys(rows.X), "label": rows.labels}).duplicated().to_numpy()
