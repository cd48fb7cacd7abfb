"""Members for raw tables, which work out the column types from their own rows."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcert.ensemble.data import as_frame, distinct_cells
from fastcert.ensemble.learners.balanced import BalancedLogistic

_MOST_CATEGORIES = 50
_MOST_DEVIATIONS = 5.0
_LARGEST = 1e100
"""Small enough that a square cannot overflow."""


def classifier(model: str, *, balance: bool = False) -> BaseEstimator:
    """A `logistic` regression, a `tree`, a `forest`, a `ridge` or a `centroid`, which is always balanced."""
    weights = "balanced" if balance else None
    leaf = 5 if balance else 1  # a leaf of one row predicts its class whatever it weighs
    return {
        "logistic": BalancedLogistic(C=0.1, max_iter=1000, class_weight=weights)
        if balance
        else LogisticRegression(max_iter=1000),
        "tree": DecisionTreeClassifier(class_weight=weights, min_samples_leaf=leaf),
        "forest": RandomForestClassifier(50, class_weight=weights, min_samples_leaf=leaf),
        "ridge": RidgeClassifier(class_weight=weights),
        "centroid": NearestCentroid(),
    }[model]


def table_member(model: str, *, balance: bool = False) -> Pipeline:
    """A `classifier` behind its own `TableEncoder`."""
    return make_pipeline(TableEncoder(), classifier(model, balance=balance))


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turns a table of numbers and text into numbers, as the first step of a member's Pipeline.

    A column is numeric if most of its filled cells spell numbers, whatever its dtype. It is standardised
    and clipped to five deviations, and any other cell in it becomes the mean. Every other column is one-hot
    encoded by its 50 commonest values.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.columns_ = [_fit_column(column) for column in self._columns(X, reset=True)]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        blocks = []
        for encoder, column in zip(self.columns_, self._columns(X, reset=False), strict=True):
            positions, cells = distinct_cells(column)
            blocks.append(encoder.encode(cells)[positions])
        return np.hstack(blocks)

    def _columns(self, X: Any, *, reset: bool) -> list[pd.Series]:
        table = as_frame(X)
        validate_data(self, table, reset=reset, skip_check_array=True)
        return [column for _, column in table.items()]


@dataclass
class Numeric:
    mean: float
    deviation: float

    def encode(self, cells: list[float | str]) -> np.ndarray:
        standard = np.nan_to_num((_numbers(cells) - self.mean) / self.deviation)
        return standard.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)[:, None]


@dataclass
class _Categorical:
    names: np.ndarray

    def encode(self, cells: list[float | str]) -> np.ndarray:
        position = {name: index for index, name in enumerate(self.names)}
        found = np.array([position.get(str(cell), -1) for cell in cells])
        return (found[:, None] == np.arange(len(self.names))) * 1.0


def column_cells(column: pd.Series) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Each cell's position among the distinct cells, and what those are as numbers and as categories."""
    positions, cells = distinct_cells(column)
    return positions, _numbers(cells), list(map(str, cells))


def column_numbers(column: pd.Series) -> np.ndarray:
    """The cells as numbers, as `column_cells` has them, but at once if all of them spell numbers."""
    cells = column.to_numpy(object)
    if pd.api.types.infer_dtype(cells, skipna=False) == "string":
        with suppress(ValueError):
            return np.where(cells == "", "nan", cells).astype(float).clip(-_LARGEST, _LARGEST)
    positions, distinct = distinct_cells(column)
    return _numbers(distinct)[positions]


def _fit_column(column: pd.Series) -> Numeric | _Categorical:
    positions, cells = distinct_cells(column)
    numbers = _numbers(cells)[positions]
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) > np.array([isinstance(cell, str) for cell in cells])[positions].sum():
        # A constant column may have a deviation of rounding error rather than zero.
        return Numeric(numbers.mean(), numbers.std() if np.ptp(numbers) and numbers.std() else np.inf)
    names, counts = np.unique(np.array(list(map(str, cells)), object)[positions], return_counts=True)
    return _Categorical(names[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]])


def _numbers(cells: list[float | str]) -> np.ndarray:
    """NaN for text."""
    return np.array([np.nan if isinstance(cell, str) else cell for cell in cells]).clip(-_LARGEST, _LARGEST)
