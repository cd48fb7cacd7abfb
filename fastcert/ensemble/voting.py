"""What every certifiable ensemble can do once fitted: vote, predict and certify."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d, gen_even_slices

from fastcert import api
from fastcert._runtime.effort import Effort
from fastcert.ensemble.banks import Bank, Members, Poll
from fastcert.ensemble.data import Data, class_indices
from fastcert.ensemble.failures import report_failures
from fastcert.ensemble.frozen.bank import FrozenBank
from fastcert.ensemble.jobs import job_count, run_tasks
from fastcert.ensemble.labels import Classes
from fastcert.ensemble.predictions import Predictions
from fastcert.ensemble.serving import answer, voters
from fastcert.files.npz import save_votes
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN
from fastcert.records.provenance import Provenance
from fastcert.results import Certificate, Curve


class Polling:
    """Mixin for an ensemble whose prediction is the very vote that is certified."""

    aggregation: str
    n_jobs: int | None
    estimators_: Members
    reach_: dict[str, Any]
    _classes: Classes
    _provenance: Provenance
    _n_learners: int

    def _test_data(self, X: Any) -> Data:
        raise NotImplementedError

    def _labels(self, X: Data, y: ArrayLike | None) -> np.ndarray | None:
        """`y` as ballots hold it, checked before any member is asked to vote."""
        raise NotImplementedError

    def _ballots(self, poll: Poll, labels: np.ndarray | None, provenance: Provenance | None) -> Ballots:
        raise NotImplementedError

    def certify(
        self, X: Any, y: ArrayLike | None = None, r: int | Iterable[int] | None = None, **options: Any
    ) -> Certificate | Curve:
        """Bound how many of `predict(X)` survive any `r` edits of the training set.

        With `y` they must stay correct, and without it unchanged. One budget gives a certificate; several,
        or none for a grid that covers them all, give a curve. `options` go to `fastcert.certify`.
        """
        options.setdefault("n_jobs", self.n_jobs)
        return certify_at(self._election(X, y), r, **self.reach_, **options)

    def save_votes(
        self,
        path: str | os.PathLike[str],
        X: Any,
        y: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        """Write an .npz for `fastcert bound`. It holds rankings if the aggregation is `runoff`.

        The samples' `ids` and any `provenance` are recorded in it, beside the ensemble's own settings.
        """
        save_ballots(path, self._election(X, y, provenance), self.reach_, ids)

    def predict_certified(self, X: Any, **options: Any) -> Predictions:
        """Each sample's prediction, and its radius: a number of edits that cannot change it.

        Args:
            X: The samples.
            **options: `threat="modify"` counts rows changed in place. For a regression, `r` asks for the
                interval that a prediction cannot leave, and `tolerance` or `relative_tolerance` for a radius.
        """
        ballots, effort = self._election(X), Effort(job_count(self.n_jobs))
        return answer(ballots, self._classes.names, effort, self.estimators_, **self.reach_, **options)

    def _election(self, X: Any, y: ArrayLike | None = None, provenance: Provenance | None = None) -> Ballots:
        X = self._test_data(X)
        labels = self._labels(X, y)
        return self._ballots(self._poll(X, ranked=self.aggregation == "runoff"), labels, provenance)

    def _poll(self, X: Data, *, ranked: bool) -> Poll:
        banks, polls = voters(self.estimators_, X), dict[int, Poll]()
        if isinstance(banks[0], FrozenBank):
            return banks[0].votes(X, ranked=ranked, jobs=job_count(self.n_jobs))
        shares = gen_even_slices(len(banks), job_count(self.n_jobs))
        tasks = (partial(_vote, share.start, banks[share], X, ranked) for share in shares)
        run_tasks(tasks, self.n_jobs, polls.update, exact=banks[0].exact)
        poll = Poll.join([polls[first] for first in sorted(polls)])
        if len(poll.failures) > len(self.estimators_.failures()):
            report_failures(poll.failures, self._n_learners, len(self.estimators_))
        return poll

    def _account(self, poll: Poll, provenance: Provenance | None) -> Provenance:
        failed = (("failed members", str(len(poll.failures))),) if poll.failures else ()
        return merged(merged(self._provenance, Provenance(facts=failed)), provenance)


class Voting(Polling):
    """The same, for members that vote for classes."""

    classes_: np.ndarray

    def votes(self, X: Any) -> np.ndarray:
        """Each member's prediction as an index into `classes_`, of shape (samples, members).

        An abstention is `len(classes_)`.
        """
        return self._poll(self._test_data(X), ranked=False).ballots

    def rankings(self, X: Any) -> np.ndarray:
        """Each member's order of the classes, of shape (samples, members, classes). Higher is better.

        A member gives 0 to every class if it abstains and, unless the classes were declared, to each class
        that it never saw.
        """
        return self._poll(self._test_data(X), ranked=True).ballots

    def predict(self, X: Any) -> np.ndarray:
        """The winner of the members' vote. A tie goes to the class that comes first in `classes_`."""
        winners = api.predict(self._election(X), aggregation=self.aggregation)
        return self.classes_[winners]

    def _labels(self, X: Data, y: ArrayLike | None) -> np.ndarray | None:
        return checked_labels(X, y, self.classes_)

    def _ballots(self, poll: Poll, labels: np.ndarray | None, provenance: Provenance | None) -> Ballots:
        """The votes are indices, even where the classes are numbers."""
        classes, votes, scores = self._classes, poll.ballots, None
        if votes.ndim == 3:
            votes, scores = votes.argmax(axis=2).astype(classes.dtype), votes
            votes[~scores.any(axis=2)] = len(classes)
        return Ballots(
            np.ascontiguousarray(votes),
            labels,
            tuple(map(str, classes.names)),
            scores,
            len(classes),
            aggregation=self.aggregation,
            abstain=len(classes) if votes.max() == len(classes) else None,
            open_classes=classes.open,
            provenance=self._account(poll, provenance),
        )


def _vote(first: int, banks: Sequence[Bank], X: Data, ranked: bool) -> dict[int, Poll]:
    return {first: Poll.join([bank.votes(X, ranked=ranked) for bank in banks])}


def merged(own: Provenance, given: Provenance | None) -> Provenance:
    """Both accounts. Where they name the same fact, `given` has the last word."""
    given = given or Provenance()
    facts = tuple(dict(own.facts + given.facts).items())
    return Provenance(own.trusted + given.trusted, facts, own.reading + given.reading)


def checked_labels(X: Data, y: ArrayLike | None, classes: np.ndarray) -> np.ndarray | None:
    """The class indices of `y`, checked before any member is asked to vote."""
    if y is None:
        return None
    labels = class_indices(column_or_1d(y), classes)
    if len(labels) != X.shape[0]:
        raise ValueError(f"there are {len(labels)} labels for {X.shape[0]} test samples")
    return labels.astype(np.int64)


def save_ballots(
    path: str | os.PathLike[str], ballots: Ballots, reach: dict[str, Any], ids: ArrayLike | None
) -> None:
    real = ballots.aggregation == MEDIAN
    save_votes(
        path,
        votes=ballots.votes if not real and (ballots.scores is None or ballots.abstain) else None,
        predictions=ballots.votes if real else None,
        scores=ballots.scores,
        labels=ballots.labels,
        classes=ballots.classes,
        aggregation=ballots.aggregation,
        abstain=ballots.abstain,
        open_classes=ballots.open_classes,
        ids=ids,
        provenance=ballots.provenance,
        **reach,
    )


def certify_at(ballots: Ballots, r: int | Iterable[int] | None, **options: Any) -> Certificate | Curve:
    """A certificate for one budget, and otherwise a curve."""
    function: Callable[..., Any] = api.lower_bound if np.isscalar(r) else api.certify
    return function(ballots, r, **options)


def certified_scorer(r: int, **options: Any) -> Callable[..., float]:
    """A scorer for `GridSearchCV` and the like: the share of samples proven correct after any `r` edits."""
    return partial(_certified_accuracy, r=r, **options)


def _certified_accuracy(ensemble: Any, X: Any, y: ArrayLike, *, r: int, **options: Any) -> float:
    if not hasattr(ensemble, "certify"):
        raise TypeError(
            f"a {type(ensemble).__name__} cannot be certified; use a CertifiedBaggingClassifier, "
            "with any preprocessing inside its estimator"
        )
    certificate = ensemble.certify(X, y, r, **options)
    assert isinstance(certificate, Certificate)
    return certificate.lower / certificate.n_samples
