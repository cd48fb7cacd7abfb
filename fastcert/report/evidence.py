"""The votes behind a curve, sample by sample: how far each prediction holds, and what each attack flips."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fastcert._runtime.arguments import as_jobs
from fastcert._runtime.effort import Effort
from fastcert.problem.objective import by_labels, each_class
from fastcert.problem.pose import pose
from fastcert.problem.question import MembersQuestion, NeighborsQuestion
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim, Claims
from fastcert.records.threat import ThreatModel


def has_classes(ballots: Ballots, most: int) -> bool:
    """Whether the labels are classes, and no more than `most`."""
    labels = ballots.labels
    return (
        labels is not None
        and labels.dtype.kind != "f"
        and bool(np.count_nonzero(np.bincount(labels)) <= most)
    )


class Evidence:
    def __init__(self, curve: Claims[Claim], ballots: Ballots, threat: ThreatModel) -> None:
        self.curve, self.setting, self._effort = curve, curve.setting, Effort(as_jobs(None))
        self.question = pose(
            ballots,
            None,
            self._effort,
            threat=threat,
            aggregation=self.setting.aggregation,
            tolerance=self.setting.tolerance,
            relative_tolerance=self.setting.relative_tolerance,
        )
        self.ballots = self.question.ballots

    @cached_property
    def radii(self) -> np.ndarray:
        """-1 for a wrong prediction. Past the curve's last budget, they may be understated."""
        return self.question.safe_edits(self._effort, self.curve[-1].r) // self.question.edits_per_r

    @cached_property
    def weight(self) -> np.ndarray:
        """What each sample adds to the metric."""
        labels, metric = self.ballots.labels, self.setting.metric
        if labels is None or metric == "accuracy":
            return np.ones(self.setting.n_samples, np.int64)
        return by_labels(metric, labels, self.setting.target).weight.astype(np.int64)

    def survivors(self, claim: Claim) -> np.ndarray:
        """Which predictions are still right after the claim's attack."""
        question, survives = self.question, self.radii >= 0
        contested = np.flatnonzero(survives & (self.radii < claim.r))
        if isinstance(question, NeighborsQuestion):
            edits = np.zeros((2, question.vote.n_classes), np.int64)
            for half, pairs in zip(edits, (claim.inserted, claim.deleted), strict=True):
                half[[label + question.vote.shift for label, _ in pairs]] = [rows for _, rows in pairs]
            survives[contested] = ~question.vote.flips(contested, edits.ravel())
        elif claim.attack:
            assert isinstance(question, MembersQuestion)
            honest = np.isin(np.arange(self.setting.n_members), claim.attack, invert=True)
            survives[contested] = ~question.rule.flips(contested, honest)
        return survives

    def recalls(self) -> tuple[Claims[Claim], ...]:
        """Each class's sample-wise recall, under the curve's own attacks. It takes no search."""
        left, parts = [self.survivors(claim) for claim in self.curve], []
        for objective in each_class(self.ballots):
            own = {key: getattr(objective, key) for key in ("metric", "target", "total", "draws", "constant")}
            setting, samples, claims = replace(self.setting, **own), np.flatnonzero(objective.weight), []
            for claim, survives in zip(self.curve, left, strict=True):
                safe, upper = int((self.radii[samples] >= claim.r).sum()), int(survives[samples].sum())
                plain = Claim(
                    claim.r, safe, safe, upper, claim.attack, claim.attack_rows, "samplewise", setting
                )
                claims.append(replace(plain, inserted=claim.inserted, deleted=claim.deleted))
            parts.append(Claims(tuple(claims)))
        return tuple(parts)
