import ast
import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fastcert
from fastcert import checker
from fastcert.results import Curve
from fastcert.votes import as_ballots
from tests.ensembles import finite_membership, lifelike_votes

BALLOTS = as_ballots(*lifelike_votes(0, 1200, 40, 5))
SHARED = Path(__file__).parents[2] / "shared" / "votes"


@pytest.fixture(scope="module")
def certificate():
    return fastcert.lower_bound(BALLOTS, 11, method="moment")


def failures(certificate, ballots=BALLOTS, **options):
    findings = checker.verify(Curve((certificate,)), ballots, **options)
    return [finding.claim.split()[0] for finding in findings if finding.status == "failed"]


def test_a_true_result_is_checked_in_full(certificate):
    assert certificate.method == "moment"
    assert {finding.status for finding in checker.verify(Curve((certificate,)), BALLOTS)} == {"checked"}


@pytest.mark.parametrize("claim", ["lower", "upper", "samplewise"])
def test_a_claim_raised_by_one_fails(certificate, claim):
    assert failures(replace(certificate, **{claim: getattr(certificate, claim) + 1})) == [claim]


def test_other_budgets_threats_and_votes_fail(certificate):
    assert "lower" in failures(replace(certificate, r=12))
    assert "upper" in failures(replace(certificate, r=10))
    assert failures(replace(certificate, setting=replace(certificate.setting, threat="modify")))
    assert "lower" in failures(certificate, as_ballots(*lifelike_votes(1, 1200, 40, 5)))
    assert failures(certificate, groups=np.arange(40) % 2) == ["setting"]
    assert failures(replace(certificate, proof=None)) == ["lower"]
    assert failures(replace(certificate, method="samplewise")) == ["lower"]


@pytest.mark.parametrize("seed", range(60))
def test_no_edit_of_a_proof_proves_more_than_an_attack_leaves(certificate, seed):
    random, proof = np.random.default_rng(seed), copy.deepcopy(certificate.proof)
    holder = proof if seed % 4 == 0 else proof["leaves"][0]
    key = random.choice([key for key, value in holder.items() if isinstance(value, np.ndarray)])
    array = holder[key]
    edits = [
        array[::2],
        array * 0,
        array[::-1],
        -array.astype(float),
        array * np.nan,
        array.astype(float) * 9,
    ]
    holder[key] = edits[seed // 4 % len(edits)]
    false = replace(certificate, lower=certificate.upper + 1, upper=certificate.upper + 1, proof=proof)
    with np.errstate(all="ignore"):
        assert "lower" in failures(false)


def test_a_tree_with_a_leaf_missing_fails():
    ballots = as_ballots(BALLOTS.votes[:300, :12])
    certificate = fastcert.lower_bound(ballots, 3, method="moment", time_limit=60)
    proof = certificate.proof
    assert len(proof["leaves"]) > 1
    assert failures(certificate, ballots) == []
    cut = proof | {"splits": proof["splits"][:-1], "leaves": proof["leaves"][:-1]}
    assert failures(replace(certificate, proof=cut), ballots) == ["lower"]


def test_a_proof_that_leaves_out_a_bucket_fails():
    membership = finite_membership(np.random.default_rng(0), 40, 2)
    certificate = fastcert.lower_bound(BALLOTS, 4, method="moment", membership=membership)
    assert failures(certificate, membership=membership) == []
    moves = np.append(certificate.proof["moves"][1], certificate.proof["moves"][1:])
    assert failures(
        replace(certificate, proof=certificate.proof | {"moves": moves}), membership=membership
    ) == ["lower"]


def test_a_search_is_checked_only_by_running_it_again():
    curve = fastcert.certify(BALLOTS, [3])
    statuses = [
        [finding.status for finding in checker.verify(curve, BALLOTS, rerun=rerun)][2]
        for rerun in (None, lambda c: c.lower, lambda c: c.lower - 1)
    ]
    assert statuses == ["not checked", "checked", "failed"]


def test_it_runs_no_code_of_the_certifier():
    for path in Path(checker.__file__).parent.glob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fastcert"):
                assert node.module.startswith("fastcert.checker")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared votes")
@pytest.mark.parametrize("path", sorted(SHARED.glob("*.npz")), ids=lambda path: path.stem)
def test_default_results_on_real_ensembles_pass(path):
    data = dict(np.load(path))
    ballots = as_ballots(data.pop("votes"), data.pop("labels"))
    curve = fastcert.certify(
        ballots, [3 if "membership" in data else ballots.n_members // (10 if data else 5)], **data
    )
    assert curve[0].lower > curve[0].samplewise
    assert failures(curve[0], ballots, **data) == []


@pytest.mark.parametrize("name", ["tilted", "branched"])
def test_stored_proofs_of_version_1_still_check(name):
    stored = Path(__file__).with_name("stored")
    curve = Curve.load(stored / f"{name}-v1.json")
    findings = checker.verify(curve, as_ballots(np.load(stored / f"{name}.npy")))
    assert curve[0].lower > curve[0].samplewise
    assert {finding.status for finding in findings} == {"checked"}
