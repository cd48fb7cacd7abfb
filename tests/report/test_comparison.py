import json
from dataclasses import replace

import numpy as np
import pytest

from fastcert import certify, compare
from fastcert.checker import verify
from fastcert.records.fingerprint import Fingerprint
from fastcert.results import Curve
from fastcert.votes import as_ballots
from tests.report.kinds import LABELS, VOTES


def rows(comparison):
    return comparison.view().table.rows


def test_gaps_are_filled_only_with_what_is_proven(make_curve):
    comparison = compare({"a": make_curve(), "b": make_curve([(0, 3, 3, 3), (3, 1, 1, 2)], design="hash")})
    assert rows(comparison)[-5:] == [
        ["r = 0", "100.00%", "100.00%"],
        ["r = 1", "66.66%", ">= 33.33%"],
        ["r = 2", "33.33%", ">= 33.33%"],
        ["r = 3", "-", "33.33%"],
        ["r = 4", "0.00%", "-"],
    ]
    assert "b: This assumes that the members of each group" in repr(comparison)


def test_a_whole_curve_has_its_sample_wise_figure_at_every_r():
    whole, each = certify(VOTES, None, LABELS), certify(VOTES, range(7), LABELS)
    sparse = replace(whole, certificates=whole.certificates[:1])
    ours, _, theirs, _, _ = rows(compare({"a": sparse, "b": each}, range(7), paper=True, samplewise=True))
    assert ours[1:] == theirs[1:]


def test_the_table_of_a_paper(make_curve):
    other = make_curve([(0, 2, 2, 2), (1, 2, 2, 2), (2, 2, 2, 2), (4, 0, 0, 0)], constant=1)
    results = {"one_seed": make_curve(constant=1), "two": [other, make_curve(constant=1)]}
    comparison = compare(results, [0, 2, 4], paper=True, samplewise=True)
    assert comparison.to_latex().splitlines()[-11:] == [
        r"\begin{tabular}{llrrrr}",
        r"\toprule",
        r"method & certificate & $r = 0$ & $r = 2$ & $r = 4$ & MCR \\",
        r"\midrule",
        r"one\_seed & sample-wise & \textbf{100.00} & 0.00 & 0.00 & 0 \\",
        r"one\_seed & collective & \textbf{100.00} & 33.33 & 0.00 & 1 \\",
        r"two & sample-wise & 83.33{\scriptsize$\pm$23.57} & 33.33{\scriptsize$\pm$47.14} & "
        r"0.00{\scriptsize$\pm$0.00} & "
        r"$\geq$\,1.0{\scriptsize$\pm$1.4} \\",
        r"two & collective & 83.33{\scriptsize$\pm$23.57} & \textbf{50.00{\scriptsize$\pm$23.57}} & "
        r"0.00{\scriptsize$\pm$0.00} & "
        r"\textbf{$\geq$\,1.5{\scriptsize$\pm$0.7}} \\",
        r"best constant answer &  & 33.33 & 33.33 & 33.33 &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    assert "**100.00**" in comparison.to_markdown()
    record = comparison.to_frame().iloc[-2]
    assert list(record[["name", "r", "seeds", "mean", "min", "max"]]) == ["two", 2, 2, 0.5, 1 / 3, 2 / 3]


def test_a_line_says_what_its_r_counts_where_they_differ(make_curve):
    names = [
        row[0] for row in rows(compare({"a": make_curve(), "b": make_curve(threat="modify")}, paper=True))
    ]
    assert names == ["a (rows inserted or deleted)", "b (rows modified)"]


@pytest.mark.parametrize(
    ("changes", "together", "cause"),
    [
        ({"metric": "robustness"}, False, "a counts accuracy, but b counts robustness"),
        ({"n_members": 9}, True, "not seeds of one setting: n_members is 7 and 9"),
    ],
)
def test_what_cannot_be_compared(make_curve, changes, together, cause):
    a, b = make_curve(), make_curve(**changes)
    with pytest.raises(ValueError, match=cause):
        compare({"a": [a, b]} if together else {"a": a, "b": b})


def test_test_sets_are_told_apart():
    def of(votes=VOTES, labels=LABELS, ids=None, **options):
        return certify(replace(as_ballots(votes, labels, **options), ids=ids), 0)

    def same(a, b):
        comparison = compare({"a": a, "b": b})
        assert ("not about the same test set" in repr(comparison)) == (comparison.same_test_set is False)
        return json.loads(comparison.view().render("json"))["same_test_set"]

    ids = np.arange(len(VOTES))
    assert same(of(), of(VOTES[:, :5], ids=ids, classes=[2, 0, 1])) is True
    assert same(of(), of(labels=np.roll(LABELS, 1))) is False
    assert same(of(ids=ids), of(ids=ids + 1)) is False
    assert same(of(labels=None, ids=ids), of(labels=None, ids=ids.astype(str))) is True
    assert same(of(labels=None), of(labels=None)) is None
    assert same(of(labels=None), of(VOTES[1:], None)) is False


def test_a_false_fingerprint_fails_verification():
    (claim,) = certify(VOTES, 0, LABELS)
    forged = replace(claim, setting=replace(claim.setting, test_set=Fingerprint("sha256:0")))
    (finding,) = verify(Curve((forged,)), as_ballots(VOTES, LABELS))
    assert (finding.status, finding.detail) == ("failed", "it records other labels for the test set")
