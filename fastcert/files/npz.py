"""NumPy's .npy and .npz files. Nothing is unpickled, and no header is believed until it is checked."""

import os
import zipfile
import zlib
from collections.abc import Sequence
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from fastcert.files.atomic import atomic_path
from fastcert.files.limits import check_size

VERSION = 1
KEYS = ("version", "votes", "scores", "labels", "classes", "design", "groups", "membership")


def save_votes(
    path: str | os.PathLike[str],
    *,
    votes: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    classes: Sequence[object] | np.ndarray | None = None,
    design: str | None = None,
    groups: ArrayLike | None = None,
    membership: ArrayLike | None = None,
) -> None:
    """Write an .npz that `fastcert bound` reads with no further flag.

    With `classes`, whole-number `votes` and `labels` are positions in that list.
    `membership` may be a SciPy sparse matrix; it is stored dense, and compresses well.
    """
    if votes is None and scores is None:
        raise ValueError("there is nothing to save: give votes or scores")
    if membership is not None:
        sparse = hasattr(membership, "toarray")
        membership = membership.astype(bool).toarray() if sparse else np.asarray(membership, bool)  # type: ignore[union-attr]
    given = {
        "version": VERSION,
        "votes": votes,
        "scores": scores,
        "labels": labels,
        "classes": None if classes is None else [str(name) for name in classes],
        "design": design,
        "groups": groups,
        "membership": membership,
    }
    arrays = {key: np.asarray(value) for key, value in given.items() if value is not None}
    # Names from pandas arrive as objects, which NumPy would pickle.
    arrays = {key: array.astype(str) if array.dtype == object else array for key, array in arrays.items()}
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def read_npy(path: Path) -> np.ndarray:
    """Scores are mapped rather than read, so that they can be larger than memory."""
    with path.open("rb") as file:
        shape = _check_header("the array", file, path.stat().st_size)
    return np.asarray(np.load(path, mmap_mode="r" if len(shape) == 3 else None, allow_pickle=False))


def npz_keys(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [name.removesuffix(".npy") for name in archive.namelist()]
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise ValueError(f"the archive is cut short or damaged ({error})") from error


def read_npz(path: Path, key: str) -> np.ndarray:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
            _check_header(f"'{key}'", file, archive.getinfo(f"{key}.npy").file_size)
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, RuntimeError) as error:
        raise ValueError(f"'{key}' is cut short or damaged ({error})") from error


def read_sparse(path: Path) -> Any:
    """Read what scipy.sparse.save_npz wrote."""
    from scipy.sparse import load_npz

    arrays = {key: read_npz(path, key) for key in npz_keys(path)}
    try:
        check_size("the matrix", (int(arrays["shape"].max()),), 1)
        matrix = load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
    except (KeyError, TypeError, NotImplementedError) as error:
        raise ValueError(f"it is not a whole sparse matrix ({error})") from error
    return matrix


def _check_header(name: str, file: IO[bytes], n_bytes: int) -> tuple[int, ...]:
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read(file)
    except (ValueError, SyntaxError, TokenError, TypeError) as error:
        raise ValueError(f"the header of {name} is cut short or damaged") from error
    if dtype.hasobject:
        raise ValueError(
            f"{name} holds pickled Python objects, which are never loaded; "
            "save it as numbers or with .astype(str)"
        )
    check_size(name, shape, dtype.itemsize)
    if prod(shape) * dtype.itemsize > n_bytes - file.tell():
        raise ValueError(f"{name} is cut short: its header claims shape {shape}, more than the file holds")
    return shape
