"""The class list and the training labels as positions in it, or a regression's targets."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fastcert.ensemble.data import plain_cell
from fastcert.ensemble.failures import TrainingWarning


@dataclass(frozen=True, eq=False)
class Classes:
    """The classes, in tie order."""

    names: np.ndarray
    open: bool
    """Whether they were read off the training labels. An edit can then change the list, so a member's
    ballot must mean the same under any list that holds its own labels."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def dtype(self) -> np.dtype:
        """The type of a ballot: it holds every position, and `len(self)` for an abstention."""
        return np.min_scalar_type(len(self))

    def usable(self, labels: np.ndarray) -> np.ndarray:
        """Which rows are not set aside."""
        return labels < len(self)

    def blanked(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`labels`, with the mask `rows` set aside."""
        return np.where(rows, len(self), labels.astype(self.dtype))


class _Numbers(Classes):
    def usable(self, labels: np.ndarray) -> np.ndarray:
        return ~np.isnan(labels)

    def blanked(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.where(rows, np.nan, labels)


NUMBERS: Classes = _Numbers(np.empty(0), open=True)
"""A regression has no classes. Its labels are the targets themselves, and NaN for a row that is set aside."""


def positions(labels: ArrayLike, names: np.ndarray) -> np.ndarray:
    """The position of each label in `names`, or `len(names)` if it is not there."""
    labels = np.asarray(labels)
    if labels.dtype.kind in "iu" and np.array_equal(names, np.arange(len(names))):
        return np.where((labels >= 0) & (labels < len(names)), labels.astype(np.intp), len(names))
    if labels.dtype.kind == names.dtype.kind != "O":
        order = names.argsort()
        nearest = order[np.searchsorted(names[order], labels) % len(names)]
        return np.where(names[nearest] == labels, nearest, len(names))
    # Not pandas's hash tables, which stop reading a string at a NUL.
    position = {name: index for index, name in enumerate(names.tolist())}
    return np.array([position.get(label, len(names)) for label in labels.tolist()], np.intp)


def read_labels(
    given: ArrayLike, declared: ArrayLike | None, n_rows: int, keys: np.ndarray | None = None
) -> tuple[np.ndarray, Classes]:
    """Each row's class index, and the classes. A row to set aside gets the index `len(classes)`.

    Whether a row is set aside depends on its own label alone. Too many such rows are an error, and for that
    rows with one key count as one, so that no single contributor can stop the fit.
    """
    dtype = getattr(given, "dtype", None)
    y = column_or_1d(
        np.asarray(given, object) if isinstance(dtype, pd.CategoricalDtype) else given, warn=True
    )
    check_consistent_length(range(n_rows), y)
    weights = _weights(keys)
    if declared is None and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        names = np.array(list(filter(_storable, dtype.categories)))
    elif declared is None:
        usable = ~pd.isna(y)
        if y.dtype.kind == "f":
            usable &= np.isfinite(y) & (y == y.round())
        if np.average(usable, weights=weights) < 0.5:
            assert_all_finite(y, input_name="y")
            check_classification_targets(y[~pd.isna(y)])
        try:
            names = np.unique(y[usable])
        except TypeError:
            raise ValueError("y mixes labels of several types; declare classes") from None
        names = names[list(map(_storable, names))]
        if names.dtype == object and not all(isinstance(name, str) for name in names):
            names = np.array(names.tolist())  # Numbers are objects only for the sake of a missing one.
        check_classification_targets(names[:1].repeat(2))
    else:
        names = np.asarray(declared)
        if names.ndim != 1 or len(set(names.tolist())) < len(names):
            raise ValueError(f"classes must list each class once, not {declared!r}")
    if len(names) < 2:
        raise ValueError(f"there is only {len(names)} class; declare at least two")

    labels = positions(y, names)
    if (aside := labels == len(names)).any():
        listed = np.array2string(names, separator=", ", threshold=20, max_line_width=1000)
        found = (
            f"{aside.sum():,} of {len(y):,} rows have a label that is missing or not among the classes "
            f"{listed}, such as {y[aside][:1].tolist()[0]!r:.50} in row {aside.argmax()}"
        )
        misspelt = declared is not None and len(np.unique(labels)) <= len(names)  # A class has no rows.
        if np.average(aside, weights=weights) > (0.1 if misspelt else 0.5):
            raise ValueError(f"{found}; declare every class")
        warnings.warn(f"{found}; they are set aside", TrainingWarning, stacklevel=5)
    return labels.astype(np.min_scalar_type(max(len(names) - 1, labels.max()))), Classes(
        names, declared is None
    )


def as_targets(given: ArrayLike) -> np.ndarray:
    """Each target as a float, by its own cell alone: NaN unless it is, or spells, a finite number."""
    # NumPy would turn every number of a list into text for the sake of one string.
    y = np.fromiter(given, object) if isinstance(given, list | tuple) and _flat(given) else np.asarray(given)
    y = column_or_1d(y, warn=True)
    with np.errstate(over="ignore"):
        numbers = y.astype(np.float64) if y.dtype.kind in "biuf" else np.array(list(map(_number, y)), float)
    return np.where(np.isfinite(numbers), numbers + 0.0, np.nan)  # Minus zero becomes zero.


def read_targets(given: ArrayLike, n_rows: int, keys: np.ndarray | None = None) -> np.ndarray:
    """A regression's training targets. Rows are set aside, and counted, as `read_labels` does."""
    targets = as_targets(given)
    check_consistent_length(range(n_rows), targets)
    if (aside := np.isnan(targets)).any():
        found = (
            f"{aside.sum():,} of {n_rows:,} rows have a target that is NaN, infinity or not a number, "
            f"such as row {aside.argmax()}"
        )
        if np.average(aside, weights=_weights(keys)) > 0.5:
            raise ValueError(f"{found}; a regression needs numbers")
        warnings.warn(f"{found}; they are set aside", TrainingWarning, stacklevel=5)
    return targets


def _flat(cells: list[Any] | tuple[Any, ...]) -> bool:
    return not all(isinstance(cell, list | tuple | np.ndarray) for cell in cells)


def _number(cell: Any) -> float:
    with suppress(TypeError, ValueError):
        if not isinstance(cell, list | tuple | np.ndarray) and isinstance(value := plain_cell(cell), float):
            return value
    return np.nan


def _weights(keys: np.ndarray | None) -> np.ndarray | None:
    """The rows of one key weigh 1 together."""
    if keys is None:
        return None
    _, owners, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return 1 / sizes[owners]


def _storable(label: object) -> bool:
    """NumPy drops a string's last NULs, so such a class would have another's name in the vote file."""
    return not (isinstance(label, str) and label.endswith("\0"))
