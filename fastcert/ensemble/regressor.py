"""The scikit-learn regressor."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.linear_model import RidgeCV
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import Tags

from fastcert import api
from fastcert.ensemble.bagging import Bagging
from fastcert.ensemble.banks import Learner, Poll
from fastcert.ensemble.data import Data
from fastcert.ensemble.encoders import Encoder
from fastcert.ensemble.labels import NUMBERS, Classes, as_targets
from fastcert.ensemble.learners.boosted import Mean
from fastcert.ensemble.learners.regressors import RegressorLearner
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN
from fastcert.records.provenance import Provenance


def ridge() -> RidgeCV:
    """Each member chooses its penalty on its own rows."""
    return RidgeCV(tuple(10.0**power for power in range(-3, 4)))


class CertifiedBaggingRegressor(RegressorMixin, Bagging):
    """A bagged ensemble that predicts its members' lower median, which can be certified against poisoning.

    A row whose target is not a finite number is set aside. A member that has no rows, or that fails, outputs
    minus infinity if its index is even and plus infinity if it is odd. `certify` needs a `tolerance` or a
    `relative_tolerance`.

    Args:
        estimator: A scikit-learn regressor or Pipeline, with all preprocessing inside it. By default a
            decision tree or, with an encoder, a ridge regression.
        n_estimators: This, the other arguments and the attributes are as for
            [`CertifiedBaggingClassifier`][fastcert.CertifiedBaggingClassifier].
    """

    aggregation = MEDIAN
    _combine = Mean

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        design: str = "partition",
        max_samples: float | None = None,
        membership: Any = None,
        n_averaged: int = 1,
        encoder: Encoder | str | os.PathLike[str] | None = None,
        random_state: int = 0,
        member_seed: int | None = None,
        n_jobs: int | None = None,
        trusted: bool = False,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.design = design
        self.max_samples = max_samples
        self.membership = membership
        self.n_averaged = n_averaged
        self.encoder = encoder
        self.random_state = random_state
        self.member_seed = member_seed
        self.n_jobs = n_jobs
        self.trusted = trusted
        self.verbose = verbose

    def outputs(self, X: Any) -> np.ndarray:
        """Each member's prediction, of shape (samples, members)."""
        return self._election(X).votes

    def predict(self, X: Any) -> np.ndarray:
        """The lower median of the members' outputs, among which NaN sorts last."""
        return api.predict(self._election(X))

    def predict_interval(self, X: Any, r: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the interval that each of `predict(X)` cannot leave under any `r` edits.

        It says nothing of where the true value lies. `options` go to `fastcert.intervals`.
        """
        options.setdefault("n_jobs", self.n_jobs)
        return api.intervals(self._election(X), r, **self.reach_, **options)

    def _member(self) -> Any:
        if self.estimator is None:
            return DecisionTreeRegressor() if self.encoder is None else ridge()
        return self.estimator

    def _learner(self) -> Learner:
        member = self._member()
        if not hasattr(member, "fit") or (isinstance(member, BaseEstimator) and is_classifier(member)):
            raise ValueError(f"estimator must be a regressor, not {type(member).__name__}")
        return RegressorLearner(clone(member))

    def _declared(self) -> Classes:
        return NUMBERS

    def _labels(self, X: Data, y: ArrayLike | None) -> np.ndarray | None:
        if y is None:
            return None
        targets = as_targets(y)
        if len(targets) != X.shape[0]:
            raise ValueError(f"there are {len(targets)} targets for {X.shape[0]} test samples")
        if np.isnan(targets).any():
            raise ValueError(f"the target of test sample {np.isnan(targets).argmax()} is not a finite number")
        return targets

    def _ballots(self, poll: Poll, labels: np.ndarray | None, provenance: Provenance | None) -> Ballots:
        return Ballots(poll.ballots, labels, aggregation=MEDIAN, provenance=self._account(poll, provenance))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        assert tags.regressor_tags is not None
        tags.regressor_tags.poor_score = True  # A member sees a tenth of the 200 rows that this is judged on.
        return tags
