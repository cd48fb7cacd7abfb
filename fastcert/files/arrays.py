"""NumPy's .npy and .npz files. Nothing is unpickled, and no claimed size is believed until it is checked."""

import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from fastcert.files.limits import MAX_BYTES, MAX_PACKING, check_size

_LONGEST_HEADER = 1 << 12


def read_npy(path: Path, max_bytes: int = MAX_BYTES, max_entries: int = MAX_BYTES) -> np.ndarray:
    """Scores are mapped rather than read, so that they can be larger than memory."""
    with path.open("rb") as file:
        shape = _check_header("the array", file, path.stat().st_size, max_bytes, max_entries)
    return _checked(np.asarray(np.load(path, mmap_mode="r" if len(shape) > 2 else None, allow_pickle=False)))


def npz_keys(path: Path) -> list[str]:
    with open_zip(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def read_npz(path: Path, key: str, max_bytes: int = MAX_BYTES, max_entries: int = MAX_BYTES) -> np.ndarray:
    with open_zip(path, repr(key)) as archive, archive.open(f"{key}.npy") as file:
        _check_header(repr(key), file, archive.getinfo(f"{key}.npy").file_size, max_bytes, max_entries)
        file.seek(0)
        return _checked(npy.read_array(file, allow_pickle=False))


@contextmanager
def open_zip(path: Path, what: str = "the archive") -> Iterator[zipfile.ZipFile]:
    """An archive that could hold all that it claims to. Damage met in the block is a ValueError."""
    size = path.stat().st_size
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            if any(
                entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries
            ):
                raise ValueError("it is packed with bzip2 or the like, which can hide any size; use deflate")
            if sum(entry.compress_size for entry in entries) > size or any(
                entry.file_size > entry.compress_size * (MAX_PACKING if entry.compress_type else 1)
                for entry in entries
            ):
                raise ValueError("the archive is cut short: it claims more than the file holds")
            if len(set(archive.namelist())) < len(entries):
                raise ValueError("the archive holds two entries of one name")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, RuntimeError, UnicodeError) as error:
        raise ValueError(f"{what} is cut short or damaged ({error!s:.100})") from error


def _checked(array: np.ndarray) -> np.ndarray:
    """NumPy takes any four bytes for a character, and Python then fails on those that are none."""
    if (
        array.dtype.kind == "U"
        and array.ravel("K").view(f"{array.dtype.str[0]}u4").max(initial=0) > sys.maxunicode
    ):
        raise ValueError("its text is damaged")
    return array


def _check_header(
    name: str, file: IO[bytes], n_bytes: int, max_bytes: int, max_entries: int
) -> tuple[int, ...]:
    # NumPy would read a header of any claimed length before it refused it.
    head = io.BytesIO(file.read(_LONGEST_HEADER))
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read(head)
    except (ValueError, SyntaxError, TokenError, TypeError, IndexError, RecursionError, MemoryError) as error:
        raise ValueError(f"the header of {name} is cut short, damaged or too long") from error
    if dtype.hasobject:
        raise ValueError(
            f"{name} holds pickled Python objects, which are never loaded; "
            "save it as numbers or with .astype(str)"
        )
    if not dtype.itemsize or dtype.kind == "V" or any(type(n) is not int or n < 0 for n in shape):
        raise ValueError(f"{name} is no array of numbers or names: it has shape {shape} and type {dtype}")
    check_size(name, shape, dtype.itemsize)
    claimed, held = prod(shape) * dtype.itemsize, n_bytes - head.tell()
    if claimed > held:
        raise ValueError(f"{name} is cut short: its header claims shape {shape}, more than the file holds")
    if claimed < held:
        raise ValueError(f"{name} is followed by {held - claimed:,} more bytes: padding, or a second array")
    if claimed > max_bytes or prod(shape) > max_entries:
        raise ValueError(f"{name} has shape {shape} and type {dtype}, which is too large for what it is")
    return shape
