import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import fastcert
from fastcert.checker import enumeration
from fastcert.cli import main
from fastcert.files.npz import save_votes
from tests.ensembles import lifelike_scores

SCORES, LABELS = lifelike_scores(0, 200, 14, 3)
VOTES = SCORES.argmax(axis=2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "stored", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    save_votes("v.npz", votes=VOTES, labels=LABELS, classes=["a", "b", "c"], design="partition")


def run(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def edit(change):
    top = json.loads(Path("r.json").read_text())
    change(top)
    Path("r.json").write_text(json.dumps(top))


@pytest.mark.parametrize(
    "files",
    [
        "tilted-v1.json tilted.npy",
        "branched-v1.json branched.npy",
        "finite-v1.json finite.npz",
        "runoff-v1.json runoff.npz",
        "finite-v2.json finite.npz",
    ],
)
def test_stored_results_verify(files):
    assert "0 not checked, 0 failed" in run(f"verify {files}")


@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "robustness"}, {"metric": "balanced", "by_class": True}, {"target": "b"}, {"overlap": 2}],
)
def test_a_search_is_established_by_enumeration_or_by_running_it_again(options, monkeypatch):
    fastcert.certify(VOTES, [2, 3, 4], LABELS, classes=["a", "b", "c"], method="exact", **options).save(
        "r.json"
    )
    assert "every attack was tried" in run("verify r.json v.npz")
    monkeypatch.setattr(enumeration, "MOST_WORK", 1)
    output = run("verify r.json v.npz", 3)
    assert "are proven" in output
    assert "Pass --rerun" in output
    assert "was run again" in run("verify r.json v.npz --rerun")


def test_a_false_claim_that_is_called_a_search_does_not_verify(monkeypatch):
    run("bound v.npz -r 3 -o r.json")
    clean = int((np.array([np.bincount(votes).argmax() for votes in VOTES]) == LABELS).sum())
    edit(
        lambda top: top["results"][0].update(lower=clean, upper=clean, attack=[], method="exact", proof=None)
    )
    assert "controlling the members" in run("verify r.json v.npz", 1)
    monkeypatch.setattr(enumeration, "MOST_WORK", 1)
    run("verify r.json v.npz", 3)
    run("verify r.json v.npz --rerun", 1)


def test_a_regression(monkeypatch):
    outputs, targets = SCORES[..., 0], SCORES[..., 0].mean(axis=1)
    np.savez("y.npz", predictions=outputs, labels=targets)
    fastcert.certify(outputs, range(4), targets, tolerance=0.5).save("r.json")
    run("verify r.json y.npz")
    monkeypatch.setattr(enumeration, "MOST_WORK", 1)
    run("verify r.json y.npz --rerun")
    edit(lambda top: top.update(tolerance=0.4))
    run("verify r.json y.npz", 1)


@pytest.mark.parametrize(
    ("recorded", "denial", "cause"),
    [
        ({"overlap": 2, "design": "overlap"}, {"overlap": 1}, "overlap"),
        ({"overlap": 2, "design": "overlap"}, {"overlap": None, "design": "partition"}, "design"),
        ({"design": "partition"}, {"unit": "contributor"}, "unit"),
        ({"open_classes": True}, {"open_classes": False}, "classes are open"),
        ({"abstain": 2}, {"abstentions": False}, "abstentions"),
        ({"scores": SCORES, "aggregation": "runoff"}, {"aggregation": "plurality"}, "runoff"),
        ({"classes": ["a", "b", "c"]}, {"classes": ["b", "a", "c"]}, "classes"),
    ],
)
def test_a_result_cannot_deny_what_the_vote_file_records(recorded, denial, cause):
    save_votes("v.npz", votes=VOTES, **{"aggregation": "plurality"} | recorded)
    run("bound v.npz -r 0 -o r.json")
    run("verify r.json v.npz")
    edit(lambda top: top.update(denial))
    assert cause in run("verify r.json v.npz", 1)


def test_what_is_missing_or_different_is_named():
    np.save("v.npy", VOTES)
    np.save("labels.npy", LABELS)
    np.save("short.npy", VOTES[:-1])
    run("bound v.npy --labels labels.npy -r 1 -o r.json")
    assert "give --labels" in run("verify r.json v.npy", 1)
    run("bound v.npy --abstain 2 -r 1 -o r.json")
    assert "give --abstain" in run("verify r.json v.npy", 1)
    assert "samples = 200, but these votes have 199" in run("verify r.json short.npy --abstain 2", 1)
    assert "digests differ" in run("verify r.json v.npy --abstain 1", 1)
    run("bound v.npy --overlap 2 -r 1 -o r.json")
    assert "overlap = 2, but these votes have 3" in run("verify r.json v.npy --overlap 3", 1)
