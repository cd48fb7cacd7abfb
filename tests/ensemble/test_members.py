"""Members that fail, lack classes, do not repeat, or hold something already fitted."""

import pickle
import random
import time
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fastcert import CertifiedBaggingClassifier as Bagging
from fastcert.ensemble.designs import Design
from fastcert.ensemble.failures import TrainingWarning
from fastcert.records.provenance import Provenance

X, Y = make_classification(300, 4, n_informative=3, n_redundant=0, n_classes=3, class_sep=2, random_state=0)
NAMES = np.array(["cat", "dog", "eel"])[Y]
SUBSETS = Design("partition", 10).subsets(X, Y)
SIZES = np.array(list(map(len, SUBSETS)))
SCALER = StandardScaler().fit(X)


def through(function):
    return make_pipeline(FunctionTransformer(function), GaussianNB())


def failing(when, error=ValueError("too few rows")):  # noqa: B008
    class Failing(GaussianNB):
        def fit(self, X, y):
            if when(X):
                raise error
            return super().fit(X, y)

    return Failing()


@pytest.mark.parametrize("member", [failing(lambda X: len(X) < 28), KNeighborsClassifier(28)])
@pytest.mark.parametrize("classes", [None, [0, 1, 2]])
@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
def test_a_member_that_cannot_fit_or_vote_counts_as_an_empty_one(tmp_path, member, classes, aggregation):
    failed, ensemble = np.flatnonzero(SIZES < 28), Bagging(member, classes=classes, aggregation=aggregation)
    with pytest.warns(TrainingWarning, match=f"{len(failed)} of 10 members failed.*ValueError"):
        ensemble.train_to_file(tmp_path / "votes.npz", X, Y, X)
    with pytest.warns(TrainingWarning):
        votes = ensemble.fit(X, Y).votes(X)
    saved = np.load(tmp_path / "votes.npz")
    assert (votes[:, failed] == (failed % 3 if classes else 3)).all()
    assert np.array_equal(saved["votes"] if "votes" in saved else saved["scores"].argmax(axis=2), votes)
    assert ("abstain" in saved) == (classes is None)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError("full"), "full"),
        (RuntimeError("CUDA out of memory"), "memory"),
        (OSError("disk"), "disk"),
    ],
)
def test_a_failure_of_the_machine_is_an_error(error, message):
    with pytest.raises(type(error), match=message):
        Bagging(failing(lambda X: len(X) == SIZES[3], error)).fit(X, Y)


def test_a_failure_that_does_not_repeat_is_an_error():
    calls = count()
    with pytest.raises(ValueError, match="not repeatable: it failed, and then worked"):
        Bagging(failing(lambda X: next(calls) == 5)).fit(X, Y)


def test_the_one_member_that_an_inserted_row_gives_two_classes_may_fail():
    with pytest.warns(TrainingWarning, match="1 of 20 members failed"):
        ensemble = Bagging(failing(len), 20).fit(X, np.arange(300) == 0)
    assert not ensemble.predict(X).any()


class Drifting(GaussianNB):
    def fit(self, X, y):
        self.random_ = np.random.default_rng(0)
        return super().fit(X, y)

    def predict(self, X):
        return super().predict(X + self.random_.normal(size=X.shape))


class Unseeded(DecisionTreeClassifier):
    """Whatever it draws, it predicts its own rows right."""

    def fit(self, X, y):
        self.splitter, self.random_state = "random", np.random.default_rng().integers(2**31)
        return super().fit(X, y)


class Clocked(GaussianNB):
    def fit(self, X, y):
        if len(X) == SIZES[0]:
            raise ValueError("the first member must not be the one that is checked")
        return super().fit(X + time.perf_counter() % 1, y)


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (Unseeded(), "fitted twice"),
        (Clocked(), "fitted twice"),
        (Drifting(), "asked twice"),
        (through(lambda X, random=np.random.default_rng(0): X + random.normal(size=X.shape)), "twice"),  # noqa: B008
    ],
)
def test_a_member_that_does_not_repeat_is_refused(tmp_path, member, message):
    with pytest.raises(ValueError, match=f"not repeatable.*{message}.*a clock"):
        Bagging(member).fit(X, Y)
    with pytest.raises(ValueError, match="not repeatable"):
        Bagging(member).train_to_file(tmp_path / "votes.npz", X, Y, X)
    assert not (tmp_path / "votes.npz").exists()


@pytest.mark.parametrize("needs", [0, 1000])
def test_a_large_member_is_checked_on_a_part_of_its_rows_if_it_can_learn_from_that(needs):
    class Needy(Unseeded):
        def fit(self, X, y):
            if len(X) < needs:
                raise ValueError("too few rows")
            return super().fit(X, y)

    X = np.random.default_rng(0).normal(size=(5000, 4))
    with pytest.raises(ValueError, match="not repeatable"):
        Bagging(Needy(), 2).fit(X, np.arange(5000) % 2)


def test_racing_sums_show_in_the_margins_of_two_classes():
    class Racing(RidgeClassifier):
        def fit(self, X, y):
            return super().fit(X + 1e-9 * np.random.default_rng().normal(size=X.shape), y)

    with pytest.raises(ValueError, match="not repeatable"):
        Bagging(Racing()).fit(X, Y == 0)


def test_the_callers_generators_are_left_as_they_were(tmp_path):
    def states():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before, ensemble = states(), Bagging(through(lambda X: X + random.random() + np.random.rand()))  # noqa: NPY002
    ensemble.fit(X, Y).predict(X)
    ensemble.train_to_file(tmp_path / "votes.npz", X, Y, X)
    assert states() == before


class Scaled(GaussianNB):
    def fit(self, X, y):
        return super().fit(SCALER.transform(X), y)


class Sticky(StandardScaler):
    def __sklearn_clone__(self):
        return self


FROZEN = make_pipeline(FrozenEstimator(SCALER), GaussianNB())


@pytest.mark.parametrize(
    "member",
    [
        FROZEN,
        VotingClassifier([("only", FROZEN)]),
        make_pipeline(make_column_transformer((FrozenEstimator(SCALER), [0, 1, 2, 3])), GaussianNB()),
        CalibratedClassifierCV(FrozenEstimator(GaussianNB().fit(X, Y)), cv=2),
        GridSearchCV(through(None), {"functiontransformer": [FrozenEstimator(SCALER)]}, cv=2),
        make_pipeline(Sticky().fit(X), GaussianNB()),
        through(SCALER.transform),
        through(partial(StandardScaler.transform, SCALER)),
        through(lambda X: SCALER.transform(X)),
        through((lambda scalers: lambda X: scalers["all"].transform(X))({"all": SCALER})),
        Scaled(),
    ],
)
def test_a_part_that_is_already_fitted_is_refused(member):
    with pytest.raises(
        ValueError, match=r"already fitted \((StandardScaler|GaussianNB|Sticky)\).*trusted=True"
    ):
        Bagging(member).fit(X, Y)


def test_a_trusted_part_is_on_record():
    ballots = Bagging(FROZEN, trusted=True).fit(X, Y)._election(X, Y, Provenance(trusted=("the test rows",)))
    assert ballots.provenance.trusted == ("the already fitted StandardScaler", "the test rows")


def test_a_member_that_was_fitted_before_is_only_a_template():
    used = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, Y)
    assert Bagging(used).fit(X, Y).score(X, Y) > 0.8


def test_a_step_that_all_members_would_share_is_refused():
    with pytest.raises(ValueError, match="cloning does not copy"):
        Bagging(make_pipeline(Sticky(), GaussianNB()), trusted=True).fit(X, Y)


def test_a_new_class_changes_no_other_members_ballot():
    """Among 150 members, some have no rows, and most lack a class."""
    clean, poisoned = (
        Bagging(DecisionTreeClassifier(), 150).fit(*data)
        for data in [(X, NAMES), (np.r_[X, [[9, 9, 9, 9]]], np.r_[NAMES, ["ant"]])]
    )
    assert (clean.votes(X) == 3).any()
    assert (clean.votes(X) + 1 != poisoned.votes(X)).any(axis=0).sum() == 1
    assert (np.pad(clean.rankings(X), [(0, 0), (0, 0), (1, 0)]) != poisoned.rankings(X)).any(
        axis=(0, 2)
    ).sum() == 1


@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
def test_a_new_class_that_wins_a_tie_does_not_beat_the_certificate(aggregation):
    labels, sample = np.where(X[:, 0] > 0, "b", "c"), 9 * np.eye(1, 4)
    ensemble = Bagging(KNeighborsClassifier(1), 2, aggregation=aggregation)
    assert ensemble.fit(X, labels).votes(sample).tolist() == [[0, 0]]
    assert ensemble.certify(sample, r=1, progress=True).lower == 0
    assert ensemble.fit(np.r_[X, sample], np.r_[labels, ["a"]]).predict(sample) == "a"


def test_only_undeclared_classes_are_open():
    ordered = pd.Categorical(NAMES, ["eel", "fox", "dog", "cat"], ordered=True)
    assert Bagging().fit(X, NAMES)._election(X).open_classes
    assert not Bagging(classes=["cat", "dog", "eel"]).fit(X, NAMES)._election(X).open_classes
    ballots = Bagging().fit(X, ordered)._election(X)
    assert (ballots.open_classes, ballots.classes) == (True, ("eel", "fox", "dog", "cat"))


class GapFree(LogisticRegression):
    def fit(self, X, y):
        if np.unique(y).tolist() != list(range(len(set(y)))):
            raise ValueError("labels must be 0, 1, ...")
        return super().fit(X, y)

    def predict(self, X):
        return super().predict(X)[:, None]


def test_weights_follow_their_labels_in_members_that_lack_classes_or_need_them_numbered():
    weights = {"dog": 30, "eel": 0.1}
    plain, numbered, unweighted = (
        Bagging(member, 60).fit(X, NAMES)
        for member in (LogisticRegression(class_weight=weights), GapFree(class_weight=weights), GapFree())
    )
    assert np.array_equal(plain.rankings(X), numbered.rankings(X))
    assert (plain.votes(X) == 1).sum() > 1.05 * (unweighted.votes(X) == 1).sum()
    assert set(numbered.estimators_[-1].predict(X).ravel()) <= {"cat", "dog", "eel"}
    with pytest.raises(ValueError, match="class_weight names none of the classes"):
        Bagging(LogisticRegression(class_weight={"Dog": 2})).fit(X, NAMES)


@pytest.mark.parametrize(
    ("y", "classes", "bad"),
    [
        (NAMES.astype(object), ["cat", "dog", "eel"], "maybe"),
        (NAMES.astype(object), ["cat", "dog", "eel"], "cat\0"),
        (NAMES.astype(object), None, None),
        (NAMES.astype(object), None, "cat\0"),
        (Y.astype(object), None, pd.NA),
        (Y.astype(float), None, 0.5),
        (Y.astype(float), [0, 1, 2], np.nan),
    ],
)
def test_a_row_with_a_bad_label_is_set_aside_and_keeps_its_position(y, classes, bad):
    ensemble = Bagging(design="bootstrap", max_samples=0.2, classes=classes)
    clean, edited = ensemble.fit(X, y).votes(X), y.copy()
    edited[0] = bad
    with pytest.warns(TrainingWarning, match="1 of 300 rows"):
        changed = (ensemble.fit(X, edited).votes(X) != clean).any(axis=0)
    assert (changed <= ensemble.reach_["membership"].toarray()[0]).all()


def test_positions_stand_for_rows_that_were_set_aside_before(tmp_path):
    ensemble, kept = Bagging(design="bootstrap", max_samples=0.2), np.arange(300) % 7 > 0
    ensemble.train_to_file(tmp_path / "v.npz", X[kept], Y[kept], X, positions=(np.flatnonzero(kept), 300))
    with pytest.warns(TrainingWarning):
        ensemble.fit(X, np.where(kept, Y, np.nan))
    assert np.array_equal(np.load(tmp_path / "v.npz")["votes"], ensemble.votes(X))


def test_a_misspelt_class_is_the_users_mistake():
    with pytest.raises(ValueError, match="such as 'eel'"):
        Bagging(classes=["cat", "dog", "Eel"]).fit(X, NAMES)


def test_a_fitted_ensemble_pickles_and_lists_its_members():
    ensemble = Bagging(GapFree()).fit(X, NAMES)
    again = pickle.loads(pickle.dumps(ensemble))
    assert np.array_equal(again.votes(X), ensemble.votes(X))
    assert [member.coef_.shape for member in again.estimators_[-2:]] == [(3, 4)] * 2
