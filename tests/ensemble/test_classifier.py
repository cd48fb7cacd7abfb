import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcert
from fastcert import Certificate, CertifiedBaggingClassifier, Curve, certified_scorer
from fastcert.cli import main
from fastcert.ensemble.designs import Design

DIGITS, DIGIT = load_digits(return_X_y=True)
TRAIN, TEST = (DIGITS[:1500], DIGIT[:1500]), (DIGITS[1500:], DIGIT[1500:])
DESIGNS = [("partition", None), ("hash", 0.125), ("finite", 0.125), ("bootstrap", 0.02)]


@parametrize_with_checks(
    [
        CertifiedBaggingClassifier(),
        CertifiedBaggingClassifier(
            LogisticRegression(), 3, design="hash", max_samples=0.5, aggregation="runoff"
        ),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_one_budget_gives_a_certificate_and_several_a_curve():
    ensemble = CertifiedBaggingClassifier(n_estimators=15).fit(*TRAIN)
    certificate, curve = ensemble.certify(*TEST, r=np.int64(2)), ensemble.certify(*TEST, r=[0, 2])
    assert isinstance(certificate, Certificate)
    assert isinstance(curve, Curve)
    assert curve.at(2).lower == certificate.lower
    assert curve.at(0).lower == (ensemble.predict(TEST[0]) == TEST[1]).sum()
    assert ensemble.certify(TEST[0], r=0).lower == len(TEST[0])
    assert ensemble.certify(*TEST, method="samplewise")[-1].lower == 0


@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
@pytest.mark.parametrize(("name", "share"), DESIGNS)
def test_real_poison_leaves_at_least_the_certified_accuracy(name, share, aggregation):
    """The members are as easy to poison as can be: one marked row makes them vote its label everywhere."""

    class Gullible(RidgeClassifier):
        def fit(self, X, y):
            marked = X[:, 0] > 0  # The corner pixel of a real digit is blank.
            return (
                super().fit(X[:3] * 0, [0, *y[marked][:1].repeat(2)]) if marked.any() else super().fit(X, y)
            )

    X, y = TRAIN
    ensemble = CertifiedBaggingClassifier(
        Gullible(), 16, design=name, max_samples=share, aggregation=aggregation
    )
    clean, votes = ensemble.fit(X, y).certify(*TEST, r=[0, 2]), ensemble.votes(TEST[0])
    attack = list(clean.at(2).attack)

    if name == "bootstrap":
        X, y, rows = X.copy(), y.copy(), list(clean.at(2).attack_rows)
        X[rows, 0], y[rows] = 1, 8
    else:
        # Search for two rows that hash to the members of the best attack.
        marked = np.zeros((400, 64))
        marked[:, 0] = np.arange(1, 401)
        subsets = Design(name, 16, share).subsets(marked, np.zeros(400, int))
        hits = np.array([np.isin(range(400), subsets[member]) for member in attack])
        first = hits.sum(axis=0).argmax()
        second = hits[~hits[:, first]].sum(axis=0).argmax()
        X, y = np.r_[X, marked[[first, second]]], np.r_[y, 8, 8]

    survived = (ensemble.fit(X, y).predict(TEST[0]) == TEST[1]).sum()
    assert np.flatnonzero((ensemble.votes(TEST[0]) != votes).any(axis=0)).tolist() == sorted(attack)
    assert 0 < clean.at(2).lower <= survived < clean.at(0).lower


def test_tables_with_text_columns_and_string_labels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job": rng.choice(["a", "b", "c"], 300), "age": rng.normal(40, 9, 300)})
    y = pd.Series(np.where(X["job"] == "a", "yes", "no"))
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["job"]), (StandardScaler(), ["age"])
    )
    ensemble = CertifiedBaggingClassifier(make_pipeline(columns, LogisticRegression()), 5).fit(X, y)
    assert ensemble.predict(X).tolist() == y.tolist()
    assert ensemble.certify(X, y, r=1).setting.classes == ("no", "yes")
    with pytest.raises(ValueError, match="same order"):
        ensemble.votes(X[["age", "job"]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [[1, 0], [-1, 1], [2, 1], [1.0, 0.0], [True, False], ["1", "0"]])
def test_classes_that_are_numbers_are_not_taken_for_indices(tmp_path, classes):
    X, y = TRAIN[0], np.array(classes)[TRAIN[1] % 2]
    ensemble = CertifiedBaggingClassifier(n_estimators=40, classes=classes).fit(X, y)
    correct = (ensemble.predict(X) == y).sum()
    assert ensemble.certify(X, y, r=0).lower == correct > 0.8 * len(y)
    assert ensemble.predict(X[:3]).tolist() == ensemble.predict(X)[:3].tolist()
    ensemble.save_votes(tmp_path / "votes.npz", X, y)
    printed = CliRunner().invoke(main, ["bound", str(tmp_path / "votes.npz"), "--r", "0", "--format", "json"])
    assert json.loads(printed.stdout)["results"][0]["lower"] == correct


def test_documents():
    texts = [f"{word} film number {i}" for i in range(40) for word in ("good", "awful")]
    ensemble = CertifiedBaggingClassifier(
        make_pipeline(TfidfVectorizer(), LogisticRegression(class_weight="balanced")), 3
    )
    assert ensemble.fit(texts, [True, False] * 40).predict(["awful", "good"]).tolist() == [False, True]


def test_sparse_and_dense_give_the_same_votes():
    ensemble = CertifiedBaggingClassifier(MultinomialNB())
    dense = ensemble.fit(*TRAIN).votes(TEST[0])
    assert np.array_equal(ensemble.fit(sparse.coo_array(TRAIN[0]), TRAIN[1]).votes(TEST[0]), dense)


def test_empty_and_one_class_subsets_vote_for_a_fixed_class():
    ensemble = CertifiedBaggingClassifier(SVC(), 6, classes=["b", "a"]).fit([[1.0]], ["a"])
    (holder,) = [
        m for m, rows in enumerate(Design("partition", 6).subsets(np.ones((1, 1)), [1])) if len(rows)
    ]
    assert ensemble.votes([[5.0]]).tolist() == [[1 if m == holder else m % 2 for m in range(6)]]


def test_declared_classes_set_the_tie_order():
    for classes in (["a", "b", "c"], ["c", "b", "a"]):
        ensemble = CertifiedBaggingClassifier(
            n_estimators=3, design="hash", max_samples=1e-6, classes=classes
        )
        assert ensemble.fit([[1.0]], ["b"]).votes([[0.0]]).tolist() == [[0, 1, 2]]
        assert ensemble.predict([[0.0]]).tolist() == classes[:1]


@pytest.mark.parametrize(
    "member",
    [
        RidgeClassifier(),
        MultinomialNB(),
        SVC(decision_function_shape="ovo"),
        OutputCodeClassifier(RidgeClassifier()),
    ],
)
def test_rankings_put_the_vote_first_and_unseen_classes_last(member):
    ensemble = CertifiedBaggingClassifier(member, 5, classes=range(11)).fit(*TRAIN)
    rankings = ensemble.rankings(TEST[0])
    assert rankings.dtype == np.uint8
    assert (np.sort(rankings) == np.arange(11)).all()
    assert np.array_equal(rankings.argmax(axis=2), ensemble.votes(TEST[0]))
    assert not rankings[:, :, 10].any()


def test_runoff_predicts_the_winner_of_the_final():
    ensemble = CertifiedBaggingClassifier(RidgeClassifier(), 15, aggregation="runoff").fit(*TRAIN)
    scores = np.stack([member.decision_function(TEST[0]) for member in ensemble.estimators_], axis=1)
    expected = []
    for sample in scores:
        a, b = sorted(np.argsort(-np.bincount(sample.argmax(axis=1), minlength=10), kind="stable")[:2])
        expected.append(a if 2 * (sample[:, a] >= sample[:, b]).sum() >= 15 else b)
    assert ensemble.predict(TEST[0]).tolist() == expected
    assert ensemble.certify(*TEST, r=0).lower == (expected == TEST[1]).sum()
    assert ensemble.set_params(aggregation="plurality").predict(TEST[0]).tolist() != expected


def test_grid_search_picks_by_certified_accuracy():
    X, y = make_classification(600, class_sep=2, random_state=0)
    scorer = pickle.loads(pickle.dumps(certified_scorer(r=2)))
    search = GridSearchCV(CertifiedBaggingClassifier(), {"n_estimators": [3, 11]}, scoring=scorer, cv=2).fit(
        X, y
    )
    assert search.cv_results_["mean_test_score"][0] == 0
    assert search.best_params_ == {"n_estimators": 11}
    assert search.best_score_ > 0.7
    with pytest.raises(TypeError, match="preprocessing inside"):
        scorer(make_pipeline(StandardScaler(), CertifiedBaggingClassifier()).fit(X, y), X, y)


@pytest.mark.parametrize(("name", "share"), DESIGNS)
def test_a_saved_file_certifies_as_the_ensemble_does(tmp_path, name, share):
    ensemble = CertifiedBaggingClassifier(n_estimators=16, design=name, max_samples=share).fit(*TRAIN)
    ensemble.save_votes(tmp_path / "votes.npz", *TEST)
    saved = np.load(tmp_path / "votes.npz")
    reach = {key: saved[key] for key in ("groups", "membership") if key in saved}
    read = fastcert.lower_bound(saved["votes"], 1, saved["labels"], design=str(saved["design"]), **reach)
    assert (read.lower, read.setting.design) == (ensemble.certify(*TEST, r=1).lower, name)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": LinearRegression()}, "must be a classifier"),
        ({"aggregation": "mean"}, "aggregation must be"),
        ({"classes": [0, 1]}, "1,198 of 1,500 rows .* not among the classes"),
        ({"classes": [0, 0, 1]}, "each class once"),
        ({"random_state": None}, "fixed whole number"),
        ({"estimator": KNeighborsClassifier(metric="none")}, "10 of 10 members failed.*'metric' parameter"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        CertifiedBaggingClassifier(**settings).fit(*TRAIN)


def test_bad_labels_are_refused():
    with pytest.raises(ValueError, match="3 of 5 rows have a label that is missing"):
        CertifiedBaggingClassifier().fit(np.eye(5), ["a", None, "b", None, None])
    with pytest.raises(ValueError, match="3 labels for 297"):
        CertifiedBaggingClassifier().fit(*TRAIN).certify(TEST[0], [1, 2, 3], r=1)
