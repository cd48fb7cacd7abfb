"""Forged constraints, duplicates, variables and trees."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from fastcert import checker
from fastcert.checker.program import Program, implies, leaves
from fastcert.checker.verdicts import Failed
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim, Claims
from fastcert.records.proofs import Leaf, MomentProof
from fastcert.records.setting import Setting

# Members 0 and 1 flip sample 0. Members 2 and 3 flip sample 1 and its duplicate, 2. So one always survives.
VOTES = np.array([[0, 0, 1, 1], [1, 1, 0, 0], [1, 1, 0, 0]], np.uint8)
SETTING = Setting("robustness", 3, 4, "plurality", "partition", "insert-delete", (3, 3))
FIRST, SECOND = Leaf(np.array([True, False])), Leaf(np.array([False, True]))
PROOF = MomentProof(
    edits=1,
    constraints=np.array([[0, 0, 1, -1], [1, 0, 1, -1]]),
    duplicates=np.array([[2, 1]]),
    splits=np.array([0, 1, -1, -1, -1]),
    leaves=(SECOND, FIRST, FIRST),
)
VALID, TOO_MANY = "the proof was evaluated", "the samples that it gives up are too many"
UNMET = "a constraint that can be met has no multiplier"


def verdict(votes=VOTES, setting=SETTING, lower=1, r=1, membership=None, scores=None, **changes):
    claim = Claim(r, 0, lower, lower, (), None, "moment", setting, replace(PROOF, **changes))
    return checker.verify(Claims((claim,)), Ballots(votes, scores=scores), membership=membership)[-2].detail


def names(*first):
    return np.array([first, [1, 0, 1, -1]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, VALID),
        ({"lower": 2}, TOO_MANY),
        ({"edits": 0}, "the proof is for a smaller budget"),
        ({"r": 2}, "the proof is for a smaller budget"),
        ({"edits": 2}, UNMET),
        ({"edits": 10**30, "splits": np.array([-1]), "leaves": (FIRST,)}, UNMET),
        ({"constraints": PROOF.constraints * 1.0}, "`constraints` has the wrong type, float64"),
        ({"constraints": PROOF.constraints[:, :3]}, "`constraints` has the wrong shape, (2, 3)"),
        ({"constraints": PROOF.constraints[0]}, "`constraints` has the wrong shape, (4,)"),
        ({"constraints": PROOF.constraints[::-1]}, "`constraints` is out of order"),
        *(
            ({"constraints": names(*name)}, "`constraints` names something that is not a constraint")
            for name in [
                (-1, 0, 1, -1),
                (3, 0, 1, -1),
                (0, -1, 1, -1),
                (0, 0, 2, -1),
                (0, 0, 1, -2),
                (0, 0, 1, 0),
            ]
        ),
        ({"duplicates": np.array([[-1, 1]])}, "`duplicates` is out of range"),
        ({"duplicates": np.array([[3, 1]])}, "`duplicates` is out of range"),
        ({"duplicates": np.array([2, 1])}, "`duplicates` has the wrong shape, (2,)"),
        ({"duplicates": np.array([[2, 1]] * 3)}, "`duplicates` is longer than the test set"),
        # Sample 2 is no duplicate of sample 0, so it is lost.
        ({"duplicates": np.array([[2, 0]]), "lower": 2}, TOO_MANY),
        ({"duplicates": np.zeros((0, 2), int)}, VALID),
        ({"duplicates": np.zeros((0, 2), int), "lower": 2}, TOO_MANY),
        ({"moves": np.arange(4)}, "`moves` needs a membership"),
        ({"splits": np.array([0, 4, -1, -1, -1])}, "`splits` is out of range"),
        ({"splits": np.array([0, -2, -1, -1, -1])}, "`splits` is out of range"),
        ({"splits": PROOF.splits * 1.0}, "`splits` has the wrong type, float64"),
        ({"splits": np.array([0, 0, -1, -1, -1])}, "the tree splits on a fixed variable"),
        ({"splits": np.array([0, 2, -1, -1, -1])}, UNMET),
        ({"splits": PROOF.splits[:-1], "leaves": PROOF.leaves[:-1]}, "the tree has another number of leaves"),
        ({"leaves": PROOF.leaves[:-1]}, "the tree has another number of leaves"),
        ({"leaves": PROOF.leaves * 2}, "the tree has another number of leaves"),
        ({"leaves": (SECOND, FIRST, SECOND)}, UNMET),
        ({"leaves": (SECOND, FIRST, Leaf(np.array([True, True])))}, TOO_MANY),
        ({"leaves": (SECOND, FIRST, Leaf(np.array([True])))}, "`lost` has the wrong shape, (1,)"),
        ({"leaves": (SECOND, FIRST, Leaf(np.array([1, 0])))}, "`lost` has the wrong type, int64"),
    ],
)
def test_a_forged_proof(changes, message):
    assert verdict(**changes) == message


@pytest.mark.parametrize("duplicates", [[], [[1, 0], [2, 0]]])
def test_a_sample_counts_only_if_the_proof_covers_its_own_constraints(duplicates):
    """Naming only a constraint that is out of reach would otherwise prove that nothing flips."""
    votes = np.vstack([np.zeros(4, np.uint8), VOTES[1:]])
    changes = {
        "constraints": np.array([[0, 0, 1, -1]]),
        "duplicates": np.array(duplicates, int).reshape(-1, 2),
        "splits": np.array([-1]),
        "leaves": (Leaf(np.array([False])),),
    }
    assert verdict(votes, lower=2, **changes) == TOO_MANY


def test_every_rival_must_be_covered():
    """Both rivals flip the sample, and the proof names a third, which cannot."""
    votes, setting = (
        np.array([[0, 0, 0, 1, 1, 2, 2, 3]], np.uint8),
        replace(SETTING, n_samples=1, n_members=8, total=1, draws=1),
    )
    changes = {
        "duplicates": np.zeros((0, 2), int),
        "splits": np.array([-1]),
        "leaves": (Leaf(np.array([False])),),
    }
    assert verdict(votes, setting, constraints=np.array([[0, 0, 3, -1]]), **changes) == TOO_MANY


@pytest.mark.parametrize("ally", [-3, 1, 2])
def test_an_ally_is_another_class(ally):
    scores, setting = np.eye(2)[VOTES], replace(SETTING, aggregation="runoff")
    assert verdict(setting=setting, scores=scores) == VALID
    message = verdict(setting=setting, scores=scores, constraints=names(0, 0, 1, ally))
    assert message == "`constraints` names something that is not a constraint"


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ([0, 1, 2, 3], VALID),
        ([0, 1, 2, 4], VALID),
        (None, VALID),
        ([0, 1, 2], "`moves` leaves out a row of the membership"),
        ([0, 1, 2, 2, 3], "`moves` repeats"),
        ([0, 1, 2, 5], "`moves` is out of range"),
        ([0, 1, 2, -1], "`moves` is out of range"),
    ],
)
def test_the_variables_under_a_membership(moves, message):
    membership, setting = np.eye(4)[[0, 1, 2, 3, 3]], replace(SETTING, design="finite")
    assert verdict(setting=setting, membership=membership, moves=moves and np.array(moves)) == message


@pytest.mark.parametrize("moves", [None, np.arange(3)])
def test_a_row_of_a_membership_controls_all_of_its_members(moves):
    membership = np.array([[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1]])
    assert verdict(setting=replace(SETTING, design="finite"), membership=membership, moves=moves) == UNMET


def test_an_implication_holds_for_every_small_set():
    random, found = np.random.default_rng(0), 0
    for controlled in (1, 2, 3):
        gain, need = random.integers(0, 3, (2, 4000, 5), np.uint8), random.integers(0, 7, (2, 4000))
        sets = np.array([x for x in product([0, 1], repeat=5) if sum(x) <= controlled]).T
        one, other = gain @ sets >= need[..., None]
        implied = implies((gain[0], need[0]), (gain[1], need[1]), controlled)
        assert not (one & ~other)[implied].any()
        assert implies((gain[0], need[0]), (gain[0], need[0]), controlled)[one.any(axis=1)].all()
        found += implied[one.any(axis=1)].sum()
    assert found > 1000


def test_one_constraint_within_reach_is_too_many():
    gain, need = np.array([[1, 1, 0], [1, 1, 0]]), np.array([3, 2])
    program = replace(counting_program([0, 0, 0], [2]), constraints=lambda at: (gain[at], need[at]))
    assert program.out_of_reach(np.array([0]))
    assert not program.out_of_reach(np.array([0, 1]))


def counting_program(groups, quotas):
    """Its one constraint spells out the attack in binary."""
    gain = 2 ** np.arange(len(groups))[None]
    return Program(
        lambda at: (gain[at], 0 * at),
        1,
        np.zeros(1, int),
        np.ones(1, int),
        np.array(groups),
        np.array(quotas),
        0,
    )


def attacks(program):
    gain, need = program.constraints(np.zeros(1, int))
    picks = [combinations(gain[0, program.groups == j], quota) for j, quota in enumerate(program.quotas)]
    return [sum(map(sum, pick)) - need[0] for pick in product(*picks)]


def test_the_leaves_hold_each_attack_once():
    program = counting_program([0, 0, 0, 1, 1, 1, 1, 2], [1, 2, 1])
    splits = np.array([0, 1, -1, -1, 3, 4, -1, -1, 6, -1, -1])
    assert sorted(a for part in leaves(program, splits) for a in attacks(part)) == sorted(attacks(program))
    with pytest.raises(Failed, match="the leaves do not hold every attack"):
        list(leaves(program, splits[:-1]))
    with pytest.raises(Failed, match="the tree goes on past its last leaf"):
        list(leaves(program, np.append(splits, -1)))
    with pytest.raises(Failed, match="the tree splits on a fixed variable"):
        list(leaves(program, np.array([7, -1, -1])))
