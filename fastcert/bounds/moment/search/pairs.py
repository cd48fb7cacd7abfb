"""The multipliers of x_g x_h >= 0. With many variables, they go on products of the sums of clusters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastcert._kernels import vectors
from fastcert._runtime.chunks import chunks

_K_MEANS_ROUNDS = 3


@dataclass(frozen=True)
class Pairs:
    clusters: np.ndarray
    """Each variable's cluster, numbered in the order of the groups."""
    factors: np.ndarray
    """Each sum is divided by the root of its cluster's size, so that one penalty suits them all."""
    multipliers: np.ndarray

    def penalise(self, x: np.ndarray, penalty: float, gradient: np.ndarray) -> tuple[float, Pairs]:
        """Add to `gradient` that of the augmented Lagrangian. Return its value and the new multipliers."""
        variables, factors = np.arange(len(x)), self.factors[self.clusters]
        sums = np.zeros((len(self.factors), x.shape[1]), np.float32)
        vectors.add_lines(sums, self.clusters, factors, x, variables)
        # NumPy would call syrk on a matrix and its own transpose, which is slower here.
        products = sums @ sums.T.copy()
        value = vectors.pair_penalty(products, self.multipliers, penalty)
        vectors.add_lines(gradient, variables, 2 * factors, products @ sums, self.clusters)
        return -value, Pairs(self.clusters, self.factors, products)

    def select(self, variables: np.ndarray) -> Pairs:
        present, clusters = np.unique(self.clusters[variables], return_inverse=True)
        return Pairs(clusters, self.factors[present], self.multipliers[np.ix_(present, present)])


def on_clusters(clusters: np.ndarray) -> Pairs:
    sizes = np.bincount(clusters)
    return Pairs(clusters, sizes**-0.5, np.zeros((len(sizes),) * 2, np.float32))


def cluster(x: np.ndarray, groups: np.ndarray, n_clusters: int) -> np.ndarray:
    """About `n_clusters` clusters of vectors that lie close together, none of which spans two groups."""
    if n_clusters >= len(x):
        return np.arange(len(x))
    clusters, done = np.empty(len(x), np.int64), 0
    for members in np.split(np.arange(len(x)), np.flatnonzero(np.diff(groups)) + 1):
        found = _k_means(x[members], max(1, n_clusters * len(members) // len(x)))
        clusters[members] = done + found
        done += found.max() + 1
    return clusters


def _k_means(x: np.ndarray, n_clusters: int) -> np.ndarray:
    """A few rounds of Lloyd's. scikit-learn's takes longer to import, and its sums depend on the threads."""
    centres = x[np.random.default_rng(0).choice(len(x), n_clusters, replace=False)]
    for _ in range(_K_MEANS_ROUNDS):
        half = np.einsum("cr,cr->c", centres, centres) / 2
        nearest = np.concatenate(
            [(x[some] @ centres.T - half).argmax(axis=1) for some in chunks(len(x), 256)]
        )
        centres[:] = 0
        vectors.add_lines(centres, nearest, 1 / np.bincount(nearest)[nearest], x, np.arange(len(x)))
    return np.unique(nearest, return_inverse=True)[1]
