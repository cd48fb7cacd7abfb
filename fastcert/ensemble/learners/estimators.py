"""Any classifier in scikit-learn's style as a member."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from fastcert.ensemble.banks import Learner, Subset
from fastcert.ensemble.data import Data
from fastcert.ensemble.failures import Failure, attempt
from fastcert.ensemble.labels import Classes
from fastcert.ensemble.learners.models import ModelBank, Recoded, member_of
from fastcert.ensemble.learners.prefit import fitted_parts

_KEYED_BY_LABEL = ("class_weight", "class_weights", "sampling_strategy")


class SklearnLearner(Learner):
    """Fits clones of a classifier or Pipeline. Each sees its own labels, and nothing of the class list."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        parameters = estimator.get_params()

        def named(*names: str) -> list[str]:
            return [path for path in parameters if path.rpartition("__")[2] in names]

        self._seeded = named("random_state")
        self._keyed = {p: parameters[p] for p in named(*_KEYED_BY_LABEL) if isinstance(parameters[p], dict)}
        # scikit-learn's jobs are joblib's, which run in turn. Other libraries start threads of their own.
        self._threaded = [
            path
            for path in named("n_jobs")
            if type(parameters.get(path.rpartition("__")[0], estimator)).__module__.startswith(
                ("lightgbm", "xgboost")
            )
        ]

    def check(self, X: Data, classes: Classes) -> None:
        for path, by_label in self._keyed.items():
            if by_label and not by_label.keys() & set(classes.names.tolist()):
                raise ValueError(f"{path} names none of the classes: its keys are {list(by_label)}")
        one, other = (clone(self.estimator) for _ in range(2))
        parts = {"estimator": one, **one.get_params()}
        for path, part in {"estimator": other, **other.get_params()}.items():
            if part is parts.get(path) and hasattr(part, "get_params") and not fitted_parts(part):
                raise ValueError(f"cloning does not copy {path}, so all members would fit the same object")

    def fitted_parts(self) -> list[str]:
        return fitted_parts(self.estimator)

    def settings(self) -> Any:
        # Version 1 checkpoints are found by a fingerprint of just these.
        bare = copy(self)
        bare.__dict__ = {"estimator": self.estimator, "_seeded": self._seeded}
        return bare

    def fit_stack(self, subsets: Sequence[Subset], classes: Classes) -> ModelBank:
        return ModelBank([member_of(s, classes, partial(self._fit, s, classes)) for s in subsets], classes)

    def _fit_clone(self, subset: Subset, y: np.ndarray, /, **parameters: Any) -> Any:
        model = clone(self.estimator)
        model.set_params(
            **dict.fromkeys(self._seeded, subset.seed), **dict.fromkeys(self._threaded, 1), **parameters
        )
        # Copies, so that a model that works in place leaves the rows whole for another attempt.
        model.fit(subset.X.copy(), y.copy())
        return model

    def _fit(self, subset: Subset, classes: Classes, seen: np.ndarray) -> Any:
        """Fit on the labels as they are or, failing that, on 0, 1, ..., which XGBoost insists on."""
        names, codes = classes.names[seen], np.searchsorted(seen, subset.labels)

        def fit(labels: np.ndarray) -> Any:
            pairs = list(zip(names.tolist(), labels.tolist(), strict=True))
            # scikit-learn refuses a weight for a class that is not in the rows.
            keyed = {p: {to: old[at] for at, to in pairs if at in old} for p, old in self._keyed.items()}
            return self._fit_clone(subset, labels[codes], **keyed)

        model = attempt(subset.member, subset.seed, partial(fit, names))
        numbers = np.arange(len(seen))
        if not isinstance(model, Failure) or (names.dtype == numbers.dtype and (names == numbers).all()):
            return model
        recoded = attempt(subset.member, subset.seed, partial(fit, numbers))
        return model if isinstance(recoded, Failure) else Recoded(recoded, names)
