"""The rows that members vote on, and how far they can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fastcert.ensemble.intake import SourceRows
from fastcert.ensemble.tables.words import counted

_SHARE = 0.2


def held_out(keys: np.ndarray) -> np.ndarray:
    """Mark about a fifth of the rows for testing, each by its own key, so that no row moves another."""
    return keys < _SHARE * 2.0**64


@dataclass(frozen=True)
class Holdout:
    """The test rows."""

    rows: SourceRows
    cut: bool
    """Whether they were cut from the training rows."""
    notices: tuple[str, ...]

    @property
    def origin(self) -> str:
        """Words that follow "test rows"."""
        name = self.rows.path.absolute().name
        return f"held out from {name}, which the attacker can write to" if self.cut else f"from {name}"

    @classmethod
    def cut_from(cls, rows: SourceRows) -> tuple[SourceRows, Self]:
        """Divide rows into training and test rows.

        A contributor's rows fall on one side, and so do copies that have none. Copies are tested once.
        """
        marked = held_out(rows.content_keys() if rows.contributors is None else rows.contributors)
        if marked.all() or not marked.any():
            units = "distinct rows" if rows.contributors is None else "contributors"
            raise ValueError(f"too few {units} to hold some out; give --test")
        tested = rows.take(marked)
        repeats = _repeats(tested)
        trained, tested = rows.take(~marked), tested.take(~repeats)
        notices = [] if rows.contributors is None else _leaks(tested, trained)
        if repeats.any():
            notices.append(f"Counted each held-out row once, leaving out {counted(repeats.sum(), 'repeat')}.")
        return trained, cls(tested, True, tuple(notices))

    @classmethod
    def given(cls, tested: SourceRows, trained: SourceRows) -> Self:
        """Every row of the user's own file stays, so that the votes line up with it."""
        repeats = _share("Repeats of an earlier test row, each counted", _repeats(tested))
        return cls(tested, False, (*repeats, *_leaks(tested, trained)))


def _repeats(rows: SourceRows) -> np.ndarray:
    return pd.DataFrame({"key": rows.content_keys(), "label": rows.labels}).duplicated().to_numpy()


def _leaks(tested: SourceRows, trained: SourceRows) -> list[str]:
    return _share(
        "Test rows that are also training rows", np.isin(tested.content_keys(), trained.content_keys())
    )


def _share(what: str, mask: np.ndarray) -> list[str]:
    return [f"{what}: {mask.sum():,} of {len(mask):,}."] if mask.any() else []
