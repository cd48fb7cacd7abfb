"""Every method, design and aggregation against brute force, on small ensembles full of ties."""

import numpy as np
import pytest

import fastcert
from fastcert.checker import verify
from fastcert.records.names import METHODS
from fastcert.votes import as_ballots
from tests.ensembles import DESIGNS, random_design, tied_scores, tied_votes
from tests.oracle import Ensemble

BUDGETS = range(4)
SEEDS = range(8)


def case(seed, design, aggregation):
    random = np.random.default_rng([seed, DESIGNS.index(design)])
    if aggregation == "runoff":
        n_classes = 4 if design == "partition" and seed % 2 else 3
        votes = tied_scores(random, 20, random.integers(6, 10), n_classes)
    else:
        n_classes = random.integers(2, 6)
        votes = tied_votes(random, 30, random.integers(5, 13), n_classes)
    labels = random.integers(2, size=len(votes)) if seed % 3 == 2 else None
    return votes, labels, random_design(random, design, votes.shape[1])


@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_method_holds_the_truth(seed, design, aggregation):
    votes, labels, reach = case(seed, design, aggregation)
    oracle = Ensemble(votes, labels, **reach)
    truths = [oracle.collective(r) for r in BUDGETS]
    ballots = as_ballots(votes, labels, keep_scores=aggregation == "runoff")
    for method in METHODS:
        curve = fastcert.certify(
            ballots, BUDGETS, method=method, aggregation=aggregation, block_size=4, **reach
        )
        for certificate, truth in zip(curve, truths, strict=True):
            assert certificate.samplewise <= certificate.lower <= truth <= certificate.upper, method
            assert certificate.upper == oracle.survivors(certificate.attack), method
            assert any(set(certificate.attack) <= members for members in oracle.sets(certificate.r)), method
            assert certificate.exact or method not in ("auto", "exact", "milp")
        assert [
            found
            for found in verify(
                curve, ballots, groups=reach.get("groups"), membership=reach.get("membership")
            )
            if found.status == "failed"
        ] == []


@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", SEEDS)
def test_radii_are_sound_and_for_quotas_tight(seed, design, aggregation):
    votes, labels, reach = case(seed, design, aggregation)
    oracle = Ensemble(votes, labels, **reach)
    radii = fastcert.radii(votes, labels, aggregation=aggregation, **reach)
    assert fastcert.api.predict(votes, aggregation=aggregation).tolist() == oracle.winners
    for r in BUDGETS:
        certified = np.flatnonzero(radii >= r).tolist()
        assert set(certified) <= set(oracle.safe(r))
        if aggregation == "plurality" and ("membership" not in reach or r <= 1):
            assert certified == oracle.safe(r)


@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", SEEDS)
def test_branching_stays_sound_down_to_single_attacks(seed, design, aggregation):
    votes, labels, reach = case(seed, design, aggregation)
    ballots = as_ballots(votes, labels, keep_scores=aggregation == "runoff")
    curve = fastcert.certify(ballots, [2], method="moment", time_limit=60, aggregation=aggregation, **reach)
    truth = Ensemble(votes, labels, **reach).collective(2)
    assert curve[0].lower <= truth
    assert curve[0].lower == truth or aggregation == "runoff" or "membership" in reach
    assert {
        found.status
        for found in verify(curve, ballots, groups=reach.get("groups"), membership=reach.get("membership"))
        if curve[0].method != "exact"
    } <= {"checked"}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_modified_row_is_two_edits_except_under_bootstrap(seed, design):
    votes, labels, reach = case(seed, design, "plurality")
    truth = Ensemble(votes, labels, **reach).collective(1 if design == "bootstrap" else 2)
    assert fastcert.lower_bound(votes, 1, labels, threat="modify", **reach).lower == truth
