"""From what a user passes to a validated question."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from fastcert._runtime.arguments import check_choice
from fastcert._runtime.effort import Effort
from fastcert.problem.neighbors import Neighbourhoods
from fastcert.problem.question import MembersQuestion, NeighborsQuestion, Question
from fastcert.problem.reach import Reach, as_reach
from fastcert.problem.rules import RULES
from fastcert.problem.rules.base import Tolerance
from fastcert.problem.threat import as_threat_model, edits_per_r
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN, METRICS, NEIGHBORS
from fastcert.records.threat import ThreatModel
from fastcert.votes import as_ballots
from fastcert.votes.classes import Classes
from fastcert.votes.counts import as_counts
from fastcert.votes.outputs import as_outputs


def pose(
    votes: Any,
    labels: Any,
    effort: Effort,
    *,
    metric: str | None = None,
    aggregation: str | None = None,
    classes: Iterable[Any] | None = None,
    abstain: Any = None,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    design: str | None = None,
    threat: str | ThreatModel | None = None,
    groups: Any = None,
    membership: Any = None,
    overlap: int | None = None,
    unit: str | None = None,
    reach: Reach | None = None,
) -> Question:
    """The keywords are those of `fastcert.api.Description`, and any `reach` that was built for it before."""
    check_choice("metric", metric or "accuracy", METRICS)
    within = _as_tolerance(tolerance, relative_tolerance)
    recorded = votes.aggregation if isinstance(votes, Ballots) else None
    if recorded == NEIGHBORS and not isinstance(threat, ThreatModel):
        design = design or NEIGHBORS
    near = (threat.design if isinstance(threat, ThreatModel) else design) == NEIGHBORS
    aggregation = _aggregation(aggregation, recorded, NEIGHBORS if near else MEDIAN if within else None)
    ranked = not near and RULES[aggregation].ranked
    if (within and (near or classes is not None)) or ((within or near) and abstain is not None):
        raise ValueError("a tolerance goes with no classes, and only members of a classifier can abstain")

    if near:
        ballots = as_ballots(
            as_counts(votes, None if classes is None else Classes.listed(classes)), labels, classes=classes
        )
    elif within:
        ballots = as_outputs(votes, labels)
    else:
        oriented = groups is not None or membership is not None
        ballots = as_ballots(
            votes, labels, classes=classes, abstain=abstain, keep_scores=ranked, oriented=oriented
        )
    ballots = replace(
        ballots,
        labels=None if metric == "robustness" else ballots.labels,
        scores=ballots.scores if ranked else None,
    )
    parts = {"groups": groups, "membership": membership, "overlap": overlap}
    model = as_threat_model(ballots.n_members, design=design, threat=threat, unit=unit, **parts)
    if near:
        vote = Neighbourhoods(ballots, model.threat == "modify")
        return NeighborsQuestion(ballots, model, aggregation, None, vote.prediction, 1, vote)
    rule = RULES[aggregation](ballots, effort.jobs, within)
    reach = reach or as_reach(model, ballots.n_members, effort.share(0.3))
    return MembersQuestion(
        ballots, model, aggregation, within, rule.prediction, edits_per_r(model), rule, reach
    )


def _aggregation(given: str | None, recorded: str | None, implied: str | None) -> str:
    """A tolerance implies the median, and the design of neighbours their own vote. Neither goes without."""
    if given and recorded not in (None, given):
        raise ValueError(f"these votes were cast under the aggregation {recorded!r}, not {given!r}")
    aggregation = given or recorded or implied or "plurality"
    check_choice("aggregation", aggregation, (*RULES, NEIGHBORS))
    if implied not in (None, aggregation):
        needs = (
            "a tolerance is for regression" if implied == MEDIAN else "the design 'neighbors' is for counts"
        )
        raise ValueError(f"{needs}, but the aggregation is {aggregation!r}")
    if not implied and aggregation in (MEDIAN, NEIGHBORS):
        regression = "regression needs a tolerance (--tolerance or --relative-tolerance)"
        raise ValueError(
            regression if aggregation == MEDIAN else "counts go with the design 'neighbors' alone"
        )
    return aggregation


def _as_tolerance(absolute: Any, relative: Any) -> Tolerance | None:
    for name, value in ("tolerance", absolute), ("relative_tolerance", relative):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
            raise ValueError(f"{name} must be a finite number from 0, not {value!r}")
    return None if absolute is relative is None else Tolerance(float(absolute or 0), float(relative or 0))
