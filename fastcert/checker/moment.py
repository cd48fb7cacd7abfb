"""Evaluate the multipliers of a moment proof, leaf by leaf. docs/moment-bound.md gives the argument."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fastcert.checker.margins import Margins
from fastcert.checker.program import Program, build_program, leaves
from fastcert.checker.quadratic import Quadratic
from fastcert.checker.verdicts import Unproven, require, require_array
from fastcert.records.proofs import Leaf, MomentProof, Multipliers

MOST_ORDER = 8192
"""A leaf takes a few dense matrices of this order."""
MOST_CELLS = 1 << 30
"""The gains that are held at once, at eight bytes each for one sample and at one or two for all."""
_PANEL, _BLOCK_CELLS = 2048, 1 << 17
_ROUNDOFF = 2.0**-53
_TOO_WEAK = "the multipliers do not prove it"


def check_moment(proof: MomentProof, margins: Margins, weight: np.ndarray, lower: int) -> None:
    """Return only if a weight of `lower` survives `proof.edits`."""
    program = build_program(proof, margins, weight, lower)
    n_leaves = np.count_nonzero(proof.splits == -1)
    require(n_leaves == len(proof.leaves) > proof.splits.size // 2, "the tree has another number of leaves")
    for part, leaf in zip(leaves(program, proof.splits), proof.leaves, strict=True):
        check_leaf(part, leaf)


def check_leaf(program: Program, leaf: Leaf) -> None:
    """Return only if no choice of variables flips more than `program.spare`."""
    require_array("lost", leaf.lost, np.bool, program.weight.shape)
    used = np.zeros(len(program.owner), bool) if leaf.multipliers is None else leaf.multipliers.used
    require_array("used", used, np.bool, program.owner.shape)
    unused = np.flatnonzero(~used & ~leaf.lost[program.owner])
    require(program.out_of_reach(unused), "a constraint that can be met has no multiplier")
    # Flips are whole, so it is enough that the rest weigh less than this.
    room = program.spare + 1 - int(program.weight @ leaf.lost)
    require(room > 0, "the samples that it gives up are too many")
    if leaf.multipliers is not None and used.any():
        _check_multipliers(program, leaf.multipliers, room)


class _Sum:
    """The quadratic, the pairs, which are not negative, and diagonal * (x - x^2), which is 0, less `room`.

    In u = x - fill it is constant + linear @ u + |intercepts + slopes @ u|^2 + pairs - diagonal @ u^2.
    """

    def __init__(self, program: Program, multipliers: Multipliers, room: float) -> None:
        self.program, self.quadratic, self.room = program, Quadratic(program, multipliers), room
        fill, n = self.quadratic.fill, len(program.groups)
        self.clusters = np.arange(n) if multipliers.clusters is None else multipliers.clusters
        require_array("clusters", self.clusters, np.integer, (n,), 0, n)
        self.clusters = self.clusters.astype(int)
        sizes, steps = np.bincount(self.clusters), np.flatnonzero(np.diff(program.groups)) + 1
        below = (
            np.maximum.accumulate(self.clusters)[steps - 1]
            < np.minimum.accumulate(self.clusters[::-1])[n - 1 - steps]
        )
        require(sizes.all() and below.all(), "`clusters` does not divide the groups in order")
        m, k = len(sizes), len(self.quadratic.used)
        require_array("pairs", multipliers.pairs, np.floating, (m * (m - 1) // 2,), 0)
        require(0 <= multipliers.pair_unit < np.inf, "`pair_unit` is out of range")
        require_array("diagonal", multipliers.diagonal, np.floating, (n,))
        self.diagonal = multipliers.diagonal.astype(float)
        self.is_wide = m + k < n and (self.diagonal > 0).all()
        if (m + k if self.is_wide else n) > MOST_ORDER:
            raise Unproven(f"its proof needs a matrix of an order above {MOST_ORDER:,}")
        if program.width * (k if self.is_wide else 8 * np.diff(self.quadratic.starts).max()) > MOST_CELLS:
            raise Unproven("its proof has too many gains to hold at once")

        self.pairs = np.zeros((m, m))
        self.pairs[~np.tri(m, dtype=bool)] = multipliers.pairs
        self.pairs = (self.pairs + self.pairs.T) * multipliers.pair_unit
        filled = np.bincount(self.clusters, fill)
        self.linear = 2 * (self.pairs @ filled)[self.clusters] + self.diagonal * (1 - 2 * fill)
        self.constant = (
            self.quadratic.constant
            + filled @ self.pairs @ filled
            + self.diagonal @ (fill * (1 - fill))
            - room
        )
        self.intercepts, self.sizes = np.zeros((2, k))
        self.size = self.quadratic.size + sizes @ self.pairs @ sizes + np.abs(self.diagonal).sum() + room
        self.roundoff = 8 * (k + n + 64) * _ROUNDOFF

    def slopes(
        self, samples: slice, variables: np.ndarray, gain: np.ndarray, need: np.ndarray | None
    ) -> np.ndarray:
        """Those of some samples in some variables. The rest of their terms are added to the sum."""
        slopes, top = np.empty(gain.shape), self.quadratic.starts[samples.start]
        for part in self.runs(samples, _BLOCK_CELLS // len(variables)):
            lines = self.quadratic.lines(part)
            own = slice(lines.start - top, lines.stop - top)
            terms = self.quadratic.terms(part, variables, gain[own], None if need is None else need[own])
            slopes[own] = terms.slopes
            self.intercepts[lines] += terms.intercepts
            self.sizes[lines] += terms.sizes
            self.linear[variables] += terms.linear
            self.constant, self.size = self.constant + terms.constant, self.size + terms.size
        return slopes

    def runs(self, samples: slice, n_lines: int) -> Iterator[slice]:
        """Cut the samples into runs of about `n_lines` constraints."""
        block = self.quadratic.starts[samples] // max(1, n_lines)
        cuts = samples.start + np.flatnonzero(np.diff(block, prepend=-1, append=-1))
        return (slice(*ends) for ends in pairwise(cuts))

    def corner(self) -> float:
        """The constant, once every term is in, with what rounding the coefficients can hide at an attack."""
        return (self.constant + self.roundoff * (self.sizes @ self.sizes + self.size)) / self.room


def _check_multipliers(program: Program, multipliers: Multipliers, room: float) -> None:
    total = _Sum(program, multipliers, float(room))
    form, groups, widths, squares = (_in_constraints if total.is_wide else _in_variables)(total)
    allowance = total.roundoff * (squares + abs(total.corner()) + len(form))
    require(_is_negative(form, groups, widths, allowance), _TOO_WEAK)


Form = tuple[np.ndarray, np.ndarray, np.ndarray, float]
"""The sum over `room` as a matrix whose last coordinate is 1. Its first ones, times their widths, add up to
zero in each of their groups. So: the matrix, the groups, the widths, and the size of what went into it."""


def _in_variables(total: _Sum) -> Form:
    """In (z, 1), with u = width * z."""
    program, quadratic, n = total.program, total.quadratic, len(total.diagonal)
    width = np.sqrt(total.room / (np.abs(total.diagonal).max() or 1))
    form = np.zeros((n + 1, n + 1))
    for samples in total.runs(slice(0, len(quadratic.weight)), min(_PANEL, (1 << 24) // program.width)):
        lines = quadratic.lines(samples)
        slopes = total.slopes(samples, np.arange(n), *program.constraints(quadratic.used[lines]))
        panel = np.column_stack([slopes * width, total.intercepts[lines]]) / np.sqrt(total.room)
        form += panel.T @ panel
    rest = (total.pairs[np.ix_(total.clusters, total.clusters)] - np.diag(total.diagonal)) * (
        width**2 / total.room
    )
    edge = total.linear * (width / (2 * total.room))
    squares = np.trace(form) + np.linalg.norm(rest) + edge @ edge
    form[:n, :n] += rest
    form[n, :n] += edge
    form[:n, n] += edge
    form[n, n] += total.corner()
    return form, program.groups, np.ones(n), squares


def _in_constraints(total: _Sum) -> Form:
    """In (t, y, 1): t for the clusters' sums, and y for the lines, since l^2 is the maximum of 2 y l - y^2.

    With u = z sqrt(room / diagonal), the sum is then 2 h @ z - |z|^2 + terms without z but through t, where
    h = panel' (y, 1). Its maximum over the part of z that is orthogonal to t is the square of that part of h.
    """
    program, quadratic, clusters = total.program, total.quadratic, total.clusters
    gains, needs = zip(*map(program.constraints, program.batches(quadratic.used)), strict=True)
    m, k, root = len(total.pairs), len(quadratic.used), np.sqrt(total.room)
    steps = np.sqrt(total.room / total.diagonal)
    widths = np.sqrt(np.bincount(clusters, steps**2))
    gram, along, by_cluster = (
        np.zeros((k + 1, k + 1)),
        np.zeros((k + 1, m)),
        np.argsort(clusters, kind="stable"),
    )
    for start in range(0, len(clusters), _PANEL):
        variables = by_cluster[start : start + _PANEL]
        gain, need = (
            np.vstack([part.take(variables, axis=1) for part in gains]),
            None if start else np.concatenate(needs),
        )
        slopes = total.slopes(slice(0, len(quadratic.weight)), variables, gain, need)
        panel = np.vstack([slopes, total.linear[variables] / (2 * root)])
        panel *= steps[variables] / root
        gram += panel @ panel.T
        panel *= steps[variables] / widths[clusters[variables]]
        firsts = np.flatnonzero(np.diff(clusters[variables], prepend=-1))
        along[:, clusters[variables[firsts]]] += np.add.reduceat(panel, firsts, axis=1)
    pairs, intercepts = total.pairs * np.outer(widths, widths) / total.room, total.intercepts / root
    squares = np.trace(gram) + np.linalg.norm(pairs) + intercepts @ intercepts
    gram -= along @ along.T
    gram[np.arange(k), np.arange(k)] -= 1
    gram[k, :k] += intercepts
    gram[:k, k] += intercepts
    gram[k, k] += total.corner()
    groups = np.zeros(m, int)
    groups[clusters] = program.groups
    return np.block([[pairs - np.eye(m), along.T], [along, gram]]), groups, widths, squares


def _is_negative(form: np.ndarray, groups: np.ndarray, widths: np.ndarray, allowance: float) -> bool:
    """Whether v' form v < -allowance |v|^2 wherever v keeps the quotas. It overwrites `form`."""
    sizes = np.bincount(groups)
    for stop, size in zip(sizes.cumsum(), sizes, strict=True):
        # Project out the group's sum, and make that direction negative.
        inside = slice(stop - size, stop)
        normal = widths[inside] / np.linalg.norm(widths[inside])
        form[inside] -= normal[:, None] * (normal @ form[inside])
        form[:, inside] -= (form[:, inside] @ normal)[:, None] * normal
        form[inside, inside] -= normal[:, None] * normal
    form[np.diag_indices(len(form))] += allowance
    try:
        return bool(np.isfinite(np.linalg.cholesky(np.negative(form, out=form))).all())
    except np.linalg.LinAlgError:
        return False
