"""From what a user passes to a validated question: whose predictions, under which rule, against whom."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from fastcert._runtime.arguments import check_choice
from fastcert._runtime.effort import Effort
from fastcert.problem import objective as objectives
from fastcert.problem.objective import Objective
from fastcert.problem.radii import safe_edits
from fastcert.problem.reach import Reach, as_reach
from fastcert.problem.rules import RULES, VotingRule
from fastcert.problem.rules.base import Tolerance
from fastcert.problem.threat import as_threat_model, edits_per_r
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN, METRICS
from fastcert.records.setting import Setting
from fastcert.records.threat import ThreatModel
from fastcert.votes import as_ballots
from fastcert.votes.classes import Classes
from fastcert.votes.coding import encode
from fastcert.votes.outputs import as_outputs


@dataclass(frozen=True)
class Question:
    ballots: Ballots
    threat: ThreatModel
    aggregation: str
    tolerance: Tolerance | None
    rule: VotingRule
    reach: Reach

    def safe_edits(self, effort: Effort, largest_r: int | None = None) -> np.ndarray:
        """For each sample, a number of edits that its prediction survives; -1 where that is wrong."""
        safe, samples = np.full(self.ballots.n_samples, -1), np.flatnonzero(self.rule.correct)
        enough = (
            None if largest_r is None else min(largest_r * edits_per_r(self.threat), self.reach.max_edits)
        )
        safe[samples] = safe_edits(self.rule, self.reach, samples, effort, enough)
        return safe

    def radii(self, effort: Effort) -> np.ndarray:
        return self.safe_edits(effort) // edits_per_r(self.threat)

    def objective(self, metric: str | None = None, target: Any = None) -> Objective:
        """`target` is the class of `recall`, as the user names it."""
        labels, classes = self.ballots.labels, self.ballots.classes
        metric = metric or (
            "recall" if target is not None else "robustness" if labels is None else "accuracy"
        )
        if (metric == "recall") != (target is not None):
            raise ValueError(
                "the metric 'recall' needs a class (--class, or target=), and no other takes one"
            )
        if metric != "robustness" and labels is None:
            raise ValueError(f"the metric {metric!r} needs labels")
        if self.tolerance and metric in ("balanced", "recall"):
            raise ValueError(f"the metric {metric!r} is for classes, not for regression")
        if labels is None or self.tolerance:
            return objectives.counting(metric, self.ballots.n_samples)
        if target is not None:
            named = encode(np.array([target], object), "the class")
            target = Classes(classes, positional=classes is None).indices(named)[int(named.codes[0])]
        return objectives.by_labels(metric, labels, target)

    def setting(self, objective: Objective, confidence: float | None = None) -> Setting:
        ballots, per_r, breaking = self.ballots, edits_per_r(self.threat), self.reach.breaking_point()
        return Setting(
            metric=objective.metric,
            n_samples=ballots.n_samples,
            n_members=ballots.n_members,
            aggregation=self.aggregation,
            design=self.threat.design,
            threat=self.threat.threat,
            breaking_point=breaking and (-(-breaking[0] // per_r), -(-breaking[1] // per_r)),
            classes=ballots.classes,
            total=objective.total,
            draws=objective.draws,
            target=objective.target,
            constant=objective.constant,
            overlap=self.threat.overlap,
            unit=self.threat.unit,
            open_classes=ballots.open_classes,
            abstentions=ballots.abstain is not None,
            tolerance=self.tolerance and self.tolerance.absolute,
            relative_tolerance=self.tolerance and self.tolerance.relative,
            confidence=confidence,
            provenance=ballots.provenance,
        )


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
) -> Question:
    """The keywords are those of `fastcert.api.Description`."""
    check_choice("metric", metric or "accuracy", METRICS)
    within = _as_tolerance(tolerance, relative_tolerance)
    aggregation = _aggregation(aggregation, votes.aggregation if isinstance(votes, Ballots) else None, within)
    if within:
        if classes is not None or abstain is not None:
            raise ValueError("regression has no classes and no abstentions; a member may return NaN")
        ballots = as_outputs(votes, labels)
    else:
        oriented, ranked = groups is not None or membership is not None, RULES[aggregation].ranked
        ballots = as_ballots(
            votes, labels, classes=classes, abstain=abstain, keep_scores=ranked, oriented=oriented
        )
    ballots = replace(
        ballots,
        labels=None if metric == "robustness" else ballots.labels,
        scores=ballots.scores if RULES[aggregation].ranked else None,
    )
    model = as_threat_model(
        ballots.n_members,
        design=design,
        threat=threat,
        groups=groups,
        membership=membership,
        overlap=overlap,
        unit=unit,
    )
    rule = RULES[aggregation](ballots, effort.jobs, within)
    return Question(
        ballots, model, aggregation, within, rule, as_reach(model, ballots.n_members, effort.share(0.3))
    )


def _aggregation(given: str | None, recorded: str | None, within: Tolerance | None) -> str:
    if given and recorded not in (None, given):
        raise ValueError(f"these votes were cast under the aggregation {recorded!r}, not {given!r}")
    aggregation = given or recorded or (MEDIAN if within else "plurality")
    check_choice("aggregation", aggregation, tuple(RULES))
    if within and aggregation != MEDIAN:
        raise ValueError("a tolerance is for regression, but these are votes for classes")
    if not within and aggregation == MEDIAN:
        raise ValueError("regression needs a tolerance (--tolerance or --relative-tolerance)")
    return aggregation


def _as_tolerance(absolute: Any, relative: Any) -> Tolerance | None:
    for name, value in ("tolerance", absolute), ("relative_tolerance", relative):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
            raise ValueError(f"{name} must be a finite number from 0, not {value!r}")
    return None if absolute is relative is None else Tolerance(float(absolute or 0), float(relative or 0))
