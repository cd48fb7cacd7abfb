"""An .npz with `x_train` and `y_train`, and perhaps `x_test` and `y_test`."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from fastcert.ensemble.hashing import hash_keys
from fastcert.ensemble.intake import Fault, SourceRows, label_faults
from fastcert.ensemble.sources.options import Options
from fastcert.ensemble.tables.header import tidy
from fastcert.ensemble.tables.words import listed
from fastcert.files.arrays import npz_keys, read_npy, read_npz
from fastcert.files.text import naming


class ArraySchema(msgspec.Struct, frozen=True, tag="arrays"):
    """Plain data, which can be saved with a model.

    Attributes:
        holds: `images` only if an encoder reads them. Otherwise their pixels are `numbers`.
        shape: The shape of one row of numbers.
        classes: The declared classes, in tie order. None allows any label.
        regression: Whether the labels are quantities.
    """

    holds: Literal["numbers", "images", "text"]
    shape: tuple[int, ...] = ()
    classes: tuple[str, ...] | None = None
    regression: bool = False

    def read(self, path: Path) -> SourceRows:
        """Every row of a trusted .npy, or of `x_test` in an .npz. A bad row is an error."""
        with naming(path):
            if path.suffix.lower() == ".npy":
                rows = self._rows(path, "the array", read_npy(path), None)
            else:
                labels = _labels(path, "y_test") if "y_test" in npz_keys(path) else None
                rows = self._rows(path, "x_test", _array(path, "x_test"), labels)
        return rows.whole()

    def _rows(self, path: Path, name: str, X: np.ndarray, labels: np.ndarray | None) -> SourceRows:
        fits = {
            "text": X.dtype.kind in "US" and X.ndim == 1,
            "images": X.dtype == np.uint8 and X.ndim in (3, 4),
            "numbers": X.dtype.kind in "biuf" and X.ndim > 0 and X.shape[1:] == self.shape,
        }
        if not fits[self.holds] or not X.size:
            wanted = {
                "text": "texts",
                "images": "uint8 images",
                "numbers": f"numbers, each of shape {self.shape}",
            }
            raise ValueError(
                f"{name} must be a stack of {wanted[self.holds]}, not {X.dtype} of shape {X.shape}"
            )
        if labels is not None and len(labels) != len(X):
            raise ValueError(f"there are {len(labels):,} labels for the {len(X):,} rows of {name}")
        faults = {} if labels is None else label_faults(labels, self.classes, regression=self.regression)
        if self.holds == "numbers":
            X = X.reshape(len(X), -1)
            faults |= dict.fromkeys(
                np.flatnonzero(~np.isfinite(X).all(axis=1)).tolist(), (Fault.NOT_FINITE, None)
            )
        elif self.holds == "text":
            X = (np.char.decode(X, "utf-8", "replace") if X.dtype.kind == "S" else X).astype(object)
        positions = np.arange(len(X))
        places = np.strings.add("row ", positions.astype(f"U{len(str(len(X)))}"))
        return SourceRows(path, X, labels, None, positions, len(X), places).without(faults)


def open_arrays(path: Path, options: Options) -> tuple[ArraySchema, SourceRows]:
    """The training rows of an archive that an attacker helped to write."""
    options.refuse_columns()
    X, labels = _array(path, "x_train"), _labels(path, "y_train")
    codes = _array(path, "y_train").dtype.kind in "iu"
    regression = options.is_regression("y_train", labels.tolist(), codes=codes)
    if X.dtype.kind in "US":
        schema = ArraySchema("text", (), options.classes, regression)
    elif options.encoder is not None:
        schema = ArraySchema("images", (), options.classes, regression)
    else:
        schema = ArraySchema("numbers", X.shape[1:], options.classes, regression)
    rows = schema._rows(path, "x_train", X, labels)
    if options.contributor is not None:
        ids = _array(path, options.contributor)
        if ids.shape != labels.shape:
            raise ValueError(f"{options.contributor} must hold an id for each of the {len(labels):,} rows")
        keys, missing = hash_keys(ids[rows.positions])
        anonymous = dict.fromkeys(np.flatnonzero(missing).tolist(), (Fault.ANONYMOUS, None))
        rows = replace(rows, contributors=keys).without(anonymous)
    return schema, rows


def has_test_rows(path: Path) -> bool:
    return "x_test" in npz_keys(path)


def _array(path: Path, key: str) -> np.ndarray:
    if key not in (keys := npz_keys(path)):
        raise ValueError(f"it has no array {key!r}, only {listed(keys)}")
    return read_npz(path, key)


def _labels(path: Path, key: str) -> np.ndarray:
    """As text, which is empty for NaN. 1.0 is the class 1."""
    y = _array(path, key)
    if y.shape[1:] not in ((), (1,)) or not y.ndim:
        raise ValueError(f"{key} must hold one label for each row, not an array of shape {y.shape}")
    distinct, codes = np.unique(y.ravel(), return_inverse=True)
    return np.array(list(map(_name, distinct)), object)[codes]


def _name(label: np.generic) -> str:
    if isinstance(label, np.floating):
        return "" if np.isnan(label) else np.format_float_positional(label + 0, trim="-")
    return tidy(label.decode(errors="surrogateescape") if isinstance(label, bytes) else str(label))
