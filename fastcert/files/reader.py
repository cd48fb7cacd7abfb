"""The one reader behind every command. It goes by a file's content, not its name."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastcert.files import npz
from fastcert.files.arrays import npz_keys, read_npy, read_npz
from fastcert.files.cells import as_array
from fastcert.files.pth import read_pth
from fastcert.records.provenance import Provenance

_BARE = "arr_0"
"""The key of an array that has no name, as in np.savez."""
_SPARSE = {"data", "format", "shape"}
"""Keys that scipy.sparse.save_npz always writes."""

_Loaders = dict[str, Callable[[], Any]]


@dataclass(frozen=True, eq=False)
class VoteFile:
    """What a vote file holds, before validation."""

    votes: np.ndarray
    """Votes or scores, with the samples on the first axis."""
    labels: np.ndarray | None = None
    classes: np.ndarray | None = None
    design: str | None = None
    groups: np.ndarray | None = None
    membership: np.ndarray | None = None
    aggregation: str | None = None
    overlap: int | None = None
    unit: str | None = None
    abstain: Any = None
    open_classes: bool = False
    ids: np.ndarray | None = None
    provenance: Provenance | None = None
    cast: np.ndarray | None = None
    """The votes, where `votes` holds the scores."""
    ignored: tuple[str, ...] = ()
    """The columns of a table that are neither members nor labels."""
    headerless: bool = False
    """Whether it is a table whose columns have no names to tell what they are."""
    versioned: bool = False
    """Whether fastcert wrote it, so that its axes are known."""


def read_votes(path: str | os.PathLike[str], *, scores: bool = False, transpose: bool = False) -> VoteFile:
    """Read an .npy, .npz, .pth, CSV or TSV file.

    Args:
        scores: Where the file holds both votes and scores, take the scores.
        transpose: The file has the members on its first axis.
    """
    path = Path(path)
    with naming(path):
        arrays = _open(path)
        if arrays is None:
            return _read_vote_table(path, transpose)

        def load(key: str) -> Any:
            return as_array(arrays[key](), key) if key in arrays else None

        if "version" in arrays and (version := load("version").tolist()) not in (1, npz.VERSION):
            raise ValueError(f"it has format version {version!r:.20}, and this fastcert reads {npz.VERSION}")
        _check_spelling(arrays)
        from fastcert.files.sparse import read_stored

        def scalar(key: str) -> Any:
            return load(key).item() if key in arrays else None

        if arrays.keys() >= {"version", "scores"} and "votes" not in arrays and version == 1 and not scores:
            raise ValueError(
                "it holds rankings, but not the voting rule that they are for; give --aggregation"
            )
        scores = scores or scalar("aggregation") == "runoff"
        votes = load(_pick(arrays, ("scores", "votes") if scores else ("votes", "scores")))
        return VoteFile(
            votes.swapaxes(0, 1) if transpose and votes.ndim > 1 else votes,
            labels=load("labels"),
            classes=load("classes"),
            design=str(load("design").astype(str)) if "design" in arrays else None,
            groups=load("groups"),
            membership=read_stored(path) if npz.SPARSE_KEYS[0] in arrays else load("membership"),
            **{key: scalar(key) for key in ("aggregation", "overlap", "unit", "abstain")},
            open_classes=bool(scalar("open_classes")),
            ids=load("ids"),
            provenance=npz.parse_provenance(scalar("provenance")) if "provenance" in arrays else None,
            cast=load("votes") if scores else None,
            versioned="version" in arrays,
        )


def read_vector(path: str | os.PathLike[str], key: str, length: int) -> np.ndarray:
    """Read the labels or the groups, as `key` says, from a file of their own. There should be `length`."""
    path = Path(path)
    with naming(path):
        arrays = _open(path)
        if arrays is not None:
            return as_array(arrays[_pick(arrays, (key,))](), key)
        from fastcert.files.columns import read_column

        return read_column(path, key.removesuffix("s"), length)


def read_membership(path: str | os.PathLike[str]) -> Any:
    """Read a (rows, members) matrix: an array, a table, or what scipy.sparse.save_npz wrote."""
    path = Path(path)
    with naming(path):
        arrays = _open(path)
        if arrays is None:
            return _read_vote_table(path, transpose=False).votes
        if not arrays.keys() >= _SPARSE:
            return as_array(arrays[_pick(arrays, ("membership",))](), "membership")
        from fastcert.files.sparse import read_sparse

        return read_sparse(path)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Start the message of any ValueError with the file that it is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error


def _open(path: Path) -> _Loaders | None:
    """A loader for each array in a binary file, so that only those in use are read. None for text."""
    if path.exists() and not path.is_file():
        raise ValueError("it is a folder or a pipe, not a file")
    with path.open("rb") as file:
        magic = file.read(6)
    suffix = path.suffix.lower()
    if not magic:
        raise ValueError("it is empty")
    if magic == b"\x93NUMPY":
        return {_BARE: partial(read_npy, path)}
    if magic.startswith((b"PK\3\4", b"PK\5\6")):
        keys = npz_keys(path)
        if "[Content_Types].xml" in keys:
            raise ValueError("it is an Excel workbook; save the sheet as CSV")
        if not any(key.endswith("/data.pkl") for key in keys):
            return {key: partial(read_npz, path, key) for key in keys}
    elif not (magic.startswith(b"\x80") and suffix in (".pth", ".pt")):
        if magic.startswith(b"\x80"):
            raise ValueError("it is a pickle, which is never loaded; save the votes with np.save")
        if suffix in (".npy", ".npz", ".pth", ".pt"):
            raise ValueError(f"it is cut short, damaged, or not a {suffix} file")
        return None
    tensors = read_pth(path)
    return {str(key): partial(tensors.get, key) for key in tensors}


def _pick(arrays: _Loaders, wanted: tuple[str, ...]) -> str:
    """The first wanted key, or else an only array that has no other meaning."""
    for key in wanted:
        if key in arrays:
            return key
    if len(arrays) == 1 and arrays.keys().isdisjoint(npz.KEYS):
        return next(iter(arrays))
    held = ", ".join(map(repr, list(arrays)[:8])) or "nothing"
    raise ValueError(f"it has no array named {' or '.join(map(repr, wanted))}; it holds {held}")


def _check_spelling(arrays: _Loaders) -> None:
    """Passing over a misspelt `groups` or `membership` would certify overlapping subsets as disjoint."""
    for key in arrays.keys() - set(npz.KEYS):
        for known in ("labels", "groups", "membership"):
            if key.casefold().rstrip("s") == known.rstrip("s") and known not in arrays:
                raise ValueError(f"it has an array named {key!r}; rename it to {known!r}")


def _read_vote_table(path: Path, transpose: bool) -> VoteFile:
    from fastcert.files.columns import is_header, split_columns
    from fastcert.files.tables import read_table

    frame = read_table(path, is_header=is_header)
    votes, labels, ignored = split_columns(frame, transpose=transpose)
    return VoteFile(votes, labels, ignored=ignored, headerless=not isinstance(frame.columns[0], str))
