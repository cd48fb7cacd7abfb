"""Small seeded ensembles of every kind, each with its brute-force truth."""

from dataclasses import dataclass, replace
from functools import cache
from math import lcm

import numpy as np

import fastcert
from fastcert import checker
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claims
from tests import oracle
from tests.ensembles import random_design, tied_scores, tied_votes

RULES = ("plurality", "runoff", "median")
DESIGNS = ("partition", "hash", "finite", "bootstrap", "overlap")
METRICS = ("robustness", "accuracy", "balanced", "recall")


@dataclass(frozen=True, eq=False)
class Case:
    ballots: Ballots
    options: dict
    brute: oracle.Brute | None = None

    def certify(self, budgets, **options):
        return fastcert.certify(self.ballots, budgets, n_jobs=1, **self.options | options)

    def verify(self, curve, **options):
        subsets = {key: self.options.get(key) for key in ("groups", "membership")}
        return checker.verify(curve, self.ballots, **subsets | options)

    def finding(self, claim, about, **changes):
        """The verdict on one of a certificate's claims, after some changes to it."""
        findings = self.verify(Claims((replace(claim, **changes),)))
        return next(finding for finding in findings if finding.claim.startswith(about))

    def weights(self, setting):
        if setting.metric in ("robustness", "accuracy"):
            return [1] * self.ballots.n_samples
        labels = self.ballots.labels.tolist()
        if setting.metric == "recall":
            return [int(label == setting.target) for label in labels]
        return [lcm(*map(labels.count, labels)) // labels.count(label) for label in labels]

    def truth(self, setting, r):
        return self.brute.collective(edits(setting, r), self.weights(setting))

    def safe(self, setting, r):
        weights = self.weights(setting)
        return sum(weights[i] for i in self.brute.safe(edits(setting, r)))


def edits(setting, r):
    twice = setting.threat == "modify" and setting.design != "bootstrap" and setting.unit == "row"
    return r * (1 + twice) * (setting.overlap or 1)


@cache
def random_case(seed):
    random = np.random.default_rng(seed)
    rule, design = RULES[seed % 3], DESIGNS[seed % 5]
    metric = METRICS[random.integers(2 if rule == "median" else 4)]
    is_open, abstains = random.random(2) < 0.4
    n_samples, n_members = 16, int(random.integers(4, 6) if rule == "runoff" else random.integers(6, 10))
    subsets = random_design(random, design, n_members)
    options = {
        "design": design,
        "metric": metric,
        "aggregation": rule,
        "overlap": 2 if design == "overlap" else None,
    }
    if design in ("partition", "hash", "finite") and random.random() < 0.3:
        options |= {"threat": "modify", "unit": random.choice(["row", "contributor"]).item()}

    if rule == "median":
        labels = random.integers(-4, 5, n_samples).astype(float)
        outputs = (
            labels[:, None]
            + random.integers(-3, 4, (n_samples, n_members)) * random.integers(1, 3, (n_samples, 1)) / 2
        )
        outputs[random.random(outputs.shape) < 0.1] = random.choice([np.nan, np.inf, -np.inf])
        outputs[0] = np.nan
        widths = {"tolerance": 1.0, "relative_tolerance": random.choice([0.0, 0.25])}
        labels = None if metric == "robustness" else labels
        brute = oracle.Regression(outputs, labels, **widths, **subsets)
        return Case(Ballots(outputs, labels, aggregation=rule), subsets | options | widths, brute)

    n_classes = 2 if rule == "runoff" and is_open else int(random.integers(2, 4 if rule == "runoff" else 5))
    scores = None
    if rule == "runoff":
        scores = tied_scores(random, n_samples, n_members, n_classes)
        scores[..., 0] += scores.max(axis=2) == 0  # every member has seen some class
    votes = tied_votes(random, n_samples, n_members, n_classes) if scores is None else scores.argmax(axis=2)
    labels = None if metric == "robustness" else votes[:, 0].astype(int)
    silent = random.random(votes.shape) < 0.2 * abstains
    silent[0] = abstains
    new_classes = (-2, -1)[rule == "plurality" :] * bool(is_open)
    brute = oracle.Ensemble(
        votes if scores is None else scores, labels, **subsets, silent=silent, new_classes=new_classes
    )
    ballots = Ballots(
        np.where(silent, n_classes, votes).astype(np.uint8),
        labels,
        scores=scores,
        n_classes=n_classes,
        abstain=n_classes if abstains else None,
        open_classes=bool(is_open),
    )
    return Case(
        ballots, subsets | options | ({"target": int(labels[1])} if metric == "recall" else {}), brute
    )
