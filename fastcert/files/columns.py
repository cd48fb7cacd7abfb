"""Tell the members of a vote table from its header, ids and labels.

A column wrongly taken for a member, or wrongly left out, certifies an ensemble that does not exist.
So whatever is not clear from its name or its values is refused.
"""

import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcert.files.cells import as_number
from fastcert.files.tables import read_table

_LABEL = re.compile(
    r"((true|test|gold|correct|actual|real|class|target)_?)?(labels?|class|targets?|y)(_?(true|test|id|name))?"
    r"|(ground_?)?truth|true|gt|gold|actual|answer|outcome"
)
_NOT_A_VOTE = re.compile(
    r"((sample|row|test|example|image|img|record)_?)?(id|idx|index|no|number|name)|.+_(id|idx|index)|#|x(_\d+)?"
    r"|sample|row|example|image|file(_?name)?|path|uuid|key|level_\d+|unnamed_\d+(_\d+)*"
    r"|(y_?)?(pred(icted|iction)?|hat)(_label|_class)?|(majority|plurality|ensemble|final)(_vote|_pred(iction)?)?"
    r"|winner|correct|radius|margin|confidence|fold|split|weight"
)
_LONG_RUN = 8
"""Real votes do not count 0, 1, 2, ... this far by chance."""
_HEAD_ROWS = 200


class Columns(NamedTuple):
    votes: np.ndarray
    labels: np.ndarray | None
    ignored: tuple[str, ...]


def _key(name: Any) -> str:
    return re.sub(r"[\s.:_-]+", "_", str(name).strip().casefold()).strip("_")


def is_label(name: Any) -> bool:
    return bool(_LABEL.fullmatch(_key(name)))


def is_id(name: Any) -> bool:
    """Whether a name marks an id, or something else that is known to be neither a vote nor a label."""
    return not is_label(name) and (not _key(name) or bool(_NOT_A_VOTE.fullmatch(_key(name))))


def is_header(first: list[str], below: list[list[str]]) -> bool:
    """Whether the first row of a vote table names its columns."""
    seen = {cell for row in below for cell in row}
    words = [cell for cell in first if as_number(cell) is None]
    numbers = [number for cell in first if (number := as_number(cell)) is not None]
    if not words:
        return _is_pandas_header(first, seen)
    if words == [""]:  # An index has no name, and a vote may be missing.
        return not first[0] and len({row[0] for row in below}) == len(below)
    # "Y" and "True" are likelier to be classes, if other cells of the row are.
    if any(is_label(word) and _key(word) not in ("y", "true") and word not in seen for word in words):
        return True
    if len(set(first)) < len(first) and first.count("") < 2:
        return False
    # A row of class numbers may start with a name, its id. Column numbers rise.
    if numbers and len(words) == 1 and not (is_id(words[0]) or is_label(words[0])):
        return False
    return seen.isdisjoint(filter(None, words)) and all(a < b for a, b in pairwise(numbers))


def _is_pandas_header(first: list[str], seen: set[str]) -> bool:
    """pandas names the columns of an array 0, 1, 2, ..., which a short row of votes could also be."""
    if len(first) == 1 or not any(first == [str(i + start) for i in range(len(first))] for start in (0, 1)):
        return False
    if len(first) >= _LONG_RUN or len(set(first) - seen) >= 2:
        return True
    raise ValueError(
        f"its first row ({', '.join(first)}) could be column numbers or votes; "
        "start the table with a header such as m0, m1, ..."
    )


def split_columns(frame: pd.DataFrame, *, transpose: bool = False) -> Columns:
    """Separate the members' columns from the labels and from what is neither.

    With `transpose`, the table has a row for each member, and perhaps one for the labels.
    """
    if not isinstance(frame, pd.DataFrame):
        frame = pd.DataFrame(np.asarray(frame), columns=list(frame.columns))
    if frame.columns.has_duplicates:
        frame = frame.set_axis(_numbered_apart(frame.columns), axis=1)
    names = list(frame.columns)
    labels = [name for name in names if is_label(name)]
    ignored = [name for name in names if is_id(name)]
    others = frame.drop(columns=labels + ignored)
    if len(labels) > 1:
        raise ValueError(f"columns {labels[0]!r} and {labels[1]!r} could both be the labels; remove one")
    if others.empty:
        raise ValueError("the table has no votes: no rows, or no column but ids and labels")

    votes = others.to_numpy()
    strays = _strays(others, votes)
    members = others.drop(columns=strays) if strays else others
    votes = members.to_numpy() if strays else votes
    _check_marked(frame, members, labels, ignored)
    ignored += strays
    if not transpose:
        _check_rows(frame)
    if transpose:
        if labels:
            raise ValueError(f"column {labels[0]!r} gives each row a label, so the rows are already samples")
        row_names = frame[ignored[0]] if ignored else frame.index
        return split_columns(pd.DataFrame(votes.T, columns=list(row_names)))
    return Columns(votes, frame[labels[0]].to_numpy() if labels else None, tuple(map(str, ignored)))


def _numbered_apart(names: pd.Index) -> list[str]:
    """Members joined by pd.concat may share one name. Ids and labels may not."""
    for name in names[names.duplicated()]:
        if is_label(name) or is_id(name):
            raise ValueError(f"two columns are named {name!r}")
    return [
        f"{name} {i}" if repeated else name
        for i, (name, repeated) in enumerate(zip(names, names.duplicated(keep=False), strict=True))
    ]


def _stem(name: Any) -> str:
    return re.sub(r"\d+", "#", _key(name))


def _check_marked(frame: pd.DataFrame, members: pd.DataFrame, labels: list[Any], ignored: list[Any]) -> None:
    """Refuse columns that were set aside by name, but may be members all the same."""
    if not any("#" in _stem(name) for name in members.columns):
        for name in labels + ignored:
            if _key(name) in ("x", "y") and not frame[name].is_unique:
                raise ValueError(f"column {name!r} could be a member or not; call it 'label', 'id' or 'm0'")
    first_member = frame.columns.get_loc(members.columns[0])
    for name in ignored:
        if _key(name).startswith("unnamed") and frame.columns.get_loc(name) > first_member:
            raise ValueError(f"column {frame.columns.get_loc(name) + 1} has values but no name")


def _check_rows(frame: pd.DataFrame) -> None:
    """Refuse rows that are not samples."""
    first, last = frame.iloc[:, 0], frame.iloc[:, -1]
    if is_id(first.name) and (is_label(first.iloc[0]) or is_label(first.iloc[-1])):
        raise ValueError("a row holds the labels, so the table looks like (members, samples); transpose it")
    if isinstance(last.name, str) and as_number(last.name) is None:
        for row in np.flatnonzero(last.isin([last.name])):
            if all(is_id(name) or str(cell) == name for name, cell in frame.iloc[row].items()):
                raise ValueError(f"sample {row} repeats the header")


def _strays(frame: pd.DataFrame, votes: np.ndarray) -> list[Any]:
    """The columns whose values show that they are not members, although their names do not."""
    if frame.shape[1] == 1:
        return []
    stems = {name: _stem(name) for name in frame.columns}
    stem_counts = Counter(stems.values())
    numbered = max(stem_counts.values()) > 1

    codes = _codes(votes[:_HEAD_ROWS])
    ordered = np.sort(codes, axis=0)
    is_new = np.diff(ordered, axis=0, prepend=-1) != 0
    # The share of each column's values that no other column has.
    private = (np.bincount(ordered[is_new])[codes] == 1).mean(axis=0)
    foreign = private > np.quantile(private, 0.5, method="lower") + 0.5
    holds_ids = foreign & (is_new.sum(axis=0) > max(2, len(codes) / 4))
    for edge in (0, -1):
        holds_ids[edge] |= _counts_rows(frame.iloc[:, edge], codes, edge)

    strays = []
    for i, name in enumerate(frame.columns):
        named = isinstance(name, str) and as_number(name) is None
        if numbered and stem_counts[stems[name]] == 1:
            if not (holds_ids[i] or foreign[i]):
                raise ValueError(
                    f"column {name!r} is not named like the members, so it may not be one; "
                    "remove it, call it 'label' or 'id', or name it like the others"
                )
            strays.append(name)
        elif holds_ids[i] and len(frame) >= _LONG_RUN and i == 0 and not (named and numbered):
            strays.append(name)
        elif holds_ids[i] and (len(frame) >= _LONG_RUN or not named):
            raise ValueError(
                f"column {repr(name) if named else i + 1} looks like ids, but could be a member; "
                "give the table a header that calls it 'id' if it is not one"
            )
    return strays


def _codes(votes: np.ndarray) -> np.ndarray:
    """Number the distinct values. One bad cell makes its whole column text, so "1" must still equal 1."""
    codes, cells = pd.factorize(votes.ravel(), use_na_sentinel=False)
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


def read_column(path: Path, name: str, length: int) -> np.ndarray:
    """The `label` or `group` column of a table that should have `length` rows. It may be its only row."""

    def is_wanted(cell: Any) -> bool:
        return is_label(cell) if name == "label" else _key(cell).removesuffix("s") == name

    def has_header(first: list[str], below: list[list[str]]) -> bool:
        return len(first) > 1 and bool(below) and is_header(first, below)

    frame = read_table(path, is_header=has_header)
    if frame.shape[1] == 1:
        return _below_header(frame.iloc[:, 0].to_numpy(), name, length)
    if frame.shape == (1, length):
        return frame.to_numpy().ravel()
    wanted = [column for column in frame.columns if is_wanted(column)]
    if not wanted and frame.shape[1] == 2 and frame.iloc[:, 0].is_unique:
        wanted = [frame.columns[1]]
    if len(wanted) != 1:
        raise ValueError(f"it has {frame.shape[1]} columns; call the one to read {name!r}")
    return frame[wanted[0]].to_numpy()


def _below_header(cells: np.ndarray, name: str, length: int) -> np.ndarray:
    """In a lone column, titles and a header have the shape of values. They show by name, or by count."""
    if cells.dtype != object:
        if len(cells) == length + 1 and cells[0] == 0:
            raise ValueError(f"it has one row too many; if its first 0 is a header, change that to {name!r}")
        return cells
    keys = [_key(cell).removesuffix("s") for cell in cells[:_HEAD_ROWS]]
    if name in keys:
        cells = cells[keys.index(name) + 1 :]
    elif len(cells) == length + 1 and cells[0] not in cells[1:]:
        cells = cells[1:]
    with suppress(ValueError):
        return pd.to_numeric(cells)
    return cells
