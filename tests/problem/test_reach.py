import numpy as np
import pytest
from scipy import sparse

import fastcert
from fastcert._runtime.effort import Effort
from fastcert.problem.reach.cover import Cover
from tests.ensembles import DESIGNS, finite_membership, lifelike_votes, random_design, tied_votes
from tests.oracle import controlled_sets


@pytest.mark.parametrize("seed", range(5))
def test_a_cover_keeps_exactly_the_maximal_rows(seed):
    membership = np.random.default_rng(seed).random((400, 12)) < 0.3
    rows = {frozenset(np.flatnonzero(row)) for row in membership}
    moves = [
        frozenset(np.flatnonzero(row))
        for row in membership[Cover(sparse.csr_array(membership), "bootstrap", Effort()).move_rows]
    ]
    assert len(set(moves)) == len(moves)
    assert set(moves) == {row for row in rows if not any(row < other for other in rows)}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(5))
def test_the_breaking_point_holds_the_fewest_edits_that_control_a_majority(seed, design):
    reach = random_design(np.random.default_rng(seed), design, 11)
    truth = next(
        r
        for r in range(12)
        if max(map(len, controlled_sets(11, r, reach.get("groups"), reach.get("membership")))) > 5
    )
    low, high = fastcert.lower_bound(np.zeros((1, 11), int), 0, **reach).setting.breaking_point
    assert low <= truth <= high
    assert low == high or "membership" in reach


def test_members_that_no_row_reaches_are_never_controlled():
    certificate = fastcert.lower_bound(np.zeros((2, 5), int), 99, membership=np.eye(2, 5, dtype=bool))
    assert (certificate.lower, certificate.setting.breaking_point) == (2, None)


def test_radii_of_finite_aggregation_match_the_published_rule_or_better():
    membership, (votes, _) = (
        finite_membership(np.random.default_rng(0), 120, 6),
        lifelike_votes(0, 80, 120, 4),
    )
    for sample, radius in zip(votes, fastcert.radii(votes, membership=membership), strict=True):
        counts = np.bincount(sample, minlength=4)
        winner, buckets = counts.argmax(), []
        for rival in set(range(4)) - {winner}:
            gains = np.sort(membership @ (1 + (sample == winner) - (sample == rival)))[::-1]
            buckets.append(np.searchsorted(gains.cumsum(), counts[winner] - counts[rival] + (rival > winner)))
        assert radius >= min(buckets)


def test_sparse_dense_and_counted_membership_agree_and_the_witness_names_rows():
    random = np.random.default_rng(1)
    votes, draws = tied_votes(random, 50, 16, 3), random.poisson(0.12, (60, 16))
    forms = draws, draws > 0, sparse.csc_matrix(draws), sparse.coo_array(draws > 0), draws.tolist()
    first, *others = (fastcert.lower_bound(votes, 2, membership=form) for form in forms)
    assert all(other == first for other in others)
    assert len(first.attack_rows) <= 2
    assert tuple(np.flatnonzero(draws[list(first.attack_rows)].any(axis=0))) == first.attack


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"groups": [0, 1]}, r"shape \(2,\).*4 members"),
        ({"groups": [0, 0, 1, 0.5]}, "whole numbers"),
        ({"groups": [0, 0, -1, 1]}, "negative"),
        ({"groups": [0, 0, 1, 1], "design": "partition"}, "one group"),
        ({"groups": [0] * 4, "membership": np.eye(4)}, "not both"),
        ({"membership": np.ones((4, 9))}, "transposed"),
        ({"membership": np.ones(4)}, "column for each of 4"),
        ({"membership": np.zeros((3, 4))}, "empty"),
        ({"membership": np.full((3, 4), np.nan)}, "boolean"),
        ({"design": "bootstrap"}, "needs membership"),
        ({"design": "hash"}, "needs groups"),
        ({"membership": np.tri(4), "threat": "insert-delete"}, "redraws every subset"),
    ],
)
def test_a_design_that_does_not_fit_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        fastcert.lower_bound(np.zeros((2, 4), int), 1, **options)
