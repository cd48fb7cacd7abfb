"""Boosted DPA (Rezaei et al., ICML 2023): a member is the average of several models of the same rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastcert.ensemble.banks import Learner, Subset
from fastcert.ensemble.data import Data
from fastcert.ensemble.hashing import mix
from fastcert.ensemble.labels import Classes, positions
from fastcert.ensemble.learners.models import Constant, Member, ModelBank, preferences


@dataclass(eq=False)
class Averaged:
    """Classifiers of the same rows. Their margins are averaged, or else probabilities, or else votes."""

    models: list[Any]

    @property
    def classes_(self) -> np.ndarray:
        return np.asarray(self.models[0].classes_)

    def decision_function(self, X: Data) -> np.ndarray:
        return _mean(self._scores(X))

    def predict(self, X: Data) -> np.ndarray:
        return self.classes_[np.nan_to_num(self.decision_function(X), nan=-np.inf).argmax(axis=1)]

    def _scores(self, X: Data) -> Iterator[np.ndarray]:
        names = self.classes_
        for model in self.models:
            if (scores := preferences(model, X)) is None:
                scores = positions(np.ravel(model.predict(X)), names)[:, None] == np.arange(len(names))
            yield scores


@dataclass(eq=False)
class Mean:
    """Regressors of the same rows."""

    models: list[Any]

    def predict(self, X: Data) -> np.ndarray:
        return _mean(model.predict(X) for model in self.models)


def _mean(parts: Iterable[Any]) -> np.ndarray:
    return np.stack(list(parts)).mean(axis=0, dtype=np.float64)


@dataclass(eq=False)
class Boosted(Learner):
    """Fits each member `n_models` times with another learner, whose banks are `ModelBank`s."""

    learner: Learner
    n_models: int
    combine: type[Averaged | Mean]

    def fit_stack(self, subsets: Sequence[Subset], classes: Classes) -> ModelBank:
        banks: list[ModelBank] = []
        for turn in range(self.n_models):
            # The first model is the plain member, so the two ensembles can be compared.
            reseeded = [s._replace(seed=(mix(s.seed, turn) >> 33).item()) if turn else s for s in subsets]
            bank = self.learner.fit_stack(reseeded, classes)
            if not isinstance(bank, ModelBank):
                raise ValueError(f"the members of a {type(self.learner).__name__} cannot be averaged")
            banks.append(bank)
        members = zip(*(bank.members for bank in banks), strict=True)
        return replace(banks[0], members=list(map(self._joined, members)))

    def _joined(self, fits: Sequence[Member]) -> Member:
        """A model that failed is left out."""
        models = [fit.model for fit in fits if not isinstance(fit.model, Constant)]
        return fits[0]._replace(model=self.combine(models)) if models else fits[0]

    def stack_size(self, X: Data) -> int:
        return self.learner.stack_size(X)

    def unusable(self, X: Data) -> np.ndarray:
        return self.learner.unusable(X)

    def check(self, X: Data, classes: Classes) -> None:
        self.learner.check(X, classes)

    def fitted_parts(self) -> list[str]:
        return self.learner.fitted_parts()

    def quick(self) -> Learner:
        quick = self.learner.quick()
        return self if quick is self.learner else replace(self, learner=quick)

    def settings(self) -> Any:
        return self.learner.settings(), self.n_models

    def stamp(self, trial: Any) -> Any:
        return self.learner.stamp(trial)
