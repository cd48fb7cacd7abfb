"""The certificate for radius neighbours, against brute force and the checker."""

from dataclasses import replace

import numpy as np
import pytest

import fastcert
from fastcert.bounds import costs
from fastcert.checker import verify
from fastcert.problem.neighbors import Neighbourhoods
from fastcert.votes import as_ballots
from fastcert.votes.counts import as_counts
from tests.ensembles import lifelike_counts
from tests.oracle import Neighbours, fewest_survivors_of_counts

THREATS = ["insert-delete", "modify"]


def established(curve):
    return {finding.status for finding in verify(curve, curve.source.ballots)} == {"checked"}


@pytest.mark.parametrize("threat", THREATS)
@pytest.mark.parametrize("seed", range(12))
def test_real_edits_of_a_small_training_set_leave_what_is_certified(seed, threat):
    """Counts are so small that they tie and run out, and some samples have no neighbour."""
    random, is_open = np.random.default_rng(seed), seed % 2 == 1
    near, classes = random.random((7, 3)) < 0.75, random.choice(3, 7, p=random.dirichlet([0.3] * 3))
    near[:, 0] &= seed % 3 > 0
    counts, labels = near.T @ np.eye(3, dtype=int)[classes], classes[:3] if seed % 4 < 2 else None
    rows = [(label, set(np.flatnonzero(line))) for label, line in zip(classes.tolist(), near, strict=True)]
    oracle = Neighbours(rows, 3, 3, labels, [-1] * is_open)
    ballots = replace(as_ballots(as_counts(counts, None), labels), open_classes=is_open)
    curve = fastcert.certify(ballots, [0, 1, 2], threat=threat)
    assert fastcert.api.predict(ballots).tolist() == oracle.winners
    assert all(c.samplewise <= c.lower <= oracle.collective(c.r, threat == "modify") for c in curve)
    assert established(curve)


@pytest.mark.parametrize("metric", ["robustness", "balanced"])
@pytest.mark.parametrize("threat", THREATS)
@pytest.mark.parametrize("seed", range(8))
def test_the_interval_closes_on_the_worst_attack(seed, threat, metric):
    random, n_classes = np.random.default_rng(seed), 2 + seed % 3
    counts = random.integers(1, 14, (40, n_classes))
    labels, r = counts.argmax(axis=1), 3 if threat == "modify" else 6
    curve = fastcert.certify(counts, [1, r], labels, design="neighbors", threat=threat, metric=metric)
    weights = np.ones(40) if metric == "robustness" else 40 / n_classes / np.bincount(labels)[labels]
    for certificate in curve:
        truth = fewest_survivors_of_counts(counts.tolist(), weights, certificate.r, threat == "modify")
        assert certificate.exact
        assert 40 * certificate.share == pytest.approx(truth)
    assert established(curve)


@pytest.mark.parametrize("threat", THREATS)
def test_a_budget_past_every_count_goes_on_doing_harm(threat):
    counts = [[3, 0, 0], [0, 3, 0], [0, 0, 3], [3, 1, 0]]
    curve = fastcert.certify(counts, [*range(10), 10**20], design="neighbors", threat=threat)
    truths = [
        fewest_survivors_of_counts(
            counts, [1] * 4, min(r, 4 if threat == "modify" else 9), threat == "modify"
        )
        for r in curve.budgets
    ]
    assert all(c.lower <= truth <= c.upper for c, truth in zip(curve, truths, strict=True))
    assert curve[-1].upper == fastcert.certify(counts, design="neighbors", threat=threat)[-1].upper == 0
    assert established(curve)


def test_a_deleted_row_must_exist():
    """Deleting class 0's one near row leaves a tie, which class 0 still wins."""
    vote = Neighbourhoods(as_counts([[1, 0]], None), modify=False)
    assert [vote.flips(np.array([0]), np.array(x))[0] for x in ([0, 0, 5, 0], [0, 1, 1, 0])] == [False, True]


def test_modified_rows_do_less_harm_than_twice_as_many_free_edits():
    counts, labels = lifelike_counts(0, 500, 5, 60)
    modified = fastcert.lower_bound(counts, 10, labels, design="neighbors", threat="modify")
    free = fastcert.lower_bound(counts, 20, labels, design="neighbors")
    assert modified.samplewise == free.samplewise
    assert modified.lower > free.upper


@pytest.mark.parametrize(("n_classes", "size", "r"), [(10, 3000, 900), (80, 50, 15), (600, 30, 8)])
def test_large_trees_gain_and_are_established(monkeypatch, n_classes, size, r):
    monkeypatch.setattr(costs, "BOX_WORK", 5_000_000)
    counts, labels = lifelike_counts(1, 700, n_classes, size)
    curve = fastcert.certify(counts, [r], labels, design="neighbors")
    assert curve[0].lower - curve[0].samplewise > 0.8 * (curve[0].upper - curve[0].samplewise)
    assert established(curve)


def test_samples_past_the_cap_are_given_up_and_it_says_so(monkeypatch):
    counts, labels = lifelike_counts(2, 300, 30, 20)
    whole = fastcert.lower_bound(counts, 6, labels, design="neighbors")
    monkeypatch.setattr(costs, "MOST_PAIRS", 60)
    curve = fastcert.certify(counts, [6], labels, design="neighbors")
    assert whole.samplewise < curve[0].lower < whole.lower
    assert "too many rivals" in repr(curve)
    assert established(curve)


@pytest.mark.parametrize(
    "options", [{"time_limit": 0}, {"time_limit": 0.3}, {"method": "samplewise"}, {"method": "exact"}]
)
def test_every_effort_gives_a_whole_curve_that_holds(options):
    counts, labels = lifelike_counts(3, 200, 4, 40)
    curve = fastcert.certify(counts, None, labels, design="neighbors", **options)
    truth = fastcert.certify(counts, curve.budgets, labels, design="neighbors")
    assert all(c.lower <= t.upper and t.lower <= c.upper for c, t in zip(curve, truth, strict=True))
    assert established(curve)


def test_the_attack_is_told_in_plain_words():
    counts = [[1500, 600, 0], [0, 700, 1500]]
    certificate = fastcert.lower_bound(counts, 1000, design="neighbors", classes=["cat", "deer", "dog"])
    assert "insert 1,000 rows labelled deer" in repr(certificate)
    assert fastcert.radii(counts, design="neighbors").tolist() == [900, 799]


@pytest.mark.parametrize(
    ("counts", "options", "cause"),
    [
        ([[1, -1]], {}, "whole numbers"),
        ([[1, 0.5]], {}, "whole numbers"),
        ([[1, np.nan]], {}, "whole numbers"),
        ([[1]], {}, "must have shape"),
        ([[1, 2]], {"labels": [2]}, "classes 0 to 1"),
        ([[1, 2]], {"classes": ["a"]}, "2 classes, but 1"),
        ([[1, 2]], {"groups": [0, 1]}, "takes no groups"),
        ([[1, 2]], {"unit": "contributor"}, "cannot count contributors"),
        ([[1, 2]], {"aggregation": "runoff"}, "is for counts"),
        ([[1, 2]], {"method": "moment"}, "is for ensembles"),
    ],
)
def test_bad_counts_name_the_cause(counts, options, cause):
    with pytest.raises(ValueError, match=cause):
        fastcert.lower_bound(counts, 1, design="neighbors", **options)
