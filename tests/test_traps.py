"""Mistakes that early drafts of the paper made, each on its counterexample."""

import numpy as np

import fastcert
from tests.oracle import Ensemble


def test_the_papers_toy():
    certificate = fastcert.lower_bound([[1, 0, 0], [0, 1, 0], [0, 0, 1]], 1)
    assert (certificate.samplewise, certificate.lower, certificate.upper) == (0, 1, 1)


def test_a_tie_goes_against_the_larger_class():
    assert fastcert.radii([[1, 1, 1, 0], [0, 0, 0, 1]]).tolist() == [0, 1]


def test_a_gap_above_the_budget_is_not_safe():
    assert [c.lower for c in fastcert.certify([[0, 0, 0, 0, 1]], [1, 2])] == [1, 0]


def test_a_row_shared_by_three_members_controls_all_three():
    votes = np.zeros((1, 5), int)
    triple = np.array([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]], bool)
    pairs = np.array([[1, 1, 0, 0, 0], [0, 1, 1, 0, 0], [1, 0, 1, 0, 0], [0, 0, 0, 1, 1]], bool)
    # The same pairs of members overlap in both, yet one edit wins the vote in the first alone.
    assert np.array_equal(triple.T @ triple, pairs.T @ pairs)
    for membership, survivors in ((triple, 0), (pairs, 1)):
        assert Ensemble(votes, membership=membership).collective(1) == survivors
        assert fastcert.lower_bound(votes, 1, membership=membership).lower == survivors


def test_a_modified_row_controls_two_members():
    votes = [[0, 0, 0, 0, 1]]
    assert fastcert.lower_bound(votes, 1).lower == 1
    assert fastcert.lower_bound(votes, 1, threat="modify").lower == 0
    assert fastcert.radii(votes, threat="modify").tolist() == [0]


def test_an_unchanged_prediction_must_also_be_correct():
    votes = [[0] * 5, [1] * 5]
    assert fastcert.lower_bound(votes, 1).lower == 2
    assert fastcert.lower_bound(votes, 1, [0, 0]).lower == 1
    assert fastcert.radii(votes, [0, 0]).tolist() == [2, -1]
