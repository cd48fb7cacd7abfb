"""A fingerprint of what was certified, which does not depend on the form or dtype it was stored in."""

import hashlib
from collections.abc import Callable

import numpy as np

from fastcert.records.ballots import Ballots
from fastcert.records.threat import ThreatModel

_CHUNK = 1 << 20


def digest(ballots: Ballots, threat: ThreatModel) -> str:
    """SHA-256 of the votes, and of whatever else there is that a count depends on.

    Scores count only by the rankings that they give, and groups only by which members they put together.
    Saved results hold digests, so anything new may enter only where it is set.
    """
    sha = hashlib.sha256()

    def add(name: str, array: np.ndarray, dtype: str, form: Callable[..., np.ndarray] = np.asarray) -> None:
        sha.update(f"{name}{array.shape}".encode())
        step = max(1, _CHUNK * len(array) // max(1, array.size))
        for start in range(0, len(array), step):
            sha.update(np.ascontiguousarray(form(array[start : start + step]), dtype).data)

    if ballots.votes.dtype.kind == "f":
        add("outputs", ballots.votes, "<f8", _one_form)
        if ballots.labels is not None:
            add("targets", ballots.labels, "<f8", _one_form)
    else:
        add("votes", ballots.votes, f"<u{np.min_scalar_type(ballots.votes.max()).itemsize}")
        if ballots.labels is not None:
            add("labels", ballots.labels, "<u2")
    if ballots.scores is not None:
        add("rankings", ballots.scores, "<u2", _rankings)
    if threat.groups is not None:
        _, first, inverse = np.unique(np.ravel(threat.groups), return_index=True, return_inverse=True)
        add("groups", first[inverse], "<u4")
    if threat.membership is not None:
        add("membership", np.array(threat.membership.shape), "<u8")
        for coordinates in threat.membership.sorted_indices().nonzero():
            add("entries", coordinates, "<u4")
    if ballots.abstain is not None:
        sha.update(f"abstain{ballots.abstain}".encode())
    if ballots.open_classes:
        sha.update(b"open classes")
        if ballots.scores is not None:
            add("seen", ballots.scores, "?", lambda scores: scores > 0)  # a new class is ranked by its 0
    return f"sha256:{sha.hexdigest()}"


def _rankings(scores: np.ndarray) -> np.ndarray:
    """Worst to best. Reversing first puts the smaller index last, and so best, among equal scores."""
    return np.argsort(scores[..., ::-1], axis=-1, kind="stable")


def _one_form(values: np.ndarray) -> np.ndarray:
    """NaN counts as infinity, and -0 as 0."""
    return np.where(np.isnan(values), np.inf, values + 0.0)
