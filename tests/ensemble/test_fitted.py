import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from fastcert import MajorityVote

X, INDEX = make_classification(500, 6, n_informative=4, n_classes=3, class_sep=2, random_state=0)
Y = np.array(["cat", "dog", "eel"])[INDEX]
COMMON = {"n_estimators": 15, "max_samples": 0.1, "random_state": 0}
OLD = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9)


class Centred(RandomForestClassifier):
    def fit(self, X, y):
        return super().fit(X - X.mean(axis=0), y)


def bagged(*steps):
    return BaggingClassifier(make_pipeline(*steps), **COMMON)


@pytest.mark.parametrize(
    ("model", "outlier", "refit"),
    [
        (RandomForestClassifier(**COMMON), 1e30, False),
        (RandomForestClassifier(**COMMON), np.nan, False),
        (ExtraTreesClassifier(bootstrap=True, **COMMON), 1e30, OLD),
        (ExtraTreesClassifier(bootstrap=True, **COMMON), np.nan, OLD),
        (BaggingClassifier(max_features=4, **COMMON), 1e30, False),
        (BaggingClassifier(KNeighborsClassifier(), bootstrap=False, **COMMON), 1e30, False),
        (BaggingClassifier(GaussianNB(), max_features=4, **COMMON), 1e30, True),
        (bagged(StandardScaler(), LogisticRegression()), 1e30, False),
        (RandomForestClassifier(class_weight="balanced", **COMMON), 1e30, True),
        (Centred(**COMMON), 1e30, True),
    ],
)
@pytest.mark.parametrize("label", ["cat", "ant"])
def test_a_modified_row_reaches_only_the_members_that_drew_it(model, outlier, refit, label):
    def vote(X, y):
        return MajorityVote(clone(model).fit(X, y), refit=(X, y) if refit else None)

    clean = vote(X, Y)
    drew = clean.reach_["membership"].toarray()
    row = drew.sum(axis=1).argmax()
    poisoned, labels = X.copy(), Y.copy()
    poisoned[row], labels[row] = outlier, label if Y[row] != label else "dog"
    attacked = vote(poisoned, labels)

    changed = (attacked.rankings(X)[..., -3:] != clean.rankings(X)).any(axis=(0, 2))
    assert changed.any()
    assert (changed <= drew[row]).all()
    assert 0 < clean.certify(X, Y, r=1).lower <= (attacked.predict(X) == Y).sum()


def test_the_prediction_counts_votes_where_scikit_learn_averages():
    table = pd.DataFrame(X, columns=list("abcdef"))
    forest = RandomForestClassifier(max_depth=2, **COMMON).fit(table, Y)
    votes = np.array([tree.predict(X) for tree in forest.estimators_], int).T
    majority = MajorityVote(forest)
    assert majority.predict(table).tolist() == [forest.classes_[np.bincount(v).argmax()] for v in votes]
    assert majority.predict(table).tolist() != forest.predict(table).tolist()
    assert majority.certify(table, Y, r=1).setting.threat == "modify"
    scores = np.stack([tree.predict_proba(X) for tree in forest.estimators_], axis=1)
    assert np.array_equal(np.argsort(-scores, kind="stable"), majority.rankings(table).argsort()[..., ::-1])


def test_members_that_saw_every_row_are_refused_because_one_row_does_reach_them_all():
    model, poisoned = BaggingClassifier(GaussianNB(), **COMMON), X.copy()
    poisoned[0] = 1e9
    pairs = zip(clone(model).fit(X, Y), clone(model).fit(poisoned, Y), strict=True)
    assert all((a.predict(X) != b.predict(X)).any() for a, b in pairs)
    with pytest.raises(ValueError, match=r"refit=\(X, y\)"):
        MajorityVote(model.fit(X, Y))
    with pytest.raises(ValueError, match="the 500 training rows"):
        MajorityVote(model, refit=(X[1:], Y[1:]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RandomForestClassifier(3, class_weight="balanced"), "class_weight"),
        (BaggingClassifier(DecisionTreeClassifier(class_weight="balanced"), 3), "refit"),
        (Centred(3), "subclass"),
        (BaggingClassifier(LogisticRegression()), "weight zero"),
        (bagged(FrozenEstimator(StandardScaler().fit(X)), GaussianNB()), "FrozenEstimator is not known"),
        (bagged(FunctionTransformer(np.abs), GaussianNB()), "not known"),
        (bagged(LogisticRegression(class_weight={0: 2})), "places in the class list"),
        (BaggingClassifier(warm_start=True), "warm_start"),
        (AdaBoostClassifier(n_estimators=2), "only bagging and forest"),
    ],
)
def test_ensembles_that_the_certificate_does_not_cover_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        MajorityVote(model.fit(X, Y))


@pytest.mark.parametrize("model", [RandomForestClassifier(**COMMON), BaggingClassifier(**COMMON)])
def test_sample_weights_are_refused_and_leave_no_trace_in_a_refit(model):
    one, other = (
        clone(model).fit(X, Y, sample_weight=compute_sample_weight(weights, Y))
        for weights in ("balanced", {"cat": 9})
    )
    with pytest.raises(ValueError, match="sample_weight"):
        MajorityVote(one)
    assert np.array_equal(*(MajorityVote(each, refit=(X, Y)).votes(X) for each in (one, other)))


def test_trees_show_weights_that_the_forest_has_not_recorded():
    forest = RandomForestClassifier(**COMMON).fit(X, Y)
    drawn = np.bincount(forest.estimators_samples_[3], minlength=len(X))
    forest.estimators_[3].fit(X, INDEX, sample_weight=drawn * (1 + INDEX))
    with pytest.raises(ValueError, match="not weighted by their draws alone"):
        MajorityVote(forest)


def test_metadata_routing_is_refused_after_it_is_switched_off():
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = bagged(scaler, LogisticRegression().set_fit_request(sample_weight=True)).fit(X, Y)
    with pytest.raises(ValueError, match="metadata routing"):
        MajorityVote(model)
    assert (MajorityVote(model, refit=(X, Y)).predict(X) == Y).mean() > 0.8


@pytest.mark.parametrize(
    "model",
    [ExtraTreesClassifier(bootstrap=True, **COMMON), BaggingClassifier(ExtraTreeClassifier(), **COMMON)],
)
def test_random_splits_are_refused_where_a_nan_in_any_row_moves_them(model, monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", "1.8.0")
    with pytest.raises(ValueError, match="a NaN in any row"):
        MajorityVote(model.fit(X, Y))


def test_a_refit_needs_trust_in_a_frozen_step():
    model = bagged(FrozenEstimator(StandardScaler().fit(X)), GaussianNB()).fit(X, Y)
    with pytest.raises(ValueError, match="trusted=True"):
        MajorityVote(model, refit=(X, Y))
    assert (MajorityVote(model, refit=(X, Y), trusted=True).predict(X) == Y).mean() > 0.8
