"""Test the premise of a certificate: that one edit changes only the members that the design allows."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_consistent_length, column_or_1d

from fastcert._runtime.arguments import as_whole
from fastcert.ensemble.bagging import Bagging
from fastcert.ensemble.data import Data, as_data
from fastcert.ensemble.generators import borrowed_process, seed_generators
from fastcert.ensemble.hashing import hash_keys
from fastcert.ensemble.neighbors import CertifiedNeighborsClassifier

_ROWS_A_MEMBER = 60
_NEIGHBOR_ROWS = 2000
_TEST_ROWS = 100


@dataclass(frozen=True)
class Leak:
    """An edit that changed members which the design keeps from it."""

    edit: str
    members: tuple[int, ...]
    """For neighbours, the test samples whose counts changed by too much."""


@dataclass(frozen=True)
class IsolationReport:
    """What `check_isolation` found. It is true if no edit leaked, so it can be asserted."""

    n_rows: int
    edits: tuple[str, ...]
    """The edits after which the ensemble could be fitted."""
    leaks: tuple[Leak, ...]
    errors: tuple[tuple[str, str], ...]
    """The edits that stopped the fit, each with its error. They give no certificate, and so no false one."""
    part: str = "member"
    """What a leak lists."""

    def __bool__(self) -> bool:
        return not self.leaks

    def __repr__(self) -> str:
        verdict = f"{len(self.leaks)} of" if self.leaks else "None of"
        edits = f"{len(self.edits)} edits of {self.n_rows:,} rows"
        lines = [f"{verdict} {edits} changed a {self.part} out of its reach."]
        for leak in self.leaks:
            listed = np.array2string(np.array(leak.members), separator=", ", threshold=12)
            lines.append(f"  {leak.edit}: {self.part}s {listed} changed, and should not have")
        return "\n".join([*lines, *(f"  {edit} stopped the fit: {error}" for edit, error in self.errors)])


class _Edit(NamedTuple):
    name: str
    X: Data
    y: np.ndarray
    row: int | None = None
    """The edited row's position in `X` or, for a deletion, in the clean rows."""


class _Fit(NamedTuple):
    model: Any
    X: Data
    y: np.ndarray
    outputs: Any
    """A digest of each member's outputs, or a frame of the neighbours' counts by class."""


def check_isolation(
    ensemble: Any, X: Any, y: Any, *, max_rows: int | None = None, random_state: int = 0
) -> IsolationReport:
    """Edit a part of the data in several ways, and report any member that changed and should not have.

    The edits are a shuffle, a deletion, an insertion, a flipped label, outliers, and a new class or a huge
    and a missing target; or under a bootstrap their like in place. Each costs one fit of a clone. Members are
    compared by their scores, bit for bit. Neighbours' counts may change by one, in the edited row's class.
    A leak shows that the ensemble's certificates are void; finding none is evidence, not proof.

    Args:
        ensemble: A `CertifiedBaggingClassifier`, a `CertifiedBaggingRegressor`, a
            `CertifiedNeighborsClassifier`, or a whole Pipeline that ends in one. It is left as it is.
        X: Training rows.
        y: Their labels.
        max_rows: How many rows to train on. By default, enough to give each member about 60, or 2,000.
        random_state: Chooses the rows and the edits.

    Raises:
        ValueError: If the ensemble cannot be fitted on the clean rows, as when a member is not repeatable.
    """
    last = _split(ensemble)[1]
    design = last._design() if isinstance(last, Bagging) else None
    # Images of several sizes make no array.
    X = np.fromiter(X, object) if last.encoder is not None and isinstance(X, list | tuple) else as_data(X)
    y = column_or_1d(y)
    check_consistent_length(X, y)
    enough = round(_ROWS_A_MEMBER / (design.share or 1 / design.n_members)) if design else _NEIGHBOR_ROWS
    size = enough if max_rows is None else as_whole("max_rows", max_rows, least=2)
    random = np.random.default_rng(random_state)
    spare, rows = np.split(random.permutation(len(y)), [min(_TEST_ROWS, len(y) // 5 + 1)])
    X_test, X, y = _safe_indexing(X, spare), _safe_indexing(X, rows[:size]), y[rows[:size]]
    in_place = bool(design and design.name == "bootstrap")
    if in_place and last.membership is not None:  # It must list just the rows that are used.
        design.reach(len(spare) + len(rows))  # type: ignore[union-attr]
        ensemble = clone(ensemble)
        _split(ensemble)[1].membership = sparse.csr_array(last.membership)[rows[:size]]

    clean = _fit(ensemble, X, y, X_test)
    edits, leaks, errors = [], [], []
    for edit in _edits(X, y, X_test, random, in_place=in_place, numeric=is_regressor(last)):
        try:
            edited = _fit(ensemble, edit.X, edit.y, X_test)
        except (ValueError, TypeError) as error:
            errors.append((edit.name, " ".join(str(error).split())))
            continue
        edits.append(edit.name)
        changed = (_changed_members if design else _changed_counts)(clean, edited, edit.row)
        if changed.any():
            leaks.append(Leak(edit.name, tuple(np.flatnonzero(changed).tolist())))
    return IsolationReport(
        len(y), tuple(edits), tuple(leaks), tuple(errors), "member" if design else "sample"
    )


def _split(ensemble: Any) -> tuple[list[Any], Any]:
    """The steps that transform a sample, and the ensemble after them."""
    steps = []
    while isinstance(ensemble, Pipeline):
        steps += [step for _, step in ensemble.steps[:-1] if hasattr(step, "transform")]
        ensemble = ensemble[-1]
    if not isinstance(ensemble, Bagging | CertifiedNeighborsClassifier):
        raise ValueError(
            "ensemble must be a CertifiedBaggingClassifier, a CertifiedBaggingRegressor, a "
            "CertifiedNeighborsClassifier, or a Pipeline "
            f"that ends in one, not a {type(ensemble).__name__}"
        )
    return steps, ensemble


def _transformed(fitted: Any, X: Data) -> tuple[Any, Data]:
    """The ensemble, and `X` as it arrives there."""
    steps, last = _split(fitted)
    X = X.copy()
    for step in steps:
        X = step.transform(X)
    return last, X if last.encoder_ else as_data(X)


def _fit(ensemble: Any, X: Data, y: np.ndarray, X_test: Data) -> _Fit:
    with warnings.catch_warnings(action="ignore"):  # Outliers overflow, and small subsets do not converge.
        fitted = clone(ensemble).fit(X.copy(), y)
        with borrowed_process():
            seed_generators(0)
            last, X_test = _transformed(fitted, X_test)
            if isinstance(last, CertifiedNeighborsClassifier):
                return _Fit(fitted, X, y, pd.DataFrame(last.counts(X_test), columns=last.classes_))
            X_test = last.encoder_(X_test).features if last.encoder_ else X_test
            digests = [each for bank in last.estimators_.banks for each in bank.digests(X_test)]
            return _Fit(fitted, X, y, np.array(digests))


def _changed_members(clean: _Fit, edited: _Fit, row: int | None) -> np.ndarray:
    """Which members changed, of those that the design does not give the edited row."""
    changed = clean.outputs != edited.outputs
    if row is None:
        return changed
    holder = clean if len(edited.y) < len(clean.y) else edited
    last = _split(holder.model)[1]
    if last.design == "bootstrap":
        drew = last.reach_["membership"]
        return changed & ~drew[[min(row, drew.shape[0] - 1)]].toarray()[0]
    with warnings.catch_warnings(action="ignore"):
        X, keys = _transformed(holder.model, holder.X)[1], None
    if last.encoder_:
        encoded = last.encoder_(X)
        X, keys = encoded.features, hash_keys(encoded.keys[[row]])[0]
    dealt = last._design().subsets(_safe_indexing(X, [row]), np.zeros(1, int), keys=keys)
    return changed & [not len(rows) for rows in dealt]


def _changed_counts(clean: _Fit, edited: _Fit, row: int | None) -> np.ndarray:
    """Which samples' counts did more than lose 1 in the row's old class and gain 1 in its new one."""
    change = edited.outputs.sub(clean.outputs, fill_value=0)
    lost = gained = np.zeros(change.shape[1], int)
    if row is not None and len(edited.y) <= len(clean.y):
        lost = change.columns.isin([clean.y[row]]).astype(int)
    if row is not None and len(edited.y) >= len(clean.y):
        gained = change.columns.isin([edited.y[row]]).astype(int)
    return ((change.to_numpy() < -lost) | (change.to_numpy() > gained)).any(axis=1)


def _edits(
    X: Data, y: np.ndarray, spare: Data, random: np.random.Generator, *, in_place: bool, numeric: bool
) -> Iterator[_Edit]:
    n_rows, classes = len(y), pd.unique(y[~pd.isna(y)])
    # Early, since a leak through a shared stream or through row numbers shows in what comes after.
    row, everyone = int(random.integers(min(n_rows, 5))), np.arange(n_rows)
    other = random.choice(classes[classes != y[row]])

    def written(name: str, cells: Data, label: Any) -> _Edit:
        order = np.where(everyone == row, n_rows, everyone) if in_place else np.insert(everyone, row, n_rows)
        verb = "writing {} over a row" if in_place else "inserting {}"
        return _Edit(verb.format(name), _rows(_join(X, cells), order), np.append(y, label)[order], row)

    yield _Edit("fitting again", X, y)
    if not in_place:
        order, kept = random.permutation(n_rows), np.delete(everyone, row)
        yield _Edit("shuffling the rows", _rows(X, order), y[order])
        yield _Edit("deleting a row", _rows(X, kept), y[kept], row)
    flipped = y.copy()
    flipped[row] = other
    yield _Edit("flipping a label", X, flipped, row)
    first, last = (_safe_indexing(spare, [place]) for place in (0, spare.shape[0] - 1))
    yield written("a row", first, other)
    yield written("a high outlier", _outlier(first, 1e6), other)
    yield written("a low outlier", _outlier(last, -1e6), y[row])
    if numeric:
        yield written("an extreme target", last, 1e30)
        yield written("a missing target", first, np.nan)
    elif y.dtype.kind != "b":  # A label that sorts first moves every other in the class list.
        new = f"!{min(classes)}" if isinstance(classes[0], str) else int(min(classes)) - 1
        yield written("a row of a new class", last, new)


def _rows(X: Data, rows: np.ndarray) -> Data:
    """As they would be read from an edited file, and so numbered afresh."""
    return X.iloc[rows].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[rows]


def _join(X: Data, row: Data) -> Data:
    if sparse.issparse(X):
        return sparse.vstack([X, row], "csr")
    return pd.concat([X, row]) if isinstance(X, pd.DataFrame) else np.concatenate([X, row])


def _outlier(row: Data, value: float) -> Data:
    """A row with every number at `value`, or as near as its type allows, and every text unheard of."""
    if isinstance(row, pd.DataFrame):
        row = row.copy()
        for place, dtype in enumerate(row.dtypes):
            cells = _outlier(row.iloc[:, place].to_numpy(), value)
            fresh = "category" if isinstance(dtype, pd.CategoricalDtype) else dtype
            row.isetitem(place, pd.Series(cells, row.index, fresh))
        return row
    if sparse.issparse(row):
        return type(row)(_outlier(row.toarray(), value))
    if row.dtype.kind in "iuf":
        limits = np.finfo(row.dtype) if row.dtype.kind == "f" else np.iinfo(row.dtype)
        return np.full_like(row, min(max(value, float(limits.min)), float(limits.max)))

    def odd(cell: Any) -> Any:
        if isinstance(cell, str):
            return str(value) if pd.notna(pd.to_numeric(cell, "coerce")) else f"unheard of {value:+.0f}"
        return type(cell)(value) if isinstance(cell, int | float) else cell

    return np.vectorize(odd, [object])(row) if row.dtype == object else row
