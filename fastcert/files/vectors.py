"""Labels or groups in a table of their own."""

from contextlib import suppress

import numpy as np
import pandas as pd

from fastcert.files.names import plain, role


def pick_vector(frame: pd.DataFrame, name: str, length: int, ids: np.ndarray | None) -> np.ndarray:
    """The `label` or `group` column of a table that should have `length` rows. It may be its only row."""
    if frame.shape[1] == 1:
        return _below_header(frame.iloc[:, 0].to_numpy(), name, length)
    if frame.shape == (1, length):
        return frame.to_numpy().ravel()
    roles = {column: role(str(column)) for column in frame.columns}
    wanted = [c for c in frame.columns if name in (roles[c], plain(c).removesuffix("s"))]
    keys = [c for c in frame.columns if roles[c] in ("id", "index")]
    if not wanted and frame.shape[1] == 2 and frame.iloc[:, 0].is_unique:
        keys, wanted = [frame.columns[0]], [frame.columns[1]]
    if len(wanted) != 1:
        raise ValueError(f"it has {frame.shape[1]} columns; call the one to read {name!r}")
    for key in keys if ids is not None else []:
        ours, theirs = list(map(str, frame[key])), list(map(str, np.asarray(ids)))
        if ours != theirs and sorted(ours) == sorted(theirs):
            raise ValueError(f"its column {key!r} lists the samples in another order than the votes do")
    return frame[wanted[0]].to_numpy()


def _below_header(cells: np.ndarray, name: str, length: int) -> np.ndarray:
    """In a lone column, titles and a header have the shape of values. They show by name, or by count."""
    if cells.dtype != object:
        if len(cells) == length + 1 and cells[0] == 0:
            raise ValueError(f"it has one row too many; if its first 0 is a header, change that to {name!r}")
        return cells
    extra = len(cells) - length
    if extra > 0 and plain(cells[extra - 1]).removesuffix("s") == name:
        cells = cells[extra:]
    elif extra == 1 and cells[0] not in cells[1:]:
        cells = cells[1:]
    with suppress(ValueError, OverflowError):
        return pd.to_numeric(cells)
    return cells
