from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastcert import CertifiedBaggingClassifier
from fastcert.ensemble.checkpoints import Checkpoints

X, Y = make_classification(400, 6, n_informative=4, n_classes=3, random_state=0)
DATA = {"X": X[:300], "y": Y[:300], "X_test": X[300:], "y_test": Y[300:]}


def logistic(transform=lambda X: X, **settings):
    return make_pipeline(FunctionTransformer(transform), LogisticRegression(**settings))


def scaled(factor):
    return lambda X: X * factor


def network(activation="relu", **settings):
    torch = pytest.importorskip("torch")
    from fastcert.ensemble.pytorch import TorchLearner

    class Network(torch.nn.Linear):
        def forward(self, x):
            return super().forward(getattr(torch, activation)(x))

    return TorchLearner(lambda: Network(6, 3), **{"steps": 5, "stack": 4, **settings})


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Train into one file, failing after `stop` members. Returns the members that were trained."""
    save = Checkpoints.save

    def run(member, stop=None, settings=(), **data):
        trained = []

        def counted(self, member, ballot):
            if len(trained) == stop:
                raise KeyboardInterrupt
            save(self, member, ballot)
            trained.append(member)

        monkeypatch.setattr(Checkpoints, "save", counted)
        ensemble = CertifiedBaggingClassifier(member, 10).set_params(**dict(settings))
        data = DATA | data
        if stop is not None:
            with pytest.raises(KeyboardInterrupt):
                ensemble.train_to_file(tmp_path / "votes.npz", **data)
            return trained
        ensemble.train_to_file(tmp_path / "votes.npz", **data)
        assert [path.name for path in tmp_path.iterdir()] == ["votes.npz"]
        saved, whole = np.load(tmp_path / "votes.npz"), clone(ensemble).fit(data["X"], data["y"])
        key, poll = ("scores", whole.rankings) if "scores" in saved else ("votes", whole.votes)
        assert np.array_equal(saved[key], poll(data["X_test"]))
        return trained

    return run


@pytest.mark.parametrize(("make", "first"), [(logistic, 6), (network, 4)])
@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
def test_a_stopped_run_goes_on_from_its_first_unfinished_stack(run, make, first, aggregation):
    settings = {"aggregation": aggregation}
    run(make(), 6, settings)
    assert run(make(), None, settings) == list(range(first, 10))


@pytest.mark.parametrize(
    "change",
    [
        {"X": np.r_[X[:299], X[:1]]},
        {"y": np.r_[Y[:299], (Y[299] + 1) % 3]},
        {"X_test": X[300:][::-1]},
        {"settings": {"random_state": 1}},
        {"settings": {"n_estimators": 11}},
        {"settings": {"classes": [2, 1, 0]}},
        {"settings": {"aggregation": "runoff"}},
        {"settings": {"design": "hash", "max_samples": 0.2}},
        {"settings": {"estimator__logisticregression__max_iter": 99}},
    ],
)
def test_changed_data_or_settings_reuse_nothing(run, change):
    run(logistic(), 6)
    assert run(logistic(), **change)[:10] == list(range(10))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda: logistic(scaled(1)), lambda: logistic(scaled(1.001))),
        (network, lambda: network("tanh")),
        (network, lambda: network(steps=6)),
    ],
)
def test_changed_code_reuses_nothing(run, before, after):
    run(before(), 6)
    assert run(after()) == list(range(10))


def test_a_damaged_checkpoint_is_trained_again(run, tmp_path):
    run(logistic(), 6)
    (path,) = tmp_path.glob("*.partial/member-2-*")
    path.write_bytes(path.read_bytes()[:100])
    assert run(logistic()) == [2, 6, 7, 8, 9]


def test_version_1_checkpoints_are_read():
    ballots = Checkpoints(Path(__file__).parent / "checkpoints-v1", "abc").load()
    assert {member: ballot.tolist() for member, ballot in ballots.items()} == {7: [2, 0, 1]}


def test_clearing_leaves_other_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    saved = Checkpoints(tmp_path, "abc")
    saved.save(0, np.zeros(1))
    saved.clear()
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
