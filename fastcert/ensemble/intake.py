"""The rows of a table, a folder or an archive of arrays, and what can be wrong with one of them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from fastcert.ensemble.data import Data, plain_cell
from fastcert.ensemble.hashing import row_keys

MAX_NAME = 200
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
    UNNAMEABLE = "a label that is too long or unprintable for a class", "rename the class, or check --target"
    NOT_A_NUMBER = "a target that is not a finite number", "mend it, or give --task classification"
    ANONYMOUS = "no contributor", "give every row its contributor's id"
    UNREADABLE = "content that cannot be read", "mend or remove it"
    NOT_FINITE = "a value that is not finite", "fill it in"
    LINK = "a link to a file beside it", "copy the file instead"

    def __init__(self, words: str, remedy: str) -> None:
        self.words, self.remedy = words, remedy


class BadRow(NamedTuple):
    place: int | str
    """A table's line, or else words that say where the row is."""
    fault: Fault
    cell: str | None = None

    def __str__(self) -> str:
        place = self.place if isinstance(self.place, str) else f"line {self.place}"
        return place + ("" if self.cell is None else f": {self.cell[:60]!r}")


@dataclass(frozen=True)
class SourceRows:
    """The rows that a schema could read from a source."""

    path: Path
    X: Data
    labels: np.ndarray | None
    """As text."""
    ids: np.ndarray | None
    positions: np.ndarray
    """Each row's place in the source, where the rows that were set aside keep theirs."""
    n_positions: int
    places: np.ndarray
    """As for `BadRow.place`."""
    bad: list[BadRow] = field(default_factory=list)
    content: np.ndarray | None = None
    """Keys of the raw content, once `X` holds features that were made from it."""
    contributors: np.ndarray | None = None
    """Keys of the contributors' ids."""
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.positions)

    def content_keys(self) -> np.ndarray:
        return row_keys(self.X) if self.content is None else self.content

    def take(self, mask: np.ndarray) -> Self:
        if mask.all():
            return self
        names = "X", "labels", "ids", "positions", "places", "content", "contributors"
        return replace(self, **{n: part[mask] for n in names if (part := getattr(self, n)) is not None})

    def without(self, faults: Mapping[int, tuple[Fault, str | None]]) -> Self:
        """Set some rows aside, each with its fault and the cell or cause to show."""
        bad = [BadRow(self.places.item(row), *faults[row]) for row in sorted(faults)]
        return replace(self.take(~np.isin(np.arange(len(self)), list(faults))), bad=[*self.bad, *bad])

    def whole(self) -> Self:
        """For trusted rows, such as test rows. A bad one is an error, so that none is lost."""
        if self.bad:
            fault = self.bad[0].fault
            raise ValueError(f"{self.path}: a row has {fault.words} ({self.bad[0]}); {fault.remedy}")
        if not len(self):
            raise ValueError(f"{self.path}: it has no rows")
        return self


def label_fault(label: str, classes: Collection[str] | None) -> Fault | None:
    """Why a label cannot name a class, if it cannot. `classes` are the declared ones."""
    if classes is not None and label in classes:
        return None
    if not label:
        return Fault.UNLABELLED
    # Ordinary words hold no-break spaces and joiners, which count as unprintable.
    spaced = label.translate(dict.fromkeys((0xA0, 0x200C, 0x200D, 0x202F, 0x3000), " "))
    if len(label) > MAX_NAME or not spaced.isprintable():
        return Fault.UNNAMEABLE
    return None if classes is None else Fault.UNKNOWN


def target_fault(label: str) -> Fault | None:
    """Why a label cannot be a regression's target, if it cannot."""
    if label.lower() in ("", "na", "n/a", "nan", "null", "none"):
        return Fault.UNLABELLED
    return (
        None if isinstance(value := plain_cell(label), float) and np.isfinite(value) else Fault.NOT_A_NUMBER
    )


def label_faults(
    labels: np.ndarray, classes: Collection[str] | None, *, regression: bool = False
) -> dict[int, tuple[Fault, str | None]]:
    """The rows to set aside for their labels."""
    faults = {
        label: target_fault(label) if regression else label_fault(label, classes) for label in set(labels)
    }
    return {row: (fault, label or None) for row, label in enumerate(labels) if (fault := faults[label])}
