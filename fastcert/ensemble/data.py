"""Training data in the forms that users hold it, and subsets that carry nothing of the rows left out."""

from collections.abc import Hashable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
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
    if isinstance(X, list | tuple) and X and isinstance(X[0], str):
        X = np.asarray(X, dtype=object)  # As text, every document would be padded to the longest.
    elif not sparse.issparse(X):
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
    subset = X.take(rows).reset_index(drop=True)
    with suppress(UnicodeError):  # Arrow's strings cannot hold a lone surrogate.
        subset = subset.infer_objects()
    for position, dtype in enumerate(subset.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            column = subset.iloc[:, position].cat.remove_unused_categories()
            if not dtype.ordered:
                column = column.cat.reorder_categories(sorted(column.cat.categories, key=str))
            subset.isetitem(position, column)
    return subset


def as_frame(X: Any) -> pd.DataFrame:
    """`X` by columns. Objects stay objects, since pandas would guess their type from the whole column."""
    return pd.DataFrame(X, dtype=object if isinstance(X, np.ndarray) and X.dtype == object else None)


def distinct_cells(column: pd.Series, *, parse: bool = True) -> tuple[np.ndarray, list[float | str]]:
    """Each cell's position in a list of values, every one a float (NaN if missing) or a string.

    With `parse`, text that spells a number is that number, and empty text is missing.
    """
    try:
        codes, cells = factorize(column)
        return codes, [plain_cell(cell, parse) for cell in cells]
    except TypeError as error:
        raise TypeError(
            f"every cell of the argument must be a string, a date or a number ({error})"
        ) from error


def factorize(cells: pd.Series | np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each cell's position in a list of the distinct cells, which never lets one stand for another."""
    coded = isinstance(getattr(cells, "array", None), pd.Categorical | pd.arrays.ArrowExtensionArray)
    if coded or cells.dtype.kind not in "OU":
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        return codes, distinct.tolist()
    # Up to 3.0, pandas reads a string only as far as a NUL, and takes "a" for an earlier "a\0b".
    values = keys = cells.tolist()
    if any(issubclass(kind, datetime | time) for kind in set(map(type, values))):
        keys = [(value, str(value)) for value in values]  # One instant in two time zones is equal to itself.
    first = dict(zip(keys, values, strict=True))
    position = dict(zip(first, range(len(first)), strict=True))
    return np.fromiter(map(position.__getitem__, keys), np.intp, len(keys)), list(first.values())


def plain_cell(cell: Hashable, parse: bool = True) -> float | str:
    """A cell as a float (NaN if missing) or a string. With `parse`, text that spells a number is one."""
    if isinstance(cell, str):
        try:
            return float(cell or "nan") if parse else cell
        except ValueError:
            return cell
    if pd.isna(cell):
        return np.nan
    if isinstance(cell, bytes | date | time | timedelta | pd.Interval | pd.Period):
        return str(cell)
    try:
        return float(cell)  # type: ignore[arg-type]
    except OverflowError:
        return np.inf if cell > 0 else -np.inf  # type: ignore[operator]


def class_indices(labels: ArrayLike, classes: np.ndarray) -> np.ndarray:
    """The position of each label in `classes`, in the smallest type that holds it."""
    codes, distinct = factorize(np.asarray(labels))
    position = {name: index for index, name in enumerate(classes.tolist())}
    try:
        known = [position[label] for label in distinct]
    except KeyError as error:
        listed = np.array2string(classes, separator=", ", threshold=20, max_line_width=1000)
        raise ValueError(f"label {error} is not among the classes {listed}; declare them all") from None
    return np.array(known, np.min_scalar_type(len(classes) - 1))[codes]
