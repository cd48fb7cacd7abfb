"""Fit members on their subsets, and ask them for their ballots."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from fastcert.ensemble.data import Data, class_indices


class Subset(NamedTuple):
    """All that one member may depend on, besides the class list."""

    member: int
    seed: int
    X: Data
    labels: np.ndarray
    """Class indices."""


class Learner(ABC):
    """Fits members, a stack at a time. A fitted member has `predict`, as in scikit-learn."""

    def stack_size(self, X: Data) -> int:
        """How many members to fit together. It may depend on the shape of a row, but on no value."""
        return 1

    @abstractmethod
    def fit_stack(self, subsets: Sequence[Subset], classes: np.ndarray) -> list[Any]:
        """One member for each subset, which depends on no other subset."""

    def probe(self, subset: Subset, classes: np.ndarray) -> Any:
        """The result of a trial fit, which shows a change of code where the parameters show none."""
        (member,) = self.fit_stack([subset], classes)
        return member.predict(subset.X), _preferences(member, subset.X)


@dataclass
class SklearnLearner(Learner):
    """Fits clones of a scikit-learn classifier."""

    estimator: Any

    def __post_init__(self) -> None:
        self._seeded = [
            name for name in self.estimator.get_params() if name.split("__")[-1] == "random_state"
        ]

    def fit_stack(self, subsets: Sequence[Subset], classes: np.ndarray) -> list[Any]:
        return [constant_for(subset, classes) or self._fit(subset, classes) for subset in subsets]

    def _fit(self, subset: Subset, classes: np.ndarray) -> Any:
        member = clone(self.estimator)
        member.set_params(**dict.fromkeys(self._seeded, subset.seed))
        try:
            member.fit(subset.X, classes[subset.labels])
        except Exception as error:
            error.add_note(f"While fitting member {subset.member} on its {len(subset.labels)} rows.")
            raise
        return member


@dataclass(frozen=True)
class Constant:
    """The member of a subset with nothing to learn from."""

    classes_: np.ndarray

    def predict(self, X: Data) -> np.ndarray:
        return self.classes_.repeat(X.shape[0])


def constant_for(subset: Subset, classes: np.ndarray) -> Constant | None:
    """A subset of one class votes for it. Empty subsets take the classes in turn, so as to favour none."""
    seen = np.unique(subset.labels) if len(subset.labels) else [subset.member % len(classes)]
    return Constant(classes[seen]) if len(seen) == 1 else None


def ballot(member: Any, X: Data, classes: np.ndarray, *, ranked: bool) -> np.ndarray:
    """The class index that `member` predicts for each row or, if `ranked`, each class's rank from the bottom.

    The predicted class always ranks first. Classes that the member never saw rank last.
    """
    votes = class_indices(member.predict(X), classes)
    if not ranked:
        return votes
    scores = np.full((len(votes), len(classes)), -np.inf)
    if (preferences := _preferences(member, X)) is not None:
        scores[:, class_indices(member.classes_, classes)] = np.nan_to_num(preferences, nan=-np.inf)
    scores[np.arange(len(votes)), votes] = np.inf
    places = np.argsort(-scores, axis=1, kind="stable").argsort(axis=1)
    return (len(classes) - 1 - places).astype(votes.dtype)


def _preferences(member: Any, X: Data) -> np.ndarray | None:
    """A score for each of the member's classes, if it gives one. Margins come first: they do not saturate."""
    for method in ("decision_function", "predict_proba"):
        if hasattr(member, method):
            scores = np.asarray(getattr(member, method)(X), np.float64)
            if scores.shape[1:] == (len(member.classes_),):
                return scores
    return None


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread. Their rounding depends on the count, and a vote must not."""
    return _thread_pools().limit(limits=1)


_thread_pools = cache(ThreadpoolController)
