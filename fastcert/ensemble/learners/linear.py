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

# These were chosen on held-out training rows of CIFAR-10 and Banking77.
_PENALTY = 1.0
"""Times the variance of a member's rows, so that it suits an encoder whose vectors lie in a narrow cone."""
_PRIOR_ROWS = 20
"""Added to each class's count when it is weighted. A small member's counts are mostly noise."""
_RIDGE_ROWS_A_CLASS = 1.5


class LinearLearner(Learner, BaseEstimator):
    """Members for embeddings, as the `estimator` of a `CertifiedBaggingClassifier`.

    They see only the direction of a row, so its scale and dtype do not matter. All members vote in one exact
    matrix product, on the threads of BLAS: `n_jobs` has no part in it.

    Args:
        kind: `centroid` votes for the class whose mean direction is nearest. `ridge` is a least-squares
            classifier. With `auto`, each member chooses by how many rows it has of a class.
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
        pairs, lines = np.unique(pairs, return_inverse=True)
        starts = np.searchsorted(pairs, np.arange(len(subsets) + 1) * len(classes))
        sums = _sums(rows, lines[: len(rows)], len(pairs))
        weights, offsets = directions(sums), np.zeros(len(pairs), np.float32)

        ends = np.cumsum(sizes)
        with one_blas_thread():  # The rounding of a solve depends on the number of threads.
            for (first, last), size, end in zip(pairwise(starts), sizes, ends, strict=True):
                if self._is_ridge(size, last - first):
                    own = slice(end - size, end)
                    fitted = _ridge(rows[own], lines[own] - first, sums[first:last], self.balance)
                    weights[first:last], offsets[first:last] = fitted
        offsets *= grid_scale(rows.shape[1]) ** 2
        labels = (pairs % len(classes)).astype(np.int32)
        return LinearBank(
            on_grid(weights).astype(np.int16), offsets, labels, starts.astype(np.int64), classes
        )

    def _is_ridge(self, n_rows: int, n_seen: int) -> bool:
        if self.kind == "auto":
            return n_seen > 1 and n_rows >= _RIDGE_ROWS_A_CLASS * n_seen
        return n_seen > 1 and self.kind == "ridge"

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
