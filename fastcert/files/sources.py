"""Open a file as named arrays or as a table. It goes by the file's content, not its name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastcert.files.arrays import npz_keys, read_npy, read_npz
from fastcert.files.cells import as_array
from fastcert.files.limits import MAX_BYTES
from fastcert.files.names import quoted
from fastcert.files.pth import check_plain, read_pth

if TYPE_CHECKING:
    import pandas as pd

BARE = "arr_0"
"""The key of an array that has no name, as in np.savez."""
_BYTES_AN_ENTRY = 1 << 12
_UNREAD = {
    b"\x80": "a pickle, which is never loaded; save the votes with np.save",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it, or use gzip",
    b"\x89HDF": "HDF5; save the votes with np.savez",
    b"ARROW1": "an Arrow or Feather table; save it as Parquet or CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
}


@dataclass(frozen=True)
class Arrays:
    """The arrays of a binary file. Only those that are asked for are read."""

    path: Path
    keys: list[str]
    read: Callable[[str, int, int], Any]
    """Given a key, and the most bytes and entries that its array may have."""
    is_torch: bool = False

    def get(self, key: str, most: int = MAX_BYTES) -> Any:
        """An array of at most `most` entries, or None if there is none."""
        return as_array(self.read(key, most * _BYTES_AN_ENTRY, most), key) if key in self.keys else None

    def pick(self, wanted: tuple[str, ...], reserved: tuple[str, ...]) -> str:
        """The first wanted key, or else that of an only array, unless it is reserved for something else."""
        only = [key for key in self.keys if len(self.keys) == 1 and key not in reserved]
        for key in [key for key in wanted if key in self.keys] + only:
            return key
        raise ValueError(
            f"it has no array named {' or '.join(map(repr, wanted))}; it holds {quoted(self.keys, 8)}"
        )


def open_arrays(path: Path) -> Arrays | None:
    """None if the file could be a table."""
    if path.exists() and not path.is_file():
        raise ValueError("it is a folder or a pipe, not a file")
    magic, suffix = _magic(path), path.suffix.lower()
    if not magic:
        raise ValueError("it is empty")
    if magic == b"\x93NUMPY":
        return Arrays(path, [BARE], lambda _, *limits: read_npy(path, *limits))
    if magic.startswith((b"PK\3\4", b"PK\5\6")):
        keys = npz_keys(path)
        if "[Content_Types].xml" in keys:
            raise ValueError("it is an Excel workbook; save the sheet as CSV")
        if any(key.endswith("/data.pkl") for key in keys):
            return _tensors(path)
        if len(keys) == 1 and (suffix == ".zip" or keys[0].lower().endswith((".csv", ".tsv", ".txt"))):
            return None
        return Arrays(path, keys, partial(read_npz, path))
    if magic.startswith(b"\x80") and suffix in (".pth", ".pt"):
        return _tensors(path)
    for start, what in _UNREAD.items():
        if magic.startswith(start):
            raise ValueError(f"it is {what}")
    if suffix in (".npy", ".npz", ".pth", ".pt"):
        raise ValueError(f"it is cut short, damaged, or not a {suffix} file")
    return None


def open_table(
    path: Path, header: bool | None = None, *, gaps: bool = False, lone: bool = False
) -> pd.DataFrame:
    """Read Parquet, or text with the options of `read_table`."""
    from fastcert.files.parquet import read_parquet
    from fastcert.files.tables import read_table

    return (
        read_parquet(path) if _magic(path)[:4] == b"PAR1" else read_table(path, header, gaps=gaps, lone=lone)
    )


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(6)


def _tensors(path: Path) -> Arrays:
    content = read_pth(path)

    def read(key: str, *_: int) -> Any:
        check_plain(key, content[key])
        return content[key]

    return Arrays(path, list(content), read, is_torch=True)
