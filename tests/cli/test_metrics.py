"""Metrics, gates, regression and neighbours through the command line, each to a result that verifies."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastcert
from fastcert.cli import main
from fastcert.files.npz import save_votes
from tests.ensembles import lifelike_counts, lifelike_votes

VOTES, LABELS = lifelike_votes(0, 90, 11, 3)
NAMES = ["ant", "bee", "cat"]
TRUTH = np.linspace(-5, 5, 90)
OUTPUTS = TRUTH[:, None] + np.random.default_rng(0).normal(size=(90, 11))
COUNTS = lifelike_counts(0, 90, 3, 12)[0]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_votes("votes.npz", votes=VOTES, labels=LABELS, classes=NAMES, ids=[f"s{i}" for i in range(90)])
    np.savez("gaps", votes=np.where(np.eye(90, 11, dtype=bool), -1, VOTES.astype(int)), labels=LABELS)
    np.savez("real", predictions=OUTPUTS, labels=TRUTH)
    save_votes("saved-real.npz", predictions=OUTPUTS, labels=TRUTH)
    pd.DataFrame(OUTPUTS).add_prefix("m").assign(label=TRUTH).to_csv("real.csv")
    np.savez("counts", counts=COUNTS, labels=LABELS, design="neighbors")
    np.savez("bare", counts=COUNTS, labels=LABELS)
    save_votes("saved-counts.npz", counts=COUNTS, labels=LABELS, classes=NAMES)


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize(
    ("source", "flags", "options"),
    [
        ("votes.npz", "--metric balanced --by-class", {"metric": "balanced"}),
        ("votes.npz", "--metric recall --class bee --confidence 0.9", {"target": 1, "confidence": 0.9}),
        ("gaps.npz --abstain -1", "", {"votes": np.where(np.eye(90, 11), -1.0, VOTES), "abstain": -1}),
        ("real.npz", "--tolerance 1", {"votes": OUTPUTS, "labels": TRUTH, "tolerance": 1}),
        ("real.csv", "--tolerance 1", {"votes": OUTPUTS, "labels": TRUTH, "tolerance": 1}),
        (
            "saved-real.npz",
            "--relative-tolerance 0.3 --metric robustness",
            {"votes": OUTPUTS, "labels": None, "relative_tolerance": 0.3},
        ),
        ("counts.npz", "--by-class", {"votes": COUNTS, "design": "neighbors"}),
        (
            "bare.npz",
            "--design neighbors --metric balanced",
            {"votes": COUNTS, "design": "neighbors", "metric": "balanced"},
        ),
        ("saved-counts.npz", "--threat modify", {"votes": COUNTS, "design": "neighbors", "threat": "modify"}),
    ],
)
def test_bound_gives_what_the_library_gives_and_verifies(source, flags, options):
    curve = fastcert.certify(budgets=[0, 1, 3], **{"votes": VOTES, "labels": LABELS} | options)
    printed = json.loads(run(f"bound {source} {flags} -r 0,1,3 --format json -o r.json --plot r.svg").stdout)
    assert [(row["share"], row.get("future")) for row in printed["results"]] == [
        (c.share, c.future) for c in curve
    ]
    assert [part["class"] is not None for part in printed["by_class"]] == [True] * 3 * ("by-class" in flags)
    assert " 0 not checked, 0 failed" in run(f"verify r.json {source}").stdout
    assert "r = 3" in run("compare r.json r.json").stdout


def test_radii_of_regression_and_neighbours_and_the_samples_ids():
    def radii(flags):
        return json.loads(run(f"radii {flags} --format json").stdout)["results"]

    assert [row["radius"] for row in radii("real.npz --tolerance 1")] == fastcert.radii(
        OUTPUTS, TRUTH, tolerance=1
    ).tolist()
    assert [row["prediction"] for row in radii("saved-counts.npz")] == [
        NAMES[c] for c in COUNTS.argmax(axis=1)
    ]
    assert radii("votes.npz")[7]["id"] == "s7"


def test_require_gates_a_release_and_still_writes_the_result():
    share = fastcert.lower_bound(VOTES, 2, LABELS).share
    run(f"bound votes.npz -r 0,2 --require {share}")
    assert "short of" in run(f"bound votes.npz -r 0,2 --require {share + 1e-9} -o r.json", 4).stderr
    assert Path("r.json").exists()


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("votes.npz --require 0.5", 2, "and --r"),
        ("votes.npz --metric recall", 1, "needs a class"),
        ("votes.npz --class fox", 1, "not one of the classes"),
        ("votes.npz --tolerance 1", 1, "predictions"),
        ("real.npz", 1, "--tolerance"),
        ("saved-real.npz", 1, "needs a tolerance"),
        ("bare.npz", 1, "--design neighbors"),
        ("counts.npz --design partition", 1, "records the design"),
        ("counts.npz --overlap 2", 1, "takes no overlap"),
    ],
)
def test_what_does_not_fit_is_refused(line, status, cause):
    assert cause in run(f"bound {line}", status).stderr
