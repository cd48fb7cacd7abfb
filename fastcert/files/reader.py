"""The readers behind every command: of votes, and of labels, groups or a membership in their own files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fastcert.files.held import Held
from fastcert.files.keys import RESERVED, SLACK, read_keys, stored_membership
from fastcert.files.layout import Layout
from fastcert.files.sources import open_arrays, open_table
from fastcert.files.text import naming

_SPARSE = {"data", "format", "shape"}
"""Keys that scipy.sparse.save_npz always writes."""


def read_votes(path: Path, layout: Layout = Layout(), aggregation: str | None = None) -> Held:  # noqa: B008
    """Read an .npy, .npz, .pth, Parquet, CSV or TSV file."""
    with naming(path):
        if arrays := open_arrays(path):
            return read_keys(arrays, layout, aggregation)
        from fastcert.files.columns import split_columns

        frame = open_table(path, layout.header, gaps=layout.gaps)
        headerless = not (layout.columns or layout.label_column or any(isinstance(c, str) for c in frame))
        return replace(split_columns(frame, layout), aggregation=aggregation, headerless=headerless)


def read_vector(path: Path, key: str, length: int, ids: np.ndarray | None = None) -> np.ndarray:
    """Read the `labels` or the `groups`. There should be `length`, in the order of any `ids`."""
    with naming(path):
        if arrays := open_arrays(path):
            return arrays.get(arrays.pick((key,), RESERVED), length + SLACK)
        from fastcert.files.vectors import pick_vector

        return pick_vector(open_table(path, lone=True), key.removesuffix("s"), length, ids)


def read_membership(path: Path) -> Any:
    """Read a (rows, members) matrix: an array, a table, a vote file's, or one from scipy.sparse.save_npz."""
    with naming(path):
        if (arrays := open_arrays(path)) is None:
            return read_votes(path).array
        if set(arrays.keys) >= _SPARSE:
            from fastcert.files.sparse import read_sparse

            return read_sparse(path)
        stored = stored_membership(arrays)
        return arrays.get(arrays.pick(("membership",), RESERVED)) if stored is None else stored
