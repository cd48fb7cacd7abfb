import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fastcert.records.ballots import Ballots
from fastcert.report.views import curve_view, radii_view

AWKWARD = ("=1+1", "<b>|x_y", "$5 & 10%\\", "[a\nb\x1b")


def test_the_table(make_curve):
    assert repr(make_curve()).splitlines() == [
        "Certified accuracy: 3 samples, 7 members, plurality vote",
        "",
        "  r    sample-wise    certified    best attack    exact    method",
        "---  -------------  -----------  -------------  -------  --------",
        "  0    3 (100.00%)  3 (100.00%)    3 (100.00%)      yes    moment",
        "  1     1 (33.33%)   2 (66.66%)     2 (66.67%)      yes    moment",
        "  2     0  (0.00%)   1 (33.33%)     2 (66.67%)       no    moment",
        "  4     0  (0.00%)   0  (0.00%)     0  (0.00%)      yes    moment",
        "",
        "Median certified radius (MCR): 1. Average (ACR): 1.00 to 3.00. AACR: 1.67.",
        "",
        "Terms:",
        "- r counts training rows inserted or deleted. A modified row counts as two.",
        "- This assumes that the members were trained on disjoint subsets, so that an insertion or a "
        "deletion",
        "  controls one member.",
        "- Breaking point (the least r that controls most members): 4.",
    ]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"design": "hash", "threat": "modify"}, ["rows modified", "one member in each group"]),
        ({"design": "finite", "breaking_point": (2, 3)}, ["hash bucket", "2 to 3"]),
        ({"design": "bootstrap", "threat": "modify"}, ["Insertions and deletions are not covered"]),
        ({"metric": "robustness", "aggregation": "runoff"}, ["Certified robustness", "run-off"]),
        ({"classes": ("dog", "cat")}, ["Ties go to the earlier of: dog, cat."]),
    ],
)
def test_every_form_states_its_terms(make_curve, changes, said):
    curve = make_curve(**changes)
    for result in (curve, curve.at(1)):
        for text in (repr(result), result._repr_html_(), result.to_markdown(), result.to_latex()):
            assert all(words in " ".join(text.split()) for words in said)


def test_a_grid_that_stops_early_claims_no_more_than_it_shows(make_curve):
    view = curve_view(
        replace(make_curve([(0, 3, 3, 3), (2, 1, 2, 2)], breaking_point=None), interrupted=True)
    )
    assert "(MCR): at least 2. Average (ACR): at least 1.33. AACR: 1.67 up to r = 2." in view.render("table")
    assert "interrupted" in view.render("table")
    assert json.loads(view.render("json"))["acr_upper"] is None


def test_json_csv_and_frame_hold_the_counts(make_curve):
    curve = make_curve(proof={"y": np.ones(3)})
    document = json.loads(curve_view(curve).render("json"))
    assert (document["metric"], document["n_samples"], document["n_members"]) == ("accuracy", 3, 7)
    bounds = {
        "r": 2,
        "samplewise": 0,
        "lower": 1,
        "upper": 2,
        "exact": False,
        "method": "moment",
        "n_samples": 3,
        "share": 1 / 3,
    }
    assert document["results"][2] == bounds | {"attack": [0, 1], "attack_rows": None, "notes": []}
    assert curve.to_frame().iloc[2].to_dict().items() >= bounds.items()
    assert curve.to_frame().to_csv(index=False, lineterminator="\n") == curve_view(curve).render("csv") + "\n"


def test_class_names_stay_text(make_curve):
    view = radii_view(
        np.array([0, -1, 2, 1]), np.arange(4), Ballots(np.zeros((4, 7))), make_curve(classes=AWKWARD).setting
    )
    rows = list(csv.reader(view.render("csv").splitlines()))
    assert rows[1:3] == [["0", "'=1+1", "0"], ["1", "<b>|x_y", "-1"]]
    assert "&lt;b&gt;" in view.table.html()
    assert "<b>|" not in view.table.html()
    assert r"\<b\>\|x\_y" in view.render("markdown")
    assert r"\$5 \& 10\%\textbackslash{}" in view.render("latex")
    assert r"[a\nb\x1b" in view.render("table")
    assert [row["prediction"] for row in json.loads(view.render("json"))["results"]] == list(AWKWARD)


def test_json_is_valid_for_any_prediction_and_name(make_curve):
    ballots = Ballots(np.zeros((3, 7)), ids=np.array(["caf\udce9", Path("a"), np.nan], object))
    view = radii_view(np.zeros(3, int), np.array([np.nan, np.inf, 1.5]), ballots, make_curve().setting)
    results = json.loads(view.render("json").encode(), parse_constant=pytest.fail)["results"]
    assert [(row["id"], row["prediction"]) for row in results] == [
        ("caf\\udce9", None),
        ("a", None),
        (None, 1.5),
    ]


def test_attacks_on_neighbours_are_a_column(make_curve):
    curve = make_curve(n_members=0, design="neighbors", aggregation="neighbors", classes=("ant", "bee"))
    claim = replace(curve[-1], inserted=((1, 3),), deleted=((0, 1),))
    assert repr(claim).splitlines()[4].endswith("insert 3 rows labelled bee, ...")
