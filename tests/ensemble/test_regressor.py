import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.base import clone
from sklearn.datasets import make_regression
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcert import CertifiedBaggingRegressor, certified_scorer
from fastcert.cli import main
from fastcert.ensemble.checkpoints import Checkpoints
from fastcert.ensemble.failures import TrainingWarning

X, Y = make_regression(400, 3, noise=5, random_state=0)
DESIGNS = {"partition": None, "hash": 1 / 12, "finite": 1 / 12, "bootstrap": 0.03}


@parametrize_with_checks(
    [CertifiedBaggingRegressor(), CertifiedBaggingRegressor(Ridge(), 3, design="hash", max_samples=0.5)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("design", DESIGNS)
def test_real_poison_stays_inside_the_interval(design):
    model = CertifiedBaggingRegressor(Ridge(0.1), 24, design=design, max_samples=DESIGNS[design]).fit(X, Y)
    clean, (low, high) = model.predict(X), model.predict_interval(X, 2)
    assert model.score(X, Y) > 0.95
    assert np.array_equal(clean, np.sort(model.outputs(X), axis=1)[:, 11])
    assert np.isfinite(low).any()
    for rows in np.arange(10).reshape(5, 2):
        poisoned = Y.copy()
        poisoned[rows] = 1e9
        moved = clone(model).fit(X, poisoned).predict(X)
        assert ((low <= moved) & (moved <= high)).all()
    inside = (low >= Y - 20) & (high <= Y + 20)
    result = model.certify(X, Y, 2, tolerance=20)
    assert result.samplewise == inside.sum() or design in ("finite", "bootstrap")
    assert certified_scorer(2, tolerance=20)(model, X, Y) == result.lower / len(Y)


@pytest.mark.parametrize("container", [list, pd.Series, lambda cells: np.fromiter(cells, object)])
@pytest.mark.parametrize("cell", [np.nan, -np.inf, None, pd.NA, "dear", "1e999", 10**400, [1, 2], {}, 2j])
def test_a_hostile_target_costs_its_own_row_alone(cell, container):
    if container is pd.Series and cell is not pd.NA and cell in (10**400, 2j):
        container = lambda cells: pd.Series(cells, dtype=object)  # noqa: E731
    with pytest.warns(TrainingWarning, match="1 of 400 rows have a target"):
        model = CertifiedBaggingRegressor(Ridge()).fit(X, container([cell, *Y[1:].tolist()]))
    assert np.array_equal(model.outputs(X), clone(model).fit(X[1:], Y[1:]).outputs(X))
    assert 0 not in np.concatenate(model.estimators_samples_)


def test_text_that_spells_a_number_is_that_number():
    model = CertifiedBaggingRegressor(Ridge())
    assert np.array_equal(model.fit(X, Y.astype(str)).outputs(X), model.fit(X, Y).outputs(X))


def test_one_contributor_cannot_stop_the_fit_with_bad_targets():
    keys, y = np.r_[np.zeros(300), np.arange(1, 101)], np.r_[np.full(300, np.nan), Y[300:]]
    with pytest.raises(ValueError, match="a regression needs numbers"):
        CertifiedBaggingRegressor().fit(X, y)
    with pytest.warns(TrainingWarning):
        assert CertifiedBaggingRegressor().fit(X, y, keys=keys).reach_["unit"] == "contributor"


def test_empty_and_failed_members_lie_below_and_above_in_turn():
    sparse = CertifiedBaggingRegressor(n_estimators=30).fit(X[:20], Y[:20])
    y = np.r_[-np.ones(2), np.abs(Y[2:])]  # Poisson regression refuses a negative target.
    with pytest.warns(TrainingWarning, match="members failed"):
        failing = CertifiedBaggingRegressor(PoissonRegressor()).fit(X, y)
    empty = [not len(rows) for rows in sparse.estimators_samples_]
    failed = [rows.min() < 2 for rows in failing.estimators_samples_]
    for model, vacant in (sparse, empty), (failing, failed):
        (outputs,) = model.outputs(X[:1])
        assert np.array_equal(np.isinf(outputs), vacant)
        assert np.array_equal(outputs[vacant] > 0, np.flatnonzero(vacant) % 2)


class Patchy(Ridge):
    def predict(self, X):
        return np.where(X[:, 0] > 2, np.nan, super().predict(X))


def test_a_stopped_run_resumes_and_gives_a_file_for_bound(tmp_path, monkeypatch):
    model, path = (
        CertifiedBaggingRegressor(Patchy()),
        tmp_path / "v.npz",
    )
    save, saved = Checkpoints.save, []

    def stop_once(self, stack, poll):
        save(self, stack, poll)
        saved.append(stack[0])
        if len(saved) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "save", stop_once)
    with pytest.raises(KeyboardInterrupt):
        model.train_to_file(path, X, Y, X, Y)
    model.train_to_file(path, X, Y, X, Y)
    assert saved == list(range(10))
    assert np.array_equal(np.load(path)["predictions"], model.fit(X, Y).outputs(X), equal_nan=True)
    result = CliRunner().invoke(
        main, ["bound", str(path), "--tolerance", "9", "--r", "2", "--format", "json"]
    )
    assert f'"lower": {model.certify(X, Y, 2, tolerance=9).lower},' in result.stdout


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="must be a regressor"):
        CertifiedBaggingRegressor(LogisticRegression()).fit(X, Y)
    model = CertifiedBaggingRegressor().fit(X, Y)
    with pytest.raises(ValueError, match="needs a tolerance"):
        model.certify(X, Y, 1)
    with pytest.raises(ValueError, match="test sample 1 is not a finite number"):
        model.certify(X[:2], [1, np.nan], 1, tolerance=1)
