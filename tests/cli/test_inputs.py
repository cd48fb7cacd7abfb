import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastcert
from fastcert.cli import main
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


def test_a_matrix_that_looks_transposed_needs_a_flag():
    np.save("wide", np.tile(VOTES, (10, 1)).T)
    assert "--no-transpose" in run("bound wide.npy --r 0", 1).stderr
    assert "400 samples, 9 members" in run("bound wide.npy --r 0 --transpose").stdout
    assert "9 samples, 400 members" in run("bound wide.npy --r 0 --no-transpose").stdout
    assert "--transpose" in run("bound turned.npy --r 0").stderr


def test_unnamed_labels_are_not_taken_for_a_member():
    np.savetxt("joined.csv", np.column_stack([VOTES, LABELS]), "%d", ",")
    assert "member 9 equals the labels" in run("bound joined.csv --labels labels.npy", 1).stderr
