"""Frozen members against scikit-learn's own predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fastcert import CertifiedBaggingClassifier, CertifiedBaggingRegressor, TableEncoder
from fastcert.ensemble.banks import Poll
from fastcert.ensemble.frozen.freezing import freeze, obstacle
from fastcert.ensemble.sources.members import member_for
from fastcert.ensemble.sources.source import Source
from fastcert.ensemble.tables import Schema
from fastcert.ensemble.tables.encoder import column_cells, column_numbers


def numbers(n, n_classes=4, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    return rng.normal(size=(n, 5)) * [1, 10, 0.1, 1, 1] + y[:, None] + 3, np.array(list("dbca"))[y]


def table(n, seed=0):
    X, y = numbers(n, seed=seed)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": X[:, 0].round(3).astype(str), "z": X[:, 1]})
    frame["word"] = np.where(rng.random(n) < 0.5, y, rng.choice(["", "7", "e\0", f"rare{seed}"], n))
    frame.loc[::9, "x"], frame.loc[::11, "z"], frame.loc[5, "z"] = "?", np.nan, 1e200
    return frame, y


def both(ensemble, X, ranked=False):
    banks = ensemble.estimators_.banks
    own = Poll.join([bank.votes(X, ranked=ranked) for bank in banks])
    assert not own.failures
    return freeze(banks).votes(X, ranked=ranked).ballots, own.ballots


HEADS = [
    DecisionTreeClassifier(),
    RandomForestClassifier(5, min_samples_leaf=2),
    ExtraTreesClassifier(4, class_weight="balanced"),
    LogisticRegression(max_iter=1000),
    RidgeClassifier(),
    LinearSVC(),
]


@pytest.mark.parametrize("head", HEADS, ids=lambda head: type(head).__name__)
@pytest.mark.parametrize("first", [None, StandardScaler(), StandardScaler(with_mean=False), TableEncoder()])
def test_votes_and_rankings_are_scikit_learns(first, head):
    make = table if isinstance(first, TableEncoder) else numbers
    member = head if first is None else make_pipeline(first, head)
    ensemble = CertifiedBaggingClassifier(member, 3).fit(*make(150))
    for ranked in (False, True):
        np.testing.assert_array_equal(*both(ensemble, make(70, seed=1)[0], ranked))


@pytest.mark.parametrize("classes", [None, list("cadbz")])
@pytest.mark.parametrize("member", [DecisionTreeClassifier(), LogisticRegression(max_iter=1000)])
def test_members_with_few_classes_or_no_rows(member, classes):
    ensemble = CertifiedBaggingClassifier(member, 20, classes=classes).fit(*numbers(40))
    assert {len(bank.members[0].seen) for bank in ensemble.estimators_.banks} >= {0, 1, 2, 3}
    for ranked in (False, True):
        np.testing.assert_array_equal(*both(ensemble, numbers(50, seed=1)[0], ranked))


def test_centroids_averaged_trees_and_sparse_rows():
    X, y = numbers(200)
    for settings in (
        {"estimator": NearestCentroid()},
        {"estimator": RandomForestClassifier(3), "n_averaged": 2},
    ):
        ensemble = CertifiedBaggingClassifier(n_estimators=3, **settings).fit(X[:120], y[:120])
        np.testing.assert_array_equal(*both(ensemble, X[120:]))
        np.testing.assert_array_equal(*both(ensemble, sparse.csr_array(X[120:])))


@pytest.mark.parametrize("member", [DecisionTreeClassifier(), LogisticRegression(max_iter=1000)])
def test_scores_do_not_depend_on_how_the_numbers_are_held(member):
    layout = freeze(CertifiedBaggingClassifier(member, 3).fit(*numbers(150)).estimators_.banks).layout
    X = numbers(40, seed=1)[0].astype(np.float32)
    for held in (X.astype(np.float64), X.astype(">f4"), np.asfortranarray(X), pd.DataFrame(X)):
        np.testing.assert_array_equal(layout.scores(held), layout.scores(X))
    X[3, 2] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        layout.scores(X)


@pytest.mark.parametrize(
    "odd", ["", " 7 ", "1_0", "-inf", "1e400", "\u0663", "7\0", "\0", "?", None, b"7", 3]
)
def test_a_column_has_the_same_numbers_whether_or_not_it_is_read_at_once(odd):
    column = pd.Series(["1.5", odd, "-0", "0.1"], dtype=object)
    positions, distinct, _ = column_cells(column)
    np.testing.assert_array_equal(column_numbers(column), distinct[positions])


def test_text_beside_columns():
    member = member_for(Source(Schema(("x", "z", "word", "t"), "y", text="t")), "ridge")
    frames = [
        table(90, seed)[0].join(pd.DataFrame(numbers(90, seed=seed)[0]).add_prefix(" ")) for seed in (0, 1)
    ]
    ensemble = CertifiedBaggingClassifier(member, 2).fit(frames[0], table(90)[1])
    np.testing.assert_array_equal(*both(ensemble, frames[1], ranked=True))


def test_a_tree_splits_neighbouring_floats_and_missing_values_as_scikit_learn_does():
    steps = (np.float32(1000).view(np.int32) + np.arange(64, dtype=np.int32)).view(np.float32)
    X = np.append(steps, [np.nan] * 8)[:, None].astype(np.float64)
    ensemble = CertifiedBaggingClassifier(n_estimators=2).fit(X, np.append(np.arange(64) % 2, [2] * 8))
    np.testing.assert_array_equal(*both(ensemble, np.vstack([X, X + 3e-5, X - 3.1e-5])))


@pytest.mark.parametrize(
    "head", [DecisionTreeRegressor(), RandomForestRegressor(4), RidgeCV(), LinearRegression()]
)
def test_outputs_are_scikit_learns(head):
    X, _ = numbers(100)
    ensemble = CertifiedBaggingRegressor(make_pipeline(StandardScaler(), head), 12).fit(X[:30], X[:30].sum(1))
    np.testing.assert_allclose(*both(ensemble, X[30:]), rtol=1e-9)


def test_a_tie_falls_the_same_way_in_every_batch():
    """On the boundary, the sign of a score is all rounding."""
    rng = np.random.default_rng(0)
    ensemble = CertifiedBaggingClassifier(RidgeClassifier(), 1).fit(
        rng.normal(size=(80, 37)), np.arange(80) % 2
    )
    (model,), X = ensemble.estimators_, rng.normal(size=(203, 37))
    X -= np.outer(model.decision_function(X), model.coef_) / np.square(model.coef_).sum()
    together = ensemble.predict(X)
    assert 20 < together.sum() < 180
    assert [ensemble.predict(row[None])[0] for row in X] == together.tolist()


def test_what_cannot_be_frozen_is_named():
    class Biased(LogisticRegression):
        pass

    assert obstacle(GaussianNB()) == "GaussianNB"
    assert obstacle(Biased()) == "Biased"
    assert obstacle(make_pipeline(MinMaxScaler(), LogisticRegression())) == "MinMaxScaler"
    assert obstacle(make_pipeline(TableEncoder(), StandardScaler(), LogisticRegression()))
    assert obstacle(NearestCentroid(metric="manhattan"))


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("nodes", (0, 0), 99),
        ("nodes", (0, 0), -1),
        ("nodes", (0, 2), 10**6),
        ("nodes", (0, 3), 0),
        ("nodes", (1, 1), 0),
        ("nodes", (-1, 2), 0),
        ("leaf_lines", 0, 4),
        ("leaf_sizes", 0, 1),
        ("leaf_sizes", 0, -1),
        ("tree_sizes", 0, 2**31 - 1),
        ("columns", 0, 3),
        ("kinds", 0, 3),
        ("sizes", (0, 0), 2**31 - 1),
        ("sizes", (0, 1), 0),
        ("sizes", (0, 2), 0),
    ],
)
def test_an_index_out_of_range_or_a_loop_is_refused(name, index, value):
    ensemble = CertifiedBaggingClassifier(make_pipeline(TableEncoder(), DecisionTreeClassifier()), 2)
    layout = freeze(ensemble.fit(*table(100)).estimators_.banks).layout
    layout.check()
    array = getattr(layout, name).copy()
    array[index] = value
    with pytest.raises(ValueError, match="damaged"):
        replace(layout, **{name: array}).check()
