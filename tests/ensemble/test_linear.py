import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from fastcert import CertifiedBaggingClassifier as Bagging
from fastcert.ensemble.directions import directions, on_grid
from fastcert.ensemble.failures import TrainingWarning
from fastcert.ensemble.learners import LinearLearner, linear, weights

ROWS, LABELS = make_blobs([400, 200, 100, 50], 40, cluster_std=14, random_state=0)
X, Y, X_TEST = ROWS[:600], LABELS[:600], ROWS[600:]
MANY = make_blobs(900, 40, centers=30, cluster_std=3, random_state=0)


def state(model):
    return [(one.weights.tobytes(), one.offsets.tobytes(), one.labels.tobytes()) for one in model.estimators_]


def test_centroids_are_the_mean_directions():
    means = normalize([normalize(X[label == Y]).mean(axis=0) for label in range(4)])
    assert np.array_equal(Bagging("centroid", 1).fit(X, Y).predict(X_TEST), (X_TEST @ means.T).argmax(axis=1))


@pytest.mark.parametrize("balance", [False, True])
@pytest.mark.parametrize("n_rows", [30, 600], ids=["dual", "primal"])
def test_ridge_is_scikit_learns(n_rows, balance, monkeypatch):
    monkeypatch.setattr(linear, "_BLOCK_ROWS", 64)
    rows, labels = normalize(X[:n_rows]), Y[:n_rows]
    counts = np.bincount(labels)[labels]
    weight = (1 if balance else counts + linear._PRIOR_ROWS) / counts
    weight /= weight.mean()
    variance = np.cov(rows.T, aweights=weight, ddof=0).trace()
    theirs = Ridge(linear._PENALTY * variance).fit(rows, np.eye(4)[labels], weight)
    ours = Bagging(LinearLearner("ridge", balance=balance), 1).fit(X[:n_rows], labels)
    longest = np.linalg.norm(theirs.coef_, axis=1).max()
    assert np.abs(ours.estimators_[0].weights - on_grid(theirs.coef_ / longest)).max() <= 1
    assert np.mean(ours.predict(X_TEST) == theirs.predict(normalize(X_TEST)).argmax(axis=1)) > 0.99


def test_each_member_chooses_its_kind_by_its_own_rows():
    auto, centroid, ridge = (state(Bagging(kind, 16).fit(*MANY)) for kind in linear.KINDS)
    chose = {(a == c, a == r) for a, c, r in zip(auto, centroid, ridge, strict=True)}
    assert chose == {(True, False), (False, True)}


@pytest.mark.parametrize("classes", [None, range(256)])
def test_a_centroid_that_missed_many_classes_abstains_on_those(classes):
    rows, labels = MANY
    model = Bagging("centroid", 40, classes=classes).fit(rows[:800], labels[:800])
    votes, ranks = model.votes(rows[800:]), model.rankings(rows[800:])
    abstains = votes == len(model.classes_)
    seen = np.transpose([np.isin(labels[800:], one.labels) for one in model.estimators_])
    assert abstains[seen].mean() < 0.01
    assert abstains[~seen].mean() > 0.2
    assert np.array_equal(ranks.any(axis=2), ~abstains)
    assert np.array_equal(ranks.argmax(axis=2)[~abstains], votes[~abstains])
    assert np.array_equal([np.equal(one.predict(rows[800:]), None) for one in model.estimators_], abstains.T)
    for aggregation in ("plurality", "runoff"):
        right = model.set_params(aggregation=aggregation).predict(rows[800:]) == labels[800:]
        assert model.certify(rows[800:], labels[800:], r=0).lower == right.sum()


@pytest.mark.parametrize("width", [1, 384, 20_000])
def test_products_on_the_grid_are_exact(width):
    rng = np.random.default_rng(0)
    vectors = on_grid(directions(np.r_[np.ones((1, width)), 1 + rng.random((20, width))]))
    exact = vectors.astype(np.int64) @ vectors.astype(np.int64).T
    assert np.array_equal(vectors @ vectors.T, exact)
    assert 2**23 < exact.max() <= 2**24


@pytest.mark.parametrize("kind", linear.KINDS)
def test_nothing_depends_on_the_stacks_or_the_blocks(kind, monkeypatch):
    model = Bagging(kind, 60, design="finite", max_samples=0.05).fit(X, Y)
    fitted, votes, ranks = state(model), model.votes(X_TEST), model.rankings(X_TEST)
    monkeypatch.setattr(linear, "_STACK_CELLS", 3000)
    monkeypatch.setattr(linear, "_BLOCK_ROWS", 64)
    monkeypatch.setattr(weights, "_BLOCK_LINES", 7)
    monkeypatch.setattr(weights, "_BLOCK_SAMPLES", 33)
    assert len(model.fit(X, Y).estimators_.banks) > 10
    assert state(model) == fitted
    assert np.array_equal(model.votes(X_TEST), votes)
    assert np.array_equal(model.rankings(X_TEST), ranks)
    assert np.array_equal(model.votes(X_TEST[7:8]), votes[7:8])
    assert np.array_equal(np.transpose([one.predict(X_TEST) for one in model.estimators_]), votes)


def test_the_scale_and_dtype_of_a_row_do_not_matter():
    whole, keys = X.clip(-127, 127).astype(np.int8), {"keys": np.arange(600), "unit": "row"}
    scales = 2.0 ** np.random.default_rng(0).integers(-1060, 1010, (600, 1))
    expected = state(Bagging("ridge", 5).fit(whole, Y, **keys))
    for rows in (
        whole * scales,
        whole.astype(np.float16),
        whole.astype(object),
        np.asfortranarray(whole, "f"),
    ):
        assert state(Bagging("ridge", 5).fit(rows, Y, **keys)) == expected


def test_a_vector_with_no_direction_is_set_aside():
    hostile = np.array([0, np.nan, np.inf])[:, None] * np.ones(40)
    with pytest.warns(TrainingWarning, match="3 of 603 rows have a vector that is zero or not finite"):
        model = Bagging("ridge", 5).fit(np.r_[X, hostile], np.r_[Y, 1, 1, 1])
    assert state(model) == state(Bagging("ridge", 5).fit(X, Y))
    assert model.votes(hostile).max() < 4


def test_one_vector_under_two_labels_gives_finite_weights():
    member = Bagging("ridge", 1).fit(np.ones((9, 3)), np.arange(9) % 2).estimators_[0]
    assert np.isfinite(member.offsets).all()
    assert member.predict(np.eye(3)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("classes", [None, [3, 1, 0, 2, 9]])
@pytest.mark.parametrize("kind", ["centroid", "ridge"])
def test_empty_members_and_unseen_classes_are_ranked_as_for_any_member(kind, classes):
    model, trees = (Bagging(member, 250, classes=classes).fit(X, Y) for member in (kind, None))
    ranks, expected = model.rankings(X_TEST[:9]), trees.rankings(X_TEST[:9])
    seen = np.array([np.isin(model.classes_, tree.classes_) for tree in trees.estimators_])
    assert np.array_equal(ranks[:, ~seen], expected[:, ~seen])
    assert np.array_equal(np.sort(ranks), np.sort(expected))
    assert np.array_equal(np.where(ranks.any(axis=2), ranks.argmax(axis=2), 4), model.votes(X_TEST[:9]))
    assert (model.votes(X_TEST) == len(model.classes_)).any() == (classes is None)


@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
def test_a_run_to_a_file_gives_the_same_ballots(aggregation, tmp_path):
    model = Bagging("auto", 200, aggregation=aggregation)
    model.train_to_file(tmp_path / "run.npz", X, Y, X_TEST)
    model.fit(X, Y).save_votes(tmp_path / "fit.npz", X_TEST)
    assert (tmp_path / "run.npz").read_bytes() == (tmp_path / "fit.npz").read_bytes()


def test_an_unknown_kind_is_named():
    with pytest.raises(ValueError, match="estimator must be one of auto, centroid, ridge, not 'forest'"):
        Bagging("forest").fit(X, Y)
