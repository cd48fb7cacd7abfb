"""An array of any kind as small whole numbers, so that each distinct value is looked at only once."""

from typing import Any, NamedTuple

import numpy as np

from fastcert._kernels.narrow import narrow
from fastcert._runtime.chunks import chunks
from fastcert.files.limits import MAX_CLASSES

CHUNK = 1 << 20
"""Entries handled at a time, which bounds the size of temporary arrays."""
_WIDEST_RANGE = 1 << 12


class Coded(NamedTuple):
    what: str
    codes: np.ndarray
    """For each entry, its position in `cells`. It may be the caller's own array."""
    cells: list[Any]
    """Every value that occurs. Among small whole numbers, those that do not are listed too."""

    @property
    def has_text(self) -> bool:
        return any(isinstance(cell, str | bytes) for cell in self.cells)

    def refuse(self, causes: list[str | None]) -> None:
        """Raise ValueError at the first entry, if any, whose cell has a cause against it."""
        if any(causes) and (wrong := np.array(list(map(bool, causes)))[self.codes]).any():
            where = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
            code = self.codes[where]
            raise ValueError(f"{self.what}{list(where)} is {self.cells[code]!r:.60}, {causes[code]}")

    def recode(self, table: list[int]) -> np.ndarray:
        """The entries, with each cell replaced by its number in `table`."""
        dtype = index_type(max(table) + 1)
        unchanged = table == list(range(len(table)))
        return np.ascontiguousarray(self.codes if unchanged else np.array(table, dtype)[self.codes], dtype)


def index_type(n_classes: int) -> type[np.unsignedinteger]:
    return np.uint8 if n_classes <= 256 else np.uint16


def encode(array: np.ndarray, what: str) -> Coded:
    if array.dtype.kind not in "biufOSUT":
        raise ValueError(f"{what} must be class numbers or names, not {array.dtype}")
    if array.flags.f_contiguous and not array.flags.c_contiguous:  # As a DataFrame's values are.
        turned = encode(array.T, what)
        return turned._replace(codes=turned.codes.T)
    if array.dtype.kind == "b":
        return Coded(what, array.astype(np.uint8), [False, True])
    if array.dtype.kind in "iuf" and (small := _narrowed(array)) is not None:
        return Coded(what, small, list(range(int(small.max()) + 1)))

    if array.dtype.kind in "if" and (shifted := _shifted(array, what)) is not None:
        return shifted

    seen, entries, codes = _Numbering(), array.ravel(), np.empty(array.size, np.uint16)
    for part in chunks(array.size, CHUNK):
        cells, back = entries[part], slice(None)
        if array.dtype.kind in "iuf":
            cells = np.unique(cells)
            back = np.searchsorted(cells, entries[part])  # type: ignore[assignment]
        try:
            numbers = np.fromiter(map(seen.__getitem__, cells.tolist()), np.uint32, len(cells))
        except TypeError as error:
            raise ValueError(f"{what} must be class numbers or names ({error})") from error
        if len(seen) > MAX_CLASSES:
            raise ValueError(f"{what} hold more distinct values than the limit of {MAX_CLASSES:,} classes")
        codes[part] = numbers[back]
    return Coded(what, codes.reshape(array.shape), list(seen))


class _Numbering(dict[Any, int]):
    """Numbers its keys as they come."""

    def __missing__(self, cell: Any) -> int:
        # No NaN equals another, so each would get a number of its own.
        return self.setdefault(np.nan if isinstance(cell, float) and cell != cell else cell, len(self))


def _shifted(array: np.ndarray, what: str) -> Coded | None:
    """Whole numbers in a short range, and NaN, as abstentions and signs are. Sorting them costs far more."""
    low, high = (extreme.reduce(array, axis=None).item() for extreme in (np.fmin, np.fmax))
    if not (-MAX_CLASSES < low <= high < min(low + _WIDEST_RANGE, MAX_CLASSES) and low % 1 == 0):
        return None
    cells = [*range(int(low), int(high) + 1)] + [np.nan] * (array.dtype.kind == "f")
    entries, codes = array.ravel(), np.empty(array.size, index_type(len(cells)))
    for part in chunks(array.size, CHUNK):
        exact = np.subtract(entries[part], int(low), dtype=np.result_type(array, np.int32))
        if array.dtype.kind == "f":
            if (np.floor(entries[part]) < entries[part]).any():
                return None
            exact = np.fmin(exact, len(cells) - 1)
        codes[part] = exact
    return Coded(what, codes.reshape(array.shape), cells)


def _narrowed(array: np.ndarray) -> np.ndarray | None:
    """The array as uint8 or uint16, if that loses nothing."""
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "f" or (array.dtype.kind == "i" and array.itemsize <= 2):
        with np.errstate(invalid="ignore"):
            small = array.astype(np.uint8 if array.itemsize == 1 else np.uint16)
        return small if (small == array).all() else None
    # Seen as unsigned, a negative number is too large.
    values = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).view(f"u{array.itemsize}")
    for dtype in (np.uint8, np.uint16):
        if narrow(values.ravel(), (small := np.empty(array.shape, dtype)).ravel()):
            return small
    return None
