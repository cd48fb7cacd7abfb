"""The largest value of the quadratic over all attacks, proven by one Cholesky factorisation.

To the quadratic add the pairs, which are never negative, and s * diagonal * (x - x^2), which is zero. With
x = fill + u and z = sqrt(diagonal) u, the sum is

    |b + F z|^2 + 2 (e + s e') . z - s |z|^2 + (the pairs, which see only the clusters' sums) + a constant.

With few variables, that is a matrix in z. With many, write |b + F z|^2 as the maximum over y of
2 y . (b + F z) - |y|^2, and maximise in closed form over all of z but the clusters' sums. That leaves a
matrix in the sums and y, whose order does not grow with the variables. Values are shares of the whole weight.
docs/moment-bound.md has the argument, and that of the allowance for rounding.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.bounds.moment.proof.program import Program
from fastcert.bounds.moment.proof.quadratic import Block, Quadratic, require_range
from fastcert.records.proofs import Multipliers

_ROUNDOFF = 2.0**-53
_SAFETY = 32
_MARGIN = 1e-6
"""Not needed for soundness. It leaves room for a checker that rounds in another way."""
_PANEL, _TILE, _BLOCK_SAMPLES, _BLOCK_CELLS = 1024, 1024, 16, 1 << 16


@dataclass(frozen=True)
class Form:
    """v' fixed v + w' residual w / s - s |sums|^2, with v = (sums, y, 1, s) and w = (y, 1, s).

    For every s > 0, its maximum over the sums and y is at least the share that any attack flips.
    """

    fixed: np.ndarray
    residual: np.ndarray
    matrix_error: float = 0.0
    """Times (s + 1 / s)^2, a bound on the norm of the rounding error of `matrix(s)` and its factorisation."""
    value_error: float = 0.0
    """Times (1 + s), a bound on what the rounding of the quadratic's coefficients does to it at an attack."""

    @property
    def n_sums(self) -> int:
        return len(self.fixed) - len(self.residual)

    def matrix(self, s: float) -> np.ndarray:
        """The form in (sums, y, 1)."""
        matrix, n = self.fixed.copy(), self.n_sums
        matrix[n:, n:] += self.residual / s
        np.einsum("ii->i", matrix)[:n] -= s
        matrix[-2] += s * matrix[-1]
        matrix[:, -2] += s * matrix[:, -1]
        return matrix[:-1, :-1]

    def ceiling(self, s: float) -> float:
        """A proven bound on the share that flips. Infinite unless the form is concave and under 2."""
        if not s > 0:
            return math.inf
        slack = self.matrix(s)
        np.negative(slack, out=slack)
        np.einsum("ii->i", slack)[:] -= self.matrix_error * (s + 1 / s) ** 2
        slack[-1, -1] += 2
        try:
            # If 2 - form = |L' v|^2, and v ends in 1, then the form is at most 2 less the last pivot squared.
            pivot = float(np.linalg.cholesky(slack)[-1, -1])
        except np.linalg.LinAlgError:
            return math.inf
        return 2 - pivot**2 + self.value_error * (1 + s) + _MARGIN if math.isfinite(pivot) else math.inf


def order(n_variables: int, n_clusters: int, n_lines: int) -> int:
    """That of the matrix to be factorised, less one."""
    return min(n_variables, n_clusters + n_lines)


def build_form(program: Program, multipliers: Multipliers, effort: Effort) -> Form | None:
    """The form of any multipliers in range, or None if time runs out."""
    quadratic, fill, total = Quadratic(program, multipliers), program.fill, float(program.weight.sum())
    n, diagonal = len(fill), multipliers.diagonal / total
    clusters = np.arange(n) if multipliers.clusters is None else multipliers.clusters
    sizes = np.bincount(clusters)
    groups = np.zeros(len(sizes), int)
    groups[clusters] = program.groups
    require_range(
        sizes > 0,
        diagonal > 0,
        multipliers.pairs >= 0,
        np.array(multipliers.pair_unit >= 0),
        groups[clusters] == program.groups,
    )
    pairs = np.zeros((len(sizes),) * 2)
    pairs[~np.tri(len(sizes), dtype=bool)] = multipliers.pairs
    pairs = (pairs + pairs.T) * (multipliers.pair_unit / total)
    mean_sums = np.bincount(clusters, fill)
    pull = pairs @ mean_sums

    sums = _Sums(quadratic, diagonal**-0.5, 2 * pull[clusters], np.sqrt(diagonal) * (0.5 - fill))
    if order(n, len(sizes), len(quadratic.used)) == n:
        matrices, pairs_in_sums = sums.in_variables(effort), pairs.take(clusters, 0).take(clusters, 1)
        widths, groups = sums.widths, program.groups
    else:
        widths, pairs_in_sums = np.sqrt(np.bincount(clusters, 1 / diagonal)), pairs
        matrices = sums.in_lines(clusters, widths, effort)
    if effort.spent:
        return None
    (fixed, residual), pairs_in_sums = matrices, pairs_in_sums * widths * widths[:, None]
    fixed[: len(widths), : len(widths)] += pairs_in_sums
    fixed[-2, -2] += sums.constant + pull @ mean_sums
    fixed[-2, -1] = fixed[-1, -2] = diagonal @ (fill * (1 - fill)) / 2
    _project_out_quotas(fixed, groups, widths)

    error = _SAFETY * (len(quadratic.used) + n + 64) * _ROUNDOFF
    norms = sums.squares + np.linalg.norm(pairs_in_sums) + np.abs(fixed[-2:, -2:]).sum() + len(fixed)
    terms = sums.line_sizes @ sums.line_sizes + sums.linear_size + sizes @ pairs @ sizes + diagonal.sum()
    return Form(fixed, residual, error * float(norms), error * float(terms + 1 + quadratic.weight.sum()))


class _Sums:
    """Adds up the quadratic's blocks, with u = widths * z, into the matrices of a form."""

    def __init__(
        self, quadratic: Quadratic, widths: np.ndarray, linear: np.ndarray, edge: np.ndarray
    ) -> None:
        self.quadratic, self.widths, self.linear, self.edge = quadratic, widths, linear, edge
        self.intercepts, self.line_sizes = quadratic.intercepts.copy(), quadratic.line_sizes.copy()
        self.constant, self.linear_size, self.squares = quadratic.constant, 0.0, 0.0

    def in_variables(self, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
        """The matrices when each variable is a sum of its own, and there is no y."""
        n, starts = len(self.widths), self.quadratic.starts
        fixed, n_samples = np.zeros((n + 2, n + 2)), len(starts) - 1
        cuts = np.unique([*np.searchsorted(starts, np.arange(0, starts[-1], _PANEL)), n_samples])
        for first, stop in pairwise(cuts.tolist()):
            panel = np.empty((starts[stop] - starts[first], n + 1))
            self._fill(panel[:, :n], slice(first, stop), np.arange(n), effort)
            panel[:, n] = self.intercepts[starts[first] : starts[stop]]
            _add_gram(fixed[:-1, :-1], panel.T, effort)
            if effort.spent:
                break
        edges = self._edges(np.arange(n))
        self.squares += np.trace(fixed) + np.vdot(edges, edges)
        fixed[n:, :n] += edges
        return _mirrored(fixed), np.zeros((2, 2))

    def in_lines(
        self, clusters: np.ndarray, cluster_widths: np.ndarray, effort: Effort
    ) -> tuple[np.ndarray, np.ndarray]:
        """The matrices in the clusters' sums, each scaled to be a coordinate of z, and a y for each line."""
        m, k, n_samples = len(cluster_widths), len(self.intercepts), len(self.quadratic.weight)
        fixed, residual = np.zeros((m + k + 2,) * 2), np.zeros((k + 2,) * 2)
        along, by_cluster = fixed[m:, :m], np.argsort(clusters, kind="stable")
        for part in chunks(len(clusters), _PANEL):
            variables = by_cluster[part]
            panel = np.empty((k + 2, len(variables)))
            self._fill(panel[:k], slice(0, n_samples), variables, effort)
            panel[k:] = self._edges(variables)
            _add_gram(residual, panel, effort)
            if effort.spent:
                break
            present, firsts = np.unique(clusters[variables], return_index=True)
            panel *= self.widths[variables] / cluster_widths[clusters[variables]]
            along[:, present] += np.add.reduceat(panel, firsts, axis=1)
        self.squares += np.trace(residual) + self.intercepts @ self.intercepts
        _add_gram(residual, along, effort, np.subtract)
        np.fill_diagonal(fixed[m:-2, m:-2], -1)
        fixed[-2, m:-2] = self.intercepts
        return _mirrored(fixed), _mirrored(residual)

    def _fill(self, panel: np.ndarray, samples: slice, variables: np.ndarray, effort: Effort) -> None:
        """Write a panel of F, and add up the rest of its blocks."""
        starts, widths = self.quadratic.starts, self.widths[variables]

        def fill(some: slice) -> tuple[slice, Block] | None:
            if effort.spent:
                return None
            first, stop = samples.start + some.start, samples.start + some.stop
            block, top = self.quadratic.block(slice(first, stop), variables), starts[samples.start]
            np.multiply(block.slopes, widths, out=panel[starts[first] - top : starts[stop] - top])
            return slice(starts[first], starts[stop]), block._replace(slopes=widths[:0])

        parts = chunks(samples.stop - samples.start, max(_BLOCK_SAMPLES, _BLOCK_CELLS // len(variables)))
        for lines, block in filter(None, effort.map(fill, parts)):
            self.intercepts[lines] += block.intercepts
            self.line_sizes[lines] += block.line_sizes
            self.linear[variables] += block.linear
            self.constant += block.constant
            self.linear_size += block.linear_size

    def _edges(self, variables: np.ndarray) -> np.ndarray:
        """e and e', once every block of these variables is in."""
        return np.stack([(self.linear * self.widths / 2)[variables], self.edge[variables]])


def _add_gram(total: np.ndarray, lines: np.ndarray, effort: Effort, add: np.ufunc = np.add) -> None:
    """Add `lines @ lines.T` to the lower triangle. Tiles, and so sums, do not depend on the threads."""

    def add_tile(tile: tuple[slice, slice]) -> None:
        if not effort.spent:
            add(total[tile], lines[tile[0]] @ lines[tile[1]].T, out=total[tile])

    effort.map(add_tile, _lower_tiles(len(lines), -(-len(lines) // -(-len(lines) // _TILE))))


def _lower_tiles(n: int, size: int) -> Iterator[tuple[slice, slice]]:
    parts = chunks(n, size)
    return (
        (down, across)
        for offset in range(len(parts))[::-1]
        for down, across in zip(parts[offset:], parts, strict=False)
    )


def _mirrored(matrix: np.ndarray) -> np.ndarray:
    """Copy the lower triangle onto the upper one."""
    for down, across in _lower_tiles(len(matrix), 128):
        tile = matrix[down, across]
        matrix[across, down] = tile.T if down != across else np.tril(tile) + np.tril(tile, -1).T
    return matrix


def _project_out_quotas(fixed: np.ndarray, groups: np.ndarray, widths: np.ndarray) -> None:
    """Every attack has widths . sums = 0 in each group, so the form need not see that direction."""
    require_range(np.diff(groups) >= 0)
    for start, stop in pairwise(np.searchsorted(groups, np.arange(groups[-1] + 2))):
        normal = widths[start:stop] / np.linalg.norm(widths[start:stop])
        fixed[start:stop] -= np.outer(normal, normal @ fixed[start:stop])
        fixed[:, start:stop] -= np.outer(fixed[:, start:stop] @ normal, normal)
