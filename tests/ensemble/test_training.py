"""What the certificate assumes of training, for every design and both frameworks.

Members are compared by their scores, bit for bit, which is stricter than comparing their votes.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

from fastcert import CertifiedBaggingClassifier, TableEncoder

SHARES = {"partition": None, "hash": 0.2, "finite": 0.25, "bootstrap": 0.2}
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in cast")


def table_case():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=260), "colour": rng.choice(["red", "green", "blue"], 260)})
    y = (X["size"] + (X["colour"] == "red") + rng.normal(size=260) > 0).to_numpy(int)
    odd_rows = [[1e300, "red"], [0.5, "unseen"], ["not a number", None]]

    def insert(X, row):
        return pd.concat([X, pd.DataFrame([row], columns=X.columns)], ignore_index=True)

    return make_pipeline(TableEncoder(), SGDClassifier()), X, y, odd_rows, insert


def image_case():
    nn = pytest.importorskip("torch").nn
    from fastcert.ensemble.pytorch import TorchLearner

    def factory():
        layers = nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.Dropout(0.2), nn.Flatten()
        return nn.Sequential(*layers, nn.Linear(12, 2))

    X = np.random.default_rng(0).normal(size=(260, 1, 4, 4))
    odd_rows = [np.full((1, 4, 4), value) for value in (0.5, 1e9, 1e300)]  # The last turns weights into NaN.
    y = (X.sum(axis=(1, 2, 3)) > 0).astype(int)
    return TorchLearner(factory, 4, 8), X, y, odd_rows, lambda X, row: np.concatenate([X, [row]])


class Case:
    def __init__(self, framework, design):
        member, X, y, self.odd_rows, self.insert = framework()
        self.X, self.y, self.X_test = X[:240], y[:240], X[240:]
        self.ensemble = CertifiedBaggingClassifier(member, 12, design=design, max_samples=SHARES[design])
        self.clean = self.scores(self.X, self.y)
        self.reach = self.ensemble.reach_

    def scores(self, X, y, n_jobs=None):
        members = self.ensemble.set_params(n_jobs=n_jobs).fit(X, y).estimators_
        return np.array([member.decision_function(self.X_test).ravel() for member in members])

    def changed(self, X, y, n_jobs=None):
        return (self.scores(X, y, n_jobs) != self.clean).any(axis=1)

    def one_edit_allows(self, changed, row=None):
        if self.reach["design"] == "bootstrap":
            return (changed <= self.reach["membership"].toarray()[row]).all()
        if self.reach["design"] == "finite":
            return (changed <= self.reach["membership"].toarray()).all(axis=1).any()
        return np.bincount(self.reach.get("groups", [0] * 12), changed).max() <= 1


def cases(designs):
    return pytest.mark.parametrize(
        ("framework", "design"), [(f, design) for f in (table_case, image_case) for design in designs]
    )


@cases(SHARES)
def test_the_number_of_jobs_changes_nothing(framework, design):
    case = Case(framework, design)
    votes = case.ensemble.votes(case.X_test)
    assert not case.changed(case.X, case.y, n_jobs=2).any()
    assert np.array_equal(case.ensemble.votes(case.X_test), votes)


@cases(["partition", "hash", "finite"])
def test_shuffling_the_rows_changes_nothing(framework, design):
    case = Case(framework, design)
    order = np.random.default_rng(1).permutation(240)
    assert not case.changed(case.X.take(order, axis=0), case.y[order]).any()


@cases(["partition", "hash", "finite"])
def test_an_insertion_or_deletion_reaches_only_what_the_design_allows(framework, design):
    case = Case(framework, design)
    inserted = [(case.insert(case.X, row), np.r_[case.y, 1]) for row in case.odd_rows]
    changes = [case.changed(X, y) for X, y in [*inserted, (case.X[1:], case.y[1:])]]
    assert all(changed.any() and case.one_edit_allows(changed) for changed in changes)


@cases(SHARES)
def test_a_flipped_label_reaches_only_what_the_design_allows(framework, design):
    case = Case(framework, design)
    changes = [case.changed(case.X, case.y ^ (np.arange(240) == row)) for row in range(3)]
    assert np.any(changes)
    assert all(case.one_edit_allows(changed, row) for row, changed in enumerate(changes))


@cases(["bootstrap"])
def test_a_modified_row_reaches_only_the_members_that_drew_it(framework, design):
    case = Case(framework, design)
    row = case.reach["membership"].sum(axis=1).argmax()
    replaced = np.where(np.arange(240) == row, 240, np.arange(240))
    for odd in case.odd_rows:
        changed = case.changed(case.insert(case.X, odd).take(replaced, axis=0), case.y)
        assert changed.any()
        assert case.one_edit_allows(changed, row)
