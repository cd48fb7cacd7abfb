"""Certify a scikit-learn bagging ensemble or random forest that is already fitted."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcert._runtime.arguments import check_choice
from fastcert.ensemble.banks import Bank, Learner, Members, Subset
from fastcert.ensemble.data import Data, class_indices
from fastcert.ensemble.designs import Design, Listed, membership
from fastcert.ensemble.failures import report_failures
from fastcert.ensemble.labels import Classes
from fastcert.ensemble.learners.estimators import SklearnLearner
from fastcert.ensemble.learners.models import Constant, Member, ModelBank, Recoded
from fastcert.ensemble.learners.prefit import trusted_parts
from fastcert.ensemble.training import Training
from fastcert.ensemble.vetting import ENSEMBLES, TREES, doubt_about_draws, doubt_about_member
from fastcert.ensemble.voting import Voting
from fastcert.records.names import AGGREGATIONS
from fastcert.records.provenance import Provenance


class MajorityVote(Voting):
    """The members' vote in a fitted `BaggingClassifier`, `RandomForestClassifier` or `ExtraTreesClassifier`.

    Their own `predict` averages probabilities, and no certificate covers it: deploy this `predict` instead.
    The design is `bootstrap`, so an edit is a training row modified in place.

    Args:
        ensemble: The fitted ensemble. As it stands, it is accepted only if it is known that no member
            depends on a row that it did not draw.
        refit: The training data `(X, y)`, from which each member is fitted again on its own rows alone,
            without sample weights. Where the recorded subsets are in doubt, new ones are drawn.
        aggregation: `plurality` or `runoff`.
        n_jobs: How many members to fit or poll at once, as in joblib.
        trusted: With `refit`, as for `CertifiedBaggingClassifier`.

    Raises:
        ValueError: If the ensemble needs `refit`. The message says why.
    """

    def __init__(
        self,
        ensemble: Any,
        *,
        refit: tuple[Any, ArrayLike] | None = None,
        aggregation: str = "plurality",
        n_jobs: int | None = None,
        trusted: bool = False,
    ) -> None:
        if not isinstance(ensemble, ENSEMBLES):
            raise ValueError(f"only bagging and forest classifiers record their subsets, not {ensemble!r}")
        check_is_fitted(ensemble)
        if getattr(ensemble, "n_outputs_", 1) != 1 or len(ensemble.classes_) < 2:
            raise ValueError("the ensemble must have one output, with at least two classes")
        check_choice("aggregation", aggregation, AGGREGATIONS)
        self.ensemble, self.aggregation, self.n_jobs = ensemble, aggregation, n_jobs
        self.classes_, self._classes = ensemble.classes_, Classes(ensemble.classes_, open=True)
        self._n_learners = len(ensemble.estimators_)
        self._provenance = Provenance(facts=(("ensemble", type(ensemble).__name__),))
        if refit is None:
            self._adopt()
        else:
            self._refit(self._test_data(refit[0]), class_indices(np.ravel(refit[1]), self.classes_), trusted)

    def _adopt(self) -> None:
        def refuse(doubt: str | None) -> None:
            if doubt:
                raise ValueError(
                    f"one row may reach every member of this ensemble: {doubt}; "
                    "pass refit=(X, y) to fit each on its own rows"
                )

        ensemble, banks = self.ensemble, []
        refuse(doubt_about_draws(ensemble))
        subsets = ensemble.estimators_samples_
        for number, (model, rows) in enumerate(zip(ensemble.estimators_, subsets, strict=True)):
            refuse(doubt_about_member(model, rows))
            # A tree lists every class, drawn or not.
            seen = np.flatnonzero(model.tree_.value[0, 0]) if type(model) in TREES else model.classes_
            voter = _OnColumns(Recoded(model, self.classes_), _columns(ensemble, number))
            banks.append(ModelBank([Member(number, number, seen, voter)], self._classes))
        self.estimators_, self.estimators_samples_ = Members(banks), subsets
        self.reach_ = {"design": "bootstrap", "membership": membership(subsets, ensemble._n_samples)}

    def _refit(self, X: Data, labels: np.ndarray, trusted: bool) -> None:
        ensemble, size = self.ensemble, len(self.ensemble.estimators_)
        n_rows = getattr(ensemble, "_n_samples", len(labels))
        if not X.shape[0] == len(labels) == n_rows:
            raise ValueError(f"refit needs the {n_rows} training rows, in their first order")
        if doubt_about_draws(ensemble):
            drawn = ensemble.max_samples or 1.0
            share = drawn / n_rows if isinstance(drawn, int | np.integer) else drawn
            design = Design("bootstrap", size, min(1.0, float(share)))
        else:
            design = Listed("bootstrap", size, 1, held=tuple(ensemble.estimators_samples_), n_held=n_rows)
        learner = _Refitter(ensemble)
        self._provenance = Provenance(trusted_parts(learner.fitted_parts(), trusted), self._provenance.facts)
        training = Training(learner, design, X, labels, self._classes)
        banks: dict[range, Bank] = {}
        training.run(banks.__setitem__, n_jobs=self.n_jobs, progress=False)
        self.estimators_, self.reach_ = Members([banks[stack] for stack in training.stacks]), training.reach
        self.estimators_samples_, self._n_learners = training.rows, len(training.learners)
        report_failures(self.estimators_.failures(), self._n_learners, size)

    def _test_data(self, X: Any) -> Data:
        validate_data(self.ensemble, X, reset=False, skip_check_array=True)
        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)


class _Refitter(Learner):
    """Fits the ensemble's kind of member again, each on the columns that it had."""

    def __init__(self, ensemble: Any) -> None:
        member = clone(ensemble.estimators_[0])
        if weights := getattr(ensemble, "class_weight", None):
            member.set_params(class_weight="balanced" if isinstance(weights, str) else weights)
        self.learner = SklearnLearner(member)
        self.columns = list(map(partial(_columns, ensemble), range(len(ensemble.estimators_))))

    def check(self, X: Data, classes: Classes) -> None:
        self.learner.check(X, classes)

    def fitted_parts(self) -> list[str]:
        return self.learner.fitted_parts()

    def fit_stack(self, subsets: Any, classes: Classes) -> Bank:
        subset: Subset = subsets[0]
        columns = self.columns[subset.member]
        bank = self.learner.fit_stack([subset._replace(X=subset.X[:, columns])], classes)
        if not isinstance(bank[0], Constant):
            bank.members[0] = bank.members[0]._replace(model=_OnColumns(bank[0], columns))
        return bank


def _columns(ensemble: Any, member: int) -> np.ndarray | slice:
    return ensemble.estimators_features_[member] if hasattr(ensemble, "estimators_features_") else slice(None)


@dataclass(eq=False)
class _OnColumns:
    """A model that was fitted on some of the columns."""

    model: Any
    columns: np.ndarray | slice

    @property
    def classes_(self) -> np.ndarray:
        return self.model.classes_

    def __getattr__(self, name: str) -> Any:
        if name not in ("predict", "decision_function", "predict_proba"):
            raise AttributeError(name)
        method = getattr(self.model, name)
        return lambda X: method(X[:, self.columns])
