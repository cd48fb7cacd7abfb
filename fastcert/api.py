"""The public functions: pose the question, bound it, and hand back the result."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np

from fastcert._runtime.arguments import as_budgets, as_confidence, as_jobs, as_seconds, as_whole, check_choice
from fastcert._runtime.effort import Effort
from fastcert.bounds.curve import subject_of, trace
from fastcert.problem.intervals import median_range
from fastcert.problem.objective import Objective, each_class
from fastcert.problem.pose import pose
from fastcert.problem.question import MembersQuestion
from fastcert.records.claims import Claim, Claims
from fastcert.records.names import BLOCK_SIZE, MEDIAN, METHODS
from fastcert.records.threat import ThreatModel
from fastcert.results import Certificate, Curve, Source


class Description(TypedDict, total=False):
    """The keywords that describe an ensemble and its attacker. Every function here takes them."""

    groups: Any
    """For hash bagging, each member's group. An edit controls one member of each."""
    membership: Any
    """Which members each row or bucket feeds: a matrix, dense or SciPy sparse, with a column for each member.
    An edit controls the members of one of its rows."""
    overlap: int | None
    """One edit controls any this many members: the safe description of most designs of one's own."""
    design: str | None
    """`partition` by default; `hash` with `groups`, `bootstrap` with `membership`, `overlap` with `overlap`.
    Say `finite` if the membership's rows are hash buckets, and `neighbors` if the votes are radius
    neighbours' counts, of shape (samples, classes)."""
    threat: str | ThreatModel | None
    """`insert-delete`, where r counts inserted and deleted rows, or `modify`, where it counts rows changed in
    place. The default is the first, except for a bootstrap, which covers only the second."""
    unit: str | None
    """`contributor` if the contributors' ids were hashed in place of the rows, so that r counts them."""
    aggregation: str | None
    """`plurality` by default, or `runoff`, which needs scores."""
    classes: Iterable[Any] | None
    """Every class, in tie order. By default the smaller number or the earlier name wins a tie."""
    abstain: Any
    """The vote that stands for no vote, such as -1 or NaN."""
    tolerance: float | None
    """For regression, where the votes are real outputs and their lower median is the prediction: how far it
    may lie from the label, or without labels from the clean prediction."""
    relative_tolerance: float | None
    """The same as a share of that value's size. Given both, they are added."""


def certify(
    votes: Any,
    budgets: Iterable[int] | int | None = None,
    labels: Any = None,
    *,
    metric: str | None = None,
    target: Any = None,
    by_class: bool = False,
    confidence: float | None = None,
    method: str = "auto",
    time_limit: float | None = None,
    block_size: int = BLOCK_SIZE,
    n_jobs: int | None = None,
    progress: bool = False,
    partial: bool = False,
    **description: Unpack[Description],
) -> Curve:
    """Certify the test set collectively at several budgets.

    The guarantee: whichever r edits are made to the training set, at least `lower` of the predictions stay
    unchanged, or with `labels` stay correct. It holds if the members' subsets overlap no more than is said
    here, which by default is not at all, and if each member depends on its own subset alone.

    Args:
        votes: (samples, members) classes, or (samples, members, classes) scores.
        budgets: The values of r. By default, a grid that covers the curve, and the budgets that it takes to
            find the median certified radius itself.
        labels: The true classes.
        metric: `accuracy` (the default with labels), `robustness`, `balanced` or `recall`.
        target: The class whose recall to certify.
        by_class: Also certify the recall of each class, in `Curve.by_class`.
        confidence: Also bound the metric on future samples, with this confidence, in `Certificate.future`.
        method: `auto`, `samplewise`, `exact`, `milp`, `decomposition` or `moment`.
        time_limit: Seconds for the whole call. Without one, `auto` does a fixed amount of work and a rerun
            gives the same answer. With one, it keeps improving until the time is up or the intervals close.
        block_size: The samples in a block of `decomposition`.
        n_jobs: Threads; by default, one for each core. It does not change the answer.
        progress: Show a progress bar on stderr.
        partial: On Ctrl-C or SIGTERM, return the sound intervals reached so far.
        **description: The keywords of [`Description`][fastcert.api.Description].

    Raises:
        ValueError: If the input is bad. The message names the cause.
    """
    effort = Effort(as_jobs(n_jobs), time.time() + as_seconds(time_limit))
    chosen = None if budgets is None else as_budgets(budgets)
    check_choice("method", method, METHODS)
    block_size, confidence = as_whole("block_size", block_size, least=1), as_confidence(confidence)
    question = pose(votes, labels, effort, metric=metric, **description)
    objective, recalls = question.objective(metric, target), each_class(question.ballots) if by_class else []
    safe_edits = question.safe_edits(effort.share(0.5), max(chosen) if chosen else None)

    def claims_on(objective: Objective, chosen: list[int] | None, share: float) -> Claims[Claim]:
        setting = question.setting(objective, confidence)
        subject = subject_of(question, safe_edits, objective, setting, method, block_size)
        return trace(subject, chosen, effort.share(share), progress=progress, partial=partial)

    whole = claims_on(objective, chosen, 0.5 if recalls else 1)
    parts = tuple(
        claims_on(recall, whole.budgets, 1 / (len(recalls) - i)) for i, recall in enumerate(recalls)
    )
    claims = replace(whole, by_class=parts, interrupted=effort.stopped)
    return Curve.of(claims, Source(question.ballots, question.threat))


def lower_bound(votes: Any, r: int, labels: Any = None, **options: Any) -> Certificate:
    """Certify the test set collectively at the one budget `r`. The options are those of `certify`."""
    return certify(votes, [r], labels, **options)[0]


def radii(
    votes: Any, labels: Any = None, *, n_jobs: int | None = None, **description: Unpack[Description]
) -> np.ndarray:
    """For each sample, a budget at which its prediction is sure to survive; -1 where it is wrong.

    The arguments are those of `certify`. For plurality or the median under a partition or hash bagging, each
    radius is the largest that is true. Otherwise it is at least as large as the published rule gives.
    """
    effort = Effort(as_jobs(n_jobs))
    return pose(votes, labels, effort, **description).radii(effort)


def intervals(
    outputs: Any, r: int, *, n_jobs: int | None = None, **description: Unpack[Description]
) -> tuple[np.ndarray, np.ndarray]:
    """For each sample of a regression, the ends of an interval that its prediction cannot leave in `r` edits.

    `outputs` has shape (samples, members), and the prediction is their lower median. Under a partition or
    hash bagging, controlled members can reach both ends. NaN counts as plus infinity.
    """
    effort = Effort(as_jobs(n_jobs))
    question = pose(outputs, None, effort, **description | {"tolerance": 0})
    assert isinstance(question, MembersQuestion)
    return median_range(question, as_whole("r", r, least=0), effort)


def predict(votes: Any, **description: Unpack[Description]) -> np.ndarray:
    """The class number, or with `aggregation="median"` the value, that is certified for each sample."""
    if MEDIAN in (description.get("aggregation"), getattr(votes, "aggregation", None)):
        return pose(votes, None, Effort(), **description | {"tolerance": 0}).prediction
    return pose(votes, None, Effort(), **description).prediction.astype(np.int64)
