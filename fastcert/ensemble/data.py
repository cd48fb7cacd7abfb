"""Training data in the forms that users hold it, and subsets that carry nothing of the rows left out."""

from collections.abc import Hashable
from datetime import date, time, timedelta
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

Data: TypeAlias = Any
"""An array with one row a sample, a CSR matrix or a DataFrame."""


def as_data(X: Any) -> Data:
    """Bring `X` into a form whose rows can be taken, without converting any cell to suit another."""
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X is empty: its shape is {X.shape}")
        return X
    if not sparse.issparse(X):
        array = np.asarray(X)
        # NumPy would turn every number of a list into text for the sake of one string.
        X = np.asarray(X, dtype=object) if array.dtype.kind in "US" else array
    documents = X.ndim == 1 and X.dtype == object
    return check_array(
        X, accept_sparse="csr", dtype=None, ensure_all_finite=False, ensure_2d=not documents, allow_nd=True
    )


def take_rows(X: Data, rows: np.ndarray) -> Data:
    """Copy `rows` of `X`, free of their positions, the storage layout and other rows' categories."""
    if sparse.issparse(X):
        subset = X[rows]
        subset.sum_duplicates()
        subset.eliminate_zeros()
        return subset
    if not isinstance(X, pd.DataFrame):
        return np.ascontiguousarray(X[rows])
    subset = X.take(rows).reset_index(drop=True).infer_objects()
    for position, dtype in enumerate(subset.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            column = subset.iloc[:, position].cat.remove_unused_categories()
            if not dtype.ordered:
                column = column.cat.reorder_categories(sorted(column.cat.categories, key=str))
            subset.isetitem(position, column)
    return subset


def distinct_cells(column: pd.Series, *, parse: bool = True) -> tuple[np.ndarray, list[float | str]]:
    """Each cell's position in a list of values, every one a float (NaN if missing) or a string.

    With `parse`, text that spells a number is that number, and empty text is missing.
    """
    try:
        codes, cells = pd.factorize(column, use_na_sentinel=False)
        return codes, [_plain(cell, parse) for cell in cells.tolist()]
    except TypeError as error:
        raise TypeError(
            f"every cell of the argument must be a string, a date or a number ({error})"
        ) from error


def _plain(cell: Hashable, parse: bool) -> float | str:
    if isinstance(cell, str):
        try:
            return float(cell or "nan") if parse else cell
        except ValueError:
            return cell
    if pd.isna(cell):
        return np.nan
    if isinstance(cell, bytes | date | time | timedelta | pd.Interval | pd.Period):
        return str(cell)
    return float(cell)  # type: ignore[arg-type]


def class_indices(labels: ArrayLike, classes: np.ndarray) -> np.ndarray:
    """The position of each label in `classes`, in the smallest type that holds it."""
    codes, distinct = pd.factorize(np.asarray(labels), use_na_sentinel=False)
    position = {name: index for index, name in enumerate(classes.tolist())}
    try:
        known = [position[label] for label in distinct.tolist()]
    except KeyError as error:
        listed = np.array2string(classes, separator=", ", threshold=20, max_line_width=1000)
        raise ValueError(f"label {error} is not among the classes {listed}; declare them all") from None
    return np.array(known, np.min_scalar_type(len(classes) - 1))[codes]
