import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge

from fastcert import CertifiedBaggingClassifier, CertifiedBaggingRegressor, choose_size
from fastcert.cli import main
from fastcert.ensemble.learners import LinearLearner


def blobs(n, seed, shares=(1 / 3,) * 3, apart=2.5):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n, p=shares)
    return rng.normal(size=(n, 6)) + apart * np.eye(6)[y], y


DATA = *blobs(600, 0), *blobs(100, 1)
QUICK = {"method": "samplewise"}


def test_it_recommends_the_size_that_certifies_the_most():
    found = choose_size(CertifiedBaggingClassifier("ridge"), *DATA, 4, sizes=[400, 7, 40], neighbors=True)
    assert [candidate.n_members for candidate in found.candidates] == [7, 40, 400, 0]
    direct = CertifiedBaggingClassifier("ridge", 40).fit(*DATA[:2]).certify(*DATA[2:], 4)
    assert found.candidates[1].curve.at(4) == direct
    assert found.best.curve.at(4).lower == max(each.curve.at(4).lower for each in found.candidates) > 0
    assert f"For r = 4, use {found.best.name}" in repr(found)
    assert not hasattr(found.best.estimator, "classes_")


def test_the_search_doubles_and_stops_when_that_no_longer_helps():
    found = choose_size(CertifiedBaggingClassifier("centroid"), *DATA, 10, **QUICK)
    sizes = [candidate.n_members for candidate in found.candidates]
    assert sizes == [30, 60, 120, 240][: len(sizes)]
    assert 1 < len(sizes) < 4


def test_too_few_members_get_no_recommendation():
    found = choose_size(CertifiedBaggingClassifier("ridge"), *DATA, 10, sizes=[5, 19], **QUICK)
    assert found.best is None
    assert "Nothing is certified at r = 10" in repr(found)


def test_rare_classes():
    data = *blobs(600, 0, (0.9, 0.05, 0.05), 1), *blobs(200, 1, (0.9, 0.05, 0.05), 1)
    assert "no better than one constant" in repr(
        choose_size(CertifiedBaggingClassifier(), *data, 3, sizes=[60])
    )
    balanced = CertifiedBaggingClassifier(LinearLearner("ridge", balance=True))
    assert choose_size(balanced, *data, 1, sizes=[9]).candidates[0].curve.setting.metric == "balanced"


def test_a_row_feeds_as_many_members_at_every_size():
    hashed = CertifiedBaggingClassifier("ridge", 20, design="hash", max_samples=0.1)
    found = choose_size(hashed, *DATA, 1, sizes=[10, 40], **QUICK)
    assert [candidate.estimator.max_samples for candidate in found.candidates] == [0.2, 0.05]


def test_regression_and_contributors():
    X, _, new, _ = DATA
    arguments = CertifiedBaggingRegressor(Ridge()), X, X.sum(1), new, new.sum(1), 2
    with pytest.raises(ValueError, match="needs a tolerance"):
        choose_size(*arguments)
    found = choose_size(*arguments, sizes=[3, 11], tolerance=1, keys=np.arange(600) // 2)
    assert (found.best.n_members, found.best.curve.setting.unit) == (11, "contributor")


def test_the_command_agrees_with_train_and_bound(tmp_path, monkeypatch):
    def run(command):
        return CliRunner().invoke(main, command.split(), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    for name, (X, y) in {"rows": DATA[:2], "trusted": DATA[2:]}.items():
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(f"{name}.csv", index=False)
    flags = "rows.csv --target y --model tree --balance -j 1"
    found = json.loads(
        run(f"size {flags} --validation trusted.csv --r 2 --members 3,15 --format json").stdout
    )
    assert (found["metric"], found["recommended"]["n_members"]) == ("balanced", 15)
    run(f"train {flags} --test trusted.csv --members 15 -o votes.npz")
    (bound,) = json.loads(run("bound votes.npz --metric balanced --r 2 --format json").stdout)["results"]
    assert [row["share"] for row in found["results"] if row["recommended"] and row["r"] == 2] == [
        bound["share"]
    ]
    assert "no attacker" in run(f"size {flags} --r 2").stderr
    assert "no attacker" in run(f"size {flags} --r 2 --validation rows.csv").stderr
