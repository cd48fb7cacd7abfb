"""The scikit-learn classifier."""

import os
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_regressor
from sklearn.tree import DecisionTreeClassifier

from fastcert._runtime.arguments import check_choice
from fastcert.ensemble.bagging import Bagging
from fastcert.ensemble.banks import Learner
from fastcert.ensemble.encoders import Encoder
from fastcert.ensemble.learners.boosted import Averaged
from fastcert.ensemble.learners.estimators import SklearnLearner
from fastcert.ensemble.learners.linear import KINDS, LinearLearner
from fastcert.ensemble.voting import Voting
from fastcert.records.names import AGGREGATIONS


class CertifiedBaggingClassifier(Voting, ClassifierMixin, Bagging):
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
        membership: A design of your own: a matrix, dense or sparse, with a column for each member. It takes
            the place of `n_estimators` and `max_samples`. Under `bootstrap` it says how often each member
            gets each training row, and under `finite` which members each hash bucket feeds.
        n_averaged: How many models each member averages, all fitted on its rows: boosted DPA, or DPA*.
        encoder: A frozen Hugging Face model for texts or images: its name, its folder or an `Encoder`.
            The members learn from its features, and the certificate's terms say that it is trusted.
        classes: Every class, in tie order. A row with any other label is set aside. By default they are the
            sorted training labels, or the categories of an ordered `Categorical`, and the certificate
            allows for edits that bring a new class.
        aggregation: `plurality` or `runoff`.
        random_state: A whole number that fixes the hash and the members' seeds.
        member_seed: Fixes the members' seeds instead, and leaves their rows to `random_state`.
        n_jobs: How many members to fit or poll at once, as in joblib. It changes no vote.
        trusted: Declare that the parts of `estimator` that are already fitted, such as a `FrozenEstimator`
            or a pretrained network, learnt from nothing that the attacker can edit. Otherwise they
            are refused.
        verbose: Whether to show a progress bar while training.

    Attributes:
        estimators_: The fitted members, as a sequence.
        estimators_samples_: The positions in `X` of each member's rows, in the order that it saw them.
        classes_: The classes, in tie order.
        encoder_: The encoder at the exact revision that was used, or None.
        reach_: What one edit controls, as keywords for `fastcert.certify`.
    """

    _combine = Averaged

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        design: str = "partition",
        max_samples: float | None = None,
        membership: Any = None,
        n_averaged: int = 1,
        encoder: Encoder | str | os.PathLike[str] | None = None,
        classes: ArrayLike | None = None,
        aggregation: str = "plurality",
        random_state: int = 0,
        member_seed: int | None = None,
        n_jobs: int | None = None,
        trusted: bool = False,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.design = design
        self.max_samples = max_samples
        self.membership = membership
        self.n_averaged = n_averaged
        self.encoder = encoder
        self.classes = classes
        self.aggregation = aggregation
        self.random_state = random_state
        self.member_seed = member_seed
        self.n_jobs = n_jobs
        self.trusted = trusted
        self.verbose = verbose

    def _member(self) -> Any:
        if self.estimator is None:
            return DecisionTreeClassifier() if self.encoder is None else LinearLearner()
        return LinearLearner(self.estimator) if isinstance(self.estimator, str) else self.estimator

    def _learner(self) -> Learner:
        check_choice("aggregation", self.aggregation, AGGREGATIONS)
        member = self._member()
        if isinstance(member, LinearLearner):
            check_choice("estimator", member.kind, KINDS)
        if isinstance(member, Learner):
            return member
        if not hasattr(member, "fit") or (isinstance(member, BaseEstimator) and is_regressor(member)):
            raise ValueError(f"estimator must be a classifier or a TorchLearner, not {type(member).__name__}")
        return SklearnLearner(clone(member))

    def _declared(self) -> ArrayLike | None:
        return self.classes
