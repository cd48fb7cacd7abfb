"""Find a text table's separator, and the line where it starts, from its first lines."""

import csv
import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import islice
from typing import NamedTuple, TextIO

from fastcert.files.cells import as_number
from fastcert.files.limits import MAX_MEMBERS

_HEAD_LINES = 40
_SEPARATORS = "\t;,|"


class _Row(NamedTuple):
    start: int
    end: int
    """The row takes lines `start` to `end`, counted from 0 with `end` left out."""
    cells: list[str]
    """Without the empty cells at its end."""
    n_fields: int


class Head(NamedTuple):
    separator: str
    n_fields: int
    first: _Row
    """The header, or else the first row of data."""
    below: list[list[str]]


def read_head(file: TextIO, gaps: bool) -> Head:
    """With `gaps`, empty cells are data, so that a row of full length is never a title."""
    separator, rows = _split(list(islice(file, _HEAD_LINES)))
    is_whole = gaps and all(row.n_fields == rows[0].n_fields for row in rows)
    first, *below = rows if is_whole else _skip_titles(rows)
    n_fields = max(row.n_fields for row in [first, *below])
    if n_fields > MAX_MEMBERS:
        raise ValueError(f"it has {n_fields:,} columns, past the limit of {MAX_MEMBERS:,}")
    if _lacks_corner(first, below):
        first = first._replace(cells=["", *first.cells])
    for row in below:
        if len(row.cells) > max(len(first.cells), first.n_fields):
            raise _ragged(row, first.n_fields)
    return Head(separator, n_fields, first, [row.cells for row in below])


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _rows(lines: list[str], separator: str) -> list[_Row]:
    """Split lines into the rows that are not blank. A separator that cannot split them gives none."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, start, clean = [], 0, cache(tidy)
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


def _skip_titles(rows: list[_Row]) -> list[_Row]:
    """Drop the short lines above the table, unless they look like data that lost some cells."""
    width = _usual_width(rows)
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
