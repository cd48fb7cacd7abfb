"""Recall, balanced accuracy and the bound for future data."""

import numpy as np
import pytest
from scipy import stats

import fastcert
from fastcert.checker import verify
from fastcert.problem.future import future_share
from fastcert.records.claims import Claim
from fastcert.records.names import METHODS
from fastcert.records.setting import Setting
from tests.ensembles import DESIGNS, lifelike_votes, random_design, tied_votes
from tests.oracle import Ensemble


def case(seed, design):
    random = np.random.default_rng(seed)
    votes = tied_votes(random, 40, 9, 3)
    labels = np.where(random.random(40) < 0.8, Ensemble(votes).winners, 0)
    return votes, labels, random_design(random, design, 9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(2))
def test_balanced_accuracy_and_recalls_hold_the_truth(seed, design, method):
    votes, labels, reach = case(seed, design)
    oracle, options = Ensemble(votes, labels, **reach), {"method": method, "block_size": 5, **reach}
    curve = fastcert.certify(votes, [0, 1, 2], labels, metric="balanced", by_class=True, **options)
    weights = [1 / (3 * np.bincount(labels)[labels])] + [
        (labels == c) / (labels == c).sum() for c in range(3)
    ]
    for part, weight in zip([curve, *curve.by_class], weights, strict=True):
        for certificate in part:
            assert certificate.share <= oracle.collective(certificate.r, weight) + 1e-12
            assert certificate.upper / part.setting.total == pytest.approx(
                oracle.survivors(certificate.attack, weight)
            )
            assert certificate.exact or method not in ("auto", "exact")
    assert curve.by_class[1] == fastcert.certify(
        votes, [0, 1, 2], labels, metric="recall", target=1, **options
    )


def test_weights_that_have_to_be_rounded_are_rounded_down():
    labels = np.repeat(np.arange(9), [101, 103, 107, 109, 113, 127, 131, 137, 139])
    certificate = fastcert.lower_bound(np.tile(labels[:, None], 3), 1, labels, metric="balanced")
    assert 1 - 1e-9 < certificate.share < 1
    assert certificate.setting.total == 9 * 2**40


def test_a_certificate_is_set_beside_the_best_constant_answer():
    votes, labels = [[0] * 5] * 3 + [[1, 1, 1, 0, 0]], [0, 0, 0, 1]
    text = " ".join(repr(fastcert.certify(votes, [0, 1], labels)).split())
    assert (
        "constant answer scores 75.00%, whatever the attack. The certificate is no better than that from"
        in text
    )
    assert "scores 50.00%" in repr(fastcert.lower_bound(votes, 0, labels, metric="balanced"))


@pytest.mark.parametrize("within", [{"tolerance": 2}, {"tolerance": 0}, {"relative_tolerance": 0.25}])
def test_the_best_constant_in_regression(within):
    labels = np.random.default_rng(0).integers(-20, 40, 60)
    width = within.get("tolerance", 0) + within.get("relative_tolerance", 0) * abs(labels)
    curve = fastcert.certify(np.tile(labels[:, None], 3), [0], labels, **within)
    assert curve.setting.constant == max((abs(c - labels) <= width).sum() for c in np.arange(-30, 60, 0.25))
    assert {finding.status for finding in verify(curve, curve.source.ballots)} == {"checked"}


def test_a_class_is_named_as_the_user_names_it():
    votes, labels = [["b", "b", "b"], ["a", "a", "b"]], ["b", "a"]
    assert [fastcert.lower_bound(votes, 1, labels, target=name).share for name in "ab"] == [0, 1]
    assert fastcert.lower_bound([[1, 1, -1]], 0, [1], classes=[1, -1], target=1).setting.target == 0
    for options, cause in [({"target": "c"}, "not one of"), ({"metric": "recall"}, "needs a class")]:
        with pytest.raises(ValueError, match=cause):
            fastcert.lower_bound(votes, 1, labels, **options)


def test_the_future_share_is_the_clopper_pearson_limit():
    votes, labels = lifelike_votes(0, 300, 15, 3)
    certificate = fastcert.lower_bound(votes, 2, labels, confidence=0.9)
    assert stats.binom.sf(certificate.lower - 1, 300, certificate.future) == pytest.approx(0.1)
    assert fastcert.lower_bound(votes, 9, labels, confidence=0.9).future == 0
    assert fastcert.lower_bound(votes, 2, labels).future is None


@pytest.mark.parametrize("metric", ["accuracy", "balanced"])
def test_the_future_share_covers_the_worst_attack_on_the_distribution(metric):
    votes, labels = lifelike_votes(1, 3000, 9, 2)
    labels[:900], random = 0, np.random.default_rng(0)
    truth = fastcert.lower_bound(votes, 2, labels, metric=metric).share
    limits = [
        fastcert.lower_bound(votes[drawn], 2, labels[drawn], metric=metric, confidence=0.8, n_jobs=1).future
        for drawn in random.integers(3000, size=(150, 120))
    ]
    assert np.mean(np.greater(limits, truth)) <= 0.2
    assert np.mean(limits) > truth - 0.15


def test_the_balanced_limit_covers_classes_of_unequal_size():
    setting = Setting(
        "balanced", 110, 1, "plurality", "partition", "modify", None, total=200, draws=20, confidence=0.9
    )
    rare, common = np.random.default_rng(0).binomial([10, 100], [0.6, 0.99], (1000, 2)).T
    limits = [
        future_share(Claim(0, k, k, k, (), None, "exact", setting)) for k in (10 * rare + common).tolist()
    ]
    assert np.mean(np.greater(limits, 0.795)) <= 0.1
