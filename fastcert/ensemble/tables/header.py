"""A table's header, and the cells of one line under it.

Only the header and what stands above it are trusted, so they alone fix the separator and the columns.
"""

import csv
import re
import unicodedata
from collections.abc import Collection
from typing import Any, NamedTuple

from fastcert.ensemble.intake import UNDECODED, Fault
from fastcert.ensemble.tables.words import listed

_SEPARATORS = ",;\t|"
_LONGEST_NORMALISED = 2000


class Header(NamedTuple):
    start: int
    end: int
    separator: str
    names: list[str]

    def could_hold(self, cells: list[str] | Fault) -> bool:
        """Whether `cells` would be a row, with or without a row name before it."""
        return not isinstance(cells, Fault) and any(
            misfit(cells, names) is None for names in (self.names, ["", *self.names])
        )


def tidy(text: str) -> str:
    """The form in which names and cells are compared."""
    text = text.strip()
    # Normalising takes quadratic time on a run of accents, so one long cell could stall the run.
    return unicodedata.normalize("NFC", text) if len(text) <= _LONGEST_NORMALISED else text


def split_line(line: str, separator: str) -> list[str] | Fault:
    """The cells of one line, read as if there were no other."""
    line = line.strip(" \r") if separator == " " else line.rstrip("\r")
    if '"' not in line and separator != " ":
        return line.split(separator)
    try:
        cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True)) or [""]
    except csv.Error:
        return Fault.BREAK
    opens = cells[-1].endswith("\n")
    closes = line.count('"') % 2 and any(cell.endswith('"') for cell in cells)
    return Fault.QUOTE if opens or closes else cells


def record_reader(lines: list[str], start: int, separator: str) -> Any:
    """Reads whole records from line `start` on, and raises `csv.Error` at a quote that no writer leaves."""
    ends = " \r" if separator == " " else "\r"
    rest = (lines[index].rstrip(ends) + "\n" for index in range(start, len(lines)))
    return csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)


def misfit(cells: list[str], names: list[str]) -> Fault | None:
    """Empty cells past the last named column may come and go, as spreadsheets save them."""
    if len(cells) > len(names):
        return Fault.LONG if "".join(cells[len(names) :]).strip() else None
    return Fault.SHORT if any(names[len(cells) :]) else None


def find_header(head: list[str], names: Collection[str]) -> Header:
    """The first line that holds one of `names`, and the separator under which it does."""
    head = [line.removeprefix("# ") for line in head]  # np.savetxt writes its header as a comment.

    def as_header(start: int, separator: str) -> Header:
        cells, end = split_line(head[start], separator), start + 1
        if isinstance(cells, Fault):
            reader = record_reader(head, start, separator)
            try:
                cells, end = next(reader), start + reader.line_num
            except csv.Error:
                cells = []
            if any(tidy(c) in names for cell in cells if "\n" in cell for c in re.split(r"[\n,;\t|]", cell)):
                cells = []  # A title's open quote, which took in the real header.
        return Header(start, end, separator, [tidy(cell) for cell in cells])

    def width(header: Header) -> int:
        return sum(map(bool, header.names))

    def first(separators: str) -> Header | None:
        for start in range(len(head)):
            options = [as_header(start, separator) for separator in separators]
            named = [h for h in options if len(h.names) >= least and any(n in names for n in h.names)]
            if named:
                return max(named, key=width)
        return None

    least = 2
    header, spaced = first(_SEPARATORS), first(" ")
    if header and spaced and spaced.start < header.start:
        # Either a title mentions the column, or a row poses as the header of a table split by spaces.
        between = [split_line(line, " ") for line in head[spaced.end : header.start + 1]]
        if any(isinstance(cells, Fault) or len(cells) == len(spaced.names) for cells in between):
            header = None
    least = 1
    header = header or spaced or first(",")
    above = [
        as_header(start, separator)
        for start in range(header.start if header else len(head))
        for separator in (header.separator if header else _SEPARATORS)
    ]
    widest = max(above, key=width, default=None)
    # Titles are narrower than the table. Under a line as wide, the name was found in a row.
    if header is None or (widest and width(widest) >= width(header)):
        raise no_column(next(iter(names)), widest.names if widest else [])
    if UNDECODED.search("".join(header.names)):
        raise ValueError(f"it is not UTF-8 text; {Fault.ENCODING.remedy}")
    seen: set[str] = set()
    for name in filter(None, header.names):
        if name in seen:
            raise ValueError(f"two columns are named {name!r}")
        seen.add(name)
    return header


def no_column(name: str, names: list[str]) -> ValueError:
    names = list(filter(None, names))
    if not names:
        return ValueError("it is empty, or holds no table")
    if UNDECODED.search(text := "".join(names)) or "\0" in text:
        return ValueError(f"it is not UTF-8 text; {Fault.ENCODING.remedy}")
    return ValueError(f"no column is named {name!r}; it has {listed(names)}")
