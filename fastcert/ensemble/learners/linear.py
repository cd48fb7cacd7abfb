"""Centroid and ridge members, which learn from a handful of embeddings each."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from fastcert._runtime.chunks import chunks
from fastcert._runtime.threads import one_blas_thread
from fastcert.ensemble.banks import Learner, Subset
from fastcert.ensemble.data import Data
from fastcert.ensemble.directions import blank, directions, grid_scale, on_grid
from fastcert.ensemble.labels import Classes
from fastcert.ensemble.learners.weights import LinearBank

KINDS = ("auto", "centroid", "ridge")
_STACK_CELLS = 2**23
_BLOCK_ROWS = 4096
_FLOOR_ROWS = 512

# These were chosen on held-out training rows of CIFAR-10 and Banking77.
_PENALTY = 0.6
"""Times the variance of a member's rows, so that it suits an encoder whose vectors lie in a narrow cone."""
_PRIOR_ROWS = 20
"""Added to each class's count when it is weighted. A small member's counts are mostly noise."""
_MANY_SEEN_ONCE = 10
"""A member with this many classes of one row has missed many others."""


class LinearLearner(Learner, BaseEstimator):
    """Members for embeddings, as the `estimator` of a `CertifiedBaggingClassifier`.

    They see only the direction of a row, so its scale and dtype do not matter. All members vote in one exact
    matrix product, on the threads of BLAS: `n_jobs` has no part in it.

    Args:
        kind: `ridge` is a least-squares classifier. `centroid` votes for the class whose mean direction is
            nearest; if its rows show that it missed many classes, it abstains where none is near. With
            `auto`, a member whose rows show that is a centroid, and any other is a ridge.
        balance: Whether ridge gives each class the same weight, however rare it is. Centroids always do.
    """

    exact = True

    def __init__(self, kind: str = "auto", *, balance: bool = False) -> None:
        self.kind = kind
        self.balance = balance

    def unusable(self, X: Data) -> np.ndarray:
        return blank(X)

    def stacks(self, X: Data, sizes: Sequence[int]) -> list[range]:
        """Cut by memory. That depends on all the rows, but no member depends on its stack."""
        filled = np.cumsum([0, *sizes[:-1]]) * prod(X.shape[1:]) // _STACK_CELLS
        firsts = np.unique(filled, return_index=True)[1].tolist()
        return [range(*ends) for ends in pairwise([*firsts, len(sizes)])]

    def fit_stack(self, subsets: Sequence[Subset], classes: Classes) -> LinearBank:
        sizes = [len(subset.labels) for subset in subsets]
        rows = directions(np.concatenate([subset.X for subset in subsets]))
        pairs = np.repeat(np.arange(len(subsets)), sizes) * len(classes)
        pairs += np.concatenate([subset.labels for subset in subsets])
        if not classes.open:  # As in `models.vacant`. A line with no rows has weights of 0.
            vacant = [
                i * len(classes) + s.member % len(classes) for i, s in enumerate(subsets) if not sizes[i]
            ]
            pairs = np.append(pairs, np.array(vacant, int))
        # There is a line for each pair of a member and a class that it saw.
        pairs, lines, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        owners, labels = np.divmod(pairs, len(classes))
        starts = np.searchsorted(owners, np.arange(len(subsets) + 1))
        sums = _sums(rows, lines[: len(rows)], len(pairs))
        weights, offsets = directions(sums), np.zeros(len(pairs), np.float32)
        seen_once = np.bincount(owners[counts == 1], minlength=len(subsets))
        unsure = (seen_once >= _MANY_SEEN_ONCE) & (self.kind != "ridge")
        is_ridge = (np.diff(starts) > 1) & ~unsure & (self.kind != "centroid")

        ends, floors = np.cumsum(sizes), []
        with one_blas_thread():  # The rounding of a solve depends on the number of threads.
            for i in np.flatnonzero(unsure | is_ridge):
                own, its = slice(ends[i] - sizes[i], ends[i]), slice(starts[i], starts[i + 1])
                local = lines[own] - starts[i]
                if is_ridge[i]:
                    weights[its], offsets[its] = _ridge(rows[own], local, sums[its], self.balance)
                else:
                    floors.append(_floor(rows[own], local, weights[its], seen_once[i] / sizes[i]))
        offsets *= grid_scale(rows.shape[1]) ** 2
        after = starts[1:][unsure]
        return LinearBank(
            np.insert(on_grid(weights).astype(np.int16), after, 0, axis=0),
            np.insert(offsets, after, floors),
            np.insert(labels.astype(np.int32), after, len(classes)),
            starts + np.cumsum([0, *unsure], dtype=np.int64),
            classes,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _sums(rows: np.ndarray, lines: np.ndarray, n_lines: int) -> np.ndarray:
    """The sum of each line's rows. They are whole multiples of 2**-24 first, so that it is exact."""
    sums = np.zeros((n_lines, rows.shape[1]))
    for block in chunks(len(rows), _BLOCK_ROWS):
        touched, local = np.unique(lines[block], return_inverse=True)
        places = np.arange(len(local))
        owners = sparse.csr_array(
            (np.full(len(local), 2.0**-24), (local, places)), (len(touched), len(local))
        )
        sums[touched] += owners @ np.rint(rows[block] * np.float32(2**24))
    return sums


def _floor(rows: np.ndarray, labels: np.ndarray, centroids: np.ndarray, missing: float) -> float:
    """The score below which a centroid member abstains.

    A row's best score among the other classes is what a sample of an unseen class would get. The member
    declines as large a share of those as it expects unseen classes to have of the data (Good and Turing).
    """
    some = slice(None, None, len(rows) // _FLOOR_ROWS + 1)
    scores = on_grid(rows[some]) @ on_grid(centroids).T
    scores[np.arange(len(scores)), labels[some]] = -np.inf
    return np.quantile(scores.max(axis=1), missing, method="lower")


def _ridge(
    rows: np.ndarray, labels: np.ndarray, sums: np.ndarray, balance: bool
) -> tuple[np.ndarray, np.ndarray]:
    """One member's weights and offsets, scaled together so that the longest weights have length 1."""
    counts, (n_rows, width) = np.bincount(labels), rows.shape
    shares = np.ones(len(counts)) if balance else counts + float(_PRIOR_ROWS)
    shares /= shares.sum()
    means = sums / counts[:, None]
    centre = shares @ means
    roots = np.sqrt(n_rows * shares / counts)[labels, None]
    penalty = _PENALTY * max(1 - centre @ centre, 1e-6)
    if n_rows <= width:
        centred = roots * (rows - centre)
        gram = centred @ centred.T
        gram.flat[:: n_rows + 1] += penalty
        weights = np.linalg.solve(gram, roots * (np.eye(len(counts))[labels] - shares)).T @ centred
    else:  # Memory stays at the square of the width, however many rows one contributor sends.
        gram = penalty * np.eye(width)
        for block in chunks(n_rows, _BLOCK_ROWS):
            centred = roots[block] * (rows[block] - centre)
            gram += centred.T @ centred
        weights = np.linalg.solve(gram, (means - centre).T * (n_rows * shares)).T
    longest = max(np.linalg.norm(weights, axis=1).max(), 1e-9)
    return weights / longest, (shares - weights @ centre) / longest
