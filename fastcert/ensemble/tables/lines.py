"""Splits a file into rows of text, so that a row cannot change how another is split.

pandas' parser cannot be used, since it carries an open quote from one line to the next.
"""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

from fastcert.ensemble.intake import MAX_CELL, UNDECODED, BadRow, Fault
from fastcert.ensemble.tables.header import Header, find_header, misfit, no_column, record_reader, split_line
from fastcert.files.limits import MAX_SAMPLES
from fastcert.files.text import open_text

_HEAD_LINES = 40
_LINE = re.compile(r"([^\r\n]*)(\r*\n|\r|\Z)")


@dataclass
class Table:
    """A file's rows as text."""

    path: Path
    names: list[str]
    """One for each column, empty where the header gives none."""
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """The line on which each row starts, counted from 1."""
    positions: list[int] = field(default_factory=list)
    """Each row's place under the header, where bad and blank rows keep theirs."""
    n_positions: int = 0
    bad: list[BadRow] = field(default_factory=list)
    named_rows: bool = False
    """Whether nearly all rows have one cell more than the header, which was then taken to lack its first."""

    def column(self, name: str) -> list[str]:
        if name not in self.names:
            raise no_column(name, self.names)
        index = self.names.index(name)
        return [row[index] for row in self.rows]


class _Record(NamedTuple):
    start: int
    """The index of its first line."""
    cells: list[str] | Fault


def read_table(
    path: Path, names: Collection[str], *, multiline: bool | None = None, trusted: bool = False
) -> Table:
    """Read the rows under the first line that holds one of `names`.

    Args:
        multiline: True reads quoted line breaks as part of a cell, and False reads each line alone. None
            reads each line alone too, but refuses a file in which a quoted cell could hold whole rows.
        trusted: No attacker wrote to the file, so line breaks are read as quoted wherever that is possible.
    """
    with open_text(path) as file, _cells_of_any_size():
        # Bytes that are not text stay in their own line, and so does a lone CR.
        errors = "surrogateescape" if "utf-8" in file.encoding else "surrogatepass"
        cast(TextIOWrapper, file).reconfigure(errors=errors, newline="")
        lines, header = _lines_and_header(file.read(), names)
        separator, body = header.separator, lines[header.end :]
        if len(body) > MAX_SAMPLES:
            raise ValueError(f"it has more lines than the limit of {MAX_SAMPLES:,}")
        try:
            records = _by_record(body, separator) if multiline or trusted else None
        except csv.Error as error:
            if not trusted:
                raise ValueError(
                    f"the quotes from line {header.end + error.args[0] + 1} on are not a CSV "
                    "writer's, so a row could swallow others; leave out --multiline"
                ) from None
            records = None
        if records is None:
            records = [_Record(index, split_line(line, separator)) for index, line in enumerate(body)]
            if multiline is None:
                records = _without_multiline(body, records, header)
    table = Table(path, header.names, n_positions=len(records))
    _fill(table, records, header)
    return table


@contextmanager
def _cells_of_any_size() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _by_record(lines: list[str], separator: str) -> list[_Record]:
    reader, records, start = record_reader(lines, 0, separator), [], 0
    try:
        for cells in reader:
            records.append(_Record(start, cells))
            start = reader.line_num
    except csv.Error:
        raise csv.Error(start) from None
    return records


def _lines_and_header(text: str, names: Collection[str]) -> tuple[list[str], Header]:
    head = list(islice(_LINE.finditer(text), _HEAD_LINES))
    header = find_header([line[1] for line in head], names)
    # The header's own ending is the only one. No other character, such as a lone CR, starts a new row.
    last = head[header.end - 1]
    body = text[last.end() :].split("\r" if last[2] == "\r" else "\n")
    if not body[-1]:
        body.pop()
    return [line[1] for line in head[: header.end]] + body, header


def _without_multiline(lines: list[str], records: list[_Record], header: Header) -> list[_Record]:
    """Replace the lines of each well-quoted record that spans several by one bad row.

    Such a span is one row with a line break in a cell, or else two hostile lines around honest rows. If a
    line in it could be a row, the file cannot tell which, and one of the readings would let an edit change
    many rows. If none could, both readings give the same rows.
    """
    kept, tried, spanned = [], 0, 0
    for index, record in enumerate(records):
        if isinstance(record.cells, Fault) and index >= tried:
            reader = record_reader(lines, index, header.separator)
            try:
                next(reader)
            except csv.Error:
                pass
            else:
                end = index + reader.line_num
                if end > index + 1:
                    if any(header.could_hold(inner.cells) for inner in records[index:end]):
                        raise ValueError(
                            f"lines {header.end + index + 1} to {header.end + end} may be one row "
                            "with line breaks in a cell, or several rows; give --multiline if a CSV writer "
                            "wrote every row, or --no-multiline if no cell holds a line break"
                        )
                    kept.append(_Record(index, Fault.BREAK))
                    spanned = end
            # A record that opened between these lines would have ended where this one did.
            tried = index + reader.line_num - 1
        if index >= spanned:
            kept.append(record)
    return kept


def _fill(table: Table, records: list[_Record], header: Header) -> None:
    whole = [cells for _, cells in records if not isinstance(cells, Fault) and len(cells) > 1]
    # R's write.table puts no cell above the row names. A table near this share is refused either way, for
    # its many rows that are too long or too short.
    named_rows = sum(len(cells) == len(table.names) + 1 and bool(cells[-1].strip()) for cells in whole)
    if named_rows > max(1, 0.9 * len(whole)):
        table.names, table.named_rows = ["", *table.names], True
    width = len(table.names)
    for position, (start, cells) in enumerate(records):
        line = header.end + start + 1
        if isinstance(cells, Fault):
            table.bad.append(BadRow(line, cells))
        elif not (text := "".join(cells)).strip():
            continue
        elif fault := misfit(cells, table.names) or _damage(cells, text):
            table.bad.append(BadRow(line, fault))
        else:
            table.rows.append(cells if len(cells) == width else (cells + [""] * width)[:width])
            table.lines.append(line)
            table.positions.append(position)


def _damage(cells: list[str], text: str) -> Fault | None:
    if "\0" in text:
        return Fault.NUL
    if not text.isascii() and UNDECODED.search(text):
        return Fault.ENCODING
    return Fault.HUGE if len(text) > MAX_CELL and max(map(len, cells)) > MAX_CELL else None
