"""What every certifiable ensemble can do once fitted: vote, predict and certify."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d, gen_even_slices
from sklearn.utils.parallel import Parallel, delayed

from fastcert import api
from fastcert.ensemble.data import Data, class_indices
from fastcert.ensemble.members import ballot, one_thread
from fastcert.files.npz import save_votes
from fastcert.results import Certificate, Curve
from fastcert.votes import Ballots


class Voting:
    """Mixin for an ensemble whose prediction is the very vote that is certified."""

    aggregation: str
    n_jobs: int | None
    classes_: np.ndarray
    estimators_: list[Any]
    reach_: dict[str, Any]

    def _test_data(self, X: Any) -> Data:
        raise NotImplementedError

    def votes(self, X: Any) -> np.ndarray:
        """Each member's prediction as an index into `classes_`, of shape (samples, members)."""
        return np.stack(self._poll(self._test_data(X), ranked=False), axis=1)

    def rankings(self, X: Any) -> np.ndarray:
        """Each member's order of the classes, of shape (samples, members, classes). Higher is better."""
        return np.stack(self._poll(self._test_data(X), ranked=True), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """The winner of the members' vote. A tie goes to the class that comes first in `classes_`."""
        winners = api.predict(self._election(X), aggregation=self.aggregation)
        return self.classes_[winners]

    def certify(
        self, X: Any, y: ArrayLike | None = None, r: int | Iterable[int] | None = None, **options: Any
    ) -> Certificate | Curve:
        """Bound how many of `predict(X)` survive any `r` edits of the training set.

        With `y` they must stay correct, and without it unchanged. One budget gives a certificate; several,
        or none for a grid that covers them all, give a curve. `options` go to `fastcert.certify`.
        """
        function: Callable[..., Any] = api.lower_bound if np.isscalar(r) else api.certify
        options.setdefault("n_jobs", self.n_jobs)
        return function(self._election(X, y), r, aggregation=self.aggregation, **self.reach_, **options)

    def save_votes(self, path: str | os.PathLike[str], X: Any, y: ArrayLike | None = None) -> None:
        """Write an .npz for `fastcert bound`. It holds rankings if the aggregation is `runoff`."""
        save_ballots(path, self._election(X, y), self.reach_)

    def _election(self, X: Any, y: ArrayLike | None = None) -> Ballots:
        X = self._test_data(X)
        labels = checked_labels(X, y, self.classes_)
        return gather(self._poll(X, ranked=self.aggregation == "runoff"), labels, self.classes_)

    def _poll(self, X: Data, *, ranked: bool) -> list[np.ndarray]:
        shares = gen_even_slices(len(self.estimators_), effective_n_jobs(self.n_jobs))
        tasks = (delayed(partial(_ballots, self.estimators_[s], X, self.classes_, ranked))() for s in shares)
        with one_thread():
            return [each for share in Parallel(self.n_jobs)(tasks) for each in share]


def _ballots(members: Sequence[Any], X: Data, classes: np.ndarray, ranked: bool) -> list[np.ndarray]:
    with one_thread():
        return [ballot(member, X, classes, ranked=ranked) for member in members]


def checked_labels(X: Data, y: ArrayLike | None, classes: np.ndarray) -> np.ndarray | None:
    """The class indices of `y`, checked before any member is asked to vote."""
    if y is None:
        return None
    labels = class_indices(column_or_1d(y), classes)
    if len(labels) != X.shape[0]:
        raise ValueError(f"there are {len(labels)} labels for {X.shape[0]} test samples")
    return labels.astype(np.int64)


def gather(ballots: Sequence[np.ndarray], labels: np.ndarray | None, classes: np.ndarray) -> Ballots:
    """The members' votes or rankings side by side. They are indices, even where the classes are numbers."""
    stacked = np.stack(ballots, axis=1)
    votes, scores = (stacked, None) if stacked.ndim == 2 else (stacked.argmax(axis=2), stacked)
    return Ballots(votes.astype(stacked.dtype, "C"), labels, tuple(map(str, classes)), scores, len(classes))


def save_ballots(path: str | os.PathLike[str], ballots: Ballots, reach: dict[str, Any]) -> None:
    votes = ballots.votes if ballots.scores is None else None
    save_votes(
        path, votes=votes, scores=ballots.scores, labels=ballots.labels, classes=ballots.classes, **reach
    )


def certified_scorer(r: int, **options: Any) -> Callable[..., float]:
    """A scorer for `GridSearchCV` and the like: the share of samples proven correct after any `r` edits."""
    return partial(_certified_accuracy, r=r, **options)


def _certified_accuracy(ensemble: Any, X: Any, y: ArrayLike, *, r: int, **options: Any) -> float:
    if not isinstance(ensemble, Voting):
        raise TypeError(
            f"a {type(ensemble).__name__} cannot be certified; use a CertifiedBaggingClassifier, "
            "with any preprocessing inside its estimator"
        )
    certificate = ensemble.certify(X, y, r, **options)
    assert isinstance(certificate, Certificate)
    return certificate.lower / certificate.n_samples
