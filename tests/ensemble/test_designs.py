import numpy as np
import pytest

from fastcert.ensemble.designs import Design, membership

X = np.random.default_rng(0).normal(size=(6000, 3))
LABELS = np.zeros(len(X), int)


def holders(design):
    return membership(design.subsets(X, LABELS), len(X)).toarray()


def test_a_partition_gives_each_row_to_one_member_evenly():
    held = holders(Design("partition", 20))
    assert (held.sum(axis=1) == 1).all()
    assert held.sum(axis=0) == pytest.approx(300, rel=0.2)


def test_hash_groups_are_different_partitions_and_the_last_may_be_partial():
    design = Design("hash", 25, 0.1)
    held, groups = holders(design), design.reach(len(X))["groups"]
    assert np.bincount(groups).tolist() == [10, 10, 5]
    assert [np.unique(held[:, groups == g].sum(axis=1)).tolist() for g in range(3)] == [[1], [1], [0, 1]]
    assert (held[:, 0] & held[:, 10]).sum() == pytest.approx(60, rel=0.4)


@pytest.mark.parametrize("size", [1, 3, 49, 93, 256])
def test_a_share_of_one_in_k_makes_groups_of_k(size):
    assert np.bincount(Design("hash", 2 * size, 1 / size).reach(1)["groups"]).tolist() == [size, size]


def test_finite_aggregation_feeds_each_row_to_the_members_of_one_bucket():
    design = Design("finite", 20, 0.2)
    buckets = design.reach(len(X))["membership"].toarray()
    assert buckets.sum(axis=0).tolist() == buckets.sum(axis=1).tolist() == [4] * 20
    assert np.array_equal(np.unique(holders(design), axis=0), np.unique(buckets, axis=0))


def test_a_bootstrap_draws_with_replacement_and_records_its_draws():
    design = Design("bootstrap", 5, 1.0)
    assert {len(rows) for rows in design.subsets(X, LABELS)} == {len(X)}
    assert np.array_equal(holders(design), design.reach(len(X))["membership"].toarray())
    assert holders(design).mean() == pytest.approx(1 - 1 / np.e, abs=0.01)


def test_seeds_follow_the_index_and_the_design_seed():
    seeds = Design("partition", 50).seeds()
    assert len(set(seeds)) == 50
    assert Design("partition", 9).seeds() == seeds[:9] != Design("partition", 9, seed=1).seeds()
    assert not np.array_equal(holders(Design("partition", 9)), holders(Design("partition", 9, seed=1)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("dpa", 5), "design must be one of"),
        (("partition", 0), "number of members"),
        (("partition", 2.5), "number of members"),
        (("partition", 5, 0.1), "use the hash design"),
        (("hash", 5), "needs the share"),
        (("finite", 5, 100), "at most 1"),
        (("partition", 5, None, None), "fixed whole number"),
    ],
)
def test_bad_designs_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Design(*arguments)
