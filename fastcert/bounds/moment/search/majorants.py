"""The arrays in which the samples' majorants are fitted."""

from typing import NamedTuple

import numpy as np


class Samples(NamedTuple):
    starts: np.ndarray
    """Where each sample's constraints begin."""
    weight: np.ndarray
    back: np.ndarray
    """How many constraints earlier each constraint's parent is. A sample's first constraint has 0."""


class Majorants(NamedTuple):
    """For each sample, a quadratic in the lines l_k = base + slope_k * U_k that bounds its flip."""

    base: np.ndarray
    """In: a vector for each sample, the constant 1 unless it `has_rlt`."""
    has_rlt: np.ndarray
    extra: np.ndarray
    """In: what the RLT multipliers add to the sample's bound."""
    slope: np.ndarray
    correlation: np.ndarray
    blend: np.ndarray
    response: np.ndarray
    """Out: half the gradient of a sample's bound in its base."""
    value: np.ndarray
    """Out: each sample's bound before it is capped at 1. The further past 1, the more surely it is lost."""
