import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from fastcert import MajorityVote

X, INDEX = make_classification(500, 6, n_informative=4, n_classes=3, class_sep=2, random_state=0)
Y = np.array(["cat", "dog", "eel"])[INDEX]
COMMON = {"n_estimators": 15, "max_samples": 0.1, "random_state": 0}


@pytest.mark.parametrize(
    ("model", "outlier", "refit"),
    [
        (RandomForestClassifier(**COMMON), 1e30, False),
        (RandomForestClassifier(**COMMON), np.nan, False),
        (ExtraTreesClassifier(bootstrap=True, **COMMON), 1e30, False),
        (ExtraTreesClassifier(bootstrap=True, **COMMON), np.nan, False),
        (BaggingClassifier(max_features=4, **COMMON), 1e30, False),
        (BaggingClassifier(KNeighborsClassifier(), bootstrap=False, **COMMON), 1e30, False),
        (BaggingClassifier(GaussianNB(), max_features=4, **COMMON), 1e30, True),
    ],
)
def test_a_modified_row_reaches_only_the_members_that_drew_it(model, outlier, refit):
    def vote(X, y):
        return MajorityVote(clone(model).fit(X, y), refit=(X, y) if refit else None)

    clean = vote(X, Y)
    drew = clean.reach_["membership"].toarray()
    row = drew.sum(axis=1).argmax()
    poisoned, labels = X.copy(), Y.copy()
    poisoned[row], labels[row] = outlier, "cat" if Y[row] != "cat" else "dog"
    attacked = vote(poisoned, labels)

    changed = (attacked.votes(X) != clean.votes(X)).any(axis=0)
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
        (BaggingClassifier(warm_start=True), "warm_start"),
        (AdaBoostClassifier(n_estimators=2), "only bagging and forest"),
    ],
)
def test_ensembles_that_the_certificate_does_not_cover_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        MajorityVote(model.fit(X, Y))
