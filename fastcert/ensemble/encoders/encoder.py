"""A pretrained model's name and revision, as plain data that can be called."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from fastcert.records.provenance import Provenance


@dataclass(frozen=True, eq=False)
class Encoded:
    """What an `Encoder` made of some rows.

    Attributes:
        features: A float32 vector of unit length for each row, or zeros if it could not be read.
        keys: A 64-bit hash of each row's text or pixels, to choose its members by.
        faults: Why a row could not be read, by its position.
    """

    features: np.ndarray
    keys: np.ndarray
    faults: dict[int, str]

    @property
    def unreadable(self) -> np.ndarray:
        """A mask of the rows that could not be read."""
        return np.isin(np.arange(len(self.keys)), list(self.faults))

    def complaint(self) -> str:
        """One line on the rows that could not be read, of which there must be some."""
        row = min(self.faults)
        return (
            f"{len(self.faults):,} of {len(self.keys):,} rows cannot be read (row {row}: {self.faults[row]})"
        )

    def whole(self) -> np.ndarray:
        """The features, or a ValueError if any row could not be read."""
        if self.faults:
            raise ValueError(self.complaint())
        return self.features


@dataclass(frozen=True)
class Encoder:
    """A frozen Hugging Face model for images or text, which the attacker cannot edit.

    A row's features depend on that row alone, to the last bit, and are cached by its content. Weights are
    read from safetensors only, and no code that comes with a model is run. It needs the `encoders` extra.

    Args:
        model: A model's name on the Hugging Face Hub, or a local folder.
        revision: A commit, branch or tag; by default the latest. For a folder, the SHA-256 of its files.
        reads: `images` or `text`. Only a model that reads both, such as CLIP, needs it, and only for text.
    """

    model: str
    revision: str | None = None
    reads: Literal["images", "text"] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", os.fspath(self.model))

    def pinned(self) -> Self:
        """This encoder at an exact revision, which is downloaded if need be."""
        with _extra():
            from fastcert.ensemble.encoders.hub import locate
        files = locate(self.model, self.revision)
        return replace(self, model=files.name, revision=files.revision)

    @property
    def provenance(self) -> Provenance:
        """What a certificate's reader must know about it."""
        revision = self.revision or self.pinned().revision
        facts = ("encoder", self.model), ("encoder revision", str(revision))
        return Provenance((f"the encoder {self.model}",), facts)

    def __call__(self, X: Any, *, progress: bool = False) -> Encoded:
        """Encode texts, or images given as paths, PIL images or uint8 arrays.

        Raises:
            ValueError: If the model cannot be loaded, or none of the rows can be read.
        """
        rows = _rows(X)
        with _extra():
            from fastcert.ensemble.encoders.batches import encode
            from fastcert.ensemble.encoders.hub import locate
            from fastcert.ensemble.encoders.networks import load
        encoded = Encoded(*encode(load(locate(self.model, self.revision), self.reads), rows, progress))
        if len(encoded.faults) == len(rows):
            raise ValueError(f"{encoded.complaint()} by the encoder {self.model}")
        return encoded


def as_encoder(encoder: Encoder | str | os.PathLike[str]) -> Encoder:
    """An encoder at an exact revision, from one or from a model's name or folder."""
    if not isinstance(encoder, Encoder | str | os.PathLike):
        raise ValueError(f"encoder must be a model's name, a folder or an Encoder, not {encoder!r:.60}")
    return (encoder if isinstance(encoder, Encoder) else Encoder(os.fspath(encoder))).pinned()


def _rows(X: Any) -> list[Any]:
    if isinstance(X, pd.DataFrame | np.ndarray) and X.ndim == 2:
        if X.shape[1] != 1:
            raise ValueError(f"an encoder reads one text or image a row, not {X.shape[1]:,} columns")
        X = np.asarray(X)[:, 0]
    if isinstance(X, str | bytes) or not np.iterable(X) or not (rows := list(X)):
        raise ValueError(f"an encoder reads a list of texts or images, not {X!r:.60}")
    return rows


@contextmanager
def _extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ValueError(
            f"an encoder needs {error.name}, which fastcert's extra 'encoders' installs"
        ) from error
