from itertools import combinations, product

import numpy as np
import pytest

import fastcert
from tests.ensembles import DESIGNS, random_design

VALUES = [-np.inf, -1e308, -2.5, 0, 0, 1, 1.5, 3, 7, 1e308, np.inf, np.nan]


def controlled_sets(n_members, edits, groups=None, membership=None, overlap=1, design=None):
    if membership is not None:
        for rows in combinations(membership, min(edits, len(membership))):
            yield np.flatnonzero(sum(rows, np.zeros(n_members)))
        return
    groups = np.zeros(n_members) if groups is None else groups
    parts = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    for picks in product(*(combinations(part, min(edits * overlap, len(part))) for part in parts)):
        yield np.array([member for pick in picks for member in pick], int)


def brute_force(outputs, edits, **design):
    medians = []
    for members, value in product(controlled_sets(outputs.shape[1], edits, **design), VALUES):
        attacked = outputs.copy()
        attacked[:, members] = value
        medians.append(np.sort(attacked, axis=1)[:, (outputs.shape[1] - 1) // 2])
    medians = np.where(np.isnan(medians), np.inf, medians)
    return medians.min(axis=0), medians.max(axis=0)


@pytest.mark.parametrize("n_members", [4, 7, 8, 10])
@pytest.mark.parametrize("design", [*DESIGNS, "overlap"])
def test_intervals_hold_every_attack_and_are_tight_where_members_are_counted(design, n_members):
    random = np.random.default_rng(n_members)
    outputs = np.r_[random.choice(VALUES, (60, n_members)), random.normal(size=(30, n_members))]
    given = {"overlap": 2} if design == "overlap" else random_design(random, design, n_members)
    before = outputs.copy()
    for r in (0, 1, 2, 3, 99):
        low, high = fastcert.intervals(outputs, r, **given)
        least, most = brute_force(outputs, r, **given)
        assert (low <= least).all()
        assert (high >= most).all()
        if "membership" not in given or r <= 1:
            assert np.array_equal([low, high], [least, most])
    assert np.array_equal(outputs, before, equal_nan=True)


def test_a_modified_row_is_two_edits():
    outputs = np.arange(9)[None]
    assert fastcert.intervals(outputs, 1) == (3, 5)
    assert fastcert.intervals(outputs, 1, threat="modify") == (2, 6)


@pytest.mark.parametrize("r", [-1, 1.5, None])
def test_the_budget_is_a_whole_number(r):
    with pytest.raises(ValueError, match="r must"):
        fastcert.intervals(np.ones((2, 3)), r)
