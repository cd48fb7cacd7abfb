"""What the bagged classifier and regressor share: from settings and rows to fitted members."""

import os
from functools import partial
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcert._runtime.arguments import as_whole
from fastcert._runtime.signals import sigterm_as_ctrl_c
from fastcert.ensemble.banks import Bank, Learner, Members, Poll
from fastcert.ensemble.checkpoints import Checkpoints, claim
from fastcert.ensemble.data import Data, as_data
from fastcert.ensemble.designs import Design, Positions, as_design
from fastcert.ensemble.directions import NO_DIRECTION
from fastcert.ensemble.encoders import Encoder, as_encoder
from fastcert.ensemble.failures import report_failures
from fastcert.ensemble.frozen.freezing import obstacle
from fastcert.ensemble.labels import Classes
from fastcert.ensemble.learners.boosted import Averaged, Boosted, Mean
from fastcert.ensemble.learners.linear import LinearLearner
from fastcert.ensemble.learners.prefit import trusted_parts
from fastcert.ensemble.rows import read_rows, unit_of
from fastcert.ensemble.saving import parts
from fastcert.ensemble.serving import voters
from fastcert.ensemble.sources.source import Source
from fastcert.ensemble.training import Training
from fastcert.ensemble.voting import Polling, merged, save_ballots
from fastcert.files.atomic import check_writable
from fastcert.records.provenance import Provenance


class Bagging(Polling, MetaEstimatorMixin, BaseEstimator):
    """A subclass stores the settings, and says what its members are and what their ballots mean."""

    n_estimators: int
    design: str
    max_samples: float | None
    membership: Any
    n_averaged: int
    encoder: Encoder | str | os.PathLike[str] | None
    random_state: int
    member_seed: int | None
    trusted: bool
    verbose: bool
    _combine: ClassVar[type[Averaged | Mean]]

    def _member(self) -> Any:
        """`estimator`, or the default."""
        raise NotImplementedError

    def _learner(self) -> Learner:
        raise NotImplementedError

    def _declared(self) -> ArrayLike | Classes | None:
        """The classes, if they are fixed beforehand, or `NUMBERS`."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        *,
        keys: ArrayLike | None = None,
        unit: str | None = None,
        positions: Positions | None = None,
    ) -> Self:
        """Fit every member.

        Args:
            X: An array, a sparse matrix, a DataFrame or a list of documents; or an encoder's input.
            y: The labels, or a regression's targets.
            keys: Each row's contributor, which is hashed in place of its content. A budget then counts
                contributors, however many rows each writes. A row with no key is set aside.
            unit: "row" if the keys only name rows, as a hash of the raw input behind an embedding does.
            positions: If rows of a table were set aside, the position of each that is left and the table's
                length. A bootstrap draws from the whole table, so that one bad row shifts no other.
        """
        training = self._plan(X, y, keys, unit, positions)
        banks: dict[range, Bank] = {}
        training.run(banks.__setitem__, n_jobs=self.n_jobs, progress=self.verbose)
        members = Members([banks[stack] for stack in training.stacks])
        report_failures(members.failures(), self._n_learners, len(members))
        self.estimators_, self.estimators_samples_ = members, training.rows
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
            positions: As for `fit`.

        Raises:
            ValueError: If another run is writing `path`.
        """
        check_writable(path)
        with sigterm_as_ctrl_c(), claim(path) as folder:
            ensemble = clone(self)
            training = ensemble._plan(X, y, keys, unit, positions)
            X_test = ensemble._samples(X_test)
            labels = ensemble._labels(X_test, y_test)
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
                report_failures(poll.failures, ensemble._n_learners, len(training.rows))
            except ValueError:
                saved.clear()
                raise
            ballots = ensemble._ballots(poll, labels, provenance)
            save_ballots(path, ballots, ensemble.reach_, ids)
            saved.clear()

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        source: Source | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        """Write the fitted ensemble as plain arrays, for `load_model` and `fastcert predict`.

        Args:
            path: The file to write, whole or not at all.
            source: How `fastcert train` turned a file's rows into `X`.
            provenance: What to record about the data, beside the ensemble's own settings.

        Raises:
            ValueError: If the members are of a kind that cannot be saved. `check_savable` tells beforehand.
        """
        check_is_fitted(self, "estimators_")
        (members, of_members), (reach, of_reach) = (
            parts.bank_parts(voters(self.estimators_)),
            parts.reach_parts(self.reach_),
        )
        header = {"aggregation": self.aggregation, "source": source, **of_members, **of_reach}
        parts.save(
            path,
            self,
            self._classes,
            members | reach,
            provenance=merged(self._provenance, provenance),
            **header,
        )

    def check_savable(self) -> None:
        """Raise ValueError if `save` would refuse these members, without waiting for a fit."""
        member = self._member()
        part = obstacle(self._combine([member]) if self.n_averaged > 1 else member)
        if part and not isinstance(member, LinearLearner):
            raise parts.unsavable(part)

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
        learner, unit = self._boosted(), unit_of(keys, unit, design.name)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        self.encoder_ = encoder = None if self.encoder is None else as_encoder(self.encoder)
        X = X if encoder else self._validate(X, reset=True)
        rows = read_rows(X, y, self._declared(), keys=keys, encoder=encoder, progress=self.verbose)
        rows.set_aside(learner.unusable(rows.X), NO_DIRECTION)
        training = Training(
            learner, design, rows.X, rows.labels, rows.classes, positions, rows.keys, self.member_seed
        )
        # Only now has the learner checked its settings, without which it cannot be searched.
        trusted = trusted_parts(learner.fitted_parts(), self.trusted)
        member = self._member()
        name = repr(member) if isinstance(member, LinearLearner) else type(member).__name__
        facts = ("member", name), ("seed", str(self.random_state)), *rows.facts
        if self.member_seed is not None:
            facts += (("members' seed", str(self.member_seed)),)
        if self.n_averaged > 1:
            facts += (("models averaged in each member", str(self.n_averaged)),)
        source = encoder.provenance if encoder else Provenance()
        self._provenance = Provenance(source.trusted + trusted, source.facts + facts)
        self._classes, self._n_learners = rows.classes, len(training.learners)
        if len(rows.classes):
            self.classes_ = rows.classes.names
        self.reach_ = training.reach | ({} if unit == "row" else {"unit": unit})
        return training

    def _design(self) -> Design:
        return as_design(self.design, self.n_estimators, self.max_samples, self.random_state, self.membership)

    def _boosted(self) -> Learner:
        learner, n_models = self._learner(), as_whole("n_averaged", self.n_averaged, least=1)
        if n_models > 1 and learner.exact:
            raise ValueError("these members draw nothing at random, so there is nothing to average")
        return Boosted(learner, n_models, self._combine) if n_models > 1 else learner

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
    return voters(Members([bank]), X)[0].votes(X, ranked=ranked)
