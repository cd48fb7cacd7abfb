import json
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fastcert import __version__
from fastcert.cli import main
from fastcert.ensemble.designs import Design

BANK = Path(__file__).parents[3] / "shared/datasets/bank-full.csv"
TRAIN = "train train.csv --target y --members 7 --model tree --jobs 1 -o votes.npz"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=500).round(3), "job": rng.choice(["a", "b", "c"], 500)})
    table["y"] = np.where(table["x"] + (table["job"] == "a") + rng.normal(0, 0.3, 500) > 0, "yes", "no")
    table[:400].to_csv("train.csv", index=False)
    table[400:].to_csv("test.csv", index=False)
    return table


def run(command):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def votes(flags="--test test.csv"):
    run(f"{TRAIN} {flags}")
    return np.load("votes.npz")["votes"]


@pytest.mark.parametrize(
    ("flags", "bound_flags"),
    [
        ("", ""),
        ("--test test.csv --model forest --design hash --share 0.15", ""),
        ("--model logistic --design finite --members 14 --share 0.15", ""),
        ("--test test.csv --design bootstrap --members 15 --share 0.05", ""),
        ("--rankings", "--aggregation runoff"),
    ],
)
def test_two_commands_lead_from_a_table_to_a_curve(flags, bound_flags):
    assert "fastcert bound votes.npz\n" in run(f"{TRAIN} {flags}")
    result = json.loads(run(f"bound votes.npz --r 0,1 --format json {bound_flags}"))
    assert result["metric"] == "accuracy"
    assert result["results"][0]["lower"] > 0.8 * result["n_samples"]
    assert result["results"][1]["lower"] > 0


@pytest.mark.skipif(not BANK.exists(), reason="needs the Bank Marketing data")
def test_bank_marketing():
    run(f"train {BANK} --target y -o votes.npz")
    result = json.loads(run("bound votes.npz --r 2 --format json"))
    assert result["results"][0]["lower"] > 0.88 * result["n_samples"]


def test_spelling_order_and_index_columns_change_no_vote(table):
    expected = votes()
    table[:400].sample(frac=1, random_state=0).to_csv("train.csv", sep=";", float_format="%.5f")
    table[400:][["y", "job", "x"]].to_csv("test.csv")
    assert np.array_equal(votes(), expected)
    for spelling in ("({})", "{}-", "\N{MINUS SIGN}{}"):
        spelled = [spelling.format(-x) if x < 0 else x for x in table["x"]]
        table.assign(x=spelled)[:400][["job", "y", "x"]].to_csv("train.csv", index=False)
        assert np.array_equal(votes(), expected)
    table[:400].assign(id=range(400)).to_csv("train.csv", sep=";", decimal=",", index=False)
    table[400:].to_csv("test.csv", sep=";", decimal=",", index=False)
    assert np.array_equal(votes("--test test.csv --drop id --decimal ,"), expected)


def test_text_in_a_numeric_column_reaches_one_member_at_most():
    clean = votes()
    with Path("train.csv").open("a") as file:
        file.write("oops,unseen,yes\n")
    assert (votes() != clean).any(axis=0).sum() <= 1


def test_classes_are_sorted_as_numbers_or_declared_and_test_labels_are_optional(table):
    table.replace({"yes": "10", "no": "9"}).to_csv("train.csv", index=False)
    table.drop(columns="y").to_csv("test.csv", index=False)
    for flags, classes in [("", ["9", "10"]), ("--classes 10,11,9", ["10", "11", "9"])]:
        assert "500 unlabelled rows from test.csv" in run(f"{TRAIN} --test test.csv {flags}")
        assert np.load("votes.npz")["classes"].tolist() == classes
        assert "labels" not in np.load("votes.npz")


@pytest.mark.parametrize("line", ['0.1,"a,yes', "0.1,a,", '"1,500",a,yes', "0.1,a,b,yes", "0.1,a\0,yes"])
def test_a_bad_row_is_counted_on_stderr_and_changes_no_vote(line):
    clean = votes()
    header, rest = Path("train.csv").read_text().split("\n", 1)
    Path("train.csv").write_text("\n".join([header, line, rest]))
    assert "Set aside 1 row" in CliRunner().invoke(main, f"{TRAIN} --test test.csv".split()).stderr
    assert np.array_equal(np.load("votes.npz")["votes"], clean)


def test_a_row_modified_into_a_bad_one_reaches_only_the_members_that_drew_it():
    flags = "--test test.csv --design bootstrap --members 15 --share 0.1"
    clean, membership = votes(flags), Design("bootstrap", 15, 0.1).reach(400)["membership"].toarray()
    row = membership.any(axis=1).argmax()
    lines = Path("train.csv").read_text().splitlines()
    lines[row + 1] = '"'
    Path("train.csv").write_text("\n".join(lines))
    changed = (votes(flags) != clean).any(axis=0)
    assert not changed[~membership[row]].any()


def test_a_deletion_that_renumbers_the_rows_reaches_one_member_at_most(table):
    table[400:].assign(n=range(100)).to_csv("test.csv", index=False)
    both = []
    for first in (0, 1):
        table[first:400].assign(n=range(400 - first)).to_csv("train.csv", index=False)
        both.append(votes())
    assert (both[0] != both[1]).any(axis=0).sum() <= 1


def test_the_vote_file_says_what_was_trained_on_what(table):
    table[400:].assign(id=[f"t{i}" for i in range(100)]).to_csv("test.csv", index=False)
    table[:400].assign(id=range(400)).to_csv("train.csv", index=False)
    for flags, is_open in [("", True), ("--classes no,yes", False)]:
        votes(f"--test test.csv --seed 3 {flags}")
        saved = np.load("votes.npz")
        assert bool(saved.get("open_classes", False)) == is_open
    assert saved["ids"].tolist() == [f"t{i}" for i in range(100)]
    facts = dict(json.loads(str(saved["provenance"]))["facts"])
    assert facts["training table"].endswith(sha256(Path("train.csv").read_bytes()).hexdigest())
    assert (facts["member"], facts["seed"], facts["test rows"]) == ("tree", "3", "100, from test.csv")
    assert facts["trained with"] == f"fastcert {__version__}"


def test_a_test_label_that_training_lacks_gets_no_vote():
    with Path("test.csv").open("a") as file:
        file.write("0.5,a,maybe\n")
    assert 0 not in votes()
    saved = np.load("votes.npz")
    assert (saved["classes"].tolist(), saved["labels"][-1]) == (["maybe", "no", "yes"], 0)


def test_a_killed_run_resumes_to_the_same_votes():
    flags = "--test test.csv --model forest --members 30"
    command = [sys.executable, "-c", "from fastcert.cli import main; main()", *f"{TRAIN} {flags}".split()]
    with subprocess.Popen(command) as process:
        while process.poll() is None and len(list(Path().glob("votes.npz.partial/member-*"))) < 3:
            time.sleep(0.005)
        process.kill()
    saved = len(list(Path().glob("votes.npz.partial/member-*")))
    assert 3 <= saved < 30
    assert not Path("votes.npz").exists()

    progress = CliRunner().invoke(main, f"{TRAIN} {flags} --progress".split()).stderr
    assert f"| {saved}/30" in progress.split("\r")[1]
    assert not Path("votes.npz.partial").exists()
    assert np.array_equal(np.load("votes.npz")["votes"], votes(flags))


@pytest.mark.parametrize(
    ("flags", "content", "message"),
    [
        ("--target label", None, "no column is named 'label'; it has x, job, y"),
        ("--target x --task classification", None, "too many for classes"),
        ("--drop x --drop job", None, "no column is left"),
        ("--design hash", None, "needs the share"),
        ("--design bootstrap --share 0.1", None, "needs --test"),
        ("--classes yes,maybe", None, "a label that is not among --classes in"),
        ("--classes yes,no,yes", None, "each class once"),
        ("-o train.csv", None, "must end in .npz"),
        ("-o missing/votes.npz", None, "folder does not exist"),
        ("--test bad.csv", "x,y\n1,yes\n", "bad.csv: no column is named 'job'"),
        ("--test bad.csv", "x,job,y\n1,a,yes\n2,b,\n3,c,no\n", "a row has no label (line 3)"),
        (
            "--test bad.csv",
            "x,job,y\n1,a,maybe\n",
            "no training row has any of the test rows' labels (maybe)",
        ),
        ("--test bad.csv", "x;job;y\n1,5;a;yes\n", "(line 2: '1,5'); give --decimal"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(flags, content, message):
    if content:
        Path("bad.csv").write_text(content)
    result = CliRunner().invoke(main, f"{TRAIN} {flags}".split(), catch_exceptions=False)
    assert result.exit_code != 0
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(Path().glob("votes*"))
