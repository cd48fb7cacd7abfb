"""Validate the real outputs of a regression ensemble."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastcert.files.cells import as_array
from fastcert.files.limits import check_size
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN


def as_outputs(outputs: Any, labels: Any = None) -> Ballots:
    """Ballots that hold (samples, members) real numbers, which may be infinite or NaN, and finite labels."""
    if not isinstance(outputs, Ballots):
        array = _real(outputs, "predictions")
        if array.ndim != 2 or not array.size:
            raise ValueError(f"predictions must have shape (samples, members), not {array.shape}")
        check_size("predictions", array.shape, array.itemsize)
        outputs = Ballots(array, aggregation=MEDIAN)
    if outputs.aggregation != MEDIAN:
        raise ValueError("a tolerance is for regression, but these are votes for classes")
    if labels is None:
        return outputs
    truth = _real(labels, "labels").astype(np.float64)
    if truth.shape not in ((outputs.n_samples,), (outputs.n_samples, 1)):
        raise ValueError(f"there are labels of shape {truth.shape} for {outputs.n_samples:,} samples")
    if not np.isfinite(truth).all():
        raise ValueError(f"labels[{np.isfinite(truth).argmin()}] is not a finite number")
    return replace(outputs, labels=truth.ravel())


def _real(values: Any, what: str) -> np.ndarray:
    array = as_array(values, what)
    if array.dtype.kind not in "iuf" or array.itemsize > 8:
        raise ValueError(f"{what} must be real numbers of at most 64 bits, not {array.dtype}")
    return array
