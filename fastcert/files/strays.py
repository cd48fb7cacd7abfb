"""Columns that hold something other than what their neighbours hold."""

import numpy as np
import pandas as pd

from fastcert.files.cells import as_number

LONG_RUN = 8
"""Real votes do not count 0, 1, 2, ... this far by chance."""
_HEAD_ROWS = 200


def find_strays(frame: pd.DataFrame, starts_table: bool) -> tuple[list[int], list[int]]:
    """The columns most of whose values occur in no other column, and those of them that never repeat a value.

    Raises ValueError if the table's first column could as well be ids as votes.
    """
    if frame.shape[1] == 1:
        return [], []
    codes = _codes(frame.iloc[:_HEAD_ROWS].to_numpy())
    ordered = np.sort(codes, axis=0)
    is_new = np.diff(ordered, axis=0, prepend=-1) != 0
    private = (np.bincount(ordered[is_new])[codes] == 1).mean(axis=0)
    foreign = private > np.quantile(private, 0.5, method="lower") + 0.5
    counting = [edge for edge in (0, -1) if _counts_rows(frame.iloc[:, edge], codes, edge)]
    # Only ids can differ in every row, where the other columns hold few classes.
    outnumbers = is_new[:, 0].all() and len(codes) >= max(LONG_RUN, 2 * len(np.unique(codes[:, 1:])))
    foreign[counting + [0] * bool(outnumbers and frame.shape[1] == 2)] = True
    ids = foreign & (is_new.sum(axis=0) > max(2, len(codes) / 4))

    if ids[0] and starts_table:
        is_text = [dtype.kind == "O" for dtype in frame.dtypes]
        if not (outnumbers or (0 in counting and len(frame) >= LONG_RUN) or is_text[0] > any(is_text[1:])):
            raise ValueError(
                f"column {str(frame.columns[0])!r} looks like ids, but could be a member; "
                "give it to --ignore, or name the members with --columns"
            )
    return np.flatnonzero(foreign).tolist(), np.flatnonzero(ids).tolist()


def _codes(votes: np.ndarray) -> np.ndarray:
    """Number the distinct values. One bad cell makes its whole column text, so "1" must still equal 1."""
    try:
        codes, cells = pd.factorize(votes.ravel(), use_na_sentinel=False)
    except TypeError as error:
        raise ValueError(f"votes must be class numbers or names ({error})") from error
    values = np.array([cell if (number := as_number(cell)) is None else number for cell in cells], object)
    return pd.factorize(values, use_na_sentinel=False)[0][codes].reshape(votes.shape)


def _counts_rows(column: pd.Series, codes: np.ndarray, position: int) -> bool:
    """Whether a column counts its rows from 0 or 1, and the other columns do not vote along with it."""
    if column.dtype.kind not in "iuf" or len(column) < 3:
        return False
    values = column.to_numpy(float, na_value=np.nan)
    if values[0] not in (0, 1) or not (np.diff(values) == 1).all():
        return False
    return (np.delete(codes, position, axis=1) == codes[:, [position]]).mean() <= 0.5
