"""The whole method, with each of its paths forced at a size that can be enumerated."""

import numpy as np
import pytest

import fastcert
from fastcert import checker
from fastcert._runtime.effort import Effort
from fastcert._runtime.threads import one_blas_thread
from fastcert.bounds import costs, moment
from fastcert.bounds.moment.proof import form
from fastcert.bounds.moment.search import rlt, scale, schedule
from fastcert.votes import as_ballots
from tests.ensembles import DESIGNS, lifelike_votes, problem_of, random_design


def gain_of(certificate, truth):
    assert certificate.lower <= truth.lower
    return (certificate.lower - certificate.samplewise) / (truth.lower - certificate.samplewise)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("n_classes", [2, 6])
def test_it_gains_and_stays_below_enumeration_on_lifelike_votes(design, n_classes):
    votes = lifelike_votes(n_classes, 1500, 30, n_classes)[0]
    random = np.random.default_rng(0)
    reach = {"groups": np.arange(30) % 2} if design == "hash" else random_design(random, design, 30)
    r = {"partition": 6, "bootstrap": 1}.get(design, 3)
    bound, truth = (fastcert.lower_bound(votes, r, method=method, **reach) for method in ("moment", "exact"))
    assert truth.lower == bound.upper
    assert gain_of(bound, truth) >= 0.3


def checked(votes, budget, tmp_path, labels=None, **options):
    """A certificate whose proof has been saved, loaded and checked."""
    curve = fastcert.certify(votes, [budget], labels, method="moment", **options)
    curve.save(tmp_path / "result.json")
    reach = {key: options.get(key) for key in ("groups", "membership")}
    findings = checker.verify(
        fastcert.Curve.load(tmp_path / "result.json"), as_ballots(votes, labels), **reach
    )
    assert {finding.status for finding in findings} == {"checked"}
    return curve[0]


@pytest.fixture
def as_if_large(monkeypatch):
    """Clusters, Lanczos's method, threads and many pieces."""
    for module, name, value in [
        (costs, "CLUSTERS", 6),
        (costs, "ASCENT_SECONDS", 0),
        (costs, "CELLS_WORTH_THREADS", 0),
        (schedule, "_FEW_CONTROLLED", 0),
        (scale, "_KRYLOV", 12),
        (rlt, "_BLOCK_CELLS", 1),
        (form, "_PANEL", 32),
        (form, "_TILE", 16),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("design", ["partition", "hash", "finite"])
@pytest.mark.parametrize("n_samples", [1000, 4500], ids=["among the constraints", "among the variables"])
def test_every_path_stays_below_enumeration_and_is_checked(design, n_samples, tmp_path):
    votes = lifelike_votes(0, n_samples, 90, 4)[0]
    reach = {"hash": {"groups": np.arange(90) % 2}, "partition": {}}.get(design)
    reach = random_design(np.random.default_rng(0), design, 90) if reach is None else reach
    r = 3 if design == "partition" else 2
    bound = checked(votes, r, tmp_path, n_jobs=2, **reach)
    assert gain_of(bound, fastcert.lower_bound(votes, r, method="exact", **reach)) > 0.1
    multipliers, alone = (
        c.proof.leaves[0].multipliers for c in (bound, checked(votes, r, tmp_path, n_jobs=1, **reach))
    )
    assert (multipliers.used.sum() + 6 < 90) == (n_samples == 1000)
    assert multipliers.rlt_factors.level.any()
    assert np.array_equal(multipliers.diagonal, alone.diagonal)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize(
    ("cap", "value", "words"),
    [("MOST_ORDER", 70, "cap of 64 constraints"), ("MOST_RLT_CELLS", 900, "RLT cuts")],
)
def test_a_cap_that_weakens_the_bound_is_named(cap, value, words, monkeypatch, tmp_path):
    votes = lifelike_votes(0, 2000, 90, 4)[0]
    free = checked(votes, 12, tmp_path)
    monkeypatch.setattr(costs, cap, value)
    capped = checked(votes, 12, tmp_path)
    assert not free.notes
    assert words in capped.notes[0]
    assert capped.samplewise < capped.lower < free.lower


def test_the_gain_does_not_depend_on_the_unit_of_weight():
    votes = lifelike_votes(0, 1000, 40, 4)[0]
    gains = []
    for unit in 1, 2**40:
        problem, blind = problem_of(votes, 8, np.full(1000, unit))
        with one_blas_thread():
            gains.append((next(moment.bound(problem, blind, Effort())).lower - problem.safe) / unit)
    assert gains[0] > 10
    assert gains[1] == pytest.approx(gains[0], abs=1)
