import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fastcert import Curve, certify
from fastcert.report.evidence import Evidence
from tests.report.kinds import LABELS, VOTES


def test_the_parts_add_up_and_each_attack_leaves_what_it_claims(each_kind):
    curve, evidence = each_kind, Evidence(each_kind, *each_kind.source)
    for claim in curve:
        assert evidence.weight[evidence.survivors(claim)].sum() == claim.upper
        assert evidence.weight[evidence.radii >= claim.r].sum() == claim.samplewise
    explanation = curve.explain()
    for loss in explanation.losses:
        assert loss.wrong + loss.flipped + loss.open + loss.certified == curve.setting.total
        assert loss.wrong == curve.setting.total - curve[0].lower
    assert explanation.members or explanation.edits
    assert f"At r = {explanation.r}, the main limit" in repr(explanation)
    assert json.loads(explanation.view().render("json"))["limit"] == explanation.limit


def test_members_classes_and_samples_by_hand():
    curve = certify(VOTES, [0, 1, 2, 3, 9], LABELS)
    explanation = curve.explain(2)
    chosen = Counter(member for claim in curve[1:4] for member in claim.attack)
    assert [m.attacks for m in explanation.members] == sorted(chosen.values(), reverse=True)[:5]
    for m in explanation.members:
        assert (m.attacks, m.accuracy) == (
            chosen[m.member],
            pytest.approx(np.mean(VOTES[:, m.member] == LABELS)),
        )
    counts = np.array([np.bincount(row, minlength=3) for row in VOTES])
    right = counts.argmax(axis=1) == LABELS
    assert explanation.agreement == pytest.approx(counts.max(axis=1)[right].mean() / 9)
    for group in explanation.classes:
        assert group.clean == right[int(group.name) == LABELS].sum()
    assert sum(group.after_attack for group in explanation.classes) == curve.at(2).upper
    shares = [group.samplewise / group.samples for group in explanation.classes]
    assert shares == sorted(shares)
    for sample in explanation.samples:
        assert right[sample.sample]
        assert (sample.radius, sample.rival_votes, sample.votes) == (0, *sorted(counts[sample.sample])[1:])


ZEROS = np.zeros(10, int)
SPLIT = np.tile([0, 0, 0, 1, 1], (10, 1))


@pytest.mark.parametrize(
    ("limit", "votes", "r", "labels", "options"),
    [
        ("none", np.zeros((10, 5), int), 1, ZEROS, {}),
        ("accuracy", np.zeros((10, 5), int), 1, np.arange(10) % 2, {}),
        ("agreement", SPLIT, 1, ZEROS, {}),
        ("size", np.zeros((10, 5), int), 3, np.arange(10) % 3, {}),
        ("agreement", np.tile([50, 49], (10, 1)), 2, ZEROS, {"design": "neighbors"}),
        ("size", np.tile([1, 0], (10, 1)), 2, ZEROS, {"design": "neighbors"}),
    ],
)
def test_the_limit(limit, votes, r, labels, options):
    assert certify(votes, r, labels, **options).explain().limit == limit


def test_an_open_interval_is_the_limit():
    curve = certify(SPLIT, 1, ZEROS)
    wide = replace(curve, certificates=(replace(curve[0], upper=7),))
    assert "the bound: 70.00% is neither proven nor flipped" in wide.explain().verdict


def test_nothing_right_is_explained_too():
    assert "100.00% is wrong" in " ".join(repr(certify([[0, 0, 0]] * 4, 1, [1] * 4).explain()).split())


def test_a_saved_result_has_no_votes_to_explain(tmp_path):
    certify(VOTES, 1).save(tmp_path / "a.json")
    with pytest.raises(ValueError, match="does not hold its votes"):
        Curve.load(tmp_path / "a.json").explain()
