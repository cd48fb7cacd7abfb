"""What can be wrong with one row."""

import re
from enum import Enum
from typing import NamedTuple

MAX_CELL = 100_000
"""In characters."""
UNDECODED = re.compile("[\ud800-\udfff]")
"""What stands in a line for bytes that are not text."""


class Fault(Enum):
    """Why a row cannot be used, in words that follow "a row with", and what the user can do about it."""

    QUOTE = "an unpaired quote", "pair it, or give --multiline if it is part of a cell"
    BREAK = "a line break in a cell", "give --multiline if a CSV writer quoted every cell that needs it"
    LONG = "more cells than the header", "quote the cells that hold the separator"
    SHORT = "fewer cells than the header", "give every row a cell for each column"
    ENCODING = "text that is not UTF-8", "save the table as 'CSV UTF-8'"
    NUL = "a NUL character", "remove it"
    HUGE = f"a cell of over {MAX_CELL:,} characters", "shorten it"
    COMMA = "a comma in a number", "give --decimal , if it is the decimal mark, or --decimal . if it is not"
    UNLABELLED = "no label", "label the rows or remove them"
    UNKNOWN = "a label that is not among --classes", "declare every class"
    UNNAMEABLE = "a label that is too long or unprintable for a class", "check --target"

    def __init__(self, words: str, remedy: str) -> None:
        self.words, self.remedy = words, remedy


class BadRow(NamedTuple):
    line: int
    fault: Fault
    cell: str | None = None

    def __str__(self) -> str:
        return f"line {self.line}" + ("" if self.cell is None else f": {self.cell[:40]!r}")
