"""Row keys that depend on the values in the row, and on nothing else.

A row's canonical form lists its non-zero cells, each as a little-endian 32-bit column and a 64-bit code:
a number's IEEE 754 bits, or the start of a string's SHA-256. The key is the start of that form's SHA-256.
So the key is the same in an array, a sparse matrix and a DataFrame, in any process and on any platform.
"""

from collections.abc import Iterator
from hashlib import sha256
from itertools import pairwise
from math import prod

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from fastcert.ensemble.data import Data, as_frame, distinct_cells, factorize, take_rows

_CELL = np.dtype([("column", "<u4"), ("code", "<u8")])
_CHUNK_CELLS = 2**16


def row_keys(X: Data, *, exact: bool = False) -> np.ndarray:
    """A 64-bit key for each row of `X`.

    Unless `exact`, numbers are rounded to single precision and text that spells a number counts as that
    number, so that the key also survives a change of dtype.
    """
    digests = []
    for columns, codes, bounds in _nonzero_cells(X, exact):
        cells = np.empty(len(codes), _CELL)
        cells["column"], cells["code"] = columns, codes
        form = cells.view(np.uint8).data
        digests += [sha256(form[a:b]).digest()[:8] for a, b in pairwise((bounds * _CELL.itemsize).tolist())]
    return np.frombuffer(b"".join(digests), "<u8")


def hash_keys(keys: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """A 64-bit key for each of the user's own, such as a contributor's id, and which of them are missing.

    An id is hashed as text, and so is never rounded. 7, 7.0 and "7" are one id, since a column of whole
    numbers changes its type for the sake of one other cell.
    """
    given = np.asarray(keys, object)
    if given.ndim != 1:
        raise ValueError(f"keys must hold one value for each row, not an array of shape {given.shape}")
    codes, distinct = factorize(given)
    names = list(map(_spelling, distinct))
    hashed = np.array(list(map(text_key, names)), np.uint64)
    return hashed[codes], np.array([not name for name in names], bool)[codes]


def text_key(text: str) -> int:
    return int.from_bytes(sha256(text.encode(errors="surrogatepass")).digest()[:8], "little")


def _spelling(key: object) -> str:
    if pd.isna(key) is True:
        return ""
    whole = isinstance(key, int | float | np.floating | np.bool_) and key % 1 == 0
    return str(int(key) if whole else key).strip()  # type: ignore[call-overload]


def content_order(X: Data, keys: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows in an order that only their content decides. Rows that tie are identical."""
    tied = np.flatnonzero(pd.Index(keys).duplicated(keep=False))
    exact = np.zeros_like(keys)
    if len(tied):
        exact[tied] = row_keys(take_rows(X, tied), exact=True)
    return np.lexsort((labels, exact, keys))


def mix(*parts: ArrayLike) -> np.ndarray:
    """Scramble whole numbers into uniform 64-bit ones, broadcasting (SplitMix64).

    NumPy's generators may change their streams between releases; this never does.
    """
    state = np.zeros(1, np.uint64)
    for part in parts:
        state = state + np.asarray(part, np.uint64) + 0x9E3779B97F4A7C15
        state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
        state = (state ^ (state >> 27)) * 0x94D049BB133111EB
        state ^= state >> 31
    return state


def _nonzero_cells(X: Data, exact: bool) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Columns, codes and row boundaries, as in a CSR matrix, for one run of rows after another."""
    if sparse.issparse(X):
        X = X.copy()
        X.sum_duplicates()
        codes = _number_codes(X.data, exact)
        kept = codes != 0
        yield X.indices[kept], codes[kept], np.r_[0, np.cumsum(kept)][X.indptr]
        return
    if not isinstance(X, pd.DataFrame):
        X = X.reshape(len(X), prod(X.shape[1:]))
    numeric = not isinstance(X, pd.DataFrame) and X.dtype.kind in "biuf"
    if not numeric:
        X = np.column_stack([_column_codes(column, exact) for _, column in as_frame(X).items()])
    step = max(1, _CHUNK_CELLS // X.shape[1])
    columns = np.tile(np.arange(X.shape[1], dtype=np.uint32), step)
    for start in range(0, len(X), step):
        chunk = X[start : start + step]
        codes = (_number_codes(chunk, exact) if numeric else chunk).ravel()
        kept = np.flatnonzero(codes != 0)
        yield columns[kept], codes[kept], np.searchsorted(kept, np.arange(len(chunk) + 1) * X.shape[1])


def _number_codes(numbers: np.ndarray, exact: bool) -> np.ndarray:
    values = numbers.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        if not exact:
            values[...] = values.astype(np.float32)
        values += 0.0  # Minus zero becomes zero.
    values[np.isnan(values)] = np.nan
    return values.view(np.uint64)


def _column_codes(column: pd.Series, exact: bool) -> np.ndarray:
    if column.dtype.kind in "biuf":
        return _number_codes(column.to_numpy(np.float64, na_value=np.nan), exact)
    positions, cells = distinct_cells(column, parse=not exact)
    codes = _number_codes(np.array([0.0 if isinstance(cell, str) else cell for cell in cells]), exact)
    for index, cell in enumerate(cells):
        if isinstance(cell, str):
            codes[index] = text_key(cell)
    return codes[positions]
