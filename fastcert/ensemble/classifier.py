"""The scikit-learn estimator."""

import os
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_regressor
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcert._runtime.arguments import check_choice
from fastcert.ensemble.checkpoints import Checkpoints, fingerprint
from fastcert.ensemble.data import Data, as_data, class_indices
from fastcert.ensemble.designs import Design
from fastcert.ensemble.members import Learner, SklearnLearner, ballot
from fastcert.ensemble.training import Training
from fastcert.ensemble.voting import Voting, checked_labels, gather, save_ballots
from fastcert.files.atomic import check_writable
from fastcert.records.names import AGGREGATIONS


class CertifiedBaggingClassifier(Voting, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A bagged ensemble whose predictions can be certified against data poisoning.

    Each member depends on its own subset, its index and the class list, and on nothing else. So all
    preprocessing belongs inside `estimator`: a scaler fitted on the whole training set would let one row
    reach every member.

    Args:
        estimator: A scikit-learn classifier or Pipeline, or a `TorchLearner`. By default a decision tree.
            Each member's `random_state` parameters are set from its index.
        n_estimators: The number of members.
        design: `partition`, `hash`, `finite` or `bootstrap`.
        max_samples: The share of the rows that each member sees, for every design but `partition`.
        classes: Every class, in tie order. By default, the sorted training labels; the certificate then
            assumes that no edit adds a class or removes the last row of one.
        aggregation: `plurality` or `runoff`.
        random_state: A whole number that fixes the hash and the members' seeds.
        n_jobs: How many members to fit or poll at once, as in joblib. It changes no vote.
        verbose: Whether to show a progress bar while training.

    Attributes:
        estimators_: The fitted members.
        classes_: The classes, in tie order.
        reach_: What one edit controls, as keywords for `fastcert.certify`.
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        design: str = "partition",
        max_samples: float | None = None,
        classes: ArrayLike | None = None,
        aggregation: str = "plurality",
        random_state: int = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.design = design
        self.max_samples = max_samples
        self.classes = classes
        self.aggregation = aggregation
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit every member. `X` is an array, a sparse matrix, a DataFrame or a list of documents."""
        training = self._plan(X, y)
        members = dict(training.run(n_jobs=self.n_jobs, progress=self.verbose))
        self.estimators_ = [members[index] for index in sorted(members)]
        self.classes_ = training.classes
        self.reach_ = training.design.reach(len(training.labels))
        return self

    def train_to_file(
        self, path: str | os.PathLike[str], X: Any, y: ArrayLike, X_test: Any, y_test: ArrayLike | None = None
    ) -> None:
        """Write what `fit(X, y).save_votes(path, X_test, y_test)` would, in a way that survives a kill.

        Each member votes as soon as it is fitted and is then dropped, so this estimator stays as it was.
        Its ballots wait in the folder `<path>.partial`, where the same call finds them again.
        """
        check_writable(path)
        ensemble = clone(self)
        training = ensemble._plan(X, y)
        X_test = ensemble._validate(X_test, reset=False)
        labels = checked_labels(X_test, y_test, training.classes)
        poll = partial(ballot, X=X_test, classes=training.classes, ranked=self.aggregation == "runoff")

        saved = Checkpoints(f"{path}.partial", fingerprint(training, X_test, self.aggregation))
        ballots = saved.load()
        for member, result in training.run(
            n_jobs=self.n_jobs, progress=self.verbose, then=poll, done=ballots
        ):
            saved.save(member, result)
            ballots[member] = result
        gathered = gather([ballots[member] for member in sorted(ballots)], labels, training.classes)
        save_ballots(path, gathered, training.design.reach(len(training.labels)))
        saved.clear()

    def _plan(self, X: Any, y: ArrayLike) -> Training:
        design = Design(self.design, self.n_estimators, self.max_samples, self.random_state)
        check_choice("aggregation", self.aggregation, AGGREGATIONS)
        learner = self._learner()
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        X, y = self._validate(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        if pd.isna(y).any():
            raise ValueError(f"y contains NaN: row {pd.isna(y).argmax()} has no label")
        check_classification_targets(y)
        classes = np.unique(y) if self.classes is None else np.asarray(self.classes)
        if classes.ndim != 1 or pd.Index(classes).has_duplicates:
            raise ValueError(f"classes must list each class once, not {self.classes!r}")
        if len(classes) < 2:
            raise ValueError(f"there is only {len(classes)} class; declare at least two")
        return Training(learner, design, X, class_indices(y, classes), classes)

    def _member(self) -> Any:
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _learner(self) -> Learner:
        member = self._member()
        if isinstance(member, Learner):
            return member
        if not hasattr(member, "fit") or (isinstance(member, BaseEstimator) and is_regressor(member)):
            raise ValueError(f"estimator must be a classifier or a TorchLearner, not {type(member).__name__}")
        return SklearnLearner(clone(member))

    def _validate(self, X: Any, *, reset: bool) -> Data:
        data = as_data(X)
        if data.ndim > 1:
            validate_data(self, data, reset=reset, skip_check_array=True)
        tags = get_tags(self)
        if not (tags.no_validation or tags.input_tags.allow_nan):
            # A member with a constant vote looks at nothing, and would let a bad value pass.
            check_array(data, accept_sparse=True, dtype=None, allow_nd=True, ensure_2d=False, input_name="X")
        return data

    def _test_data(self, X: Any) -> Data:
        check_is_fitted(self, "estimators_")
        return self._validate(X, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags, member = super().__sklearn_tags__(), self._member()
        if not isinstance(member, BaseEstimator):
            tags.no_validation = True
            return tags
        inputs = get_tags(member).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inputs.sparse, inputs.allow_nan
        tags.input_tags.positive_only = inputs.positive_only
        # A Pipeline's tags do not say what its first step accepts, so its input is left to it.
        tags.no_validation = any("__" in name for name in member.get_params())
        return tags
