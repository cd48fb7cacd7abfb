"""Open a text file, compressed or not."""

import bz2
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from fastcert.files.arrays import open_zip
from fastcert.files.limits import check_unpacked, max_unpacked

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


class _NamedError(ValueError):
    """Its message already says which file it is about."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Start the message of any ValueError with the file that it is about. The innermost block wins."""
    try:
        yield
    except ValueError as error:
        if isinstance(error, _NamedError):
            raise
        raise _NamedError(f"{path}: {error}") from error


@contextmanager
def open_text(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    """Open UTF-8 or, by its byte-order mark, UTF-16, with any line ends. It may be in gzip, bzip2, xz or zip.

    A ValueError in the block is given the file's name.
    """
    with naming(path), ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        magic = file.peek(6)
        if magic.startswith(b"PK\3\4"):
            archive = stack.enter_context(open_zip(path))
            if len(names := archive.namelist()) != 1:
                raise ValueError(f"it holds {len(names)} files, not one table")
            file = stack.enter_context(archive.open(names[0]))
        for unpack in (unpack for start, unpack in _UNPACKERS.items() if magic.startswith(start)):
            file, size = stack.enter_context(unpack(file)), path.stat().st_size
            try:
                check_unpacked(file.seek(max_unpacked(size) + 1), size)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise ValueError(f"it is cut short or damaged ({error})") from error
        file.seek(0)
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        try:
            yield io.TextIOWrapper(file, encoding, errors)
        except UnicodeError as error:
            raise ValueError("it is not UTF-8 text; save the table as 'CSV UTF-8'") from error
