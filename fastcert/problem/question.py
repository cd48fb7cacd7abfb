"""A validated question: whose predictions, under which rule, against whom."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem import objective as objectives
from fastcert.problem.neighbors import Neighbourhoods
from fastcert.problem.objective import Objective
from fastcert.problem.radii import safe_edits
from fastcert.problem.reach import Reach
from fastcert.problem.rules import VotingRule
from fastcert.problem.rules.base import Tolerance
from fastcert.records.ballots import Ballots
from fastcert.records.fingerprint import Fingerprint
from fastcert.records.provenance import OWN_REFERENCE
from fastcert.records.setting import Setting
from fastcert.records.threat import ThreatModel
from fastcert.votes.classes import Classes
from fastcert.votes.coding import encode


@dataclass(frozen=True)
class Question(ABC):
    ballots: Ballots
    threat: ThreatModel
    aggregation: str
    tolerance: Tolerance | None
    prediction: np.ndarray
    edits_per_r: int

    @abstractmethod
    def safe_edits(self, effort: Effort, largest_r: int | None = None) -> np.ndarray:
        """For each sample, a number of edits that its prediction survives; -1 where that is wrong."""

    def radii(self, effort: Effort) -> np.ndarray:
        return self.safe_edits(effort) // self.edits_per_r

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
        if labels is None:
            return objectives.counting(metric, self.ballots.n_samples)
        if self.tolerance:
            return objectives.within(labels, self.tolerance)
        if target is not None:
            named = encode(np.array([target], object), "the class")
            target = Classes(classes, positional=classes is None).indices(named)[int(named.codes[0])]
        return objectives.by_labels(metric, labels, target)

    def setting(self, objective: Objective, confidence: float | None = None) -> Setting:
        ballots = self.ballots
        if confidence and OWN_REFERENCE in ballots.provenance.facts:
            raise ValueError(
                "confidence needs test samples that had no part in the threshold; train with a similarity of "
                "your own, or with other trusted rows as the reference"
            )
        return Setting(
            metric=objective.metric,
            n_samples=ballots.n_samples,
            n_members=0,
            aggregation=self.aggregation,
            design=self.threat.design,
            threat=self.threat.threat,
            breaking_point=None,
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
            test_set=self._test_set,
        )

    @cached_property
    def _test_set(self) -> Fingerprint:
        return Fingerprint.of(self.ballots)


@dataclass(frozen=True)
class MembersQuestion(Question):
    rule: VotingRule
    reach: Reach

    def safe_edits(self, effort: Effort, largest_r: int | None = None) -> np.ndarray:
        if self.reach.design == "partition":
            return np.multiply(self.rule.fewest_members, self.rule.correct, dtype=np.int64) - 1
        safe, samples = np.full(self.ballots.n_samples, -1), np.flatnonzero(self.rule.correct)
        enough = None if largest_r is None else min(largest_r * self.edits_per_r, self.reach.max_edits)
        safe[samples] = safe_edits(self.rule, self.reach, samples, effort, enough)
        return safe

    def setting(self, objective: Objective, confidence: float | None = None) -> Setting:
        per_r, breaking = self.edits_per_r, self.reach.breaking_point()
        return replace(
            super().setting(objective, confidence),
            n_members=self.ballots.n_members,
            breaking_point=breaking and (-(-breaking[0] // per_r), -(-breaking[1] // per_r)),
        )


@dataclass(frozen=True)
class NeighborsQuestion(Question):
    vote: Neighbourhoods

    def safe_edits(self, effort: Effort, largest_r: int | None = None) -> np.ndarray:
        return self.vote.radii
