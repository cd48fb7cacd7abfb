"""Seeded random ensembles for the tests and the benchmarks."""

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds.problem import Problem
from fastcert.problem.pose import pose

DESIGNS = ("partition", "hash", "finite", "bootstrap")


def tied_votes(random, n_samples, n_members, n_classes):
    """Few members and uneven odds, so that ties and repeated samples are common."""
    odds = random.dirichlet(np.full(n_classes, random.choice([0.3, 1.0])), n_samples)
    return np.array([random.choice(n_classes, n_members, p=p) for p in odds], np.uint8)


def tied_scores(random, n_samples, n_members, n_classes):
    favour = random.integers(0, 4, (n_samples, 1, n_classes))
    return (favour + random.integers(0, 3, (n_samples, n_members, n_classes))).astype(np.uint8)


def lifelike_scores(seed, n_samples, n_members, n_classes, shared=0.5):
    """Members whose errors are partly shared, through a few factors, and partly their own."""
    random = np.random.default_rng(seed)
    labels = random.integers(n_classes, size=n_samples)
    habits = random.standard_normal((n_members, 12), np.float32) * np.float32((shared / 12) ** 0.5)
    scores = np.empty((n_samples, n_members, n_classes), np.float32)
    for part in np.array_split(np.arange(n_samples), 1 + scores.size // 10**7):
        own = random.standard_normal((len(part), n_members, n_classes), np.float32)
        common = habits @ random.standard_normal((len(part), 12, n_classes), np.float32)
        scores[part] = np.float32((1 - shared) ** 0.5) * own + common
    scores += 1.5 * random.standard_normal((n_samples, 1, n_classes), np.float32)
    scores[np.arange(n_samples), :, labels] += 1.5 + np.log(n_classes)
    return scores, labels


def lifelike_votes(seed, n_samples, n_members, n_classes, shared=0.5):
    scores, labels = lifelike_scores(seed, n_samples, n_members, n_classes, shared)
    return scores.argmax(axis=2).astype(np.min_scalar_type(n_classes - 1)), labels


def finite_membership(random, n_buckets, spread):
    """Each bucket feeds the members at `spread` fixed offsets from it."""
    membership = np.zeros((n_buckets, n_buckets), bool)
    for offset in random.choice(n_buckets, spread, replace=False):
        membership[np.arange(n_buckets), (np.arange(n_buckets) + offset) % n_buckets] = True
    return membership


def random_design(random, design, n_members):
    """The keywords that describe a design, for the package and for the oracle alike."""
    if design == "hash":
        return {"groups": random.permutation(np.arange(n_members) // random.integers(3, n_members))}
    if design == "finite":
        return {"membership": finite_membership(random, n_members, 2), "design": "finite"}
    if design == "bootstrap":
        membership = random.random((14, n_members)) < 0.16
        membership[0, 0] = True
        return {"membership": membership}
    return {}


def problem_of(votes, edits, weight=None, **description):
    """The robustness problem of one budget, and the blind attack's interval."""
    question = pose(votes, None, Effort(), **description)
    weight = np.ones(len(votes), np.int64) if weight is None else weight
    safe = question.safe_edits(Effort()) >= edits
    problem = Problem(
        question.rule, question.reach, edits, int(weight[safe].sum()), np.flatnonzero(~safe), weight
    )
    return problem, problem.attacked(question.reach.blind_attack(edits))


def lifelike_counts(seed, n_samples, n_classes, size):
    """Counts of near rows: up to about `size` of the true class, and fewer of two classes like it."""
    random = np.random.default_rng(seed)
    labels, counts = random.integers(n_classes, size=n_samples), np.zeros((n_samples, n_classes), int)
    for step, scale in (1, 0.2), (2, 0.1), (0, 1):
        counts[np.arange(n_samples), (labels + step) % n_classes] = (
            size * scale * random.gamma(1.5, 0.5, n_samples)
        )
    return counts, labels
