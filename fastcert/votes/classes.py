"""The one rule that maps a vote or a label to a class.

A value is the listed class that it spells. A whole number is instead a position in the list, where the list
is of names alone.
"""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastcert.files.cells import as_array, as_number, is_missing
from fastcert.files.limits import MAX_CLASSES
from fastcert.votes.coding import Coded

_TRUTH = {"false": 0, "true": 1}


def name_of(cell: Any) -> str:
    return unicodedata.normalize("NFC", cell.decode() if isinstance(cell, bytes) else str(cell))


def value_of(cell: Any) -> float | str | None:
    """What a cell says, however it was stored: 1, 1.0, "1" and "True" are alike. None if empty or NaN."""
    name = name_of(cell)
    with suppress(ValueError):
        return int(name)  # A float would merge large ids.
    if (number := as_number(cell)) is not None:
        return number
    if not name.strip() or name.lower() == "nan" or (is_missing(cell) and not isinstance(cell, str | bytes)):
        return None
    return _TRUTH.get(name.lower(), name)


def means_empty(abstain: Any) -> bool:
    return abstain is not None and value_of(abstain) is None


def _is_number(cell: Any) -> bool:
    return isinstance(value_of(cell), int | float)


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...] | None = None
    """In tie order. None where the classes are the numbers from 0."""
    positional: bool = True
    """Whether a whole number is a position in `names`."""

    @classmethod
    def listed(cls, classes: Iterable[Any], *, typed: bool = True) -> Self:
        """The user's list. Unless it is `typed`, as on a command line, "1" is as much a number as 1."""
        array = (
            np.array(classes, object) if isinstance(classes, list | tuple) else as_array(classes, "classes")
        )
        if array.ndim != 1 or not 1 <= len(array) <= MAX_CLASSES:
            raise ValueError(f"classes must be a list of 1 to {MAX_CLASSES:,} names or numbers, in tie order")
        cells = array.tolist()
        names = tuple(map(name_of, cells))
        numbers = [_is_number(cell) and not (typed and isinstance(cell, str | bytes)) for cell in cells]
        seen: set[Any] = set()
        for cell, name, is_number in zip(cells, names, numbers, strict=True):
            if seen & (keys := {name, value_of(cell) if is_number else name}):
                raise ValueError(f"classes lists {name!r} twice")
            seen |= keys
        return cls(names, not any(numbers))

    @classmethod
    def seen(cls, votes: Coded, labels: Coded | None, abstain: Any) -> Self:
        """The sorted names in the votes and labels, if the votes are names."""
        if not votes.has_text:
            return cls()
        cast = [cell for cell in votes.cells if abstain is None or value_of(cell) != value_of(abstain)]
        if all(_is_number(cell) or is_missing(cell) for cell in cast):
            return cls()
        names = {name_of(cell) for cell in cast if not is_missing(cell)}
        if numbers := {name for name in names if as_number(name) is not None}:
            cause = "but other votes are numbers; list the classes (--classes) if both kinds are meant"
            votes.refuse([cause if name_of(cell) in names - numbers else None for cell in votes.cells])
        if labels is not None:
            given = [labels.cells[code] for code in np.unique(labels.codes)]
            true = {name_of(cell) for cell in given if not is_missing(cell)}
            if true and not true & names:
                raise ValueError(
                    f"the labels ({min(true)!r}, ...) and votes ({min(names)!r}, ...) have no class in "
                    "common; if the labels are class numbers, list the classes in that order (--classes)"
                )
            names |= true
        # One class under two spellings would split a rival's votes.
        spellings: dict[str, str] = {}
        for name in sorted(names):
            other = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().strip(" ."), name)
            if other != name:
                raise ValueError(
                    f"{other!r} and {name!r} look like one class; list them (--classes) if they are two"
                )
        return cls(cls.listed(sorted(names)).names, positional=False)

    def check_read_alike(self, votes: Coded, labels: Coded) -> None:
        """Refuse to read one of them by position and the other by name, where a number could be either."""
        if self.positional and votes.has_text != labels.has_text:
            for position, name in enumerate(self.names or ()):
                if as_number(name) not in (None, position):
                    raise ValueError(
                        f"the class {name!r} is listed as text, so a number could be its name or a position; "
                        "list it as a number, or give votes and labels in the same form"
                    )

    def indices(self, coded: Coded, abstain: Any = None) -> list[int]:
        """The class of each cell, and -1 for `abstain`. Raises ValueError at an entry that has no class."""
        # Numbers that were only stored as text are positions too, unless they could be names.
        named = coded.has_text and (
            any(map(_is_number, self.names or ()))
            or any(name_of(cell) in self._by_name for cell in coded.cells)
        )
        positional, silent = self.positional and not named, value_of(abstain)
        if abstain is not None and self.names and self._find(abstain, positional) is not None:
            raise ValueError(f"{abstain!r} cannot be both a class and an abstention")
        found = [
            -1 if abstain is not None and value_of(cell) == silent else self._find(cell, positional)
            for cell in coded.cells
        ]
        causes = zip(coded.cells, found, strict=True)
        coded.refuse([self._cause(cell, positional) if index is None else None for cell, index in causes])
        return [index or 0 for index in found]

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names or ())}

    @cached_property
    def _by_value(self) -> dict[Any, int | None]:
        found: dict[Any, int | None] = {}
        for name, position in self._by_name.items():
            if _is_number(name):  # With both "1" and "01" listed, 1.0 is neither.
                found[value_of(name)] = None if value_of(name) in found else position
        return found

    def _find(self, cell: Any, positional: bool) -> int | None:
        if (value := value_of(cell)) is None and not isinstance(cell, str | bytes):
            return None
        if not positional or (isinstance(cell, bool) and str(cell) in self._by_name):
            return self._by_name.get(name_of(cell), self._by_value.get(value))
        limit = len(self.names) if self.names else MAX_CLASSES
        return (
            int(value) if isinstance(value, int | float) and 0 <= value < limit and value % 1 == 0 else None
        )

    def _cause(self, cell: Any, positional: bool) -> str:
        value = value_of(cell)
        if is_missing(cell):
            return "a missing value; say if it is an abstention (--abstain) or one of the classes (--classes)"
        if not positional or (self.names and isinstance(value, str)):
            return "which is not one of the classes"
        if not isinstance(value, int | float):
            return "a name among class numbers; list the classes (--classes)"
        if value < 0:
            return "and a negative number must be an abstention (--abstain) or a listed class (--classes)"
        if value < MAX_CLASSES and value % 1:
            return "not a whole number; scores go in a 3-dimensional array"
        if self.names:
            return f"but the {len(self.names)} named classes are numbered 0 to {len(self.names) - 1}"
        return f"past the limit of {MAX_CLASSES:,} classes"
