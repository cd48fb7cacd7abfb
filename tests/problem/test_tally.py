import numpy as np
import pytest

from fastcert.problem.tally import tally, top_two


@pytest.mark.parametrize("n_members", [1, 2, 63, 64, 65, 256, 1984, 1985, 5000])
@pytest.mark.parametrize("n_classes", [1, 2, 5, 6, 50, 51, 256, 1000])
def test_counts_at_the_edges_of_the_packed_counters(n_members, n_classes):
    random = np.random.default_rng(n_members)
    votes = random.integers(n_classes, size=(70, n_members)).astype(np.min_scalar_type(n_classes - 1))
    votes[0], votes[1], votes[2, :-1] = n_classes - 1, 0, 0
    votes[32:64] //= 2  # a tile with fewer classes than its neighbours
    counts = np.array([np.bincount(row, minlength=max(2, n_classes)) for row in votes])
    assert np.array_equal(tally(votes, counts.shape[1]), counts)
    order = np.argsort(-counts, axis=1, kind="stable")
    most = np.take_along_axis(counts, order, axis=1)
    assert np.array_equal(top_two(votes), [order[:, 0], most[:, 0], order[:, 1], most[:, 1]])


def test_threads_change_nothing():
    votes = np.random.default_rng(0).integers(10, size=(9001, 1000), dtype=np.uint8)
    assert np.array_equal(top_two(votes, jobs=3), top_two(votes))
