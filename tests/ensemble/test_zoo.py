"""The premise of every certificate, for every kind of member, design, container and backend.

A new trainer joins by adding a line to `ZOO`.
"""

import random
from importlib import import_module
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fastcert import (
    CertifiedBaggingClassifier,
    CertifiedBaggingRegressor,
    CertifiedNeighborsClassifier,
    TableEncoder,
    check_isolation,
)
from fastcert.ensemble.banks import Bank, Learner, Poll
from fastcert.ensemble.learners import LinearLearner
from tests.encoders import images, texts, tiny_image_encoder, tiny_text_encoder

pytestmark = pytest.mark.filterwarnings("ignore")
X, Y = make_classification(300, 4, n_informative=3, n_redundant=0, n_classes=3, class_sep=2, random_state=0)
NAMES = np.array(["cat", "dog", "eel"])[Y]
FRAME = pd.DataFrame(X).add_prefix("x")
WORDS = np.where(X > 0, list("ABCD"), list("abcd"))
CONTAINERS = {
    "array": (X, NAMES),
    "numbered": (X.astype(np.float32), Y),
    "gaps": (X, 5 * Y + 2),
    "sparse": (sparse.csr_array(X), NAMES),
    "frame": (FRAME, NAMES),
    "mixed": (FRAME.assign(word=WORDS[:, 0], kind=pd.Categorical(WORDS[:, 1])), NAMES),
    "text": (FRAME.round(3).astype(str), NAMES),
    "documents": (
        [f"is_{label} " + " ".join(f"w{x:.1f}" for x in row) for row, label in zip(X, Y, strict=True)],
        Y,
    ),
    "wide": ((X @ np.random.default_rng(0).normal(size=(4, 99))).astype(np.float16), NAMES),
    "hostile": (X * np.resize([1, 1e300, 1e-310, 1, 0, 1, np.nan, 1, 1, np.inf, 1], (300, 1)), NAMES),
    "images": (X.reshape(-1, 1, 2, 2), NAMES),
}
DESIGNS = {"partition": None, "hash": 1 / 3, "finite": 1 / 3, "bootstrap": 0.2}


def library(name):
    pytest.importorskip(name.partition(".")[0])
    return import_module(name)


class Dicey(ClassifierMixin, BaseEstimator):
    """Draws from the global generators as it fits and as it votes, as often as it has rows."""

    def fit(self, X, y):
        self.n_rows_ = len(X)
        self.model_ = GaussianNB().fit(self._noisy(X), y)
        self.classes_ = self.model_.classes_
        return self

    def _noisy(self, X):
        shift = sum(random.gauss(0, 0.01) for _ in range(self.n_rows_))
        return X + shift + np.random.normal(0, 0.1, (self.n_rows_, X.shape[1])).mean(axis=0)  # noqa: NPY002

    def predict_proba(self, X):
        return self.model_.predict_proba(self._noisy(X))

    def predict(self, X):
        return self.model_.predict(self._noisy(X))


class Means(Learner):
    """The least that an array learner needs: its members are the slices of one array."""

    def __sklearn_clone__(self):
        return Means()

    def stack_size(self, X):
        return 1000

    def fit_stack(self, subsets, classes):
        means = [[s.X[s.labels == c].mean(axis=0) for c in range(len(classes))] for s in subsets]
        return MeansBank(np.array(means), classes)


class NearestMean(NamedTuple):
    means: np.ndarray
    classes_: np.ndarray

    def predict(self, X):
        return self.classes_[np.nanargmin(((X[:, None] - self.means) ** 2).sum(axis=2), axis=1)]


class MeansBank(Bank):
    def __init__(self, means, classes):
        self.means, self.classes = means, classes

    def __len__(self):
        return len(self.means)

    def __getitem__(self, index):
        return NearestMean(self.means[index], self.classes.names)

    def votes(self, X, *, ranked=False):
        distances = np.nan_to_num(((X[:, None, None] - self.means) ** 2).sum(axis=3), nan=np.inf)
        seen = np.isfinite(distances)
        ranks = seen * ((distances[..., None] <= distances[..., None, :]) & seen[..., None, :]).sum(axis=3)
        return Poll((ranks if ranked else distances.argmin(axis=2)).astype(np.uint8))


def network(odd=None):
    torch, learner = library("torch"), library("fastcert.ensemble.pytorch").TorchLearner
    nn = torch.nn

    class Poisson(nn.Module):
        def forward(self, x):
            return torch.poisson(x.abs().clamp(max=1e3) * 50) * x.sign() / 50

    def factory():
        middle = {None: nn.Dropout(0.1), "poisson": Poisson(), "rrelu": nn.RReLU()}[odd]
        return nn.Sequential(nn.Conv2d(1, 12, 2), nn.BatchNorm2d(12), middle, nn.Flatten(), nn.Linear(12, 3))

    return learner(factory, 8, 16, learning_rate=0.1)


def skorch():
    nn = library("torch").nn
    shape = {"module__in_features": 4, "module__out_features": 3, "criterion": nn.CrossEntropyLoss}
    return library("skorch").NeuralNetClassifier(
        nn.Linear, max_epochs=2, lr=1, train_split=None, verbose=0, **shape
    )


def search(cv):
    return GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 4]}, cv=cv, n_jobs=2)


def calibrated(**splits):
    return CalibratedClassifierCV(GaussianNB(), cv=StratifiedKFold(2, shuffle=True, **splits), ensemble=False)


def lightgbm():
    return library("lightgbm").LGBMClassifier(n_estimators=3, min_child_samples=3, verbose=-1)


def catboost():
    return library("catboost").CatBoostClassifier(3, 1, 2, verbose=0, allow_writing_files=False)


def smote():
    steps = library("imblearn.over_sampling").SMOTE(k_neighbors=9), GaussianNB()
    return library("imblearn.pipeline").make_pipeline(*steps)


# Each name gives a function that makes the member, and the containers that it takes.
ZOO = {
    "tree": (lambda: DecisionTreeClassifier(max_features=2), "array gaps sparse frame"),
    "extra trees": (lambda: ExtraTreesClassifier(3, n_jobs=2), "array"),
    "scaled": (lambda: make_pipeline(StandardScaler(), LogisticRegression(class_weight={"cat": 3})), "frame"),
    "table": (lambda: make_pipeline(TableEncoder(), SGDClassifier()), "mixed text"),
    "words": (lambda: make_pipeline(TfidfVectorizer(), MultinomialNB()), "documents"),
    "global splitter": (calibrated, "array"),
    "splitter with a RandomState": (lambda: calibrated(random_state=np.random.RandomState(0)), "array"),
    "parallel search": (lambda: search(KFold(2, shuffle=True)), "array"),
    "dicey": (Dicey, "array"),
    "array learner": (Means, "array"),
    "centroid": (lambda: "centroid", "array numbered frame images hostile"),
    "ridge": (lambda: "ridge", "array wide hostile"),
    "balanced ridge": (lambda: LinearLearner("ridge", balance=True), "gaps"),
    "auto": (lambda: "auto", "wide"),
    "stacked network": (network, "images"),
    "poisson network": (lambda: network("poisson"), "images"),
    "rrelu network": (lambda: network("rrelu"), "images"),
    "skorch": (skorch, "numbered"),
    "xgboost": (lambda: library("xgboost").XGBClassifier(n_estimators=3, subsample=0.8), "gaps frame"),
    "lightgbm": (lightgbm, "frame"),
    "catboost": (catboost, "array"),
    "smote": (smote, "array"),
}
# The commonest members meet every design in every container. The others take the designs in turn.
CASES = [
    (name, container, design)
    for turn, (name, (_, containers)) in enumerate(ZOO.items())
    for container in containers.split()
    for design in (
        DESIGNS
        if name in ("tree", "table", "centroid", "ridge")
        else ["partition", list(DESIGNS)[1 + turn % 3]]
    )
]


def ensemble(name, design="partition", **settings):
    return CertifiedBaggingClassifier(
        ZOO[name][0](), 6, design=design, max_samples=DESIGNS[design], **settings
    )


@pytest.mark.parametrize(("name", "container", "design"), CASES)
def test_an_edit_changes_only_the_members_in_its_reach(name, container, design):
    report = check_isolation(ensemble(name, design), *CONTAINERS[container])
    assert report, report
    assert not report.errors


@pytest.mark.parametrize("design", DESIGNS)
def test_with_declared_classes_too(design):
    report = check_isolation(ensemble("smote", design, classes=["eel", "cat", "dog"]), X, NAMES)
    assert report, report
    assert not report.errors


@pytest.mark.parametrize("name", ZOO)
def test_members_learn_and_vote_alike_under_any_jobs_and_backend(name):
    X, y = CONTAINERS[ZOO[name][1].split()[0]]
    model = ensemble(name, aggregation="runoff")
    expected = model.fit(X, y).rankings(X)
    assert model.score(X, y) > 0.7
    for backend in ("loky", "threading"):
        with joblib.parallel_config(backend):
            assert np.array_equal(clone(model).set_params(n_jobs=2).fit(X, y).rankings(X), expected)


REGRESSORS = {
    "tree": (lambda: DecisionTreeRegressor(max_features=2), "array sparse"),
    "table": (lambda: make_pipeline(TableEncoder(), Ridge()), "mixed"),
    "xgboost": (lambda: library("xgboost").XGBRegressor(n_estimators=3, subsample=0.8), "frame"),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", REGRESSORS)
def test_regressors_too(name, design):
    make, containers = REGRESSORS[name]
    model = CertifiedBaggingRegressor(make(), 6, design=design, max_samples=DESIGNS[design])
    for container in containers.split():
        report = check_isolation(model, CONTAINERS[container][0], X.sum(axis=1))
        assert report, report
        assert not report.errors


def test_a_scaler_ahead_of_a_regressor_is_a_leak():
    assert not check_isolation(
        make_pipeline(StandardScaler(), CertifiedBaggingRegressor(Ridge())), X, X[:, 0]
    )


@pytest.mark.parametrize("name", ["tree", "dicey", "xgboost", "stacked network"])
def test_boosted_members_too(name):
    X, y = CONTAINERS[ZOO[name][1].split()[0]]
    model = ensemble(name, n_averaged=2, member_seed=5, aggregation="runoff")
    report = check_isolation(model, X, y)
    assert report, report
    assert not report.errors
    assert model.fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize(("design", "n_rows"), [("bootstrap", 300), ("finite", 11)])
def test_a_design_of_ones_own_too(design, n_rows):
    membership = np.random.default_rng(0).poisson(0.3, (n_rows, 6))
    report = check_isolation(CertifiedBaggingClassifier(design=design, membership=membership), X, NAMES)
    assert report, report
    assert not report.errors


def test_a_bank_of_arrays_is_one_checkpoint_and_still_lists_its_members(tmp_path):
    model = ensemble("array learner")
    model.train_to_file(tmp_path / "votes.npz", X, NAMES, X)
    listed = np.transpose([member.predict(X) for member in model.fit(X, NAMES).estimators_])
    assert len(model.estimators_.banks) == 1
    assert np.array_equal(model.classes_[np.load(tmp_path / "votes.npz")["votes"]], listed)


@pytest.mark.parametrize("design", DESIGNS)
def test_with_centroids_that_abstain_among_many_classes(design):
    report = check_isolation(ensemble("auto", design), *make_blobs(300, 20, centers=60, random_state=0))
    assert report, report
    assert not report.errors


@pytest.mark.parametrize("similarity", [None, 0.6])
@pytest.mark.parametrize("container", ["array", "numbered", "frame", "images", "wide", "hostile"])
def test_an_edit_changes_the_neighbours_counts_by_one_in_one_class(container, similarity):
    report = check_isolation(CertifiedNeighborsClassifier(similarity), *CONTAINERS[container])
    assert report, report
    assert not report.errors


def test_a_scaler_ahead_of_the_neighbours_is_a_leak():
    report = check_isolation(make_pipeline(StandardScaler(), CertifiedNeighborsClassifier(0.6)), X, NAMES)
    assert "inserting a high outlier: samples" in repr(report)


@pytest.mark.parametrize("reads", ["text", "images"])
def test_on_an_encoder_too(reads, tmp_path):
    library("transformers")
    make, rows = (tiny_text_encoder, texts) if reads == "text" else (tiny_image_encoder, images)
    folder, (X, y) = make(tmp_path), rows(110)
    bagging = CertifiedBaggingClassifier(n_estimators=6, encoder=folder)
    for model in (bagging, CertifiedNeighborsClassifier(encoder=folder)):
        report = check_isolation(model, X, y)
        assert report, report
        assert not report.errors
        result = model.fit(X[:80], y[:80]).certify(X[80:], y[80:], r=0)
        assert result.lower == np.sum(model.predict(X[80:]) == y[80:]) > 20
        assert "the encoder" in str(result)
    regressor, targets = (
        CertifiedBaggingRegressor(n_estimators=3, encoder=folder),
        pd.factorize(np.array(y))[0],
    )
    assert check_isolation(regressor, X, targets)
    assert regressor.fit(X, targets).score(X, targets) > 0.3


@pytest.mark.parametrize("design", ["partition", "hash", "finite"])
@pytest.mark.parametrize("name", ["tree", "ridge"])
def test_one_contributor_changes_only_the_members_of_one_edit_whatever_it_writes(name, design):
    def digests(X, y, keys):
        model = ensemble(name, design).fit(X, y, keys=keys)
        return np.array([each for bank in model.estimators_.banks for each in bank.digests(X[:50])])

    rng, keys = np.random.default_rng(0), np.arange(300) % 40
    labels = rng.choice(np.array(["ant", "dog", None, None, None, None]), 5000)
    flooded = digests(
        np.r_[X, rng.normal(size=(5000, 4)) * 1e9], np.r_[NAMES, labels], [*keys, *["7"] * 5000]
    )
    changed = np.count_nonzero(flooded != digests(X, NAMES, keys))
    assert changed == (1 if design == "partition" else 2)
