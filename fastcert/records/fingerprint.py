"""What tells one test set from another. The votes cannot, since every ensemble casts its own."""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastcert.records.ballots import Ballots


@dataclass(frozen=True)
class Fingerprint:
    """SHA-256 of a test set's labels and of its ids, each in order. None stands for what is not known."""

    labels: str | None = None
    ids: str | None = None

    @classmethod
    def of(cls, ballots: Ballots) -> Self:
        ids = None if ballots.ids is None else _hashed(list(map(str, ballots.ids.tolist())))
        return cls(None if ballots.labels is None else _of_labels(ballots.labels, ballots.classes), ids)

    def differences(self, other: "Fingerprint") -> list[str]:
        """Which of `labels` and `ids` are known for both, and are not the same."""
        pairs = {"labels": (self.labels, other.labels), "ids": (self.ids, other.ids)}
        return [what for what, (ours, theirs) in pairs.items() if ours and theirs and ours != theirs]


def _of_labels(labels: np.ndarray, classes: tuple[str, ...] | None) -> str:
    """Classes count by name, so neither their tie order nor those that no sample has play a part."""
    if labels.dtype.kind == "f":
        return _hashed([], (labels + 0.0).astype("<f8").tobytes())
    sizes = np.bincount(labels)
    names = dict(enumerate(classes or ()))
    present = sorted((names.get(c, str(c)), c) for c in np.flatnonzero(sizes).tolist())
    rank = np.zeros(len(sizes), "<u2")
    rank[[c for _, c in present]] = range(len(present))
    return _hashed([name for name, _ in present], rank[labels].tobytes())


def _hashed(names: list[str], values: bytes = b"") -> str:
    return f"sha256:{hashlib.sha256(json.dumps(names).encode() + values).hexdigest()}"
