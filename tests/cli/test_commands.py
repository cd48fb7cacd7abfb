import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastcert
from fastcert.cli import main
from fastcert.cli.demo import VOTES as DEMO_VOTES
from fastcert.files.npz import save_votes

rng = np.random.default_rng(0)
LABELS = rng.integers(3, size=40)
VOTES = np.where(rng.random((40, 9)) < 0.6, LABELS[:, None], rng.integers(3, size=(40, 9)))
SCORES = rng.random((40, 9, 3)) + np.eye(3)[VOTES]
GROUPS = np.arange(9) // 5
MEMBERSHIP = rng.random((12, 9)) < 0.2
NAMES = np.array(["ant", "bee", "cat"])
PROGRAM = [sys.executable, "-c", "from fastcert.cli import main; main()"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(fastcert.__file__).parents[1])}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = {"votes": VOTES, "turned": VOTES.T, "labels": LABELS, "groups": GROUPS, "membership": MEMBERSHIP}
    for name, array in arrays.items():
        np.save(name, array)
    np.savez("plain", votes=VOTES, labels=LABELS)
    save_votes("hash.npz", scores=SCORES, labels=LABELS, classes=NAMES, design="hash", groups=GROUPS)
    pd.DataFrame(NAMES[VOTES]).assign(label=NAMES[LABELS]).to_csv("names.csv")


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("plain.npz", {}),
        ("names.csv", {}),
        ("votes.npy --labels labels.npy", {}),
        ("turned.npy --transpose --labels names.csv --classes ant,bee,cat", {}),
        ("votes.npy", {"labels": None}),
        ("plain.npz --metric robustness --threat modify", {"labels": None, "threat": "modify"}),
        ("plain.npz --classes 2,1,0", {"votes": 2 - VOTES, "labels": 2 - LABELS}),
        ("names.csv --classes cat,bee,ant", {"votes": 2 - VOTES, "labels": 2 - LABELS}),
        ("hash.npz", {"groups": GROUPS}),
        ("plain.npz --groups groups.npy", {"groups": GROUPS}),
        (
            "plain.npz --membership membership.npy --design finite",
            {"membership": MEMBERSHIP, "design": "finite"},
        ),
        ("hash.npz --aggregation runoff", {"votes": SCORES, "groups": GROUPS, "aggregation": "runoff"}),
    ],
)
def test_bound_and_radii_give_what_the_library_gives(flags, options):
    options = {"votes": VOTES, "labels": LABELS} | options
    curve = fastcert.certify(budgets=[0, 1, 2], **options)
    document = json.loads(run(f"bound {flags} --r 0:2 --format json").stdout)
    assert (document["n_samples"], document["n_members"]) == (40, 9)
    assert all(document[key] == getattr(curve.setting, key) for key in ("metric", "design", "threat"))
    bounds = [(row["r"], row["samplewise"], row["lower"], row["upper"]) for row in document["results"]]
    assert bounds == [(c.r, c.samplewise, c.lower, c.upper) for c in curve]
    rows = csv.DictReader(run(f"radii {flags} --format csv").stdout.splitlines())
    assert [int(row["radius"]) for row in rows] == fastcert.radii(**options).tolist()


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("bound missing.npz", 1, "missing.npz: No such file"),
        ("bound .", 1, "folder"),
        ("bound", 2, "Missing argument"),
        ("bind votes.npy", 2, "No such command"),
        ("--bound", 2, "No such option"),
        ("bound votes.npy --r 1.5", 2, "'1.5' is not a whole number"),
        ("bound votes.npy --method magic", 2, "'magic' is not one of"),
        ("bound votes.npy --time-limit nan", 1, "time_limit"),
        ("bound votes.npy --metric accuracy", 1, "no labels"),
        ("bound labels.npy --labels labels.npy", 1, "(samples, members)"),
        ("bound turned.npy --labels labels.npy", 1, "--transpose"),
        ("bound votes.npy --aggregation runoff", 1, "run-off needs"),
        ("bound votes.npy --groups labels.npy", 1, "9 members"),
        ("bound votes.npy --membership membership.npy --threat insert-delete", 1, "bootstrap"),
        ("bound hash.npz --design partition", 1, "records the design 'hash'"),
        ("bound hash.npz --classes cat,bee,ant", 1, "records its own classes"),
        ("bound votes.npy -o no/result.json", 1, "folder does not exist"),
        ("bound votes.npy --plot curve.doc", 2, "must end in"),
        ("bound names.csv -o names.csv", 1, "is an input"),
        ("compare plain.npz", 1, "not a saved result"),
        ("sbag hash.npz --train-size 100 --subset-size 5", 1, "design 'hash'"),
    ],
)
def test_bad_input_gets_one_line(line, status, cause):
    result = run(line, status)
    (message,) = result.stderr.splitlines()
    assert cause in message
    assert not result.stdout


def test_files_hold_what_is_printed():
    printed = run("bound names.csv --format latex -o table.tex --plot curve.svg")
    assert printed.stdout == Path("table.tex").read_text()
    assert "ant, bee, cat" in printed.stdout
    assert "left out" in printed.stderr
    assert "<svg" in Path("curve.svg").read_text()


def test_every_output_is_written_and_no_input_is_replaced():
    run("bound plain.npz -r 1 -j 100000 -o a.json -o a.md --plot a.svg --plot a.png")
    assert {path.suffix for path in Path().glob("a.*")} == {".json", ".md", ".svg", ".png"}
    Path("votes.svg").write_text(table := Path("names.csv").read_text())
    assert "is an input" in run("bound votes.svg -r 0 --plot votes.svg", 1).stderr
    assert Path("votes.svg").read_text() == table


def test_compare():
    run("bound plain.npz --r 0:4 -o partition.json")
    run("bound hash.npz --r 0,2 -o hash.json")
    table = run("compare partition.json hash.json --plot both.png").stdout
    assert table.splitlines()[2].split() == ["partition", "hash"]
    assert Path("both.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "source"),
    [
        ("plain.npz", "names.csv --labels names.csv --classes ant,bee,cat"),
        ("plain.npz --classes 2,1,0 --metric robustness", "turned.npy --transpose"),
        ("names.csv --classes cat,bee,ant --threat modify", "names.csv"),
        ("hash.npz --aggregation runoff", "hash.npz"),
        ("plain.npz --membership membership.npy", "plain.npz --membership membership.npy"),
        ("plain.npz --method decomposition --block-size 7", "plain.npz"),
    ],
)
def test_verify_accepts_a_saved_result(flags, source):
    run(f"bound {flags} --r 0:2 -o result.json")
    assert " 0 failed" in run(f"verify result.json {source}").stdout
    assert " 0 not checked, 0 failed" in run(f"verify result.json {source} --rerun").stdout


def test_rerun_repeats_a_search_that_no_enumeration_could_and_leaves_a_hopeless_one_unproven():
    random = np.random.default_rng(0)
    np.save("many", random.permuted(np.arange(400) < random.integers(189, 192, (12, 1)), axis=1))
    run("bound many.npy --no-transpose -r 10 -o result.json")
    assert " 0 not checked" in run("verify result.json many.npy --no-transpose --rerun").stdout
    np.save("hard", random.random((600, 70)) < 0.3)
    run("bound hard.npy -r 14 -o result.json")
    saved = json.loads(Path("result.json").read_text())
    saved["results"][0] |= {"method": "exact", "proof": None, "lower": saved["results"][0]["upper"]}
    Path("result.json").write_text(json.dumps(saved))
    assert "too long to repeat" in run("verify result.json hard.npy --rerun", 3).stdout


def test_verify_rejects_other_votes_and_an_edited_bound():
    run("bound plain.npz --r 2 --method samplewise -o result.json")
    np.savez("other", votes=VOTES[::-1], labels=LABELS[::-1])
    assert "digests differ" in run("verify result.json other.npz", 1).stderr
    saved = json.loads(Path("result.json").read_text())
    saved["results"][0]["lower"] += 1
    Path("result.json").write_text(json.dumps(saved))
    assert "does not hold: 1 of its claims failed" in run("verify result.json plain.npz", 1).stderr


def test_sbag():
    np.save("many", np.zeros((100, 60), int))
    document = json.loads(
        run("sbag many.npy --train-size 1000 --subset-size 10 --r 0,99 --format json").stdout
    )
    assert (document["probabilistic"], document["confidence"]) == (True, 0.999)
    assert document["results"] == [{"r": 0, "certified": 100}, {"r": 99, "certified": 0}]


def test_demo():
    assert "10,000 samples, 50 members" in run("demo --r 0,1").stdout


def test_version():
    assert fastcert.__version__ in run("--version").stdout


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [("--help", {"numpy"}), ("bound plain.npz --r 0:2", {"pandas", "matplotlib", "sklearn", "torch"})],
)
def test_start_up_imports_only_what_it_needs(line, unwanted):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *line.split()]
    report = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stderr
    imported = {row.split("|")[-1].strip() for row in report.splitlines()}
    assert "click" in imported
    assert not imported & unwanted


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_result_that_verifies_beside_the_finished_one(number):
    Path("result.json").write_text("finished")
    flags = ["--r", "1,14", "--method", "exact", "--progress", "-o", "result.json"]
    with subprocess.Popen(
        [*PROGRAM, "bound", DEMO_VOTES, *flags],
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell starts background jobs with SIGINT ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stderr.read(1)  # The progress bar: certifying has begun.
            process.send_signal(number)
            printed, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130
    assert b"interrupted" in printed
    Path("demo.npz").write_bytes(DEMO_VOTES.read_bytes())
    assert Path("result.json").read_text() == "finished"
    assert " 0 failed" in run("verify result-interrupted.json demo.npz").stdout


def test_a_cluster_gives_the_same_answer():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        shared = run(f"bound plain.npz --r 1:3 --scheduler {cluster.scheduler_address}").stdout
        assert cluster.scheduler.n_tasks > 0
    assert shared == run("bound plain.npz --r 1:3").stdout
