"""The class list, and the training labels as positions in it."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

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
    weights = None
    if keys is not None:
        _, owners, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        weights = 1 / sizes[owners]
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


def _storable(label: object) -> bool:
    """NumPy drops a string's last NULs, so such a class would have another's name in the vote file."""
    return not (isinstance(label, str) and label.endswith("\0"))
