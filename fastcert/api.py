"""The public functions: validate, solve on plain arrays, translate."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np

from fastcert._runtime.arguments import as_budgets, as_jobs, as_seconds, as_whole, check_choice
from fastcert._runtime.effort import Effort
from fastcert._runtime.signals import stop_on_ctrl_c
from fastcert.bounds import grid
from fastcert.bounds.sweep import Sweep
from fastcert.problem.radii import safe_edits
from fastcert.problem.reach import Reach, as_reach, as_threat
from fastcert.problem.rules import Election, Plurality, Runoff
from fastcert.records.names import AGGREGATIONS, BLOCK_SIZE, METHODS
from fastcert.results import Certificate, Curve, Setting
from fastcert.votes import Ballots, as_ballots


def lower_bound(
    votes: Any,
    r: int,
    labels: Any = None,
    *,
    method: str = "auto",
    time_limit: float | None = None,
    groups: Any = None,
    membership: Any = None,
    design: str | None = None,
    threat: str | None = None,
    aggregation: str = "plurality",
    classes: Iterable[Any] | None = None,
    block_size: int = BLOCK_SIZE,
    n_jobs: int | None = None,
) -> Certificate:
    """Certify the test set collectively at one budget.

    The guarantee: whichever `r` edits are made to the training set, at least `lower` of the predictions stay
    unchanged, or with `labels` stay correct. It holds if the members' subsets overlap no more than is said
    here, which by default is not at all, and if each member depends on its own subset alone.

    Args:
        votes: (samples, members) classes, or (samples, members, classes) scores.
        r: The budget, in edits of the kind that `threat` names.
        labels: The true classes. With them the counts are certified accuracy; without, robustness.
        method: `auto`, `samplewise`, `exact`, `milp`, `decomposition` or `moment`.
        time_limit: Seconds. Without one, `auto` does a fixed amount of work and a rerun gives the same
            answer. With one, it keeps improving until the time is up or the interval closes.
        groups: For hash bagging, each member's group. An edit controls one member of each.
        membership: For finite aggregation or bootstrap, which members each bucket or row feeds: a matrix of
            rows by members, dense or SciPy sparse. An edit controls the members of one row.
        design: `partition`, `hash`, `finite` or `bootstrap`. By default it follows from `groups` and
            `membership`: rows that all feed equally many members are buckets of finite aggregation.
        threat: `insert-delete`, where r counts inserted and deleted rows, or `modify`, where it counts rows
            changed in place. The default is the first, except for bootstrap, which covers only the second.
        aggregation: `plurality`, or `runoff`, which needs scores.
        classes: Every class, in tie order. By default the smaller number or the earlier name wins a tie.
        block_size: The samples in a block of `decomposition`.
        n_jobs: Threads; by default, one for each core.

    Raises:
        ValueError: If the input is bad. The message names the cause.
    """
    return certify(
        votes,
        [r],
        labels,
        method=method,
        time_limit=time_limit,
        groups=groups,
        membership=membership,
        design=design,
        threat=threat,
        aggregation=aggregation,
        classes=classes,
        block_size=block_size,
        n_jobs=n_jobs,
    )[0]


def certify(
    votes: Any,
    budgets: Iterable[int] | int | None = None,
    labels: Any = None,
    *,
    method: str = "auto",
    time_limit: float | None = None,
    groups: Any = None,
    membership: Any = None,
    design: str | None = None,
    threat: str | None = None,
    aggregation: str = "plurality",
    classes: Iterable[Any] | None = None,
    block_size: int = BLOCK_SIZE,
    n_jobs: int | None = None,
    progress: bool = False,
    partial: bool = False,
) -> Curve:
    """Certify the test set collectively at several budgets. The curve is monotone.

    The guarantee and the other arguments are those of `lower_bound`; `time_limit` covers the whole call.

    Args:
        budgets: The values of r. By default, a grid that covers the curve, and the budgets that it takes to
            find the median certified radius itself.
        progress: Show a progress bar on stderr.
        partial: On Ctrl-C, return the sound intervals reached so far rather than raise KeyboardInterrupt.
    """
    effort = Effort(as_jobs(n_jobs), time.time() + as_seconds(time_limit))
    chosen = None if budgets is None else as_budgets(budgets)
    check_choice("method", method, METHODS)
    block_size = as_whole("block_size", block_size, least=1)
    ballots, election = _elect(votes, labels, aggregation, classes, effort.jobs, groups, membership)
    reach = as_reach(ballots.n_members, groups, membership, design)
    edits_per_r = as_threat(threat, reach.design)[1]
    samples = _certifiable(ballots, election)
    margins = safe_edits(election, reach, samples, effort)
    sweep = Sweep(election, reach, samples, margins, method, block_size, progress)
    setting = _setting(ballots, aggregation, reach, threat)
    edits: dict[int, int] = {}

    def add(new: Iterable[int]) -> None:
        more = {r: min(r * edits_per_r, reach.max_edits) for r in new}
        sweep.add(more.values())
        edits.update(more)

    add(chosen or grid.covering(int(margins.max(initial=0)) // edits_per_r + 1))
    with stop_on_ctrl_c(effort) if partial else nullcontext():
        sweep.solve(effort)
        # More time raises the curve, so the median is sought again in the time that is kept back.
        for share in (1.0,) if chosen else (0.8, 1.0):
            while not (chosen or effort.spent) and (
                near := grid.toward_median(_lowers(sweep, edits), ballots.n_samples)
            ):
                add(near)
                sweep.solve(effort)
            sweep.refine(effort.share(share))
    return Curve(_certificates(sweep, edits, setting), interrupted=effort.stopped)


def radii(
    votes: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    membership: Any = None,
    design: str | None = None,
    threat: str | None = None,
    aggregation: str = "plurality",
    classes: Iterable[Any] | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """For each sample, a budget at which its prediction is sure to survive; -1 where it is misclassified.

    The arguments are those of `lower_bound`. For plurality under a partition or hash bagging, each radius is
    the largest that is true. Otherwise it is at least as large as the published rule gives.
    """
    effort = Effort(as_jobs(n_jobs))
    ballots, election = _elect(votes, labels, aggregation, classes, effort.jobs, groups, membership)
    reach = as_reach(ballots.n_members, groups, membership, design)
    samples, radius = _certifiable(ballots, election), np.full(ballots.n_samples, -1)
    radius[samples] = safe_edits(election, reach, samples, effort) // as_threat(threat, reach.design)[1]
    return radius


def predict(votes: Any, *, aggregation: str = "plurality") -> np.ndarray:
    """The class number that the ensemble predicts for each sample: the very vote that is certified."""
    return _elect(votes, None, aggregation, None, 1)[1].winner.astype(np.int64)


def describe(
    ballots: Ballots,
    *,
    aggregation: str,
    groups: Any,
    membership: Any,
    design: str | None,
    threat: str | None,
) -> Setting:
    """What a certificate with these arguments would be about."""
    return _setting(ballots, aggregation, as_reach(ballots.n_members, groups, membership, design), threat)


def _setting(ballots: Ballots, aggregation: str, reach: Reach, threat: str | None) -> Setting:
    threat, edits_per_r = as_threat(threat, reach.design)
    breaking = reach.breaking_point()
    return Setting(
        metric="robustness" if ballots.labels is None else "accuracy",
        n_samples=ballots.n_samples,
        n_members=ballots.n_members,
        aggregation=aggregation,
        design=reach.design,
        threat=threat,
        breaking_point=breaking and (-(-breaking[0] // edits_per_r), -(-breaking[1] // edits_per_r)),
        classes=ballots.classes,
    )


def _elect(
    votes: Any, labels: Any, aggregation: str, classes: Any, jobs: int, *overlap: Any
) -> tuple[Ballots, Election]:
    check_choice("aggregation", aggregation, AGGREGATIONS)
    ranked, oriented = aggregation == "runoff", any(given is not None for given in overlap)
    ballots = as_ballots(votes, labels, classes=classes, keep_scores=ranked, oriented=oriented)
    if ranked and ballots.scores is not None:
        return ballots, Runoff(ballots.votes, ballots.scores)
    return ballots, Plurality(ballots.votes, jobs)


def _certifiable(ballots: Ballots, election: Election) -> np.ndarray:
    if ballots.labels is None:
        return np.arange(ballots.n_samples)
    return np.flatnonzero(election.winner == ballots.labels)


def _lowers(sweep: Sweep, edits: dict[int, int]) -> dict[int, int]:
    intervals = sweep.intervals()
    return {r: intervals[n].lower for r, n in edits.items()}


def _certificates(sweep: Sweep, edits: dict[int, int], setting: Setting) -> tuple[Certificate, ...]:
    intervals, reach = sweep.intervals(), sweep.reach
    for interval in intervals.values():
        if interval.lower > interval.upper:
            raise AssertionError(
                f"method {interval.method} proved more than an attack leaves; please report this"
            )
    return tuple(
        Certificate(
            r=r,
            samplewise=sweep.samplewise(n),
            lower=intervals[n].lower,
            upper=intervals[n].upper,
            attack=tuple(reach.members(intervals[n].moves).tolist()),
            attack_rows=reach.edited_rows(np.sort(intervals[n].moves)),
            method=intervals[n].method,
            setting=setting,
            proof=intervals[n].proof,
        )
        for r, n in sorted(edits.items())
    )
