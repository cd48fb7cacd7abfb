import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastcert

pytest.importorskip("torch")
from train import recipes
from train.experiments import __main__, cells, ensembles, sections
from train.experiments.ensembles import Ensemble


@pytest.fixture
def tiny_catalogue(monkeypatch):
    fashion = [Ensemble("fashion-mnist", size) for size in (10, 12)]
    main = {Ensemble(name, 6): Ensemble(name, 6, "bootstrap", 1 / 6) for name in ("mnist", "cifar10")}
    overlap = {Ensemble("bank", 10, "hash", 0.2): Ensemble("bank", 10, "bootstrap", 0.2)}
    diversity = [Ensemble("bank", 8, depth=depth) for depth in (1, None)]
    trials = [Ensemble("mnist", 1, "hash", 0.1, trial=True)]
    tiny = {"RUNOFF": fashion, "SIZES": fashion, "MAIN": main, "OVERLAP": overlap, "DIVERSITY": diversity}
    for name, value in {**tiny, "TRIALS": trials, "ALL": fashion, "TRIAL_STEPS": 1}.items():
        monkeypatch.setattr(ensembles, name, value)
    monkeypatch.setattr(sections, "SEARCH_SECONDS", 0.2)
    monkeypatch.setattr(sections, "BLOCK_SECONDS", 0.2)
    learner = recipes.learner
    monkeypatch.setattr(recipes, "learner", lambda *a, steps, **k: learner(*a, steps=steps or 40, **k))


@pytest.mark.usefixtures("tiny_catalogue")
def test_one_command_writes_the_page_and_a_second_run_computes_nothing(tmp_path, images, monkeypatch):
    x = np.random.default_rng(0).normal(size=(2, 400))
    pd.DataFrame({"x": x[0], "y": np.where(x[0] > x[1] / 2, "yes", "no")}).to_csv(
        tmp_path / "bank.csv", index=False
    )
    page = tmp_path / "results.md"
    flags = {"bank": tmp_path / "bank.csv", "work": tmp_path / "runs", "output": page}
    flags |= dict.fromkeys(["mnist", "fashion-mnist", "cifar10"], images)

    def run():
        arguments = ["--jobs=1", *(f"--{name}={value}" for name, value in flags.items())]
        assert CliRunner().invoke(__main__.main, arguments, catch_exceptions=False).exit_code == 0
        return page.read_text()

    text = run()
    figures = re.findall(r"!\[.*\]\((.*)\)", text)
    assert len(figures) == 6
    assert all((tmp_path / figure).stat().st_size for figure in figures)
    assert text.count("| --- |") == text.count("no GPU.*") > 10

    (saved,) = map(np.load, tmp_path.glob("runs/mnist-partition-6-*.npz"))
    curve = fastcert.certify(saved["votes"], range(4), saved["labels"])
    assert f"| Collective | {' | '.join(cells.percent(c.lower, 60) for c in curve)} |" in text

    files = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/**/*.*") if path.is_file()}
    assert run() == text
    assert files == {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/**/*.*") if path.is_file()}


def test_certificates_round_down_and_attacks_up():
    assert [cells.percent(2, 3), cells.percent(1, 3, up=True), cells.percent(1, 4, up=True)] == [
        "66.66",
        "33.34",
        "25.00",
    ]


def test_a_few_test_samples_are_spread_over_a_sorted_test_set():
    labels = np.arange(10).repeat(1000)
    assert np.bincount(labels[ensembles.spread(10_000, 30)]).tolist() == [4] + [3] * 8 + [2]
    assert (
        len(labels[ensembles.spread(10_000, None)]) == len(labels[ensembles.spread(10_000, 20_000)]) == 10_000
    )
