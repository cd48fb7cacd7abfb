"""Any regressor in scikit-learn's style as a member, and the bank that gives their outputs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fastcert.ensemble.banks import Subset
from fastcert.ensemble.data import Data
from fastcert.ensemble.failures import Failure, attempt
from fastcert.ensemble.labels import Classes
from fastcert.ensemble.learners.estimators import SklearnLearner
from fastcert.ensemble.learners.models import Constant, Member, ModelBank


class OutputBank(ModelBank):
    """Its ballots are real numbers, as the members give them."""

    def _vacant(self, member: int) -> Constant:
        return _vacant(member)

    def _ballot(self, member: Member, X: Data, ranked: bool) -> np.ndarray:
        return self._predicted(member, X).astype(np.float64)


class RegressorLearner(SklearnLearner):
    """Fits clones of a regressor or Pipeline."""

    def fit_stack(self, subsets: Sequence[Subset], classes: Classes) -> OutputBank:
        return OutputBank(
            [Member(s.member, s.seed, np.empty(0, int), self._model(s)) for s in subsets], classes
        )

    def _model(self, subset: Subset) -> Any:
        targets = subset.labels
        if not len(targets):
            return _vacant(subset.member)
        if targets.min() == targets.max():
            return Constant(targets[:1].copy())
        model = attempt(subset.member, subset.seed, partial(self._fit_clone, subset, targets))
        return _vacant(subset.member, model.reason) if isinstance(model, Failure) else model


def _vacant(member: int, failure: str | None = None) -> Constant:
    """A member with no rows, or that failed.

    Any finite guess would either come from other members' rows or pull the median towards itself. So such
    members lie below and above all others in turn, where they cancel out.
    """
    return Constant(np.array([np.inf if member % 2 else -np.inf]), failure)
