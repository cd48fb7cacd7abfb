from fractions import Fraction
from functools import cache
from math import comb

import numpy as np
import pytest

from fastcert.baselines.sampled import sampled_bagging


@cache
def clopper_pearson_lower(successes, trials, level):
    """The p at which so many successes or more have probability `level`, to 2^-45 from below."""
    low, high = Fraction(0), Fraction(1)
    for _ in range(45):
        p = (low + high) / 2
        tail = sum(comb(trials, j) * p**j * (1 - p) ** (trials - j) for j in range(successes, trials + 1))
        low, high = (p, high) if tail <= level else (low, p)
    return low


def exact_radius(row, n, k, level):
    rival, winner = np.sort(np.bincount(row, minlength=2))[-2:].tolist()
    least = clopper_pearson_lower(winner, len(row), level)
    most = min(1 - clopper_pearson_lower(len(row) - rival, len(row), level), 1 - least)

    def shift(r):
        sizes = range(n - r, n + r + 1)
        return max(Fraction(m, n) ** k - 2 * Fraction(max(n, m) - r, n) ** k + 1 for m in sizes)

    return next(r for r in range(n + 1) if shift(r) >= least - most) - 1


@pytest.mark.parametrize(("n", "k"), [(1, 1), (30, 1), (60, 2), (100, 3), (200, 10), (20, 50)])
def test_radii_agree_with_exact_arithmetic(n, k):
    rng = np.random.default_rng(0)
    votes = np.where(
        rng.random((20, 40)) < np.linspace(0, 0.8, 20)[:, None], rng.integers(3, size=(20, 40)), 1
    )
    curve = sampled_bagging(votes, range(5), train_size=n, subset_size=k, alpha=0.25)
    radii = np.array([exact_radius(row, n, k, Fraction(1, 4 * 20 * 3)) for row in votes])
    assert radii.min() == -1 < radii.max()
    assert curve.radii.tolist() == radii.tolist()
    assert curve.certified == [(radii >= r).sum() for r in range(5)]
    assert curve.mcr == max((r for r in range(n) if (radii >= r).sum() >= 10), default=None)
    assert curve.acr == pytest.approx(sum((radii >= r).mean() for r in range(1, n)))


def test_wrong_predictions_are_not_certified_and_the_grid_covers_the_curve():
    curve = sampled_bagging(np.zeros((2, 500), int), labels=[0, 1], train_size=60_000, subset_size=30)
    assert curve.radii[0] > 100
    assert curve.radii[1] == -1
    assert (curve.metric, curve.certified[0], curve.certified[-1]) == ("accuracy", 1, 0)


def test_large_subsets_do_not_overflow():
    curve = sampled_bagging(np.zeros((1, 500), int), 0, train_size=10**6, subset_size=10**6)
    assert curve.radii.tolist() == [0]


def test_more_classes_cost_confidence():
    sizes = {"train_size": 60_000, "subset_size": 30}
    votes = np.zeros((1, 50), int)
    listed = sampled_bagging(votes, classes=range(100), **sizes)
    assert listed.radii == sampled_bagging(np.eye(100)[votes].tolist(), **sizes).radii
    assert listed.radii < sampled_bagging(votes, **sizes).radii


def test_the_result_says_that_it_is_probabilistic():
    curve = sampled_bagging([[0] * 50], 0, train_size=100, subset_size=5)
    assert "confidence 1 - 0.001" in repr(curve)
    assert curve.to_frame().loc[0, ["probabilistic", "confidence"]].tolist() == [True, 0.999]


@pytest.mark.parametrize(
    "bad", [{"train_size": 0}, {"subset_size": 0.5}, {"alpha": 1}, {"alpha": np.nan}, {"budgets": [-1]}]
)
def test_bad_settings(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))}|r must"):
        sampled_bagging([[0]], **{"train_size": 10, "subset_size": 2} | bad)
