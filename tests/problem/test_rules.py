"""Abstentions, new classes and the median, against brute force."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import pytest

import fastcert
from fastcert.records.names import METHODS
from fastcert.votes import as_ballots
from tests.ensembles import DESIGNS, random_design, tied_scores, tied_votes
from tests.oracle import Ensemble, Regression, lower_median

BUDGETS = range(4)


def holds_the_truth(oracle, votes, labels=None, **description):
    truths = [oracle.collective(r) for r in BUDGETS]
    for method in METHODS:
        curve = fastcert.certify(votes, BUDGETS, labels, method=method, block_size=4, **description)
        for certificate, truth in zip(curve, truths, strict=True):
            assert certificate.lower <= truth <= certificate.upper == oracle.survivors(certificate.attack), (
                method
            )
            assert certificate.exact or method not in ("auto", "exact", "milp")
    radii = fastcert.radii(votes, labels, **description)
    assert all(set(np.flatnonzero(radii >= r)) <= set(oracle.safe(r)) for r in BUDGETS)
    return radii


@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(3))
def test_abstentions(seed, design, aggregation):
    random = np.random.default_rng(seed)
    votes = (tied_scores if aggregation == "runoff" else tied_votes)(random, 20, 8, 3).astype(int)
    silent, reach = random.random((20, 8)) < np.linspace(0, 1, 20)[:, None], random_design(random, design, 8)
    oracle, marked = Ensemble(votes, silent=silent, **reach), votes.copy()
    marked[silent] = -1
    radii = holds_the_truth(oracle, marked, abstain=-1, aggregation=aggregation, **reach)
    assert fastcert.api.predict(marked, abstain=-1, aggregation=aggregation).tolist() == oracle.winners
    if design == "partition" and aggregation == "plurality":
        assert all(np.flatnonzero(radii >= r).tolist() == oracle.safe(r) for r in BUDGETS)


def test_a_new_class_takes_the_ties_that_the_first_class_had():
    closed = as_ballots(np.zeros((1, 4), int))
    assert fastcert.radii(closed).tolist() == [2]
    assert fastcert.radii(replace(closed, open_classes=True)).tolist() == [1]


@pytest.mark.parametrize("seed", range(6))
def test_open_classes_hold_under_plurality(seed):
    random = np.random.default_rng(seed)
    votes, silent = tied_votes(random, 30, 6, 3).astype(int), random.random((30, 6)) < 0.2 * (seed % 2)
    silent[:, 0] = False
    ballots = replace(as_ballots(np.where(silent, -1, votes), abstain=-1), open_classes=True)
    holds_the_truth(Ensemble(votes, silent=silent, new_classes=[-1, 0.5]), ballots)


@pytest.mark.parametrize("seed", range(3))
def test_open_classes_hold_under_runoff_wherever_the_new_ones_stand(seed):
    random = np.random.default_rng(seed)
    scores = tied_scores(random, 15, 6, 2) * (random.random((15, 6, 2)) < 0.7)
    scores[..., 1] += ~scores.any(axis=2)
    ballots = replace(as_ballots(scores, keep_scores=True), open_classes=True)
    curve = fastcert.certify(ballots, [0, 1, 2], aggregation="runoff")
    for first, second in combinations_with_replacement([-1, 0.5, 2.5], 2):
        oracle = Ensemble(scores, new_classes=[first, second + 0.1])
        assert fastcert.api.predict(ballots, aggregation="runoff").tolist() == oracle.winners
        for certificate in curve:
            truth = oracle.collective(certificate.r)
            assert certificate.lower == truth if second == -1 else certificate.lower <= truth


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(6))
def test_the_median(seed, design):
    """Whole outputs lie exactly on the interval's ends, and odd and even numbers of members both occur."""
    random = np.random.default_rng(seed)
    centres = random.integers(-8, 9, 25).astype(float)
    outputs = centres[:, None] + random.integers(-3, 4, (25, 7 + seed % 2))
    odd = random.random(outputs.shape) < np.linspace(0, 0.9, 25)[:, None] ** 3
    outputs[odd] = random.choice([np.nan, np.inf, -np.inf], odd.sum())
    labels, reach = centres if seed % 3 else None, random_design(random, design, outputs.shape[1])
    within = {"tolerance": 2} if seed < 3 else {"tolerance": 1, "relative_tolerance": 0.25}
    oracle = Regression(outputs, labels, **within, **reach)
    radii = holds_the_truth(oracle, outputs, labels, **within, **reach)
    if "membership" not in reach:
        assert all(np.flatnonzero(radii >= r).tolist() == oracle.safe(r) for r in BUDGETS)
    predicted, expected = fastcert.api.predict(outputs, aggregation="median"), [*map(lower_median, outputs)]
    assert np.array_equal(
        *(np.nan_to_num(values, nan=np.inf, posinf=np.inf) for values in (predicted, expected))
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tolerance": -1}, "finite number from 0"),
        ({"relative_tolerance": np.nan}, "finite number from 0"),
        ({"aggregation": "median"}, "needs a tolerance"),
        ({"tolerance": 1, "aggregation": "runoff"}, "is for regression"),
        ({"tolerance": 1, "labels": [1, np.nan]}, r"labels\[1\] is not a finite"),
        ({"tolerance": 1, "labels": [1, 2], "metric": "balanced"}, "not for regression"),
        ({"tolerance": 1, "labels": [1, 2], "by_class": True}, "labels that are classes"),
    ],
)
def test_bad_regression_names_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        fastcert.lower_bound(np.ones((2, 5)), 1, **options)
