import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from fastcert import certify
from fastcert.cli import main
from tests.report.kinds import LABELS, VOTES


@pytest.fixture(autouse=True)
def _results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(3):
        certify(VOTES[:, seed : seed + 7], [0, 1, 2], LABELS).save(f"k=7-{seed}.json")
    certify(VOTES, [0, 1], np.roll(LABELS, 1)).save("other.json")


def run(line, status=0):
    result = CliRunner().invoke(main, ["compare", *shlex.split(line)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize(
    ("arguments", "seeds"),
    [
        ("k=7-0.json other.json", {"k=7-0": 1, "other": 1}),
        ("'G = 7=k=7-*.json' other.json", {"G = 7": 3, "other": 1}),
        ("a=k=7-0.json a=k=7-1.json a=./k=7-0.json", {"a": 2}),
        ("other=k=7-0.json other.json", {"other": 1, "other.json": 1}),
    ],
)
def test_names_and_seeds(arguments, seeds):
    summary = json.loads(run(f"{arguments} --format json").stdout)["summary"]
    assert {record["name"]: record["seeds"] for record in summary} == seeds


def test_the_main_table_and_its_figure():
    run("ours=k=7-*.json theirs=k=7-0.json --paper --samplewise --r 1,2 -o main.tex --plot main.pdf")
    assert r"method & certificate & $r = 1$ & $r = 2$ & MCR" in Path("main.tex").read_text()
    assert b"Type3" not in Path("main.pdf").read_bytes()


def test_another_test_set_is_pointed_out_in_every_form():
    assert "not about the same test set" in run("k=7-0.json other.json").stdout
    assert "not about the same test set" in run("k=7-0.json other.json --format csv").stderr


def test_a_result_of_version_1_records_no_test_set():
    shutil.copy(Path(__file__).parents[1] / "stored" / "finite-v1.json", "old.json")
    assert json.loads(run("a=old.json b=old.json --format json").stdout)["same_test_set"] is None


def test_a_pattern_that_matches_nothing():
    assert "a=none-*.json is no file" in run("a=none-*.json", 1).stderr
