"""Turn votes, as users hold them, into validated class indices."""

from __future__ import annotations

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from fastcert._runtime.chunks import chunks
from fastcert.files.cells import as_array, as_number, is_missing
from fastcert.files.limits import MAX_CLASSES, MAX_MEMBERS, check_size
from fastcert.records.ballots import Ballots

_CHUNK = 1 << 20
"""Entries handled at a time, which bounds the size of temporary arrays."""
_PROBES = np.outer(np.sqrt([2, 3, 5, 7]), np.arange(1024)) % 1
"""Fixed, evenly scattered fractions, which pick the pairs of votes that show which axis is which."""


class TransposedWarning(UserWarning):
    """The votes look like (members, samples)."""


class TransposedError(ValueError):
    """The labels fit the members of the votes, not their samples."""


def as_ballots(
    votes: Any,
    labels: Any = None,
    *,
    classes: Iterable[Any] | None = None,
    keep_scores: bool = False,
    oriented: bool = False,
) -> Ballots:
    """Validate votes and labels, raising ValueError with the cause.

    Args:
        votes: (samples, members) class numbers or names, or (samples, members, classes) scores, of which the
            first highest is the vote. A list, array, tensor or DataFrame. A DataFrame's label column gives
            the labels, and its id columns are left out.
        labels: The true class of each sample.
        classes: Every class, in tie order: the earlier wins. By default numbers rise and names are sorted.
            Given as strings, they name the class numbers 0, 1, ... as well as matching votes by name.
            Given as numbers, they match votes by value, so `[1, -1]` reads signs and gives ties to 1.
        keep_scores: Require scores, and keep them.
        oriented: Something else settles which axis holds the samples, so do not warn of their look.
    """
    listed = None if classes is None else _class_list(classes)
    if isinstance(votes, Ballots):
        return _reuse(votes, labels, listed, keep_scores)
    if hasattr(votes, "columns"):
        from fastcert.files.columns import split_columns

        votes, own_labels, _ = split_columns(votes)
        labels = own_labels if labels is None else labels

    array = as_array(votes, "votes")
    _check_shape(array)
    if labels is not None:
        labels = _label_vector(labels, array.shape)
    if keep_scores and array.ndim == 2:
        raise _needs_scores()

    if array.ndim == 3:
        if listed is not None and len(listed) != array.shape[2]:
            raise ValueError(f"the scores have {array.shape[2]} classes, but {len(listed)} are named")
        indices = _first_choices(array)
    elif array.dtype.kind in "OSUT":
        codes, cells = _factorize(array, "votes")
        listed = listed or _names_seen(codes, cells, labels)
        indices = _look_up(codes, cells, listed, "votes")
    else:
        indices = _indices(array, listed, "votes")

    n_classes = array.shape[2] if array.ndim == 3 else len(listed) if listed else None
    if labels is not None:
        labels = _label_indices(labels, listed, n_classes)
    # Labels settle which axis holds the samples, unless both are as long.
    if not oriented and (labels is None or len(indices) == indices.shape[1]) and _looks_transposed(indices):
        message = (
            f"the votes were read as {len(indices):,} samples by {indices.shape[1]:,} members, "
            "but look like (members, samples); transpose them if they are"
        )
        warnings.warn(message, TransposedWarning, stacklevel=3)
    names = None if listed is None else tuple(map(str, listed))
    return Ballots(indices, labels, names, array if keep_scores else None, n_classes)


def _needs_scores() -> ValueError:
    return ValueError(
        "run-off needs each member's ranking of the classes, which bare votes do not give; "
        "pass scores of shape (samples, members, classes)"
    )


def _reuse(ballots: Ballots, labels: Any, listed: list[Any] | None, keep_scores: bool) -> Ballots:
    if keep_scores and ballots.scores is None:
        raise _needs_scores()
    if listed is not None and tuple(map(str, listed)) != ballots.classes:
        raise ValueError("these ballots already have their class order; give classes to as_ballots")
    if labels is None:
        return ballots
    listed = listed or (list(ballots.classes) if ballots.classes else None)
    return replace(
        ballots, labels=_label_indices(_label_vector(labels, ballots.votes.shape), listed, ballots.n_classes)
    )


def _check_shape(array: np.ndarray) -> None:
    if array.ndim not in (2, 3):
        raise ValueError(
            "votes must have shape (samples, members), or (samples, members, classes) for scores, "
            f"not {array.shape}"
        )
    if array.size == 0:
        raise ValueError(f"the votes are empty: their shape is {array.shape}")
    check_size("votes", array.shape, array.itemsize)
    if array.shape[1] > MAX_MEMBERS:
        raise ValueError(
            f"{array.shape[1]:,} members are past the limit of {MAX_MEMBERS:,}; "
            "if the votes are (members, samples), transpose them"
        )
    if array.ndim == 3 and not 2 <= array.shape[2] <= MAX_CLASSES:
        raise ValueError(
            f"scores need 2 to {MAX_CLASSES:,} classes on their last axis, not {array.shape[2]:,}"
        )


def _label_vector(labels: Any, shape: tuple[int, ...]) -> np.ndarray:
    vector = as_array(labels, "labels")
    if vector.ndim == 2 and 1 in vector.shape:
        vector = vector.ravel()
    if vector.ndim != 1:
        raise ValueError(f"labels must be one class for each sample, not an array of shape {vector.shape}")
    if len(vector) != shape[0]:
        counts = f"there are {len(vector):,} labels for {shape[0]:,} samples of {shape[1]:,} members"
        if len(vector) == shape[1]:
            raise TransposedError(f"{counts}, so the votes look like (members, samples); transpose them")
        raise ValueError(counts)
    return vector


def _label_indices(labels: np.ndarray, listed: list[Any] | None, n_classes: int | None) -> np.ndarray:
    indices = _indices(labels, listed, "labels").astype(np.int64)
    if n_classes is not None and indices.max() >= n_classes:
        raise _bad(
            "labels", indices >= n_classes, indices, f"but the scores have classes 0 to {n_classes - 1}"
        )
    return indices


def _class_list(classes: Iterable[Any]) -> list[Any]:
    """The classes as all numbers or all strings."""
    array = as_array(classes, "classes")
    if array.ndim != 1 or not 1 <= len(array) <= MAX_CLASSES:
        raise ValueError(f"classes must be a list of 1 to {MAX_CLASSES:,} names or numbers, in tie order")
    listed = array.tolist()
    if not all(isinstance(value, Real) for value in listed):
        listed = [_name(value) for value in listed]
    if len(set(listed)) < len(listed):
        raise ValueError(f"classes lists {next(c for c in listed if listed.count(c) > 1)!r} twice")
    return listed


def _name(cell: Any) -> str:
    return unicodedata.normalize("NFC", cell.decode() if isinstance(cell, bytes) else str(cell))


def _bad(what: str, wrong: np.ndarray, values: np.ndarray, cause: str) -> ValueError:
    """An error that points at the first wrong entry."""
    where = tuple(int(i) for i in np.unravel_index(wrong.argmax(), wrong.shape))
    return ValueError(f"{what}{list(where)} is {values[where]}, {cause}")


def _chunks(array: np.ndarray) -> list[slice]:
    return chunks(len(array), _CHUNK // prod(array.shape[1:]))


def _index_type(n_classes: float) -> type[np.unsignedinteger]:
    return np.uint8 if n_classes <= 256 else np.uint16


def _first_choices(scores: np.ndarray) -> np.ndarray:
    if scores.dtype.kind not in "biuf":
        raise ValueError(f"scores must be real numbers, not {scores.dtype}")
    votes = np.empty(scores.shape[:2], _index_type(scores.shape[2]))
    for rows in _chunks(scores):
        chunk = scores[rows]
        votes[rows] = chunk.argmax(axis=2)
        if chunk.dtype.kind == "f" and np.isnan(chunk.max()):
            sample, member, _ = np.argwhere(np.isnan(chunk))[0]
            raise ValueError(f"scores[{rows.start + sample}, {member}] holds NaN")
    return votes


def _indices(array: np.ndarray, listed: list[Any] | None, what: str) -> np.ndarray:
    """Class indices for an array of any kind."""
    if array.dtype.kind in "OSUT" or (listed and not isinstance(listed[0], str)):
        return _look_up(*_factorize(array, what), listed, what)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{what} must be class numbers or names, not {array.dtype}")
    if array.dtype == np.uint8 and listed is None:
        return np.ascontiguousarray(array)

    limit = len(listed) if listed else MAX_CLASSES
    top = array.max().item()
    if top != top:
        raise _bad(what, np.isnan(array), array, "a missing value (NaN or an empty cell)")
    if array.dtype.kind in "if" and array.min() < 0:
        raise _bad(
            what, array < 0, array, "but class numbers cannot be negative unless listed as the classes"
        )
    if top >= limit:
        cause = f"but the {limit} named classes are numbered 0 to {limit - 1}"
        raise _bad(what, array == top, array, cause if listed else f"past the limit of {limit:,} classes")
    indices = np.ascontiguousarray(array, _index_type(top + 1))
    if array.dtype.kind == "f" and (fractional := indices != array).any():
        raise _bad(what, fractional, array, "not a whole number; scores go in a 3-dimensional array")
    return indices


def _factorize(array: np.ndarray, what: str) -> tuple[np.ndarray, list[Any]]:
    """The distinct cells, and the position of each entry among them."""
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.empty_like(array, np.uint32, order="A")
    entries, out = array.ravel("A"), codes.ravel("A")
    for part in _chunks(entries):
        cells = entries[part].tolist()
        try:
            out[part] = np.fromiter(map(seen.__getitem__, cells), np.uint32, len(cells))
        except TypeError as error:
            raise ValueError(f"{what} must be class numbers or names ({error})") from error
        if len(seen) > MAX_CLASSES:
            raise ValueError(f"{what} hold more distinct values than the limit of {MAX_CLASSES:,} classes")
    return codes, list(seen)


def _refuse(codes: np.ndarray, cells: list[Any], cell: Any, what: str, cause: str) -> ValueError:
    code = next(i for i, other in enumerate(cells) if other is cell)
    shown = repr(_name(cell)) if isinstance(cell, str | bytes) else cell
    return _bad(what, codes == code, np.broadcast_to(np.array(shown, object), codes.shape), cause)


def _names_seen(codes: np.ndarray, cells: list[Any], labels: np.ndarray | None) -> list[str] | None:
    """The sorted class names in votes and labels, or None if the votes are numbers held as text."""
    words = [cell for cell in cells if as_number(cell) is None and not is_missing(cell)]
    if not words:
        return None
    for cell in cells:
        if is_missing(cell):
            raise _refuse(
                codes, cells, cell, "votes", "a missing value; list the classes if it is one of them"
            )
    if len(words) < len(cells):
        cause = "but other votes are numbers; list the classes if both kinds are meant"
        raise _refuse(codes, cells, words[0], "votes", cause)
    names = set(map(_name, words))
    if labels is not None:
        true = {_name(cell) for cell in _factorize(labels, "labels")[1] if not is_missing(cell)}
        if true and not true & names:
            raise ValueError(
                f"the labels ({min(true)!r}, ...) and votes ({min(names)!r}, ...) have no class in common; "
                "if the labels are class numbers, list the classes in that order"
            )
        names |= true
    # One class under two spellings would split a rival's votes.
    spellings: dict[str, str] = {}
    for name in sorted(names):
        other = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().strip(" ."), name)
        if other != name:
            raise ValueError(f"{other!r} and {name!r} look like one class; list the classes if they are two")
    return _class_list(sorted(names))


def _look_up(codes: np.ndarray, cells: list[Any], listed: list[Any] | None, what: str) -> np.ndarray:
    """Class indices for factorized entries: by name or value among `listed`, or else as class numbers."""
    by_name = bool(listed) and isinstance(listed[0], str)  # type: ignore[index]
    numbers = [as_number(cell) for cell in cells]
    if listed is None or (by_name and not any(isinstance(cell, str | bytes) for cell in cells)):
        for cell, number in zip(cells, numbers, strict=True):
            if number is None:
                cause = (
                    "a missing value" if is_missing(cell) else "a name among class numbers; list the classes"
                )
                raise _refuse(codes, cells, cell, what, cause)
        return _indices(np.array(numbers)[codes], listed, what)

    position = {key: i for i, key in enumerate(listed)}
    keys = map(_name, cells) if by_name else numbers
    table = [position.get(key) for key in keys]
    if None in table:
        cell = cells[table.index(None)]
        cause = "a missing value" if is_missing(cell) else "which is not one of the classes"
        raise _refuse(codes, cells, cell, what, cause)
    return np.ascontiguousarray(np.array(table, _index_type(len(listed)))[codes])


def _looks_transposed(votes: np.ndarray) -> bool:
    """Whether very many columns outnumber the rows, or votes agree more down columns than along rows."""
    n_rows, n_columns = votes.shape
    if n_rows < 3 or n_columns < 100:
        return False
    if n_columns > max(1000, n_rows):
        return True
    row, column = (_PROBES[:2] * [[n_rows], [n_columns]]).astype(int)
    row_step, column_step = (1 + _PROBES[2:] * [[n_rows - 1], [n_columns - 1]]).astype(int)
    probed = votes[row, column]
    along = np.count_nonzero(probed != votes[row, (column + column_step) % n_columns])
    down = np.count_nonzero(probed != votes[(row + row_step) % n_rows, column])
    return bool(along > 1.25 * down and along - down > 5 * np.sqrt(along + down))
