"""`check_isolation` must find real leaks. That it raises no false alarm is shown in test_zoo.py."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, Normalizer, StandardScaler

from fastcert import CertifiedBaggingClassifier, check_isolation

X, Y = make_classification(500, 5, n_informative=3, n_classes=3, random_state=0)


def ensemble(**settings):
    return CertifiedBaggingClassifier(RidgeClassifier(), 6, **settings)


@pytest.mark.parametrize("settings", [{}, {"design": "bootstrap", "max_samples": 0.2}])
@pytest.mark.parametrize("step", [StandardScaler(), MaxAbsScaler()])
def test_a_scaler_ahead_of_the_ensemble_is_caught(step, settings):
    report = check_isolation(make_pipeline(step, ensemble(**settings)), X, Y)
    assert not report
    (leak,) = [leak for leak in report.leaks if "high outlier" in leak.edit]
    assert len(leak.members) >= 3
    assert f"{leak.edit}: members {list(leak.members)} changed" in str(report)


def test_a_choice_of_features_that_an_outlier_can_swing_is_caught():
    widest = SelectKBest(lambda X, y: X.var(axis=0) + (X.max() > 1e5) * np.arange(5) * 1e12, k=2)
    assert not check_isolation(make_pipeline(widest, ensemble()), X, Y)


def test_row_numbers_are_caught():
    numbered = FunctionTransformer(lambda X: np.c_[X, np.arange(len(X))])
    leaks = check_isolation(make_pipeline(numbered, ensemble()), X, Y).leaks
    assert {"shuffling the rows", "deleting a row"} <= {leak.edit for leak in leaks}


def test_a_step_that_looks_at_one_row_at_a_time_passes_and_is_left_unfitted():
    pipeline = make_pipeline(Normalizer(), "passthrough", make_pipeline(ensemble()))
    report = check_isolation(pipeline, X, Y, max_rows=100)
    assert str(report) == "None of 8 edits of 100 rows changed a member out of its reach."
    assert not hasattr(pipeline[-1][-1], "estimators_")


def test_an_edit_that_stops_the_fit_is_listed_apart():
    def modest(X):
        if X.max() > 1e5:
            raise ValueError("too large")
        return X

    report = check_isolation(make_pipeline(FunctionTransformer(modest), ensemble()), X, Y)
    assert report
    assert report.errors == (("inserting a high outlier", "too large"),)


def test_other_estimators_are_refused():
    with pytest.raises(ValueError, match="not a RidgeClassifier"):
        check_isolation(RidgeClassifier(), X, Y)
