"""The question that every method answers, and the form of the answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.constraints import Dispute, Rows, find_dispute
from fastcert.problem.reach import Reach
from fastcert.problem.rules import Election
from fastcert.records.names import BLOCK_SIZE


@dataclass(frozen=True)
class Interval:
    """`lower <= survivors <= upper`, with what each end rests on."""

    lower: int
    upper: int
    moves: np.ndarray
    """The attack that leaves `upper`."""
    method: str = "samplewise"
    proof: dict[str, Any] | None = None

    @property
    def closed(self) -> bool:
        return self.lower >= self.upper

    def __and__(self, other: Interval) -> Interval:
        """The intersection. Where the two agree, the evidence of the first is kept."""
        proven = other if other.lower > self.lower else self
        attacked = other if other.upper < self.upper else self
        return replace(proven, upper=attacked.upper, moves=attacked.moves)


@dataclass(frozen=True)
class Problem:
    """How many predictions survive `edits` edits: `n_safe`, and some of the `contested`."""

    election: Election
    reach: Reach
    edits: int
    n_safe: int
    contested: np.ndarray
    block_size: int = field(default=BLOCK_SIZE, kw_only=True)

    @cached_property
    def dispute(self) -> Dispute:
        return find_dispute(self.election, self.reach, self.contested, self.edits)

    @property
    def rows(self) -> Rows:
        return self.dispute.rows

    def attacked(self, moves: np.ndarray) -> Interval:
        """The interval that an attack gives. Its flips are re-counted from the ballots, not from the rows."""
        flips = self.election.count_flips(self.contested, self.reach.members(moves))
        return Interval(self.n_safe, self.n_safe + len(self.contested) - flips, moves)

    def proved(self, known: Interval, most_met: int, method: str, **evidence: Any) -> Interval:
        """`known`, tightened by a proof that no attack flips a weight of more than `most_met` in the rows."""
        lower = self.n_safe + len(self.contested) - len(self.dispute.lost) - most_met
        return known & replace(known, lower=lower, method=method, proof={"edits": self.edits, **evidence})


Method = Callable[[Problem, Interval, Effort], Iterator[Interval]]
"""Given what is known, yield sound intervals as they are found. Return when done or out of effort."""
