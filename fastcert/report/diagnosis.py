"""Where a certificate's missing share goes, and which members, classes and samples it goes with."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastcert._runtime.chunks import chunks
from fastcert.problem.question import MembersQuestion
from fastcert.problem.rules.median import INSIDE
from fastcert.records.claims import Claim, Claims
from fastcert.records.names import MEDIAN
from fastcert.records.setting import Setting
from fastcert.report.evidence import Evidence
from fastcert.report.wording import class_name

SHOWN = 5
"""How many members, classes and samples are singled out."""
_BATCH_CELLS = 1 << 20


@dataclass(frozen=True)
class Loss:
    """The metric's total at one budget, in four parts."""

    r: int
    wrong: int
    """With no attack at all."""
    flipped: int
    """By the best attack found."""
    open: int
    """Neither proven nor flipped."""
    certified: int


@dataclass(frozen=True)
class Member:
    member: int
    attacks: int
    """How many of the attacks control it."""
    accuracy: float
    """Its own value of the metric. Without labels, how often it agrees with the ensemble."""


@dataclass(frozen=True)
class Group:
    """The samples of one class or, in regression, of one range of values."""

    name: str
    samples: int
    clean: int
    samplewise: int
    after_attack: int


@dataclass(frozen=True)
class Sample:
    """A correct prediction that falls early."""

    sample: int
    id: Any
    prediction: str | float
    radius: int
    votes: int
    """For the prediction or, in regression, within the tolerance."""
    rival: str
    rival_votes: int


@dataclass(frozen=True)
class Diagnosis:
    setting: Setting
    r: int
    """The budget that is explained."""
    limit: str
    """What costs the most there: `accuracy`, `agreement` or `bound`, or `none` if nothing is lost. It is
    `size` if the attacker outvotes the rest, since then nothing else would help."""
    losses: tuple[Loss, ...]
    """At every budget."""
    member_accuracy: float | None
    """The members' mean `accuracy`. None for neighbours."""
    agreement: float
    """The mean share of the votes that a correct prediction has."""
    n_attacks: int
    """The attacks that flip something, and control less than half of the members."""
    members: tuple[Member, ...]
    """Those that these attacks choose most."""
    rows: tuple[tuple[int, int], ...]
    """With a membership, the rows of it that they edit most, each with the number of attacks."""
    edits: tuple[tuple[str, str, int], ...]
    """For neighbours, their most frequent edits: `insert` or `delete`, the class, and the rows in all."""
    classes: tuple[Group, ...]
    """The weakest first."""
    samples: tuple[Sample, ...]
    """The weakest first."""
    n_brittle: int
    """The correct predictions that are not sure to survive one edit."""


def diagnose(evidence: Evidence, r: int | None = None) -> Diagnosis:
    curve, setting, weight, radii = evidence.curve, evidence.setting, evidence.weight, evidence.radii
    right = np.flatnonzero((radii >= 0) & (weight > 0))
    clean = int(weight[right].sum())
    claim = telling(curve, clean) if r is None else curve.at(r)
    losses = {
        c.r: Loss(c.r, setting.total - clean, clean - c.upper, c.upper - c.lower, c.lower) for c in curve
    }
    support, voters, accuracy = _support(evidence)
    # Once half of the members are controlled, it no longer matters which.
    attacks = [c for c in curve if c.upper < clean and 2 * len(c.attack) < max(1, setting.n_members)]
    outvoted = 2 * len(claim.attack) >= setting.n_members
    if not setting.n_members:
        outvoted = 2 * int(weight[right][voters[right] <= claim.r].sum()) > clean
    loss = losses[claim.r]
    costs = {
        "none": 0,
        "accuracy": loss.wrong,
        "agreement": loss.flipped,
        "bound": loss.open,
    }
    # Ties go to the members of the smallest attacks, which had the most to choose from.
    chosen = Counter(member for c in attacks for member in c.attack).most_common(SHOWN)
    edits = Counter[tuple[str, int]]()
    for c in attacks:
        edits.update(
            {("insert", label): n for label, n in c.inserted}
            | {("delete", label): n for label, n in c.deleted}
        )
    weakest = right[np.lexsort((support[right], radii[right]))[:SHOWN]]
    return Diagnosis(
        setting=setting,
        r=claim.r,
        limit="size" if outvoted and loss.flipped else max(costs, key=costs.__getitem__),
        losses=tuple(losses.values()),
        member_accuracy=float(accuracy.mean()) if len(accuracy) else None,
        agreement=float(weight[right] @ (support[right] / voters[right].clip(1))) / max(1, clean),
        n_attacks=len(attacks),
        members=tuple(Member(member, n, float(accuracy[member])) for member, n in chosen),
        rows=tuple(Counter(row for c in attacks for row in c.attack_rows or ()).most_common(SHOWN)),
        edits=tuple((verb, class_name(setting, label), n) for (verb, label), n in edits.most_common(SHOWN)),
        classes=_groups(evidence, claim),
        samples=tuple(_sample(evidence, sample, int(support[sample])) for sample in weakest.tolist()),
        n_brittle=int((radii[right] == 0).sum()),
    )


def telling(curve: Claims[Claim], clean: int) -> Claim:
    """The last budget before the curve has lost half of its height. After that, little is left to explain."""
    attacked = [claim for claim in curve if claim.r] or [curve[0]]
    standing = [claim for claim in attacked if 2 * claim.lower >= clean] or attacked[:1]
    # Where the user chose no budgets, those that a constant answer would beat are of no interest either.
    useful = [claim for claim in standing if claim.lower > (curve.setting.constant or 0)] or standing[:1]
    return (useful if curve.samplewise else standing)[-1]


def _support(evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's votes for the right answer and its voters in all, and each member's own score."""
    question, ballots = evidence.question, evidence.ballots
    votes, truth = ballots.votes, question.prediction if ballots.labels is None else ballots.labels
    if not isinstance(question, MembersQuestion):
        return votes[np.arange(len(votes)), question.prediction], votes.sum(axis=1), np.zeros(0)
    if question.aggregation == MEDIAN:
        votes, truth = question.rule.votes, np.full(len(votes), INSIDE)
    # In the votes' own type the comparison is several times faster. A label that it cannot hold has no vote.
    narrow, weight = truth.astype(votes.dtype), evidence.weight / evidence.setting.total
    fits = (narrow == truth) & (truth != ballots.abstain)
    support, accuracy = np.zeros(len(votes), np.int64), np.zeros(ballots.n_members)
    for part in chunks(len(votes), _BATCH_CELLS // ballots.n_members):
        is_right = (votes[part] == narrow[part, None]).astype(np.float32)
        support[part] = is_right @ np.ones(ballots.n_members, np.float32)
        accuracy += (weight[part] * fits[part]).astype(np.float32) @ is_right
    return support, np.full(len(votes), ballots.n_members), accuracy


def _groups(evidence: Evidence, claim: Claim) -> tuple[Group, ...]:
    setting, radii, labels = evidence.setting, evidence.radii, evidence.ballots.labels
    values = evidence.question.prediction if labels is None else labels
    if setting.aggregation == MEDIAN:
        finite = values[np.isfinite(values)]
        edges = np.quantile(finite, np.arange(1, SHOWN) / SHOWN, method="lower") if len(finite) else []
        group = np.where(np.isfinite(values), np.searchsorted(edges, values), SHOWN)
    else:
        group = values

    def name(index: int) -> str:
        if setting.aggregation != MEDIAN:
            return class_name(setting, index)
        within = values[group == index]
        return "not finite" if index == SHOWN else f"{within.min():.4g} to {within.max():.4g}"

    counted = evidence.weight > 0
    masks = counted, radii >= 0, radii >= claim.r, evidence.survivors(claim)
    counts = np.column_stack([np.bincount(group, mask & counted) for mask in masks]).astype(np.int64)
    present = np.flatnonzero(counts[:, 0])
    shares = counts[present] / counts[present, :1]
    weakest = present[np.lexsort((shares[:, 3], shares[:, 2]))[:SHOWN]]
    return tuple(Group(name(index), *counts[index].tolist()) for index in weakest.tolist())


def _sample(evidence: Evidence, sample: int, support: int) -> Sample:
    question, setting, ballots = evidence.question, evidence.setting, evidence.ballots
    prediction, row = question.prediction[sample].item(), ballots.votes[sample]
    if isinstance(question, MembersQuestion) and setting.aggregation == MEDIAN:
        counts = np.bincount(question.rule.votes[sample], minlength=3)
        rival = 1 + int(counts[1:].argmax())
        rival_name = ("too high", "too low")[rival - 1]
    else:
        counts = np.bincount(row[row != ballots.abstain]) if setting.n_members else row
        counts = (
            np.where(np.arange(len(counts)) == prediction, 0, counts) if len(counts) else np.zeros(1, int)
        )
        rival, prediction = int(counts.argmax()), class_name(setting, prediction)
        rival_name = class_name(setting, rival) if counts[rival] else "none"
    name = None if ballots.ids is None else ballots.ids[[sample]].tolist()[0]
    return Sample(
        sample, name, prediction, int(evidence.radii[sample]), support, rival_name, int(counts[rival])
    )
