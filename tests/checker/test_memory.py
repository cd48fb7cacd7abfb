"""The checker's memory follows the size of its input."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from fastcert import checker
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim, Claims
from fastcert.records.setting import Setting


@pytest.mark.parametrize(
    ("n_samples", "n_members", "n_classes", "design", "r"),
    [(1000, 50, 50_000, "partition", 24), (30, 4000, 1000, "hash", 900), (100, 4000, 3, "finite", 10)],
    ids=["many classes", "many rivals", "a large membership"],
)
def test_a_large_input_takes_little_memory(n_samples, n_members, n_classes, design, r):
    random = np.random.default_rng(0)
    votes = random.integers(n_classes, size=(n_samples, n_members), dtype=np.uint16)
    votes[random.random(votes.shape) < 0.6] = 1
    subsets = {}
    if design == "hash":
        subsets["groups"] = np.arange(n_members) % 2
    if design == "finite":
        members = random.integers(n_members, size=200_000)
        subsets["membership"] = sparse.coo_array((members >= 0, (np.arange(200_000) // 2, members)))
    setting = Setting(
        "robustness", n_samples, n_members, "plurality", design, "insert-delete", (1, n_members)
    )
    claim = Claim(r * 100 ** (design == "finite"), 0, 1, n_samples, (), None, "exact", setting)
    tracemalloc.start()
    findings = checker.verify(Claims((claim,)), Ballots(votes), **subsets)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [finding.status for finding in findings] == ["checked"] * 3 + ["not checked", "checked"]
    assert peak < 150 << 20
