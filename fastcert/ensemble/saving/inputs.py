"""New rows, from a file or from memory, as a loaded model's members must see them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from fastcert.ensemble.data import Data
from fastcert.ensemble.images import is_image
from fastcert.ensemble.intake import SourceRows
from fastcert.ensemble.sources.arrays import ArraySchema
from fastcert.ensemble.sources.folders import FolderSchema
from fastcert.ensemble.sources.source import Source
from fastcert.ensemble.tables import Schema
from fastcert.ensemble.tables.header import no_column, tidy
from fastcert.ensemble.tables.lines import Table
from fastcert.files.arrays import read_npy, read_npz
from fastcert.files.text import naming

_NO_COLUMN = "\0"
_MEMORY = Path("X")


class Samples(NamedTuple):
    X: Data
    ids: np.ndarray | None = None
    notices: tuple[str, ...] = ()


def read_samples(X: Any, source: Source | None, estimator: Any) -> Samples:
    """A row that cannot be read is an error, so that the answers line up with the rows."""
    if isinstance(X, str | os.PathLike):
        path = Path(X)
        path.stat()
        return _from_file(path, _unlabelled(source)) if source else _for_estimator(path, estimator)
    if source is None:
        return Samples(X)
    schema = _unlabelled(source).schema
    rows = _table(X, schema) if isinstance(schema, Schema) else _stack(X, source)
    rows = source.featurize(rows).whole()
    return Samples(rows.X, rows.ids)


def _unlabelled(source: Source) -> Source:
    """New rows may have blank or unknown labels, which are none of our business."""
    changes: dict[str, Any] = (
        {"target": _NO_COLUMN} if isinstance(source.schema, Schema) else {"classes": None}
    )
    if isinstance(source.schema, ArraySchema):
        changes["regression"] = False
    return msgspec.structs.replace(source, schema=msgspec.structs.replace(source.schema, **changes))


def _from_file(path: Path, source: Source) -> Samples:
    kind = (
        FolderSchema
        if path.is_dir() or is_image(str(path))
        else ArraySchema
        if _holds_arrays(path)
        else Schema
    )
    if not isinstance(source.schema, kind) and not (
        kind is Schema and isinstance(source.schema, FolderSchema)
    ):
        names = {Schema: "a table", FolderSchema: "a folder of images", ArraySchema: "an .npz or .npy"}
        raise ValueError(f"{path}: the model reads {names[type(source.schema)]}")
    rows = source.read(path)
    return Samples(rows.X, rows.ids, rows.notices)


def _holds_arrays(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz")


def _for_estimator(path: Path, estimator: Any) -> Samples:
    """A model that Python saved has no schema, but its estimator tells enough."""
    if _holds_arrays(path):
        with naming(path):
            return Samples(read_npy(path) if path.suffix.lower() == ".npy" else read_npz(path, "x_test"))
    if estimator.encoder_ and (path.is_dir() or is_image(str(path))):
        rows = FolderSchema().read(path)
    elif hasattr(estimator, "feature_names_in_") and not path.is_dir():
        rows = Schema(tuple(estimator.feature_names_in_), _NO_COLUMN, "id").read(path)
    else:
        raise ValueError(f"{path}: the model was fitted without column names, so give an .npy or an .npz")
    return Samples(rows.X, rows.ids, rows.notices)


def _table(X: Any, schema: Schema) -> SourceRows:
    """Cells are written out as text, and so are read just as a file's are."""
    if isinstance(X, pd.DataFrame):
        names, records = list(X.columns), X.to_numpy(object).tolist()
    elif (given := [X] if isinstance(X, Mapping) else list(X)) and all(isinstance(r, Mapping) for r in given):
        names = list(given[0])
        if any(row.keys() != given[0].keys() for row in given):
            raise ValueError("every row must have the same columns; give None for a missing value")
        records = [[row[name] for name in names] for row in given]
    elif schema.features == (schema.text,) and all(isinstance(text, str) for text in given):
        names, records = [schema.text], [[text] for text in given]
    else:
        raise ValueError("the model reads a table: give a path, a DataFrame, a dict or a list of dicts")
    names = [tidy(str(name)) for name in names]
    for name in schema.features:
        if names.count(name) != 1:
            raise ValueError(f"two columns are named {name!r}") if name in names else no_column(name, names)
    rows, places = [[_text(cell, schema.decimal) for cell in row] for row in records], range(len(records))
    if not rows:
        raise ValueError("X has no rows")
    return schema.apply(Table(_MEMORY, names, rows, [n + 1 for n in places], list(places), len(rows)))


def _text(cell: Any, decimal: str | None) -> str:
    if isinstance(cell, str):
        return cell
    if not pd.api.types.is_scalar(cell):
        raise ValueError(f"a cell must be one text or number, not {cell!r:.60}")
    if pd.isna(cell):
        return ""
    return str(cell).replace(".", decimal or ".") if isinstance(cell, float | np.floating) else str(cell)


def _stack(X: Any, source: Source) -> SourceRows:
    if source.raw is None:
        assert isinstance(source.schema, ArraySchema)
        X = np.asarray(X)
        if X.shape[1:] != source.schema.shape or not X.ndim or not X.size:
            raise ValueError(f"X must be a stack of rows of shape {source.schema.shape}, not {X.shape}")
        X = X.reshape(len(X), -1)
    else:
        X = np.fromiter(X, object)
    positions = np.arange(len(X))
    return SourceRows(_MEMORY, X, None, None, positions, len(X), np.array([f"row {n}" for n in positions]))
