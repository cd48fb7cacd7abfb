"""From a subject to its claims: choose the budgets, sweep them, and write the answers down."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert._runtime.signals import winding_down
from fastcert.bounds import grid
from fastcert.bounds.interval import Interval
from fastcert.bounds.members import Members
from fastcert.bounds.neighbors import Neighbors
from fastcert.bounds.subject import Subject
from fastcert.bounds.sweep import Sweep
from fastcert.problem.objective import Objective
from fastcert.problem.question import MembersQuestion, NeighborsQuestion, Question
from fastcert.records.claims import Claim, Claims
from fastcert.records.proofs import SearchProof
from fastcert.records.setting import Setting


def subject_of(
    question: Question,
    safe_edits: np.ndarray,
    objective: Objective,
    setting: Setting,
    method: str,
    block_size: int,
) -> Subject:
    samples = np.flatnonzero((safe_edits >= 0) & (objective.weight > 0))
    shared = setting, samples, safe_edits[samples], objective.weight.astype(np.int64), question.edits_per_r
    if isinstance(question, NeighborsQuestion):
        return Neighbors(*shared, question.vote.max_edits, method, question.vote)
    assert isinstance(question, MembersQuestion)
    return Members(*shared, question.reach.max_edits, method, question.rule, question.reach, block_size)


def trace(
    subject: Subject, chosen: list[int] | None, effort: Effort, *, progress: bool, partial: bool
) -> Claims[Claim]:
    """Certify the `chosen` budgets, or else a grid that covers the curve and finds its median."""
    sweep, budgets = Sweep(subject, progress), set[int]()
    radii = np.unique(subject.safe_edits // subject.edits_per_r).tolist()
    stairs = () if chosen else tuple((r, subject.samplewise(subject.edits(r))) for r in radii if r)

    def add(new: Iterable[int]) -> None:
        budgets.update(new)
        sweep.add(map(subject.edits, budgets))

    def near_median() -> list[int]:
        intervals = sweep.intervals()
        return grid.toward_median(
            {r: intervals[subject.edits(r)].lower for r in budgets}, subject.setting.total
        )

    add(chosen or subject.covering())
    with winding_down(effort) if partial else nullcontext():
        sweep.solve(effort)
        # More time raises the curve, so the median is sought again in the time that is kept back.
        for share in (1.0,) if chosen else (0.8, 1.0):
            while not (chosen or effort.spent) and (near := near_median()):
                add(near)
                sweep.solve(effort)
            sweep.refine(effort.share(share))
    # The radii alone may put the median past the last budget that there was time to try.
    if stairs and effort.spent:
        add([max((r for r, count in stairs if 2 * count >= subject.setting.total), default=0)])
    intervals = sweep.intervals()
    claims = tuple(_claim(subject, r, intervals[subject.edits(r)]) for r in sorted(budgets))
    return Claims(claims, effort.stopped, stairs)


def _claim(subject: Subject, r: int, interval: Interval) -> Claim:
    if interval.lower > interval.upper:
        raise AssertionError(
            f"method {interval.method} proved more than an attack leaves; please report this"
        )
    samplewise = subject.samplewise(subject.edits(r))
    claim = Claim(r, samplewise, interval.lower, interval.upper, (), None, interval.method, subject.setting)
    spare = interval.checkable if isinstance(interval.proof, SearchProof) else None
    notes = () if interval.closed else interval.notes
    return subject.with_attack(
        replace(claim, proof=interval.proof, checkable=spare, notes=notes), interval.moves
    )
