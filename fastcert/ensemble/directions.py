"""Embeddings as directions, each a function of its own row alone, to the last bit."""

from math import prod, sqrt

import numpy as np
from sklearn.utils import check_array

from fastcert._kernels.directions import unit_rows
from fastcert._runtime.chunks import chunks
from fastcert.ensemble.data import Data

NO_DIRECTION = "a vector that is zero or not finite"
_BLOCK_CELLS = 2**20


def as_vectors(X: Data) -> np.ndarray:
    """`X` as a matrix of numbers, with a row that has more axes flattened."""
    try:
        array = check_array(X, ensure_all_finite=False, ensure_min_samples=0, allow_nd=True, input_name="X")
    except ValueError as error:
        cause = str(error).partition("\n")[0][:100]
        raise ValueError(
            f"X must hold vectors of numbers; texts and images need encoder= ({cause})"
        ) from None
    return array.reshape(len(array), prod(array.shape[1:]))


def directions(X: Data) -> np.ndarray:
    """Each row at length 1, in float32. A row that is all zeros, or not finite, gives zeros."""
    vectors = as_vectors(X)
    units = np.empty(vectors.shape, np.float32)
    dtype = np.float32 if vectors.dtype == np.float32 else np.float64
    for block in chunks(len(units), _BLOCK_CELLS // vectors.shape[1]):
        with np.errstate(over="ignore"):
            unit_rows(np.ascontiguousarray(vectors[block], dtype), units[block])
    return units


def blank(X: Data) -> np.ndarray:
    """Which rows have no direction."""
    vectors = as_vectors(X)
    return ~(vectors.any(axis=1) & np.isfinite(vectors).all(axis=1))


def grid_scale(width: int) -> int:
    """How long a vector may be so that, with its cells rounded, it is no longer than 2**12.

    By Cauchy-Schwarz, any partial sum of the product of two such vectors is a whole number of at most 2**24.
    float32 holds it exactly, so no BLAS can round it, whatever its blocks, threads or processor.
    """
    return 2**12 - 1 - int(sqrt(width) / 2 + 1)


def on_grid(vectors: np.ndarray) -> np.ndarray:
    """Vectors of length at most 1 as whole numbers, whose products are exact in float32."""
    scaled = vectors * grid_scale(vectors.shape[1])
    return np.rint(scaled, out=scaled)
