"""The checker's count and its clauses, against brute force."""

from itertools import combinations

import numpy as np
import pytest

from fastcert.checker.elections import as_election
from fastcert.records.ballots import Ballots
from fastcert.records.setting import Setting
from tests import oracle
from tests.ensembles import tied_scores


def election_of(ballots, aggregation, **more):
    metric = "robustness" if ballots.labels is None else "accuracy"
    setting = Setting(metric, *ballots.votes.shape, aggregation, "partition", "insert-delete", None, **more)
    return as_election(setting, ballots)


def assert_exact(election, brute):
    samples, n = np.array(brute.eligible), election.n_members
    assert np.flatnonzero(election.eligible).tolist() == brute.eligible
    names, clause, _ = election.clauses(samples, n)
    (gain, need), fewest = election.constraints(names), np.full(len(samples), 3)
    for members in map(list, [*combinations(range(n), 2), *combinations(range(n), 1)]):
        flips = [not brute.survives(i, members) for i in samples]
        assert election.flips(samples, np.array(members)).tolist() == flips
        met = ~np.isin(clause, clause[gain[:, members].sum(axis=1) < need])
        assert np.isin(samples, names[met, 0]).tolist() == flips
        fewest[flips] = len(members)
    assert np.minimum(election.fewest(samples), 3).tolist() == fewest.tolist()


@pytest.mark.parametrize(("n_members", "n_classes"), [(6, 2), (7, 3), (8, 3), (6, 4)])
def test_a_runoff(n_members, n_classes):
    scores = tied_scores(np.random.default_rng(n_members), 400 // n_classes**2, n_members, n_classes)
    ballots = Ballots(scores.argmax(axis=2).astype(np.uint8), scores=scores)
    assert_exact(election_of(ballots, "runoff"), oracle.Ensemble(scores))


@pytest.mark.parametrize("n_members", [4, 5, 7])
@pytest.mark.parametrize("tolerance", [0.0, 1.0])
def test_a_median_around_its_clean_value(n_members, tolerance):
    outputs = np.random.default_rng(0).integers(5, size=(12, n_members)).astype(float)
    election = election_of(Ballots(outputs), "median", tolerance=tolerance)
    assert_exact(election, oracle.Regression(outputs, None, tolerance))


def test_a_prediction_or_a_label_that_is_not_finite_does_not_count():
    ballots = Ballots(np.array([[1.0], [1.0], [1.0], [np.inf]]), np.array([1, np.nan, np.inf, 1e308]))
    with np.errstate(all="ignore"):
        assert election_of(ballots, "median", relative_tolerance=9.0).eligible.tolist() == [1, 0, 0, 0]
