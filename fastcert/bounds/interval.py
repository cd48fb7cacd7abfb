"""What is known about one budget."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fastcert.records.proofs import Checkable, Proof


@dataclass(frozen=True)
class Interval:
    """`lower <= surviving weight <= upper`, with what each end rests on."""

    lower: int
    upper: int
    moves: np.ndarray
    """The attack that leaves `upper`."""
    method: str = "samplewise"
    proof: Proof | None = None
    checkable: Checkable | None = None
    """The best bound so far whose proof is not a search."""
    notes: tuple[str, ...] = ()
    """Each size or cap that held `lower` down."""

    @property
    def closed(self) -> bool:
        return self.lower >= self.upper

    def noting(self, *notes: str) -> Interval:
        return replace(self, notes=tuple(dict.fromkeys(self.notes + notes)))

    def __and__(self, other: Interval) -> Interval:
        """The intersection. Where the two agree, the evidence of the first is kept."""
        proven = other if other.lower > self.lower else self
        if other.lower == self.lower:
            proven = proven.noting(*other.notes)
        attacked = other if other.upper < self.upper else self
        checkable = max(filter(None, (self.checkable, other.checkable)), key=lambda c: c.lower, default=None)
        return replace(proven, upper=attacked.upper, moves=attacked.moves, checkable=checkable)
