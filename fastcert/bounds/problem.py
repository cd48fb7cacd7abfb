"""The question that every method answers, for one budget."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.interval import Interval
from fastcert.problem.constraints import Constraints
from fastcert.problem.presolve import Presolved, presolve
from fastcert.problem.reach import Reach
from fastcert.problem.rules import VotingRule
from fastcert.records.names import BLOCK_SIZE
from fastcert.records.proofs import Checkable, Proof, SearchProof


@dataclass(frozen=True)
class Problem:
    """How much weight survives `edits` edits: `safe`, and some of that of the `contested` samples."""

    rule: VotingRule
    reach: Reach
    edits: int
    safe: int
    contested: np.ndarray
    weight: np.ndarray
    """Of every sample."""
    effort: Effort = field(default_factory=Effort)
    """All that this budget may take, which sets how many constraints it can afford."""
    block_size: int = BLOCK_SIZE

    @cached_property
    def presolved(self) -> Presolved:
        room = min(costs.MOST_CELLS, costs.CELLS_A_SECOND * self.effort.seconds_left)
        return presolve(
            self.rule, self.reach, self.contested, self.weight, self.edits, room, self.effort.share(0.5)
        )

    @property
    def constraints(self) -> Constraints:
        return self.presolved.constraints

    @cached_property
    def typical_weight(self) -> float:
        """1 for a count. A heuristic that is tuned to counts divides the weights by this."""
        return float(self.weight[self.contested].mean())

    @property
    def notes(self) -> tuple[str, ...]:
        if not (n_left_out := len(self.presolved.left_out)):
            return ()
        full = self.constraints.gain.size > costs.MOST_CELLS / 2
        cause = f"the cap of {costs.MOST_CELLS >> 30} GiB" if full else "the time limit"
        return (f"{cause} left no room for the constraints of {n_left_out:,} samples, which count as lost",)

    def attacked(self, moves: np.ndarray) -> Interval:
        """The interval that an attack gives. Its flips are counted from the ballots, not the constraints."""
        honest = np.ones(self.reach.n_members, bool)
        honest[self.reach.members(moves)] = False
        survivors = self.contested[~self.rule.flips(self.contested, honest)]
        return Interval(self.safe, self.safe + int(self.weight[survivors].sum()), moves)

    def survivors(self, most_met: int) -> int:
        """The least weight that survives, if no attack flips more than `most_met` in the constraints."""
        gone = self.weight[self.presolved.lost].sum() + self.weight[self.presolved.left_out].sum()
        return self.safe + int(self.weight[self.contested].sum() - gone) - most_met

    def proved(self, known: Interval, most_met: int, method: str, proof: Proof) -> Interval:
        """`known`, tightened by a proof that no attack flips more than `most_met` in the constraints."""
        lower = self.survivors(most_met)
        checkable = None if isinstance(proof, SearchProof) else Checkable(lower, proof)
        found = replace(known, lower=lower, method=method, proof=proof, checkable=checkable, notes=self.notes)
        return known & found


Step = Callable[[Problem, Interval, Effort], Iterator[Interval]]
"""Given what is known, yield sound intervals as they are found. Return when done or out of effort."""
