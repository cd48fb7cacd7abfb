"""The scikit-learn estimator."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_regressor
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcert._runtime.arguments import check_choice
from fastcert._runtime.signals import sigterm_as_ctrl_c
from fastcert.ensemble.banks import Bank, Learner, Members, Poll
from fastcert.ensemble.checkpoints import Checkpoints, claim
from fastcert.ensemble.data import Data, as_data
from fastcert.ensemble.designs import Design, Positions
from fastcert.ensemble.directions import NO_DIRECTION
from fastcert.ensemble.encoders import Encoder, as_encoder
from fastcert.ensemble.failures import report_failures
from fastcert.ensemble.learners.estimators import SklearnLearner
from fastcert.ensemble.learners.linear import KINDS, LinearLearner
from fastcert.ensemble.learners.prefit import trusted_parts
from fastcert.ensemble.rows import read_rows, unit_of
from fastcert.ensemble.training import Training
from fastcert.ensemble.voting import Voting, checked_labels, save_ballots
from fastcert.files.atomic import check_writable
from fastcert.records.names import AGGREGATIONS
from fastcert.records.provenance import Provenance


class CertifiedBaggingClassifier(Voting, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A bagged ensemble whose predictions can be certified against data poisoning.

    Each member depends on its own subset, its index and any declared classes, and on nothing else. So all
    preprocessing belongs inside `estimator`: a scaler fitted on the whole training set would let one row
    reach every member.

    Args:
        estimator: A scikit-learn classifier or Pipeline, a `TorchLearner`, or a `LinearLearner` or its kind:
            "centroid", "ridge" or "auto". By default a decision tree or, with an encoder, "auto".
            Each member's `random_state` parameters, and the global random generators, are seeded from
            its index.
        n_estimators: The number of members.
        design: `partition`, `hash`, `finite` or `bootstrap`.
        max_samples: The share of the rows that each member sees, for every design but `partition`.
        encoder: A frozen Hugging Face model for texts or images: its name, its folder or an `Encoder`.
            The members learn from its features, and the certificate's terms say that it is trusted.
        classes: Every class, in tie order. A row with any other label is set aside. By default they are the
            sorted training labels, or the categories of an ordered `Categorical`, and the certificate
            allows for edits that bring a new class.
        aggregation: `plurality` or `runoff`.
        random_state: A whole number that fixes the hash and the members' seeds.
        n_jobs: How many members to fit or poll at once, as in joblib. It changes no vote.
        trusted: Declare that the parts of `estimator` that are already fitted, such as a `FrozenEstimator`
            or a pretrained network, learnt from nothing that the attacker can edit. Otherwise they
            are refused.
        verbose: Whether to show a progress bar while training.

    Attributes:
        estimators_: The fitted members, as a sequence.
        classes_: The classes, in tie order.
        encoder_: The encoder at the exact revision that was used, or None.
        reach_: What one edit controls, as keywords for `fastcert.certify`.
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        design: str = "partition",
        max_samples: float | None = None,
        encoder: Encoder | str | os.PathLike[str] | None = None,
        classes: ArrayLike | None = None,
        aggregation: str = "plurality",
        random_state: int = 0,
        n_jobs: int | None = None,
        trusted: bool = False,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.design = design
        self.max_samples = max_samples
        self.encoder = encoder
        self.classes = classes
        self.aggregation = aggregation
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.trusted = trusted
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, *, keys: ArrayLike | None = None, unit: str | None = None) -> Self:
        """Fit every member.

        Args:
            X: An array, a sparse matrix, a DataFrame or a list of documents; or an encoder's input.
            y: The labels.
            keys: Each row's contributor, which is hashed in place of its content. A budget then counts
                contributors, however many rows each writes. A row with no key is set aside.
            unit: "row" if the keys only name rows, as a hash of the raw input behind an embedding does.
        """
        training = self._plan(X, y, keys, unit)
        banks: dict[range, Bank] = {}
        training.run(banks.__setitem__, n_jobs=self.n_jobs, progress=self.verbose)
        members = Members([banks[stack] for stack in training.stacks])
        report_failures(members.failures(), self._n_learners, len(members))
        self.estimators_ = members
        return self

    def train_to_file(
        self,
        path: str | os.PathLike[str],
        X: Any,
        y: ArrayLike,
        X_test: Any,
        y_test: ArrayLike | None = None,
        *,
        keys: ArrayLike | None = None,
        unit: str | None = None,
        ids: ArrayLike | None = None,
        provenance: Provenance | None = None,
        positions: Positions | None = None,
    ) -> None:
        """Write what `fit(X, y).save_votes(path, X_test, y_test)` would, in a way that survives a kill.

        Each member votes as soon as it is fitted and is then dropped, so this estimator stays as it was.
        Its ballots wait in the folder `<path>.partial`, where the same call finds them again.

        Args:
            path: The .npz to write.
            X: The training rows.
            y: Their labels.
            X_test: The samples to vote on.
            y_test: Their labels.
            keys: As for `fit`.
            unit: As for `fit`.
            ids: A name for each test sample.
            provenance: What to record about the data, beside the ensemble's own settings.
            positions: If rows of a table were set aside, the position of each that is left and the table's
                length. A bootstrap draws from the whole table, so that one bad row shifts no other.

        Raises:
            ValueError: If another run is writing `path`.
        """
        check_writable(path)
        with sigterm_as_ctrl_c(), claim(path) as folder:
            ensemble = clone(self)
            training = ensemble._plan(X, y, keys, unit, positions)
            X_test = ensemble._samples(X_test)
            labels = checked_labels(X_test, y_test, ensemble.classes_)
            saved = Checkpoints(folder, training, X_test, self.aggregation)
            polls = saved.load()

            def keep(stack: range, poll: Poll) -> None:
                if not poll.failures:  # A failure is quick to repeat, and its cause may be mended by then.
                    saved.save(stack, poll)
                polls[stack] = poll

            vote = partial(_vote, X=X_test, ranked=self.aggregation == "runoff")
            training.run(keep, n_jobs=self.n_jobs, progress=self.verbose, then=vote, done=set(polls))
            poll = Poll.join([polls[stack] for stack in training.stacks])
            try:
                report_failures(poll.failures, ensemble._n_learners, self.n_estimators)
            except ValueError:
                saved.clear()
                raise
            ballots = ensemble._ballots(poll, labels, provenance)
            save_ballots(
                path, replace(ballots, ids=None if ids is None else np.asarray(ids)), ensemble.reach_
            )
            saved.clear()

    def _plan(
        self,
        X: Any,
        y: ArrayLike,
        keys: ArrayLike | None,
        unit: str | None,
        positions: Positions | None = None,
    ) -> Training:
        """Check the settings and the data, and record all that does not wait for the members."""
        # A fit that fails must not leave old members under a new design.
        self.__dict__.pop("estimators_", None)
        design = self._design()
        check_choice("aggregation", self.aggregation, AGGREGATIONS)
        learner, unit = self._learner(), unit_of(keys, unit, design.name)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        trusted = trusted_parts(learner.fitted_parts(), self.trusted)
        self.encoder_ = encoder = None if self.encoder is None else as_encoder(self.encoder)
        X = X if encoder else self._validate(X, reset=True)
        rows = read_rows(X, y, self.classes, keys=keys, encoder=encoder, progress=self.verbose)
        rows.set_aside(learner.unusable(rows.X), NO_DIRECTION)
        training = Training(learner, design, rows.X, rows.labels, rows.classes, positions, rows.keys)
        member = self._member()
        name = repr(member) if isinstance(member, LinearLearner) else type(member).__name__
        facts = ("member", name), ("seed", str(self.random_state)), *rows.facts
        source = encoder.provenance if encoder else Provenance()
        self._provenance = Provenance(source.trusted + trusted, source.facts + facts)
        self._classes, self._n_learners = rows.classes, len(training.learners)
        self.classes_ = rows.classes.names
        self.reach_ = training.reach | ({} if unit == "row" else {"unit": unit})
        return training

    def _design(self) -> Design:
        return Design(self.design, self.n_estimators, self.max_samples, self.random_state)

    def _member(self) -> Any:
        if self.estimator is None:
            return DecisionTreeClassifier() if self.encoder is None else LinearLearner()
        return LinearLearner(self.estimator) if isinstance(self.estimator, str) else self.estimator

    def _learner(self) -> Learner:
        member = self._member()
        if isinstance(member, LinearLearner):
            check_choice("estimator", member.kind, KINDS)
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
        return self._samples(X)

    def _samples(self, X: Any) -> Data:
        if self.encoder_:
            return self.encoder_(X, progress=self.verbose).whole()
        return self._validate(X, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags, member = super().__sklearn_tags__(), self._member()
        if self.encoder is not None or not isinstance(member, BaseEstimator):
            tags.no_validation = True
            return tags
        inputs = get_tags(member).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inputs.sparse, inputs.allow_nan
        tags.input_tags.positive_only = inputs.positive_only
        # A Pipeline's tags do not say what its first step accepts, so its input is left to it.
        tags.no_validation = any("__" in name for name in member.get_params())
        return tags


def _vote(bank: Bank, X: Data, ranked: bool) -> Poll:
    return bank.votes(X, ranked=ranked)
