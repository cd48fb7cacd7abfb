"""The vote file: an .npz that records all that a certificate needs to know about an ensemble."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcert.files.atomic import atomic_path
from fastcert.records.names import MEDIAN, NEIGHBORS
from fastcert.records.provenance import Provenance

VERSION = 2
SPARSE_KEYS = ("membership_shape", "membership_indptr", "membership_indices")
KEYS = (
    *("version", "votes", "scores", "predictions", "counts", "labels", "ids"),
    *("classes", "open_classes", "abstain", "aggregation"),
    *("design", "groups", "membership", *SPARSE_KEYS, "overlap", "unit", "provenance"),
)
_LARGEST_DENSE = 1 << 24


def save_votes(
    path: str | os.PathLike[str],
    *,
    votes: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    predictions: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    classes: Sequence[object] | np.ndarray | None = None,
    design: str | None = None,
    groups: ArrayLike | None = None,
    membership: ArrayLike | None = None,
    aggregation: str | None = None,
    overlap: int | None = None,
    unit: str | None = None,
    abstain: float | str | None = None,
    open_classes: bool = False,
    ids: ArrayLike | None = None,
    provenance: Provenance | None = None,
) -> None:
    """Write an .npz that `fastcert bound` reads with no further flag.

    Args:
        path: Where to write. The file appears whole or not at all.
        votes: (samples, members) class numbers or names.
        scores: (samples, members, classes), in place of `votes` or beside them.
        predictions: (samples, members) real outputs of a regression, in place of `votes`.
        counts: (samples, classes) numbers of near training rows, in place of `votes`.
        labels: The true class or value of each sample.
        classes: Every class, in tie order. Whole-number `votes` and `labels` are positions in this list.
        design: How training rows were assigned to members.
        groups: For hash bagging, a group number for each member.
        membership: Rows or buckets by members, as an array or a SciPy sparse matrix.
        aggregation: The ensemble's voting rule. Without it, the command's `--aggregation` decides.
        overlap: How many members one edit controls, if they may be any.
        unit: What a budget counts: "row" or "contributor".
        abstain: The entry of `votes` that stands for no vote. With `scores` alone, a member abstains where
            all of its scores are this value.
        open_classes: Whether an edit may bring a new class.
        ids: A name for each sample.
        provenance: What the ensemble was trained on and what it trusts, for the reader of a result.
    """
    if sum([votes is not None or scores is not None, predictions is not None, counts is not None]) != 1:
        raise ValueError("give votes or scores, or else predictions, or else counts")
    if counts is not None:
        design = aggregation = NEIGHBORS
    given = {
        "version": VERSION,
        "votes": votes,
        "scores": scores,
        "predictions": predictions,
        "counts": counts,
        "labels": labels,
        "ids": ids,
        "classes": None if classes is None else [str(name) for name in classes],
        "open_classes": open_classes or None,
        "abstain": abstain,
        "aggregation": aggregation if predictions is None else MEDIAN,
        "design": design,
        "groups": groups,
        "overlap": overlap,
        "unit": unit,
        "provenance": provenance and json.dumps(asdict(provenance)),
    } | ({} if membership is None else _membership_arrays(membership))
    arrays = {key: np.asarray(value) for key, value in given.items() if value is not None}
    # Names from pandas arrive as objects, which NumPy would pickle.
    arrays = {key: array.astype(str) if array.dtype == object else array for key, array in arrays.items()}
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _membership_arrays(membership: Any) -> dict[str, Any]:
    """A small or well-filled matrix as it is, and any other as compressed sparse rows."""
    from scipy import sparse

    matrix = sparse.csr_array(
        membership.astype(bool) if sparse.issparse(membership) else np.asarray(membership, bool)
    )
    matrix.eliminate_zeros()
    if prod(matrix.shape) <= max(_LARGEST_DENSE, matrix.indices.nbytes):
        return {"membership": matrix.toarray()}
    return dict(zip(SPARSE_KEYS, (matrix.shape, matrix.indptr, matrix.indices), strict=True))
