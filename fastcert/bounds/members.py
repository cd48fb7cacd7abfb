"""An ensemble as the subject of a sweep."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds.auto import plan
from fastcert.bounds.interval import Interval
from fastcert.bounds.problem import Problem
from fastcert.bounds.subject import Subject
from fastcert.problem.objective import Objective
from fastcert.problem.question import Question
from fastcert.problem.reach import Reach
from fastcert.problem.rules import VotingRule
from fastcert.problem.threat import edits_per_r
from fastcert.records.claims import Claim
from fastcert.records.setting import Setting


@dataclass(frozen=True)
class Members(Subject):
    rule: VotingRule
    reach: Reach
    block_size: int

    def problem(self, edits: int, effort: Effort) -> Problem:
        contested, safe = self.samples[self.safe_edits < edits], self.samplewise(edits)
        return Problem(self.rule, self.reach, edits, safe, contested, self.weight, effort, self.block_size)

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


def members_of(
    question: Question,
    safe_edits: np.ndarray,
    objective: Objective,
    setting: Setting,
    method: str,
    block_size: int,
) -> Members:
    samples, reach = np.flatnonzero((safe_edits >= 0) & (objective.weight > 0)), question.reach
    per_r = edits_per_r(question.threat)
    return Members(
        setting,
        samples,
        safe_edits[samples],
        objective.weight.astype(np.int64, copy=False),
        per_r,
        reach.max_edits,
        method,
        question.rule,
        reach,
        block_size,
    )
