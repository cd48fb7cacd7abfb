import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import RadiusNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcert
from fastcert import CertifiedNeighborsClassifier as Neighbors
from fastcert.ensemble.directions import directions
from fastcert.ensemble.failures import TrainingWarning
from fastcert.ensemble.neighbors import counting

ROWS, LABELS = make_blobs(700, 24, centers=4, cluster_std=7, random_state=0)
X, Y, X_TEST, Y_TEST = ROWS[:500], LABELS[:500], ROWS[500:], LABELS[500:]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(counting, "_BLOCK_ROWS", 130)
    monkeypatch.setattr(counting, "_BLOCK_SAMPLES", 70)


@parametrize_with_checks([Neighbors(0.9)])
@pytest.mark.filterwarnings("ignore::fastcert.ensemble.failures.TrainingWarning")
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_counts_and_predictions_are_scikit_learns():
    theirs = RadiusNeighborsClassifier(0.6, metric="cosine", outlier_label=0).fit(X, Y)
    expected = [np.bincount(Y[near], minlength=4) for near in theirs.radius_neighbors(X_TEST)[1]]
    ours = Neighbors(0.4).fit(X, Y)
    assert np.array_equal(ours.counts(X_TEST), expected)
    assert np.array_equal(ours.predict(X_TEST), theirs.predict(X_TEST))


def test_rows_within_rounding_of_the_threshold_count_alike_in_any_block():
    rng = np.random.default_rng(0)
    axis = rng.normal(size=384)
    axis /= np.linalg.norm(axis)
    across = rng.normal(size=(400, 384))
    across -= np.outer(across @ axis, axis)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    cosines = 0.8 - counting._STORAGE + rng.uniform(-1e-7, 1e-7, (400, 1))
    rows, labels = cosines * axis + np.sqrt(1 - cosines**2) * across, np.arange(400) % 50
    near = directions(rows).astype(float) @ directions(axis[None])[0].astype(float) >= 0.8 - counting._STORAGE
    assert 100 < near.sum() < 300
    for n_samples in (1, 3, 75):
        counts = Neighbors(0.8).fit(rows, labels).counts(np.tile(axis, (n_samples, 1)))
        assert (counts == np.bincount(labels[near], minlength=50)).all()


def test_a_row_on_the_threshold_is_near():
    assert np.array_equal(Neighbors(1).fit(X, Y).counts(3 * X), np.eye(4)[Y])


@pytest.mark.parametrize("similarity", [None, -1])
def test_a_vector_with_no_direction_is_near_nothing(similarity):
    hostile = np.array([0, np.nan, np.inf])[:, None] * np.ones(24)
    with pytest.warns(TrainingWarning, match="3 of 503 rows have a vector that is zero or not finite"):
        model = Neighbors(similarity, classes=[2, 0, 1, 3]).fit(np.r_[X, hostile], np.r_[Y, 1, 1, 1])
    assert np.array_equal(
        model.counts(X_TEST), Neighbors(similarity, classes=[2, 0, 1, 3]).fit(X, Y).counts(X_TEST)
    )
    assert not model.counts(hostile).any()
    assert model.predict(hostile).tolist() == [2, 2, 2]


@pytest.mark.parametrize("offset", [0, 300])
def test_the_default_suits_embeddings_in_a_wide_or_a_narrow_cone(offset):
    assert Neighbors().fit(X + offset, Y).certify(X_TEST + offset, Y_TEST, r=30).lower > 160


def test_the_default_is_fixed_by_the_first_samples_or_the_reference():
    model = Neighbors().fit(X, Y)
    counts = model.counts(X_TEST)
    for served in (pickle.loads(pickle.dumps(model)), Neighbors().fit(X, Y, reference=X_TEST)):
        assert np.array_equal([served.counts(row[None])[0] for row in X_TEST[:30]], counts[:30])
    assert model.fit(X, Y).nearness_ is None


def test_no_training_row_or_label_moves_the_default():
    few = Neighbors().fit(X[:9], Y[:9], reference=X_TEST).nearness_
    more = Neighbors().fit(np.r_[X, X_TEST[:40]], np.r_[Y, 4:44], reference=X_TEST).nearness_
    assert pickle.dumps(few) == pickle.dumps(more)


def test_the_default_is_never_chosen_on_training_rows_or_a_handful():
    model = Neighbors().fit(X, Y)
    with pytest.raises(ValueError, match="cannot be chosen on training rows"):
        model.score(X, Y)
    with pytest.raises(ValueError, match="too few"):
        model.predict(X_TEST[[0, 1] * 50])
    assert model.nearness_ is None
    with pytest.raises(ValueError, match="cannot be chosen on training rows"):
        model.fit(X, Y, reference=X[::2])
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X_TEST)


def test_confidence_needs_samples_apart_from_the_reference():
    model = Neighbors().fit(X, Y, reference=X_TEST[:100])
    assert model.certify(X_TEST[100:], Y_TEST[100:], r=5, confidence=0.95).future > 0.8
    with pytest.raises(ValueError, match="no part in the threshold"):
        model.certify(X_TEST, Y_TEST, r=5, confidence=0.95)


def test_real_poisoning_never_beats_the_certificate():
    lower = Neighbors().fit(X, Y).certify(X_TEST, Y_TEST, r=90).lower
    left = []
    for label in range(-1, 4):
        poison = np.tile(X_TEST[(label + 1) % 4 == Y_TEST].mean(axis=0), (90, 1))
        left.append(
            np.sum(Neighbors().fit(np.r_[X, poison], np.r_[Y, [label] * 90]).predict(X_TEST) == Y_TEST)
        )
    assert 0 < lower <= min(left) < 190


@pytest.mark.parametrize("classes", [None, ["d", "c", "b", "a"]])
def test_the_saved_counts_certify_alike(classes, tmp_path):
    names = np.array(list("abcd"))
    model = Neighbors(classes=classes).fit(X, names[Y])
    model.save_votes(tmp_path / "counts.npz", X_TEST, names[Y_TEST], ids=np.arange(200))
    saved = np.load(tmp_path / "counts.npz")
    assert np.array_equal(saved["counts"], model.counts(X_TEST))
    assert ("open_classes" in saved) == (classes is None)
    assert "the reference rows" in str(saved["provenance"])
    assert np.array_equal(saved["classes"][saved["labels"]], names[Y_TEST])
    assert saved["design"] == "neighbors"


def test_it_can_be_searched_by_its_certificate():
    search = GridSearchCV(Neighbors(), {"similarity": [0.9, 0.3]}, scoring=fastcert.certified_scorer(5), cv=2)
    assert search.fit(X, Y).best_params_ == {"similarity": 0.3}


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (Neighbors(1.5), X, "from -1 to 1"),
        (Neighbors(np.nan), X, "from -1 to 1"),
        (Neighbors(), ["a text"] * 500, "need encoder="),
        (Neighbors(), 0 * X, "none is left"),
        (Neighbors(), sparse.csr_array(X), "[Ss]parse"),
    ],
)
def test_bad_input_is_named(model, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(rows, Y)
