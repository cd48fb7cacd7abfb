"""Saved models answer as before, and a damaged or crafted file is refused."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

import fastcert
from fastcert import (
    CertifiedBaggingClassifier,
    CertifiedBaggingRegressor,
    CertifiedNeighborsClassifier,
    load_model,
)
from tests.encoders import texts, tiny_text_encoder

STORED = Path(__file__).parent / "models-v1"
RNG = np.random.default_rng(0)
Y = RNG.integers(4, size=230)
X = RNG.normal(size=(230, 4)) + 2 * np.eye(4)[Y]
NEW = X[200:]


def bagged(*args, **settings):
    return CertifiedBaggingClassifier(*args, **settings).fit(X[:200], Y[:200])


FITTED = {
    "forest": lambda: bagged(RandomForestClassifier(3), 9),
    "empty members": lambda: bagged(None, 120, aggregation="runoff"),
    "declared": lambda: bagged(LogisticRegression(), 30, classes=[3, 1, 0, 2, 9], aggregation="runoff"),
    "hash": lambda: bagged("ridge", 30, design="hash", max_samples=0.1),
    "finite": lambda: bagged("centroid", 60, design="finite", max_samples=0.05, aggregation="runoff"),
    "bootstrap": lambda: bagged(None, 40, design="bootstrap", max_samples=0.03),
    "contributors": lambda: CertifiedBaggingClassifier().fit(X[:200], Y[:200], keys=np.arange(200) // 3),
    "cosine": lambda: CertifiedNeighborsClassifier(0.7).fit(X[:200], Y[:200]),
    "ranked": lambda: CertifiedNeighborsClassifier().fit(X[:150], Y[:150], reference=X[150:200]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fastcert"


@pytest.mark.parametrize("name", FITTED)
def test_a_loaded_model_gives_the_certified_answer_in_any_batch(name, path):
    estimator = FITTED[name]()
    estimator.save(path)
    model = load_model(path)
    curve = estimator.certify(NEW, None, [0, 1], method="samplewise")
    radii = fastcert.radii(curve.source.ballots, threat=curve.source.threat)
    for rows in (slice(None), slice(None, None, -7), *(slice(row, row + 1) for row in range(len(NEW)))):
        served = model.predict_certified(NEW[rows])
        assert served.prediction.tolist() == estimator.predict(NEW)[rows].tolist()
        assert served.radius.tolist() == radii[rows].tolist()
    again = model.certify(NEW, None, [0, 1], method="samplewise")
    assert (again, again.setting.provenance) == (curve, curve.setting.provenance)


def test_a_regression(path):
    estimator = CertifiedBaggingRegressor(Ridge(), 60, design="hash", max_samples=0.04).fit(
        X[:60], X[:60].sum(1)
    )
    estimator.save(path)
    served = load_model(path).predict_certified(NEW, r=2, tolerance=2)
    np.testing.assert_array_equal(served.prediction, estimator.predict(NEW))
    np.testing.assert_array_equal((served.low, served.high), estimator.predict_interval(NEW, 2))
    assert (
        served.radius.tolist()
        == fastcert.radii(estimator.outputs(NEW), tolerance=2, **estimator.reach_).tolist()
    )


def test_an_estimator_keeps_its_encoder(path, tmp_path):
    words, labels = texts(40, 0)
    estimator = CertifiedBaggingClassifier(n_estimators=3, encoder=tiny_text_encoder(tmp_path / "encoder"))
    estimator.fit(words[:30], labels[:30]).save(path)
    assert load_model(path).predict(words[30:]).tolist() == estimator.predict(words[30:]).tolist()


def test_a_value_that_members_cannot_read_is_an_error(path):
    FITTED["declared"]().save(path)
    for cell, cause in (np.nan, "NaN"), (np.inf, "infinity"), ("word", "numbers only"):
        with pytest.raises(ValueError, match=cause):
            load_model(path).predict([[1, 2, 3, cell]])


def test_names_of_columns_and_classes_survive(path):
    table, names = pd.DataFrame(X, columns=list("abcd")), np.array(["é", "b", "\ud800", ""], object)
    estimator = CertifiedBaggingClassifier().fit(table, names[Y])
    estimator.save(path)
    assert load_model(path).predict(table).tolist() == estimator.predict(table).tolist()
    with pytest.raises(ValueError, match="same order"):
        load_model(path).predict(table.iloc[:, ::-1])


def test_what_cannot_be_saved_is_refused_before_the_fit_and_after(path):
    with pytest.raises(ValueError, match="GaussianNB cannot be saved"):
        CertifiedBaggingClassifier(GaussianNB()).check_savable()
    with pytest.raises(ValueError, match="GaussianNB cannot be saved"):
        bagged(GaussianNB()).save(path)
    with pytest.raises(ValueError, match="threshold has not been chosen"):
        CertifiedNeighborsClassifier().fit(X, Y).save(path)
    assert not path.exists()
    CertifiedBaggingClassifier("ridge").check_savable()


@pytest.mark.parametrize("name", json.loads((STORED / "answers.json").read_text()))
def test_version_1_still_answers_as_it_did(name):
    rows, options, expected = json.loads((STORED / "answers.json").read_text())[name]
    served = load_model(STORED / f"{name}.fastcert").predict_certified(rows, **options)
    assert served.prediction.tolist() == expected["prediction"] or np.allclose(
        served.prediction, expected["prediction"], 1e-12
    )
    assert served.radius.tolist() == expected["radius"]


def rewrite(path, header=(), **changes):
    arrays = dict(np.load(path))
    text = json.dumps(json.loads(arrays["header"].tobytes()) | dict(header))
    arrays["header"] = np.frombuffer(text.encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays | {name: change(arrays[name]) for name, change in changes.items()})


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("forest", {"nodes": lambda nodes: nodes + 1}),
        ("forest", {"nodes": lambda nodes: nodes[:, :3]}),
        ("forest", {"thresholds": lambda values: values[:-1]}),
        ("forest", {"leaf_lines": lambda lines: lines.astype(np.int64)}),
        ("forest", {"labels": lambda labels: labels + 2}),
        ("forest", {"classes": lambda names: names[[0, 0, 1, 2]]}),
        ("forest", {"header": {"width": 1}}),
        ("forest", {"header": {"voters": "os.system"}}),
        ("forest", {"header": {"aggregation": "neighbors"}}),
        ("declared", {"weights": lambda weights: weights[:-1]}),
        ("hash", {"sizes": lambda sizes: sizes + 1}),
        ("hash", {"labels": lambda labels: labels - 1}),
        ("hash", {"offsets": lambda offsets: offsets[1:]}),
        ("hash", {"groups": lambda groups: groups[1:]}),
        ("bootstrap", {"membership_members": lambda members: members + 1}),
        ("bootstrap", {"membership_sizes": lambda sizes: sizes + 1}),
        ("cosine", {"labels": lambda labels: labels + 1}),
        ("cosine", {"labels": lambda labels: labels[1:]}),
        ("ranked", {"header": {"rank": 51}}),
        ("ranked", {"centre": lambda centre: centre[1:]}),
    ],
)
def test_a_damaged_model_is_refused(name, changes, path):
    FITTED[name]().save(path)
    rewrite(path, **changes)
    with pytest.raises(ValueError, match="damaged"):
        load_model(path)


def test_a_later_version_a_pickle_and_a_false_size_are_refused(path):
    estimator = bagged()
    path.write_bytes(pickle.dumps(estimator))
    with pytest.raises(ValueError, match="not a fastcert model"):
        load_model(path)
    for changes, cause in (
        ({"model_version": lambda version: version + 1}, "version 2"),
        ({"classes": lambda names: names.astype(object)}, "never loaded"),
    ):
        estimator.save(path)
        rewrite(path, **changes)
        with pytest.raises(ValueError, match=cause):
            load_model(path)
    estimator.save(path)
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    entries["weights.npy"] = entries["weights.npy"].replace(b"(0,), }       ", b"(90000000,), }")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match="more than the file holds"):
        load_model(path)


@pytest.mark.parametrize("name", ["forest", "declared", "finite", "ranked"])
def test_a_random_change_to_an_index_gives_an_answer_or_an_error(name, path):
    estimator, rng, refused = FITTED[name](), np.random.default_rng(1), 0

    def changed(array):
        array.flat[rng.integers(array.size)] = np.int64(rng.choice([-1, 0, 1, 3, 40, 2**31 - 1])).astype(
            array.dtype
        )
        return array

    for _ in range(25):
        estimator.save(path)
        keys = [key for key, array in np.load(path).items() if array.dtype.kind == "i" and array.size > 1]
        rewrite(path, **{str(rng.choice(keys)): changed})
        try:
            served = load_model(path).predict_certified(NEW)
        except ValueError:
            refused += 1
        else:
            assert len(served) == len(NEW)
    assert refused
