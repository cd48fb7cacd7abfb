"""The checker accepts the truth and nothing above it, under every rule, design and metric."""

import json
from dataclasses import replace

import numpy as np
import pytest

from fastcert.checker import counting
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claims
from fastcert.report import saved
from tests import oracle
from tests.checker.cases import Case, edits, random_case
from tests.ensembles import lifelike_scores, random_design, tied_scores, tied_votes
from tests.report.mutation import mutated

SEEDS = range(60)


def check_against_truth(case, budgets):
    for claim in case.certify(budgets, method="exact"):
        setting, r = claim.setting, claim.r
        truth, safe = case.truth(setting, r), case.safe(setting, r)
        search = {"method": "exact", "proof": None, "checkable": None}
        assert case.finding(claim, "lower", lower=truth, upper=truth, **search).status == "checked"
        assert case.finding(claim, "lower", lower=truth + 1, upper=truth + 1, **search).status == "failed"
        assert case.finding(claim, "samplewise", samplewise=safe + 1).status == "failed"
        if setting.aggregation != "runoff" and "membership" not in case.options:
            assert case.finding(claim, "samplewise", samplewise=safe).status == "checked"
        if "membership" not in case.options:
            attack = tuple(min(case.brute.sets(edits(setting, r)), key=sorted))
            left = case.brute.survivors(attack, case.weights(setting))
            assert case.finding(claim, "upper", attack=attack, upper=left).status == "checked"


@pytest.mark.parametrize("seed", SEEDS)
def test_the_truth_is_established_and_one_more_is_refuted(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(counting, "BATCH_CELLS", 60)
    check_against_truth(random_case(seed), [0, 1, 2])


@pytest.mark.parametrize("seed", range(4))
def test_many_classes(seed):
    random = np.random.default_rng(seed)
    votes = tied_votes(random, 12, 7, 4) * np.uint8(6)
    check_against_truth(Case(Ballots(votes), {}, oracle.Ensemble(votes)), [1, 2])
    scores = tied_scores(random, 6, 7, 6)
    ballots = Ballots(scores.argmax(axis=2).astype(np.uint8), scores=scores)
    check_against_truth(Case(ballots, {"aggregation": "runoff"}, oracle.Ensemble(scores)), [1])


@pytest.mark.parametrize(
    ("r", "groups"), [(4, None), (6, None), (2, np.arange(14) % 3), (3, np.arange(14) // 12)]
)
def test_enumeration_of_long_attacks_on_several_blocks_of_samples(r, groups):
    random = np.random.default_rng(r)
    votes = (random.integers(1, 4, (300, 14)) * (random.random((300, 14)) < 0.3 - r / 30)).astype(np.uint8)
    case = Case(Ballots(votes), {"groups": groups})
    (claim,) = case.certify([r], method="exact")
    assert claim.samplewise < claim.lower == claim.upper
    assert case.finding(claim, "lower", checkable=None).detail == "every attack was tried"
    assert case.finding(claim, "lower", lower=claim.lower + 1, upper=claim.lower + 1).status == "failed"


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_the_certifier_claims_is_checked(seed):
    case = random_case(seed)
    by_class = case.options["metric"] != "robustness" and case.options["aggregation"] != "median"
    curve = case.certify(None, method=("moment", "auto")[seed % 2], by_class=by_class)
    assert [finding for finding in case.verify(curve) if finding.status != "checked"] == []


@pytest.mark.parametrize("design", ["partition", "hash", "finite", "bootstrap"])
@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
def test_moment_proofs_on_larger_ensembles(design, aggregation):
    scores, labels = lifelike_scores(1, 150, 24, 8)
    ballots = Ballots(scores.argmax(axis=2).astype(np.uint8), labels, scores=scores)
    subsets = random_design(np.random.default_rng(5), design, 24)
    case = Case(ballots, subsets | {"aggregation": aggregation, "metric": "balanced"})
    findings = case.verify(case.certify([1, 2, 4], method="moment"))
    assert {finding.status for finding in findings} == {"checked"}


def test_weights_of_forty_bits():
    sizes = [11, 13, 17, 19, 23, 29, 31, 37, 41, 43]
    labels = np.repeat(np.arange(10), sizes)
    random = np.random.default_rng(0)
    votes = np.where(random.random((len(labels), 20)) < 0.6, labels[:, None], (labels[:, None] + 1) % 10)
    case = Case(Ballots(votes.astype(np.uint8), labels), {"metric": "balanced"})
    for method in ("moment", "exact"):
        (claim,) = curve = case.certify([3], method=method)
        assert claim.setting.total == 10 << 40
        assert {finding.status for finding in case.verify(curve)} == {"checked"}
    assert claim.lower > claim.samplewise
    more = claim.lower + 1
    assert case.finding(claim, "lower", lower=more, upper=more).status == "failed"


def is_true(case, curve):
    """Whether the counts hold for the attacker and the metric that the curve itself describes."""
    setting, brute = curve.setting, case.brute
    if setting.aggregation == "median":
        widths = setting.tolerance or 0, setting.relative_tolerance or 0
        brute = oracle.Regression(
            case.ballots.votes, case.ballots.labels, *widths, brute.groups, brute.membership
        )
    if setting.metric == "robustness" and case.ballots.labels is not None:
        return True  # another digest
    case = replace(case, brute=brute)
    return all(count <= case.safe(setting, r) for r, count in curve.samplewise) and all(
        c.samplewise <= case.safe(setting, c.r) and c.lower <= case.truth(setting, c.r) <= c.upper
        for c in curve
    )


@pytest.mark.parametrize("seed", range(15))
def test_no_change_to_a_saved_result_gets_a_false_claim_through(seed, tmp_path):
    case, random, path = random_case(seed), np.random.default_rng(seed), tmp_path / "result.json"
    honest = case.certify(None, method="moment")
    # The forger starts from the truth, or from one more than it with the honest proof.
    raised = [
        replace(c, lower=(n := case.truth(c.setting, c.r) + 1), upper=max(n, c.upper)) for c in honest[1:2]
    ]
    statuses = set()
    for curve in (honest, Claims(tuple(raised))):
        saved.save(curve, path, "sha256:" + "0" * 64)
        text = path.read_text()
        for _ in range(60):
            path.write_text(json.dumps(mutated(json.loads(text), random)))
            try:
                forged = saved.load(path).curve
            except ValueError:
                continue
            findings = case.verify(forged)
            statuses |= {finding.status for finding in findings}
            if all(finding.status == "checked" for finding in findings):
                assert is_true(case, forged)
            for finding in findings:
                if finding.proven and forged.setting == honest.setting:
                    assert finding.proven <= case.truth(forged.setting, finding.r)
    assert statuses >= {"checked", "failed"}
