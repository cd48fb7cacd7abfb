"""Boosted members, their seeds, and designs of the user's own."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from fastcert import CertifiedBaggingClassifier, CertifiedBaggingRegressor, MajorityVote
from fastcert.ensemble.checkpoints import Checkpoints

X, Y = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
TREE = ExtraTreeClassifier(max_depth=3)


def test_a_boosted_member_averages_the_scores_of_differently_seeded_models():
    plain = CertifiedBaggingClassifier(TREE, 3).fit(X, Y)
    boosted = clone(plain).set_params(n_averaged=4).fit(X, Y)
    for member, first, votes in zip(boosted.estimators_, plain.estimators_, boosted.votes(X).T, strict=True):
        assert len({model.random_state for model in member.models}) == 4
        assert member.models[0].random_state == first.random_state
        assert np.array_equal(votes, np.mean([m.predict_proba(X) for m in member.models], 0).argmax(axis=1))
    assert boosted.reach_ == {"design": "partition"}


def test_models_without_a_score_for_each_class_are_averaged_by_their_votes():
    plain = CertifiedBaggingClassifier(LinearSVC(dual=False), 3).fit(X, Y > 0)
    assert np.array_equal(clone(plain).set_params(n_averaged=2).fit(X, Y > 0).votes(X), plain.votes(X))


def test_a_boosted_regressor_averages_outputs():
    model = CertifiedBaggingRegressor(ExtraTreeRegressor(), 2, n_averaged=2).fit(X, X[:, 0])
    one, other = (each.predict(X) for each in model.estimators_[1].models)
    assert np.array_equal(model.outputs(X)[:, 1], (one + other) / 2)
    assert (one != other).any()


def test_the_partition_and_the_members_have_seeds_of_their_own():
    def drawn(**seeds):
        model = CertifiedBaggingClassifier(TREE, 3, **seeds).fit(X, Y)
        return model.estimators_samples_[0].tolist(), model.estimators_[0].random_state

    (rows, seed), (other_rows, other_seed) = drawn(), drawn(random_state=1)
    assert rows != other_rows
    assert seed != other_seed
    assert drawn(member_seed=1) == (rows, other_seed)
    assert drawn(random_state=1, member_seed=0) == (other_rows, seed)


@pytest.mark.parametrize(
    "change", [{"member_seed": 1}, {"n_averaged": 2}, {"membership": np.eye(3)[::-1].repeat(100, axis=0)}]
)
def test_other_settings_are_another_run(change, tmp_path):
    def run(model):
        return Checkpoints(tmp_path, model._plan(X, Y, None, None), X, "plurality")._run

    model = CertifiedBaggingClassifier(design="bootstrap", membership=np.eye(3).repeat(100, axis=0))
    assert run(model) == run(clone(model)) != run(clone(model).set_params(**change))


@pytest.mark.parametrize("container", [np.array, sparse.coo_matrix, np.ndarray.tolist])
def test_members_get_the_rows_that_a_membership_lists(container):
    counts = np.random.default_rng(0).poisson(0.2, (300, 5)) * [1, 1, 0, 1, 1]
    model = CertifiedBaggingClassifier(design="bootstrap", membership=container(counts)).fit(X, Y)
    assert np.array_equal([np.bincount(rows, minlength=300) for rows in model.estimators_samples_], counts.T)
    assert model.estimators_[0].tree_.n_node_samples[0] == counts[:, 0].sum()
    assert np.array_equal(model.reach_["membership"].toarray(), counts > 0)
    assert model.certify(X, Y, [1]).setting.threat == "modify"


def test_each_row_goes_to_the_members_of_one_bucket():
    buckets = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]], bool)
    model = CertifiedBaggingClassifier(design="finite", membership=buckets).fit(X, Y)
    held = np.transpose([np.isin(np.arange(300), rows) for rows in model.estimators_samples_])
    assert np.array_equal(np.unique(held, axis=0), np.unique(buckets, axis=0))
    assert np.array_equal(model.reach_["membership"].toarray(), buckets)
    assert model.certify(X, Y, [1]).setting.threat == "insert-delete"


def test_a_majority_vote_shows_its_subsets():
    forest = RandomForestClassifier(3, max_samples=0.1).fit(X, Y)
    for refit in (None, (X, Y)):
        shown = MajorityVote(forest, refit=refit).estimators_samples_
        assert np.array_equal(np.sort(shown), np.sort(forest.estimators_samples_))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"membership": np.ones((300, 2))}, "needs the design 'bootstrap'"),
        (
            {"membership": np.ones((2, 300)), "design": "bootstrap"},
            "has 2 rows, but the training set has 300",
        ),
        ({"membership": np.full((3, 2), 0.5), "design": "finite"}, "must be boolean"),
        ({"membership": np.ones(3), "design": "finite"}, "must be a matrix"),
        ({"membership": np.ones((3, 2)), "design": "finite", "max_samples": 0.5}, "already says"),
        ({"n_averaged": 0}, "n_averaged"),
        ({"n_averaged": 2, "estimator": "ridge"}, "nothing to average"),
        ({"member_seed": -1}, "seed must be"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        CertifiedBaggingClassifier(**settings).fit(X, Y)
