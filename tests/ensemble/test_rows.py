import numpy as np
import pytest
from sklearn.datasets import make_blobs

from fastcert import CertifiedBaggingClassifier as Bagging
from fastcert.ensemble.checkpoints import Checkpoints
from fastcert.ensemble.failures import TrainingWarning

X, Y = make_blobs(300, 5, centers=3, random_state=0)
KEYS = np.array([f"user {row % 60}" for row in range(300)], object)


@pytest.mark.parametrize(("unit", "saved"), [(None, "contributor"), ("row", None)])
def test_keys_are_contributors_unless_they_name_rows(unit, saved, tmp_path):
    model = Bagging(n_estimators=9)
    model.train_to_file(tmp_path / "votes.npz", X, Y, X, Y, keys=KEYS, unit=unit)
    file = np.load(tmp_path / "votes.npz")
    assert file.get("unit") == model.fit(X, Y, keys=KEYS, unit=unit).reach_.get("unit") == saved
    assert np.array_equal(file["votes"], model.votes(X))
    assert ("contributor" in str(model.certify(X, Y, r=1))) == bool(saved)


def test_the_order_of_a_contributors_rows_does_not_matter():
    order = np.random.default_rng(0).permutation(300)
    fits = (Bagging("ridge", 5).fit(X[rows], Y[rows], keys=KEYS[rows]) for rows in (order, slice(None)))
    assert len({tuple(fit.estimators_.banks[0].digests(X)) for fit in fits}) == 1


def test_rows_with_no_key_are_set_aside_however_many():
    rows, keys = np.r_[X, X, X], [*KEYS, *[None, np.nan, " "] * 200]
    with pytest.warns(TrainingWarning, match="600 of 900 rows have no key, such as row 300"):
        model = Bagging().fit(rows, np.r_[Y, 2 - Y, 2 - Y], keys=keys)
    assert np.array_equal(model.votes(X), Bagging().fit(X, Y, keys=KEYS).votes(X))


def test_a_run_with_other_keys_is_another_run(tmp_path):
    runs = [
        Checkpoints(tmp_path, Bagging()._plan(X, Y, keys, None), X, "plurality")
        for keys in (KEYS, KEYS[::-1])
    ]
    assert runs[0]._run != runs[1]._run


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"design": "bootstrap", "max_samples": 0.1}, {"keys": KEYS}, "use another design"),
        ({}, {"unit": "contributor"}, "as keys="),
        ({}, {"keys": KEYS, "unit": "user"}, "unit must be one of"),
        ({}, {"keys": KEYS[:7]}, "7 keys for 300 rows"),
        ({}, {"keys": [None] * 300}, "none is left"),
    ],
)
def test_bad_keys_are_named(settings, options, message):
    with pytest.raises(ValueError, match=message):
        Bagging(**settings).fit(X, Y, **options)
