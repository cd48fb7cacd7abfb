"""Certify a scikit-learn bagging ensemble or random forest that is already fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from fastcert._runtime.arguments import check_choice
from fastcert.ensemble.data import Data, class_indices
from fastcert.ensemble.designs import membership
from fastcert.ensemble.members import Subset, constant_for
from fastcert.ensemble.voting import Voting
from fastcert.records.names import AGGREGATIONS


class MajorityVote(Voting):
    """The members' vote in a fitted `BaggingClassifier`, `RandomForestClassifier` or `ExtraTreesClassifier`.

    Their own `predict` averages probabilities, and no certificate covers it: deploy this `predict` instead.
    The design is `bootstrap`, so an edit is a training row modified in place.

    scikit-learn shows a member every row if it takes sample weights, giving weight zero to the rows not
    drawn. Trees ignore those rows, but other models do not: they take a scale or bins from them, or overflow
    on them. Such members are refused, unless `refit` gives the training data `(X, y)`, from which each is
    fitted again on its recorded rows alone.
    """

    def __init__(
        self,
        ensemble: Any,
        *,
        refit: tuple[Any, ArrayLike] | None = None,
        aggregation: str = "plurality",
        n_jobs: int | None = None,
    ) -> None:
        _check_ensemble(ensemble)
        check_choice("aggregation", aggregation, AGGREGATIONS)
        self.ensemble, self.aggregation, self.n_jobs = ensemble, aggregation, n_jobs
        self.classes_ = ensemble.classes_
        subsets, members = ensemble.estimators_samples_, ensemble.estimators_
        features = getattr(ensemble, "estimators_features_", [slice(None)] * len(members))
        if refit is None:
            _check_member(members[0])
        else:
            X, labels = self._test_data(refit[0]), class_indices(np.ravel(refit[1]), self.classes_)
            if not X.shape[0] == len(labels) == ensemble._n_samples:
                raise ValueError(f"refit needs the {ensemble._n_samples} training rows, in their first order")
            members = [
                _refit(member, Subset(index, 0, X[rows][:, columns], labels[rows]), len(self.classes_))
                for index, (member, rows, columns) in enumerate(zip(members, subsets, features, strict=True))
            ]
        self.estimators_ = [_Member(m, f, self.classes_) for m, f in zip(members, features, strict=True)]
        self.reach_ = {"design": "bootstrap", "membership": membership(subsets, ensemble._n_samples)}

    def _test_data(self, X: Any) -> Data:
        validate_data(self.ensemble, X, reset=False, skip_check_array=True)
        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)


@dataclass
class _Member:
    """A member that scikit-learn fitted on some of the columns, with class indices for labels."""

    model: Any
    columns: np.ndarray | slice
    classes: np.ndarray

    @property
    def classes_(self) -> np.ndarray:
        return self.classes[self.model.classes_.astype(int)]

    def predict(self, X: Data) -> np.ndarray:
        return self.classes[self.model.predict(X[:, self.columns]).astype(int)]

    def __getattr__(self, name: str) -> Any:
        if name not in ("decision_function", "predict_proba"):
            raise AttributeError(name)
        method = getattr(self.model, name)
        return lambda X: method(X[:, self.columns])


def _refit(member: Any, subset: Subset, n_classes: int) -> Any:
    return constant_for(subset, np.arange(n_classes)) or clone(member).fit(subset.X, subset.labels)


def _check_ensemble(ensemble: Any) -> None:
    if not isinstance(ensemble, BaggingClassifier | RandomForestClassifier | ExtraTreesClassifier):
        raise ValueError(f"only bagging and forest classifiers record their subsets, not {ensemble!r}")
    check_is_fitted(ensemble)
    if getattr(ensemble, "n_outputs_", 1) != 1 or len(ensemble.classes_) < 2:
        raise ValueError("the ensemble must have one output, with at least two classes")
    if getattr(ensemble, "class_weight", None) is not None:
        raise ValueError(
            "with class_weight, one flipped label can change every tree; fit the forest without it"
        )
    if ensemble.warm_start:
        raise ValueError("with warm_start, the recorded subsets may not be the ones that were used")


def _check_member(member: Any) -> None:
    weighted = has_fit_parameter(member, "sample_weight") or get_config()["enable_metadata_routing"]
    if weighted and not (isinstance(member, DecisionTreeClassifier) and member.class_weight != "balanced"):
        raise ValueError(
            f"scikit-learn showed each {type(member).__name__} every row, with weight zero on those not "
            "drawn, so one row can reach all of them; pass refit=(X, y) to fit each on its own rows"
        )
