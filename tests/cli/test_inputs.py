import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastcert
from fastcert.cli import main
from fastcert.cli.inputs import load
from fastcert.files.npz import save_votes
from fastcert.votes.research import finite_membership

rng = np.random.default_rng(0)
LABELS = rng.integers(3, size=40)
VOTES = np.where(rng.random((40, 12)) < 0.75, LABELS[:, None], rng.integers(3, size=(40, 12)))
SCORES = rng.random((40, 12, 3)) + np.eye(3)[VOTES]
NOISE = rng.normal(size=SCORES.shape)
FRAME = pd.DataFrame(VOTES).add_prefix("m").assign(species=LABELS)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = {"votes": VOTES, "turned": VOTES.T, "labels": LABELS, "middle": SCORES.swapaxes(1, 2)}
    for name, array in arrays.items():
        np.save(name, array)
    for name, scores in {"run1": SCORES + NOISE, "run2": SCORES - NOISE}.items():
        np.savez(name, scores=scores, labels=LABELS)
    np.savez("boosted", scores=np.stack([SCORES + NOISE, SCORES - NOISE]), labels=LABELS)
    save_votes("hash.npz", votes=VOTES, labels=LABELS, design="hash", groups=np.arange(12) // 4)
    save_votes("overlap.npz", votes=VOTES, labels=LABELS, overlap=2)
    save_votes("runoff.npz", scores=SCORES, labels=LABELS, aggregation="runoff")
    FRAME.assign(rater=LABELS).to_csv("wide.csv.gz")
    FRAME.reset_index().melt(["index", "species"]).to_csv("long.csv", index=False)
    np.savetxt("joined.csv", FRAME, "%d", ",")


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def bound(flags):
    return json.loads(run(f"bound {flags} --format json").stdout)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("wide.csv.gz --columns m* --label-column species", {}),
        ("wide.csv.gz --ignore rater --label-column species", {}),
        ("joined.csv --no-header --label-column 12", {}),
        ("long.csv --long index,variable,value --label-column species", {}),
        ("middle.npy --axes samples,classes,members --labels labels.npy", {}),
        ("boosted.npz --axes networks,samples,members,classes", {}),
        ("run1.npz --average run2.npz --in-order", {}),
        ("run1.npz --average run2.npz", {"overlap": 2}),
        ("run1.npz --average run2.npz --finite 6 2", {"overlap": 4}),
        ("votes.npy --labels labels.npy --overlap 2", {"overlap": 2}),
        ("overlap.npz", {"overlap": 2}),
        ("votes.npy --labels labels.npy --finite 4 3", {"overlap": 3}),
        (
            "votes.npy --labels labels.npy --finite 4 3 --in-order",
            {"design": "finite", "membership": finite_membership(4, 3)},
        ),
        ("runoff.npz", {"votes": SCORES, "aggregation": "runoff"}),
        ("votes.npy --abstain 2", {"labels": None, "abstain": 2}),
    ],
)
def test_flags_say_how_a_file_is_read(flags, options):
    curve = fastcert.certify(budgets=[0, 1, 2], **{"votes": VOTES, "labels": LABELS} | options)
    document = bound(f"{flags} --r 0:2")
    assert all(document[key] == getattr(curve.setting, key) for key in ("design", "threat", "aggregation"))
    assert [row["lower"] for row in document["results"]] == [certificate.lower for certificate in curve]


@pytest.mark.parametrize(
    "flags",
    [
        "long.csv --long index,variable,value --label-column species",
        "run1.npz --average run2.npz",
        "votes.npy --finite 4 3 --in-order",
        "votes.npy --abstain 2",
        "overlap.npz",
        "runoff.npz",
    ],
)
def test_verify_reads_as_bound_does(flags):
    run(f"bound {flags} --r 0:2 -o result.json")
    assert "40 samples, 12 members" in run(f"verify result.json {flags} --rerun").stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("wide.csv.gz", "--label-column"),
        ("long.csv", "--long"),
        ("middle.npy", "--axes"),
        ("boosted.npz", "--axes"),
        ("joined.csv --labels labels.npy", "member 12 equals the labels"),
        ("votes.npy --finite 5 3", "has 15 members, but it holds 12"),
        ("votes.npy --finite 4 3 --overlap 2", "can control 3 members, not 2"),
        ("votes.npy --finite 4 3 --design partition", "no other design"),
        ("votes.npy --in-order", "is for --finite or --average"),
        ("votes.npy --average votes.npy", "needs scores"),
        ("run1.npz --average middle.npy --axes samples,members,classes", "shape (40, 12, 3) too"),
        ("hash.npz --finite 4 3", "no other design"),
        ("hash.npz --overlap 2", "not both"),
        ("overlap.npz --design partition", "takes no overlap"),
        ("runoff.npz --aggregation plurality", "records the aggregation"),
    ],
)
def test_a_refusal_names_the_cause(flags, cause):
    (message,) = run(f"bound {flags}", 1).stderr.splitlines()
    assert cause in message


def test_the_threat_model_is_what_the_file_and_the_flags_say():
    save_votes("a.npz", votes=VOTES, design="partition", unit="contributor")
    threat = load(Path("a.npz"), overlap=3).threat
    assert (threat.design, threat.overlap, threat.unit) == ("overlap", 3, "contributor")
    save_votes("a.npz", votes=VOTES, design="hash", groups=[0] * 12)
    assert load(Path("a.npz"), design="partition").threat.design == "partition"
    save_votes("a.npz", votes=VOTES, membership=finite_membership(4, 3))
    assert load(Path("a.npz")).threat.threat == "modify"


def test_the_published_buckets():
    shifts = random.Random(999_999_999 + 208).sample(range(12), 3)
    fed = [sorted((bucket + shift) % 12 for shift in shifts) for bucket in range(12)]
    assert [np.flatnonzero(row).tolist() for row in finite_membership(4, 3).toarray()] == fed


def test_a_research_file_must_be_given_its_design():
    torch = pytest.importorskip("torch")
    torch.save({"scores": torch.tensor(SCORES), "labels": torch.tensor(LABELS)}, "a.pth")
    for flags in ("a.pth", "a.pth --average a.pth --in-order"):
        assert "--design partition for DPA, or --finite K D" in run(f"bound {flags}", 1).stderr
    assert bound("a.pth --r 0 --design partition")["design"] == "partition"
    assert bound("a.pth --r 0 --finite 4 3")["design"] == "overlap"
    run("sbag a.pth --train-size 100 --subset-size 5")


def test_a_matrix_that_looks_transposed_needs_a_flag():
    np.save("wide", np.tile(VOTES, (10, 1)).T)
    assert "--no-transpose" in run("bound wide.npy --r 0", 1).stderr
    assert "400 samples, 12 members" in run("bound wide.npy --r 0 --transpose").stdout
    assert "12 samples, 400 members" in run("bound wide.npy --r 0 --no-transpose").stdout
    assert "--transpose" in run("bound turned.npy --r 0").stderr
    save_votes("ours.npz", votes=np.load("wide.npy"))
    assert bound("ours.npz --r 0")["n_members"] == 400


@pytest.mark.parametrize(
    ("rows", "classes", "votes", "labels"),
    [
        ("True,TRUE,False,False", "True,False", [[0, 0, 1]], [1]),
        ("1,1,2,2\n1,1,1,other", "1,2,other", [[0, 0, 1], [0, 0, 0]], [1, 2]),
        ("1,1,2,2", "2,1,other", [[1, 1, 0]], [0]),
        ("01,1.0,02,2", "02,01", [[1, 1, 0]], [0]),
        ("1,1,0,dog", "cat,dog", [[1, 1, 0]], [1]),
    ],
)
def test_one_rule_maps_every_value_to_a_class(rows, classes, votes, labels):
    Path("a.csv").write_text(f"m0,m1,m2,label\n{rows}\n")
    ballots = load(Path("a.csv"), classes=classes).ballots
    assert (ballots.votes.tolist(), ballots.labels.tolist()) == (votes, labels)
