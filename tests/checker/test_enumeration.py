"""Enumeration tries every attack, so it finds any one that is planted."""

import numpy as np
import pytest

from fastcert.checker import counting
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim
from fastcert.records.setting import Setting
from tests import oracle
from tests.checker.cases import Case


@pytest.mark.parametrize(
    ("groups", "r"),
    [
        ([0] * 3, 1),
        ([0] * 7, 3),
        ([0] * 9, 4),
        ([1, 0, 1, 0, 2, 0, 1, 0, 0, 0, 0], 2),
        ([0, 1, 2] * 3 + [0] * 4, 2),
    ],
)
def test_each_attack_in_turn_is_the_only_one_that_refutes(groups, r, monkeypatch):
    monkeypatch.setattr(counting, "BATCH_CELLS", 2000)
    n, attacks = len(groups), sorted(map(sorted, oracle.controlled_sets(len(groups), r, groups)))
    for attack in attacks[:: 1 + len(attacks) // 36] + attacks[-1:]:
        # The attack holds just under half of the members. It flips each sample whose dissenter it lacks.
        votes = np.delete(np.eye(n, dtype=np.uint8), attack, axis=0)
        setting = Setting("robustness", len(votes), n, "plurality", "hash", "insert-delete", (1, n))
        claim = Claim(r, 0, 1, 1, (), None, "exact", setting)
        finding = Case(Ballots(votes), {"groups": groups}).finding(claim, "lower")
        assert finding.detail == f"controlling the members {attack} leaves 0"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("r", [1, 2])
def test_rows_that_overlap_and_differ_in_size(seed, r):
    random = np.random.default_rng(seed)
    votes, membership = (random.random((60, 13)) < 0.35).astype(np.uint8), random.random((8, 13)) < 0.2
    truth = oracle.Ensemble(votes, membership=membership).collective(r)
    setting = Setting("robustness", 60, 13, "plurality", "bootstrap", "modify", None)
    claim, case = (
        Claim(r, 0, 0, 60, (), (), "exact", setting),
        Case(Ballots(votes), {"membership": membership}),
    )
    assert case.finding(claim, "lower", lower=truth).status == "checked"
    assert case.finding(claim, "lower", lower=truth + 1).detail.endswith(f"leaves {truth}")
