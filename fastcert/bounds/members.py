"""An ensemble as the subject of a sweep."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.auto import plan
from fastcert.bounds.interval import Interval
from fastcert.bounds.problem import Problem
from fastcert.bounds.subject import Subject
from fastcert.problem.reach import Reach
from fastcert.problem.rules import VotingRule
from fastcert.records.claims import Claim


@dataclass(frozen=True)
class Members(Subject):
    rule: VotingRule
    reach: Reach
    block_size: int

    def problem(self, edits: int, effort: Effort) -> Problem:
        contested, safe = self.samples[self.safe_edits < edits], self.samplewise(edits)
        return Problem(self.rule, self.reach, edits, safe, contested, self.weight, effort, self.block_size)

    def seconds(self, edits: int) -> float:
        is_bounded = self.method in ("auto", "moment")
        return costs.budget_seconds(self._n_contested(edits), self.reach.n_members) if is_bounded else 0.0

    def n_bytes(self, edits: int) -> int:
        return costs.budget_bytes(self._n_contested(edits), self.rule.cells_a_sample, self.reach.n_members)

    def _n_contested(self, edits: int) -> int:
        return int(np.count_nonzero(self.safe_edits < edits))

    def tighten(self, edits: int, known: Interval, effort: Effort, *, again: bool) -> Iterator[Interval]:
        problem = self.problem(edits, effort)
        if len(known.moves) < self.reach.quotas(edits).sum():
            # The methods swap moves, so they need an attack that uses the whole budget.
            full = problem.attacked(self.reach.extended(known.moves, edits))
            yield (known := replace(known, upper=full.upper, moves=full.moves))
        if not (known.closed or effort.spent):
            yield from plan(self.method, again=again)(problem, known, effort)

    def with_attack(self, claim: Claim, moves: np.ndarray) -> Claim:
        members = tuple(self.reach.members(moves).tolist())
        return replace(claim, attack=members, attack_rows=self.reach.edited_rows(np.sort(moves)))
