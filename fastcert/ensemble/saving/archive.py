"""The model file: a version, a JSON header and arrays."""

import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np

from fastcert import __version__
from fastcert.ensemble.encoders import Encoder
from fastcert.ensemble.frozen.layout import require
from fastcert.ensemble.sources.source import Source
from fastcert.files.arrays import npz_keys, read_npz
from fastcert.files.atomic import atomic_path
from fastcert.records.provenance import Provenance

VERSION = 1
_LONGEST_HEADER = 1 << 28


class Header(msgspec.Struct, kw_only=True):
    """All of a model that is not an array."""

    voters: Literal["frozen", "linear", "neighbors"]
    aggregation: Literal["plurality", "runoff", "median", "neighbors"]
    open_classes: bool = False
    provenance: Provenance = Provenance()
    source: Source | None = None
    """How `fastcert train` read its rows, if it made the model."""
    encoder: Encoder | None = None
    """The estimator's own, if it has one."""
    n_features: int | None = None
    feature_names: tuple[str, ...] | None = None
    design: str = "partition"
    unit: str = "row"
    failures: tuple[tuple[int, str], ...] = ()
    width: int = 0
    categories: tuple[str, ...] = ()
    similarity: float | None = None
    rank: int | None = None
    written_by: str = __version__


def write(path: str | os.PathLike[str], header: Header, arrays: dict[str, np.ndarray]) -> None:
    # The standard library's JSON, since a category may hold a lone surrogate.
    text = np.frombuffer(json.dumps(msgspec.to_builtins(header)).encode(), np.uint8)
    # The lightest deflate takes a fifth of the time of NumPy's, for a file that is little larger.
    with (
        atomic_path(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in {"model_version": np.array(VERSION), "header": text, **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


@dataclass(frozen=True)
class Archive:
    """A model file, of which nothing is believed until it is checked."""

    path: Path
    header: Header
    keys: frozenset[str]

    @classmethod
    def open(cls, path: Path) -> Self:
        with path.open("rb") as file:
            keys = frozenset(npz_keys(path) if file.read(2) == b"PK" else ())
        if "model_version" not in keys:
            raise ValueError("it is not a fastcert model; `fastcert train --save` writes one")
        version = read_npz(path, "model_version", max_bytes=8)
        if version.tolist() != VERSION:
            raise ValueError(
                f"it is a model of version {version}, and this fastcert reads {VERSION}; upgrade"
            )
        text = read_npz(path, "header", max_bytes=_LONGEST_HEADER).tobytes()
        try:
            return cls(path, msgspec.convert(json.loads(text), Header), keys)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the model is damaged: its header cannot be read ({error!s:.100})") from None

    def array(self, name: str, dtype: np.typing.DTypeLike, *shape: int | None) -> np.ndarray:
        """An array of just that type and shape, where None is any length."""
        array = read_npz(self.path, name)
        fits = array.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, array.shape, strict=True)
        )
        require(fits and np.can_cast(array.dtype, dtype, "equiv"), name)
        return np.ascontiguousarray(array, dtype)
