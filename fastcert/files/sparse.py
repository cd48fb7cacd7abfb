"""Sparse memberships, whose shape can claim any number of rows at no cost to the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fastcert.files.arrays import npz_keys, read_npz
from fastcert.files.limits import MAX_BYTES, MAX_MEMBERS, MAX_SAMPLES
from fastcert.files.npz import SPARSE_KEYS

_INDEX_KEYS = ("indices", "indptr", "row", "col", "coords", "offsets")
_ROWS_FOR_FREE = 1 << 23
_ROWS_PER_BYTE = 200


def read_sparse(path: Path) -> Any:
    """Read what scipy.sparse.save_npz wrote."""
    _read_shape(path, "shape")
    for key in npz_keys(path):  # SciPy's reader believes every header.
        array = read_npz(path, key, 64 if key in ("format", "_is_array") else MAX_BYTES)
        if key in _INDEX_KEYS and array.dtype.kind not in "iu":
            raise ValueError(f"it is not a whole sparse matrix ({key!r} is not whole numbers)")
    with _whole():
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
    return matrix


def read_stored(path: Path) -> Any:
    """Read the sparse membership of a vote file."""
    shape = _read_shape(path, SPARSE_KEYS[0])
    indptr, indices = (read_npz(path, key) for key in SPARSE_KEYS[1:])
    with _whole():
        if indptr.dtype.kind != "i" or indices.dtype.kind != "i" or indptr[-1] != len(indices):
            raise ValueError("its index arrays do not fit together")
        matrix = sparse.csr_array((np.ones(len(indices), bool), indices, indptr), shape)
        matrix.check_format()
    return matrix


def _read_shape(path: Path, key: str) -> tuple[int, int]:
    shape = read_npz(path, key, 64)
    if shape.shape != (2,) or shape.dtype.kind not in "iu":
        raise ValueError(f"the sparse matrix has shape {shape}, not (rows, members)")
    rows, members = shape.tolist()
    most = min(MAX_SAMPLES, max(_ROWS_FOR_FREE, _ROWS_PER_BYTE * path.stat().st_size))
    if rows > most or members > MAX_MEMBERS:
        raise ValueError(
            f"the sparse matrix claims {rows:,} rows by {members:,} members, past the limit of {most:,} by "
            f"{MAX_MEMBERS:,} for a file of its size; leave out the rows that no member drew"
        )
    return rows, members


@contextmanager
def _whole() -> Iterator[None]:
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        NotImplementedError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"it is not a whole sparse matrix ({error})") from error
