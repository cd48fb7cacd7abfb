"""A fingerprint of what was certified, which does not depend on the form or dtype it was stored in."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from fastcert.votes import Ballots

_CHUNK = 1 << 20


def digest(ballots: Ballots, groups: Any = None, membership: Any = None) -> str:
    """SHA-256 of the votes and, where there are any, the labels, scores, groups and membership.

    Scores count only by the rankings that they give, and groups only by which members they put together.
    """
    sha = hashlib.sha256()

    def add(name: str, array: np.ndarray, dtype: str, *, ranked: bool = False) -> None:
        sha.update(f"{name}{array.shape}".encode())
        step = max(1, _CHUNK * len(array) // max(1, array.size))
        for start in range(0, len(array), step):
            chunk = array[start : start + step]
            if ranked:
                # Worst to best. Reversing first puts the smaller index last, and so best, among equal scores.
                chunk = np.argsort(chunk[..., ::-1], axis=-1, kind="stable")
            sha.update(np.ascontiguousarray(chunk, dtype).data)

    add("votes", ballots.votes, "u1" if ballots.votes.max() < 256 else "<u2")
    if ballots.labels is not None:
        add("labels", ballots.labels, "<u2")
    if ballots.scores is not None:
        add("rankings", ballots.scores, "<u2", ranked=True)
    if groups is not None:
        _, first, inverse = np.unique(np.ravel(groups), return_index=True, return_inverse=True)
        add("groups", first[inverse], "<u4")
    if membership is not None:
        sparse = hasattr(membership, "tocsr")
        matrix = membership.tocsr().astype(bool).sorted_indices() if sparse else np.asarray(membership)
        add("membership", np.array(matrix.shape), "<u8")
        for coordinates in matrix.nonzero():
            add("entries", coordinates, "<u4")
    return f"sha256:{sha.hexdigest()}"
