"""Forged trees of boxes, and multipliers that no search chose."""

from dataclasses import replace

import numpy as np
import pytest

import fastcert
from fastcert.checker import verify
from fastcert.checker.neighbors import Counts, check_boxes
from fastcert.checker.verdicts import Failed
from fastcert.records.claims import Claims
from fastcert.records.proofs import BoxProof
from tests.ensembles import lifelike_counts
from tests.oracle import fewest_survivors_of_counts

CURVE = fastcert.certify(lifelike_counts(0, 400, 5, 60)[0], [14], design="neighbors")
TRUE, PROOF = CURVE[0], CURVE[0].proof


def failure(claim):
    return " ".join(f.detail for f in verify(Claims((claim,)), CURVE.source.ballots) if f.status != "checked")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({}, ""),
        ({"edits": 13}, "smaller budget"),
        ({"edits": 10**30}, "budget is out of range"),
        ({"lost": np.array([-1])}, "`lost` is out of range"),
        ({"lost": np.arange(400)}, "may hold an attack"),
        ({"variables": PROOF.variables + 9}, "`variables` is out of range"),
        ({"middles": PROOF.middles[1:]}, "`middles` has the wrong shape"),
        ({"middles": PROOF.middles * 0 + 14}, "outside its box"),
        ({"leans": PROOF.leans[:, :1]}, "`leans` has the wrong shape"),
        ({"prices": -PROOF.prices - 1}, "`prices` is out of range"),
        ({"prices": PROOF.prices * np.nan}, "not finite"),
        (
            {key: getattr(PROOF, key)[:-1] for key in ("variables", "middles", "leans", "prices")},
            "do not cover",
        ),
        (
            {key: getattr(PROOF, key)[:0] for key in ("variables", "middles", "leans", "prices")},
            "do not cover",
        ),
        (
            {key: getattr(PROOF, key)[[-1, -1]] for key in ("variables", "middles", "leans", "prices")},
            "malformed",
        ),
    ],
)
def test_a_forged_tree(changes, cause):
    found = failure(replace(TRUE, proof=replace(PROOF, **changes)))
    assert cause in found if cause else not found


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lower": TRUE.lower + 1, "upper": TRUE.lower + 1}, "may hold an attack"),
        ({"samplewise": TRUE.samplewise + 1}, "margins show only"),
        ({"inserted": ((0, 8), (1, 7)), "deleted": ()}, "over budget"),
        ({"inserted": ((0, 15), (1, -1)), "deleted": ()}, "out of range"),
        ({"inserted": ((-1, 1),)}, "names no class"),
        ({"inserted": (), "deleted": ()}, "the attack leaves 400"),
        ({"inserted": ((5, 1),)}, "names no class"),
        ({"attack": (0,)}, "over budget"),
        ({"setting": replace(TRUE.setting, n_members=5)}, "sizes are wrong"),
        ({"setting": replace(TRUE.setting, classes=tuple("abcde"))}, "other classes"),
        ({"setting": replace(TRUE.setting, breaking_point=(1, 1))}, "no members"),
        ({"setting": replace(TRUE.setting, metric="accuracy")}, "lack the labels"),
        ({"proof": None}, "without its tree"),
        ({"setting": replace(TRUE.setting, threat="modify")}, "margins show only"),
        ({"setting": replace(TRUE.setting, open_classes=True)}, "new classes"),
        ({"setting": replace(TRUE.setting, unit="contributor")}, "not about these counts"),
        ({"setting": replace(TRUE.setting, design="partition", aggregation="plurality")}, "not about these"),
    ],
)
def test_a_false_claim(changes, cause):
    assert cause in failure(replace(TRUE, **changes))


@pytest.mark.parametrize("threat", ["insert-delete", "modify"])
@pytest.mark.parametrize("seed", range(60))
def test_no_multipliers_prove_more_than_the_truth(seed, threat):
    random = np.random.default_rng(seed)
    counts, weight, r = (
        random.integers(1, 9, (3 + seed % 9, 3)),
        random.integers(1, 4, 3 + seed % 9),
        1 + seed % 3,
    )
    curve = fastcert.certify(counts, [0], design="neighbors", threat=threat)
    truth = fewest_survivors_of_counts(counts.tolist(), weight, r, threat == "modify")
    for _ in range(15):
        variables, middles = np.array([random.integers(6), -1, -1]), np.array([random.integers(r), 0, 0])
        leans, prices = random.integers(-40, 40, (2, 6)), random.exponential(1.5, (2, 2))
        proof = BoxProof(r, np.zeros(0, int), variables, middles, leans, prices)
        with pytest.raises(Failed, match="may hold an attack"):
            check_boxes(proof, Counts(curve.setting, curve.source.ballots), weight, truth + 1)


def test_a_proof_for_the_largest_count_does_not_serve_every_budget():
    curve = fastcert.certify([[3, 0, 0], [0, 3, 0], [0, 0, 3]], [4], design="neighbors")
    assert curve[0].lower == 1
    findings = verify(Claims((replace(curve[0], r=8),)), curve.source.ballots)
    assert [finding.detail for finding in findings if finding.status == "failed"] == [
        "the proof is for a smaller budget"
    ]


def test_a_bound_that_rounding_could_hide_is_not_taken():
    """One edit flips the one sample, and in floats its weight rounds down."""
    curve = fastcert.certify([[0, 1]], [0], design="neighbors")
    counts, none = Counts(curve.setting, curve.source.ballots), np.zeros(0, int)
    for weight in range(2**53 + 1, 2**53 + 40, 2):
        prices = np.array([[float(weight), 0]])
        proof = BoxProof(1, none, np.array([-1]), np.array([0]), np.array([[30, 30, 0, 0]]), prices)
        with pytest.raises(Failed, match="may hold an attack"):
            check_boxes(proof, counts, np.array([weight]), 1)


def test_a_box_that_the_budget_cannot_reach_is_refused():
    """Its spare budget would be negative, and so earn the price."""
    tree = np.array([0, 1, -1, -1, -1]), np.array([9, 9, 0, 0, 0]), np.zeros((3, 10), int), np.ones((3, 2))
    assert "a box is over budget" in failure(replace(TRUE, proof=BoxProof(14, PROOF.lost, *tree)))
