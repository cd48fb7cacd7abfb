"""CSV and TSV files as pandas, NumPy, R and Excel write them.

pandas does the parsing. This module only finds the separator, and the line where the table starts.
"""

import csv
import os
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd

from fastcert.files.cells import as_number
from fastcert.files.limits import MAX_MEMBERS, MAX_SAMPLES
from fastcert.files.text import open_text

_HEAD_LINES = 40
_CELLS_FOR_FREE = 1 << 22
_SEPARATORS = "\t;,|"


class Header(NamedTuple):
    separator: str
    names: list[str]
    """Stripped, in Unicode form NFC, and empty where a column has none."""
    n_lines: int
    """How many lines come before the first row."""


class _Row(NamedTuple):
    start: int
    end: int
    """The row takes lines `start` to `end`, counted from 0 with `end` left out."""
    cells: list[str]
    """Without the empty cells at its end."""
    n_fields: int


def read_table(
    path: str | os.PathLike[str],
    *,
    as_text: bool = False,
    gaps: bool = False,
    is_header: Callable[[list[str], list[list[str]]], bool] | None = None,
) -> pd.DataFrame:
    """Read a table, skipping title lines, blank rows and empty columns that have no name.

    Names and text are stripped and in Unicode form NFC. A column without a name, such as the index that
    pandas and R write, is called `Unnamed: <position>`. Only an empty cell is missing.

    Args:
        as_text: Keep every cell a string, `""` where empty, so that no row affects how another is read.
        gaps: A row of empty cells is data, and a row that lacks cells is an error.
        is_header: Given the first row and some below it, says whether that row names the columns.
            If not, they are numbered. By default it always does.
    """
    path = Path(path)
    with open_text(path) as file:
        separator, rows = _split(list(islice(file, _HEAD_LINES)))
        first, *below = _skip_titles(rows, gaps)
        n_fields = max(row.n_fields for row in [first, *below])
        if n_fields > MAX_MEMBERS:
            raise ValueError(f"it has {n_fields:,} columns, past the limit of {MAX_MEMBERS:,}")
        names = ["", *first.cells] if _lacks_corner(first, below) else first.cells
        headed = is_header is None or is_header(names, [row.cells for row in below])
        for row in below:
            if len(row.cells) > max(len(names), first.n_fields):
                raise _ragged(row, first.n_fields)
        skip = first.end if headed else first.start
        if gaps:
            skip = skip if headed else 0
            _check_whole(file, separator, skip, n_fields)
        frame = _parse(file, separator, skip, n_fields, as_text)

        names = (names if headed else []) + [""] * n_fields
        frame = _without_blanks(frame, [c for c in frame.columns if not names[c]], gaps)
        if headed:
            blanks = {c: f"Unnamed: {c}" for c in frame.columns if not names[c]}
            blanks = {c: name + ".1" * (name in names) for c, name in blanks.items()}
            frame.columns = pd.Index([names[c] or blanks[c] for c in frame.columns])
            if frame.columns.has_duplicates:
                raise ValueError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}")
        return frame


def find_header(file: TextIO, column: str) -> Header:
    """Read up to the first line that names `column`, and no further, so that no row below has a say.

    The separator is the one that splits that line into the most names. Spaces count only where no other does.
    """
    for n_lines in range(1, _HEAD_LINES + 1):
        line = file.readline().removeprefix("# ")
        splits = [(row, s) for s in ",;\t| " for row in _rows([line], s) if _clean(column) in row.cells]
        if splits:
            row, separator = max(splits, key=lambda split: split[0].n_fields if split[1] != " " else 1.5)
            return Header(separator, row.cells + [""] * (row.n_fields - len(row.cells)), n_lines)
    raise ValueError(f"none of its first {_HEAD_LINES} lines names a column {column!r}")


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _rows(lines: list[str], separator: str) -> list[_Row]:
    """Split lines into the rows that are not blank. A separator that cannot split them gives none."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, start, clean = [], 0, cache(_clean)
    try:
        for fields in reader:
            cells = list(map(clean, fields))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(_Row(start, reader.line_num, cells, len(fields)))
            start = reader.line_num
    except csv.Error:
        return []
    return rows


def _usual_width(rows: list[_Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _split(lines: list[str]) -> tuple[str, list[_Row]]:
    """Choose the separator that splits the most lines alike. Spaces count only where no other does."""
    if any("\0" in line for line in lines):
        raise ValueError("it holds NUL bytes, so it is damaged or not a text table")
    if re.match(r'\s*(\{\s*"|\[\s*[-\d"\[{])', "".join(lines[:2])):
        raise ValueError("it is JSON, which is not read; save it as CSV, or as an array with np.save")
    if lines and lines[0].startswith("# "):  # np.savetxt writes its header as a comment.
        lines = [line.removeprefix("# ") for line in lines]

    def agreement(rows: list[_Row]) -> int:
        widths = Counter(row.n_fields for row in rows if row.n_fields > 1)
        return max(widths.values(), default=0) if 2 * widths.total() > len(rows) else 0

    for separators in (_SEPARATORS, " "):
        splits = {s: _rows(lines, s) for s in separators if any(s in line.strip(" \n") for line in lines)}
        best = max(splits, key=lambda s: agreement(splits[s]), default=None)
        if best and agreement(splits[best]):
            return best, splits[best]
    if rows := _rows(lines, ","):
        return ",", rows
    raise ValueError("it is empty, or holds no table")


def _lacks_corner(row: _Row, below: list[_Row]) -> bool:
    """Whether `row` is a header as R's write.table leaves it, with no cell above the row names."""
    return (
        bool(below)
        and row.end == below[0].start
        and all(len(other.cells) == len(row.cells) + 1 for other in below)
        and len({other.cells[0] for other in below}) == len(below)
        and len({as_number(other.cells[0]) is None for other in below}) == 1
        and len(set(row.cells)) == len(row.cells) == row.n_fields
    )


def _skip_titles(rows: list[_Row], gaps: bool) -> list[_Row]:
    """Drop the short lines above the table, unless they look like data that lost some cells."""
    width = _usual_width(rows)
    if gaps and all(row.n_fields == rows[0].n_fields for row in rows):
        return rows
    start = next(
        i for i, row in enumerate(rows) if len(row.cells) >= width or _lacks_corner(row, rows[i + 1 :])
    )
    values = {cell for row in rows[start + 1 :] for cell in row.cells}
    for title in rows[:start]:
        if all(as_number(cell) is not None or cell in values for cell in title.cells if cell):
            raise _ragged(title, width)
    return rows[start:]


def _ragged(row: _Row, width: int) -> ValueError:
    return ValueError(f"line {row.start + 1} has {len(row.cells)} cells, but the table has {width} columns")


def _without_blanks(frame: pd.DataFrame, unnamed: list[int], gaps: bool) -> pd.DataFrame:
    """Drop the empty rows, and the empty columns among `unnamed`. Only an empty first cell costs a look."""

    def is_empty(cells: Any) -> Any:
        return cells.isna() | cells.eq("")

    if not gaps and (suspects := is_empty(frame[0])).any():
        blank = is_empty(frame[suspects]).all(axis=1)
        frame = frame.drop(index=blank.index[blank]).reset_index(drop=True)
    if len(frame) == 0:
        raise ValueError("it has a header but no rows")
    first = is_empty(frame.iloc[0]).to_numpy()
    if gaps and len(unnamed) == frame.shape[1]:  # With no header, such a column is a member that abstains.
        return frame
    unused = [c for c in unnamed if first[c] and is_empty(frame[c]).all()]
    return frame.drop(columns=unused) if unused else frame


def _check_whole(file: TextIO, separator: str, skip: int, n_fields: int) -> None:
    """pandas fills a short row with empty cells, which would pass for abstentions."""
    file.seek(0)
    for number, line in islice(enumerate(file, 1), skip, None):
        if line.strip() and (n := len(line.split(separator.strip(" ") or None))) < n_fields:
            raise ValueError(f"line {number} has {n} cells, but the table has {n_fields} columns")


def _parse(file: TextIO, separator: str, skip: int, n_fields: int, as_text: bool) -> pd.DataFrame:
    # Short rows are filled, so a few wide ones could make a vast table of a small file.
    most_rows = min(MAX_SAMPLES, max(_CELLS_FOR_FREE, 2 * file.seek(0, os.SEEK_END)) // n_fields)
    file.seek(0)
    # pandas's own `skiprows` goes by quotes, so a quote in a title would cost rows of data.
    for _ in range(skip):
        file.readline()
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                file,
                sep=r"\s+" if separator == " " else separator,
                names=range(n_fields),
                nrows=most_rows + 1,
                dtype=str if as_text else None,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[] if as_text else [""],
            )
    except pd.errors.ParserError as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise ValueError(re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + skip), cause)) from error
    if len(frame) > most_rows:
        raise ValueError(f"most of its rows lack cells, or there are more than the limit of {MAX_SAMPLES:,}")
    for column, dtype in frame.dtypes.items():
        if dtype.kind == "O":
            cleaned = {
                cell: _clean(cell)
                for cell in set(np.asarray(frame[column]).tolist())
                if isinstance(cell, str)
            }
            if changes := {cell: clean for cell, clean in cleaned.items() if cell != clean}:
                frame[column] = frame[column].map(changes).fillna(frame[column])
    return frame.fillna("") if as_text else frame
