"""A near miss for each check of the setting, the attack and the bounds, with its message."""

import ast
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from fastcert import checker
from fastcert.checker import enumeration
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim, Claims
from fastcert.records.proofs import Checkable, SearchProof
from fastcert.records.setting import Setting
from fastcert.report import saved
from tests.checker.cases import Case

STORED = Path(__file__).parents[1] / "stored"
# One member flips each of the first three samples, but none flips them all. The last prediction is wrong.
VOTES = np.array([[1, 1, 1, 0, 0], [0, 1, 0, 1, 1], [0, 0, 1, 1, 1], [0] * 5, [1] * 5], np.uint8)
BALLOTS = Ballots(VOTES, np.array([1, 1, 1, 0, 0]), classes=("cat", "dog"))
SETTING = Setting(
    "accuracy", 5, 5, "plurality", "partition", "insert-delete", (3, 3), ("cat", "dog"), constant=3
)
CLAIM = Claim(1, 1, 2, 2, (1,), None, "exact", SETTING)
RING = np.eye(5, dtype=bool) | np.roll(np.eye(5, dtype=bool), 1, axis=1)


def faults(curve, ballots=BALLOTS, **options):
    curve = Claims((curve,)) if isinstance(curve, Claim) else curve
    findings = checker.verify(curve, ballots, **options)
    return [f"{f.claim}: {f.status}: {f.detail}" for f in findings if f.status != "checked"]


def under(claim=CLAIM, **changes):
    return replace(claim, setting=replace(claim.setting, **changes))


def test_a_true_result_is_checked_in_full():
    findings = checker.verify(Claims((CLAIM,), samplewise=((0, 4), (2, 1))), BALLOTS)
    assert [(f.r, f.claim, f.status, f.proven) for f in findings] == [
        (None, "setting", "checked", None),
        (None, "breaking point", "checked", None),
        (None, "sample-wise curve", "checked", None),
        (1, "samplewise = 1", "checked", None),
        (1, "lower = 2", "checked", 2),
        (1, "upper = 2", "checked", None),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n_samples": 6}, "the result is not for 5 samples by 5 members"),
        ({"n_members": 6}, "the result is not for 5 samples by 5 members"),
        ({"metric": "f1"}, "the metric is unknown"),
        ({"aggregation": "borda"}, "the aggregation is unknown"),
        ({"aggregation": "runoff"}, "a run-off needs the scores"),
        ({"threat": "flip"}, "the threat is unknown"),
        ({"unit": "file"}, "the threat is unknown"),
        ({"classes": ("dog", "cat")}, "the votes have other classes, or another tie order"),
        ({"open_classes": True}, "the votes differ on whether classes are open"),
        ({"abstentions": True}, "the votes differ on abstentions"),
        ({"tolerance": 0.0}, "classes have no tolerance"),
        ({"relative_tolerance": 0.0}, "classes have no tolerance"),
        ({"total": 4}, "the total is 5"),
        ({"draws": 6}, "the metric is as steady as 5 samples"),
        ({"constant": 2}, "the best constant answer scores 3"),
        ({"metric": "robustness"}, "the best constant answer scores None"),
        ({"metric": "balanced"}, "the total is 12"),
        ({"metric": "balanced", "total": 12}, "the metric is as steady as 4 samples"),
        ({"metric": "balanced", "total": 12, "draws": 4}, "the best constant answer scores 6"),
        ({"metric": "recall", "target": 0}, "the total is 2"),
        ({"metric": "recall"}, "the target does not go with the metric"),
        ({"target": 0}, "the target does not go with the metric"),
        ({"confidence": 1.0}, "the confidence is out of range"),
        ({"confidence": 0.0}, "the confidence is out of range"),
        ({"overlap": 1}, "the overlap does not go with the design"),
        ({"design": "overlap"}, "the overlap does not go with the design"),
        ({"design": "overlap", "overlap": 0}, "the overlap does not go with the design"),
        ({"design": "bootstrap"}, "a bootstrap covers modified rows only"),
        ({"design": "hash"}, "the votes do not come with a hash design of 5 members"),
        ({"design": "finite"}, "the votes do not come with a finite design of 5 members"),
    ],
)
def test_a_false_setting(changes, message):
    assert faults(under(**changes)) == [f"setting: failed: {message}"]


@pytest.mark.parametrize(
    ("recorded", "message"),
    [
        ({"aggregation": "runoff"}, "the votes were cast for runoff"),
        ({"votes": VOTES.astype(float)}, "the votes were cast for median"),
        ({"open_classes": True}, "the votes differ on whether classes are open"),
        ({"abstain": 2}, "the votes differ on abstentions"),
        ({"labels": None}, "accuracy needs the labels"),
    ],
)
def test_a_result_cannot_assume_more_than_the_ballots_record(recorded, message):
    assert faults(CLAIM, replace(BALLOTS, **recorded)) == [f"setting: failed: {message}"]


@pytest.mark.parametrize(
    ("design", "subsets"),
    [
        ("partition", {"groups": [0, 0, 0, 1, 1]}),
        ("partition", {"membership": RING}),
        ("hash", {"groups": [0, 1]}),
        ("finite", {"membership": RING[:, :4]}),
        ("finite", {"membership": RING & False}),
        ("finite", {"membership": RING, "groups": [0, 0, 0, 1, 1]}),
    ],
)
def test_subsets_that_do_not_fit_the_design(design, subsets):
    message = f"setting: failed: the votes do not come with a {design} design of 5 members"
    assert faults(under(design=design), **subsets) == [message]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tolerance": -1.0}, "the tolerance is out of range"),
        ({"tolerance": np.nan}, "the tolerance is out of range"),
        ({"relative_tolerance": -0.5}, "the tolerance is out of range"),
        ({"metric": "balanced"}, "a regression has no balanced metric"),
    ],
)
def test_a_false_setting_of_a_regression(changes, message):
    claim = under(**{"aggregation": "median", "tolerance": 0.5, "constant": None} | changes)
    assert faults(claim, replace(BALLOTS, votes=VOTES.astype(float))) == [f"setting: failed: {message}"]


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        (None, "enough edits control a majority"),
        ((0, 3), "it is not an interval"),
        ((3, 2), "it is not an interval"),
        ((4, 4), "r = 3 may control a majority"),
        ((2, 2), "r = 2 cannot control a majority"),
    ],
)
def test_a_false_breaking_point(ends, message):
    assert faults(under(breaking_point=ends)) == [f"breaking point: failed: {message}"]


def test_a_breaking_point_under_a_membership_needs_an_attack():
    # Two rows hold six members between them, but only four that differ.
    membership = np.array([[1, 1, 1, 0, 0, 0, 0, 0], [1, 1, 0, 1, 0, 0, 0, 0], [1, 1, 0, 0, 1, 0, 0, 0]])

    def verdict(ends, rows):
        setting = Setting("robustness", 1, 8, "plurality", "finite", "insert-delete", ends)
        claim = Claim(0, 1, 1, 1, (), (), "samplewise", setting)
        return faults(claim, Ballots(np.zeros((1, 8), np.uint8)), membership=sparse.coo_array(rows))

    assert verdict((2, 3), membership) == verdict(None, membership[:2]) == []
    assert verdict((2, 2), membership) == [
        "breaking point: not checked: no attack was found that controls a majority at r = 2"
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"samplewise": 2}, "samplewise = 2: failed: at r = 1, the margins show only 1"),
        ({"samplewise": -1}, "samplewise = -1: failed: a number is negative"),
        ({"lower": 3}, "lower = 3: failed: the bounds are out of order"),
        ({"lower": 0}, "lower = 0: failed: the bounds are out of order"),
        ({"method": "samplewise"}, "lower = 2: failed: the margins show only 1"),
        ({"lower": 3, "upper": 3, "attack": (0,)}, "lower = 3: failed: controlling the members [1] leaves 2"),
        ({"upper": 3}, "upper = 3: failed: the attack leaves 2"),
        ({"attack": (0,)}, "upper = 2: failed: the attack leaves 3"),
        ({"attack": (1, 1)}, "upper = 2: failed: the attack names a member twice, or no member"),
        ({"attack": (-1,)}, "upper = 2: failed: the attack names a member twice, or no member"),
        ({"attack": (5,)}, "upper = 2: failed: the attack names a member twice, or no member"),
        ({"attack": (0, 1)}, "upper = 2: failed: the attack is over budget"),
        ({"attack_rows": (1,)}, "upper = 2: failed: the attack is over budget"),
        ({"r": -1}, "setting: failed: its budgets do not rise"),
        (
            {"checkable": Checkable(2, SearchProof(1))},
            "checkable = 2: failed: its proof is not of a kind that can be checked",
        ),
    ],
)
def test_a_false_certificate(changes, message):
    assert faults(replace(CLAIM, **changes)) == [message]


def test_more_than_the_clean_count():
    assert "lower = 5: failed: it is more than survives with no attack" in faults(
        replace(CLAIM, lower=5, upper=5)
    )


@pytest.mark.parametrize(
    ("attack", "rows", "message"),
    [
        ((1, 2), (1,), None),
        ((1, 2), (0,), "the attack is over budget"),
        ((1, 2), (0, 1), "the attack is over budget"),
        ((1, 2), None, "the attack is over budget"),
        ((1, 2), (-4,), "the attack edits no such row"),
        ((1, 2), (5,), "the attack edits no such row"),
    ],
)
def test_an_attack_under_a_membership(attack, rows, message):
    claim = under(
        replace(CLAIM, lower=1, upper=1, attack=attack, attack_rows=rows),
        design="finite",
        breaking_point=(2, 2),
    )
    assert faults(claim, membership=RING) == ([f"upper = 1: failed: {message}"] if message else [])


def test_the_claims_of_a_whole_curve():
    assert faults(Claims((CLAIM,), samplewise=((0, 4), (3, 1)))) == [
        "sample-wise curve: failed: at r = 3, the margins show only 0"
    ]
    assert faults(Claims((CLAIM,), samplewise=((-1, 4),))) == [
        "sample-wise curve: failed: a number is negative"
    ]
    assert faults(Claims((CLAIM, CLAIM))) == ["setting: failed: its budgets do not rise"]
    other = under(replace(CLAIM, r=2), threat="modify")
    assert faults(Claims((CLAIM, other))) == ["setting: failed: its certificates differ in their settings"]


def test_the_claims_of_each_class():
    recall = under(
        replace(CLAIM, samplewise=0, lower=1, upper=1),
        metric="recall",
        target=1,
        total=3,
        draws=3,
        constant=None,
    )

    def with_class(claim, whole=CLAIM, **more):
        return faults(Claims((whole,), by_class=(Claims((claim,), **more),)))

    assert with_class(recall) == []
    assert with_class(replace(recall, lower=2, upper=2, attack=(0,))) == [
        "class 1: lower = 2: failed: controlling the members [1] leaves 1"
    ]
    assert with_class(under(recall, total=2)) == ["setting: failed: the total is 3"]
    assert with_class(under(recall, threat="modify")) == [
        "setting: failed: its certificates differ in their settings"
    ]
    none = ["setting: failed: it can have no recalls"]
    assert with_class(recall, by_class=(Claims((recall,)),)) == none
    assert with_class(recall, under(metric="robustness", constant=None)) == none


@pytest.fixture
def branched():
    """A moment proof of 105 at r = 3, which is the truth. The margins show 98."""
    return saved.load(STORED / "branched-v1.json").curve[0], Case(
        Ballots(np.load(STORED / "branched.npy")), {}
    )


@pytest.mark.parametrize("most_work", [1, 1000])
def test_a_search_that_is_too_long_is_left_unproven(branched, monkeypatch, most_work):
    monkeypatch.setattr(enumeration, "MOST_WORK", most_work)
    claim, case = branched
    search = replace(claim, method="exact", proof=SearchProof(3))

    def lower(claim, **options):
        finding = case.verify(Claims((claim,)), **options)[-2]
        return finding.status, finding.proven, finding.detail

    assert lower(search) == ("not checked", 98, "at least 98 are proven; there are too many attacks to try")
    assert lower(replace(search, checkable=Checkable(103, claim.proof)))[:2] == ("not checked", 103)
    assert lower(replace(search, checkable=Checkable(105, claim.proof)))[:2] == ("checked", 105)
    assert lower(replace(search, checkable=Checkable(106, claim.proof)))[:2] == ("not checked", 98)
    assert lower(replace(search, checkable=Checkable(-(10**400), claim.proof)))[:2] == ("not checked", 98)
    assert lower(search, rerun=lambda claim: 105) == ("checked", 105, "the search (exact) was run again")
    assert lower(search, rerun=lambda claim: 104) == ("failed", 98, "the search, run again, proves only 104")
    assert lower(replace(claim, proof=None), rerun=lambda claim: 105)[0] == "not checked"


def test_a_bound_holds_for_smaller_budgets_only(branched, monkeypatch):
    monkeypatch.setattr(enumeration, "MOST_WORK", 1)
    claim, case = branched
    bare = replace(claim, method="exact", proof=None)
    findings = case.verify(Claims((replace(bare, r=2), claim, replace(bare, r=4))))
    assert [f.status for f in findings if f.claim.startswith("lower")] == [
        "checked",
        "checked",
        "not checked",
    ]


def test_it_imports_only_records_numpy_and_sparse_matrices():
    allowed = ("fastcert.checker", "fastcert.records", "numpy", "scipy.sparse")
    for path in Path(checker.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (prefix + alias.name for alias in node.names):
                    assert name.startswith(allowed) or name.split(".")[0] in sys.stdlib_module_names
