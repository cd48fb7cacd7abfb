"""What a fitted ensemble works out once, so that it can answer for one sample in milliseconds."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from fastcert._runtime.arguments import as_whole
from fastcert._runtime.effort import Effort
from fastcert.ensemble.banks import Bank, Members
from fastcert.ensemble.data import Data
from fastcert.ensemble.frozen.freezing import freeze
from fastcert.ensemble.predictions import Predictions
from fastcert.problem.intervals import median_range
from fastcert.problem.pose import pose
from fastcert.problem.question import MembersQuestion
from fastcert.problem.reach import Reach
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN

_WIDEST_SPARSE = 4096
# Beside the members and not in them, so that a pickled estimator does not hold each member twice.
_VOTERS = WeakKeyDictionary[Members, Sequence[Bank]]()
_REACHES = WeakKeyDictionary[Members, Reach]()


def voters(members: Members, X: Data = None) -> Sequence[Bank]:
    """The banks that vote on `X`: one frozen bank, if the members can be frozen."""
    if sparse.issparse(X) and X.shape[1] > _WIDEST_SPARSE:  # Frozen members would make its rows dense.
        return members.banks
    if members not in _VOTERS:
        frozen = freeze(members.banks)
        _VOTERS[members] = members.banks if frozen is None else [frozen]
    return _VOTERS[members]


def answer(
    ballots: Ballots,
    classes: np.ndarray,
    effort: Effort,
    members: Members | None = None,
    *,
    r: int | None = None,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    **description: Any,
) -> Predictions:
    """Each sample's prediction and certificate, as `fastcert.radii` and `fastcert.intervals` give them."""
    real, within = ballots.aggregation == MEDIAN, tolerance is not None or relative_tolerance is not None
    if not real and (within or r is not None):
        raise ValueError("r and a tolerance are for regression; a class survives every r up to its radius")
    r = None if r is None else as_whole("r", r, least=0)
    question = pose(
        ballots,
        None,
        effort,
        tolerance=0 if real and not within else tolerance,
        relative_tolerance=relative_tolerance,
        reach=None if members is None else _REACHES.get(members),
        **description,
    )
    if members is not None:
        assert isinstance(question, MembersQuestion)
        _REACHES[members] = question.reach
        if real:
            low, high = (None, None) if r is None else median_range(question, r, effort)
            return Predictions(
                question.prediction, question.radii(effort) if within else None, question, r, low, high
            )
    return Predictions(classes[question.prediction], question.radii(effort), question)
