import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from fastcert import CertifiedBaggingClassifier
from fastcert.ensemble import checkpoints
from fastcert.ensemble.checkpoints import Checkpoints

HERE = Path(__file__).parent
X, Y = make_classification(400, 6, n_informative=4, n_classes=3, random_state=0)
DATA = {"X": X[:300], "y": Y[:300], "X_test": X[300:], "y_test": Y[300:]}
# The run whose checkpoints are stored: some of its members have no rows, and most lack a class.
CELLS = np.arange(80.0).reshape(40, 2) * [7, 11] % 23
STORED = {"X": CELLS[:13], "y": np.arange(13) % 3, "X_test": CELLS[20:], "y_test": None}


def logistic(transform=lambda X: X, **settings):
    return make_pipeline(FunctionTransformer(transform), LogisticRegression(**settings))


def scaled(factor):
    return lambda X: X * factor


def filled(value):
    return lambda X: np.nan_to_num(X, nan=value)


def network(activation="relu", **settings):
    torch = pytest.importorskip("torch")
    from fastcert.ensemble.pytorch import TorchLearner

    class Network(torch.nn.Linear):
        stackable = True

        def forward(self, x):
            return super().forward(getattr(torch, activation)(x))

    return TorchLearner(lambda: Network(6, 3), **{"steps": 5, "stack": 4, **settings})


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Train into one file, failing after `stop` members. Returns the members that were trained."""
    save = Checkpoints.save

    def run(member, stop=None, settings=(), **data):
        trained = []

        def counted(self, stack, poll):
            if stop is not None and stop in stack:
                raise KeyboardInterrupt
            save(self, stack, poll)
            trained.extend(stack)

        monkeypatch.setattr(Checkpoints, "save", counted)
        ensemble = CertifiedBaggingClassifier(member, 10).set_params(**dict(settings))
        data = DATA | data
        if stop is not None:
            with pytest.raises(KeyboardInterrupt):
                ensemble.train_to_file(tmp_path / "votes.npz", **data)
            return trained
        ensemble.train_to_file(tmp_path / "votes.npz", **data)
        saved, whole = np.load(tmp_path / "votes.npz"), clone(ensemble).fit(data["X"], data["y"])
        key, poll = ("scores", whole.rankings) if "scores" in saved else ("votes", whole.votes)
        assert np.array_equal(saved[key], poll(data["X_test"]))
        assert saved["aggregation"] == ensemble.aggregation
        return trained

    return run


def files(folder):
    return [path.name for path in folder.iterdir()]


@pytest.mark.parametrize(("make", "first"), [(logistic, 6), (network, 4)])
@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
def test_a_stopped_run_goes_on_from_its_first_unfinished_stack(run, tmp_path, make, first, aggregation):
    settings = {"aggregation": aggregation}
    run(make(), 6, settings)
    assert run(make(), None, settings) == list(range(first, 10))
    assert files(tmp_path) == ["votes.npz"]


@pytest.mark.parametrize(
    "change",
    [
        {"X": np.r_[X[:299], X[:1]]},
        {"y": np.r_[Y[:299], (Y[299] + 1) % 3]},
        {"X_test": X[300:][::-1]},
        {"settings": {"random_state": 1}},
        {"settings": {"n_estimators": 11}},
        {"settings": {"classes": [2, 1, 0]}},
        {"settings": {"classes": [0, 1, 2]}},
        {"settings": {"aggregation": "runoff"}},
        {"settings": {"design": "hash", "max_samples": 0.2}},
        {"settings": {"estimator__logisticregression__max_iter": 99}},
    ],
)
def test_another_run_neither_uses_nor_removes_the_checkpoints(run, tmp_path, change):
    run(logistic(), 6)
    assert run(logistic(), **change)[:10] == list(range(10))
    assert run(logistic()) == [6, 7, 8, 9]
    assert files(tmp_path) == ["votes.npz"]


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


def test_a_change_that_only_the_scores_of_test_rows_show_reuses_nothing(run, tmp_path):
    holed = np.where(np.eye(100, 6), np.nan, X[300:])
    run(logistic(filled(0)), 6, X_test=holed)
    assert run(logistic(filled(1e-9)), X_test=holed) == list(range(10))
    assert files(tmp_path) == ["votes.npz"]


def test_a_kept_member_must_still_vote_as_it_did(run, monkeypatch):
    monkeypatch.setattr(checkpoints, "_fingerprints", lambda *run: ("same", "same"))
    run(logistic(), 6)
    assert run(logistic(C=1e-5)) == list(range(10))


def test_a_damaged_checkpoint_is_trained_again(run, tmp_path):
    run(logistic(), 6)
    (path,) = tmp_path.glob("*.partial/member-2-*")
    path.write_bytes(path.read_bytes()[:100])
    assert run(logistic()) == [2, 6, 7, 8, 9]


@pytest.mark.parametrize(
    ("folder", "settings"),
    [
        ("checkpoints-v1/plurality", {}),
        ("checkpoints-v1/plurality", {"classes": [0, 1, 2]}),
        ("checkpoints-v1/runoff", {"aggregation": "runoff"}),
        ("checkpoints-v1/runoff", {"aggregation": "runoff", "classes": [0, 1, 2]}),
        ("checkpoints-v2", {}),
    ],
)
def test_stored_checkpoints_are_kept(run, tmp_path, monkeypatch, folder, settings):
    stored = np.load(next(shutil.copytree(HERE / folder, tmp_path / "votes.npz.partial").iterdir()))
    if (sklearn.__version__, joblib.__version__, np.__version__) != ("1.9.1", "1.6.0", "2.4.6"):
        # A fingerprint covers the libraries, so it comes out the same only under those that wrote it.
        found = str(stored["run"]).removesuffix("open"), str(stored.get("trial"))
        monkeypatch.setattr(checkpoints, "_fingerprints", lambda *run: found)
    assert run(DecisionTreeClassifier(), None, settings, **STORED) == [8, 9]
    assert files(tmp_path) == ["votes.npz"]


def test_a_second_run_to_the_same_file_is_refused_at_once(tmp_path):
    ensemble, path = CertifiedBaggingClassifier(), tmp_path / "votes.npz"
    with checkpoints.claim(path), pytest.raises(ValueError, match="another run is writing"):
        ensemble.train_to_file(path, **DATA)
    ensemble.train_to_file(path, **DATA)
    assert files(tmp_path) == ["votes.npz"]


def test_other_files_are_left(run, tmp_path):
    run(logistic(), 6)
    (tmp_path / "votes.npz.partial" / "notes.txt").touch()
    run(logistic())
    assert files(tmp_path / "votes.npz.partial") == ["notes.txt"]
