"""From multipliers to a proven bound. This is the only part of the moment bound that must be right.

With l_k = 1 + U_k / offset_k, a sample flips only if one of its l_k is at least 1, and so only if

    q = (l_first^2 + sum over the others of (l_k - tie_k l_parent)^2 / (1 - tie_k^2) - dip) / (1 - dip)

is at least 1. `dip` is the least value of l_first^2 at a whole U, so q is never negative. A tilted
sample has no dip; its lines start from another base and its q has a linear term (see `_kernels.tilts`). Then

    flips <= sum of weight (1 - share + share q) + x' pairs x + sum of diagonal_g (x_g - x_g^2),

a quadratic in x. On the quotas it is at most `ceiling` if a matrix is positive semi-definite, which a
Cholesky factorisation proves. docs/methods.md has the argument and the allowance for rounding.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fastcert._kernels.tilts import Tilts
from fastcert.bounds.moment.program import Program
from fastcert.problem.constraints import spans

_CHUNK = 1024
_ROUNDOFF = 2.0**-53


@dataclass(frozen=True)
class Multipliers:
    """Any values are valid, provided that offset >= 1, |tie| < 1, 0 <= share <= 1 and pairs >= 0."""

    offset: np.ndarray
    tie: np.ndarray
    share: np.ndarray
    pairs: np.ndarray
    """Upper triangular; the form uses it together with its transpose."""
    diagonal: np.ndarray
    tilts: Tilts | None
    """A level of 0 marks a sample that is not tilted."""


def prove(program: Program, multipliers: Multipliers) -> tuple[float, np.ndarray]:
    """A proven bound on the weight that flips, and the shifted diagonal that proves it."""
    form, constant, magnitude = _quadratic_form(program, multipliers)
    n, fill = len(program.groups), program.fill
    # |u|^2 is the same for every attack, with u = x - fill.
    radius_squared = float(fill @ (1 - fill))

    diagonal = multipliers.diagonal
    matrix = _on_quotas(program, _less_diagonal(form, diagonal, fill))
    if not np.isfinite(matrix).all():
        return math.inf, diagonal
    shift, ceiling = _best_shift(matrix, radius_squared)
    magnitude += 4 * (np.abs(diagonal).sum() + n * abs(shift)) + abs(ceiling)
    terms = len(program.rhs) + 4 * n + 64
    allowance = 16 * terms * _ROUNDOFF * (magnitude * (1 + radius_squared) + program.weight.sum())

    # The test is of ceiling + shift |u|^2 - form >= 0 for every u.
    nudge = 1e-4 / (1 + radius_squared)
    while nudge < magnitude:
        slack = np.diag(np.append(ceiling, np.full(n, shift)) + nudge) - matrix
        try:
            np.linalg.cholesky(slack)
        except np.linalg.LinAlgError:
            nudge *= 8
            continue
        return constant + ceiling + nudge + (
            shift + nudge
        ) * radius_squared + allowance, diagonal + shift + nudge
    return math.inf, diagonal


def _quadratic_form(program: Program, multipliers: Multipliers) -> tuple[np.ndarray, float, float]:
    """The majorants and the pairs as a form in (1, u) and a constant, and a bound on what was added up."""
    offset, tie, share = (a.astype(float) for a in (multipliers.offset, multipliers.tie, multipliers.share))
    fill, slope, bases = program.fill, 1 / offset, _Bases(multipliers.tilts, len(share))
    first = np.minimum(
        offset[program.starts[:-1]], 2.0**20
    )  # whole, so without a dip, where there is no slope
    dip = np.where(bases.tilted, 0, ((first - np.rint(first)) / first) ** 2)
    weight = program.weight * share / (1 - dip)
    scale = np.sqrt(weight[program.sample] / (1 - tie * tie))

    form = np.zeros((len(fill) + 1,) * 2)
    # Whole samples at a time, so that every constraint's parent is at hand.
    used = np.flatnonzero(weight[program.sample])
    for constraints in np.split(
        used, np.searchsorted(program.sample[used], program.sample[used[_CHUNK::_CHUNK]])
    ):
        lines = np.empty((len(constraints), len(fill) + 1))
        np.multiply(program.gain[constraints], slope[constraints, None], out=lines[:, 1:])
        bases.add_slopes(lines[:, 1:], program.sample[constraints])
        lines[:, 0] = (
            bases.constant[program.sample[constraints]]
            - slope[constraints] * program.rhs[constraints]
            + lines[:, 1:] @ fill
        )
        children = np.flatnonzero(program.back[constraints])
        lines[children] -= (
            tie[constraints[children], None] * lines[children - program.back[constraints[children]]]
        )
        lines *= scale[constraints, None]
        form += lines.T @ lines

    pairs = multipliers.pairs.astype(float)
    pairs += pairs.T.copy()
    cushions = np.bincount(bases.columns, weight[bases.sample] * bases.cushion, len(fill))
    edge = pairs @ fill + cushions / 2
    form[1:, 1:] += pairs
    form[0, 1:] += edge
    form[1:, 0] += edge
    form[0, 0] += (edge + cushions / 2) @ fill - weight[bases.sample] @ np.minimum(bases.cushion, 0)

    largest = program.gain.max(axis=1) * (program.quotas.sum() + math.sqrt(len(fill)))
    length = bases.length[program.sample] + slope * (np.abs(program.rhs) + largest)
    magnitude = np.square(scale * (length + length[np.arange(len(length)) - program.back])).sum()
    magnitude += 4 * (pairs.sum() + weight[bases.sample] @ np.abs(bases.cushion))
    return form, float(program.weight @ (1 - share) - weight @ dip), float(magnitude)


class _Bases:
    """Each sample's base, as a constant and sparse slopes in x."""

    def __init__(self, tilts: Tilts | None, n_samples: int) -> None:
        empty = np.zeros(0, int)
        tilts = tilts or Tilts(np.zeros(n_samples + 1, int), empty, empty, empty, np.zeros(n_samples))
        self.starts, self.columns, self.tilted = tilts.starts, tilts.columns, tilts.level > 0
        self.sample = np.repeat(np.arange(n_samples), np.diff(tilts.starts))
        boost, self.cushion = tilts.boost.astype(float), tilts.cushion.astype(float)
        level = np.where(self.tilted, tilts.level.astype(float), 1)
        offsets = np.bincount(self.sample, np.minimum(self.cushion, 0) - np.minimum(boost, 0), n_samples)
        sizes = np.bincount(self.sample, np.abs(self.cushion) + np.abs(boost), n_samples)
        self.constant, self.length = ((1 + level**2 + part) / (2 * level) for part in (offsets, 3 * sizes))
        self.slopes = (boost - self.cushion) / (2 * level[self.sample])

    def add_slopes(self, lines: np.ndarray, samples: np.ndarray) -> None:
        entries = spans(self.starts, samples)
        line = np.repeat(np.arange(len(samples)), np.diff(self.starts)[samples])
        lines[line, self.columns[entries]] += self.slopes[entries]


def _less_diagonal(form: np.ndarray, diagonal: np.ndarray, fill: np.ndarray) -> np.ndarray:
    """Add diagonal * (x - x^2), which is zero for binary x."""
    form[1:, 1:][np.diag_indices(len(fill))] -= diagonal
    form[0, 1:] += diagonal * (0.5 - fill)
    form[1:, 0] += diagonal * (0.5 - fill)
    form[0, 0] += diagonal @ (fill * (1 - fill))
    return form


def _on_quotas(program: Program, form: np.ndarray) -> np.ndarray:
    """Project out each group's sum of u, which is zero for every attack."""
    stops = 1 + np.cumsum(program.sizes)
    for start, stop in zip(stops - program.sizes, stops, strict=True):
        form[start:stop] -= form[start:stop].mean(axis=0)
        form[:, start:stop] -= form[:, start:stop].mean(axis=1, keepdims=True)
    return form


def _best_shift(matrix: np.ndarray, radius_squared: float) -> tuple[float, float]:
    """The shift t and ceiling c with the least c + t radius^2 such that the form is at most c + t |u|^2."""
    values, vectors = np.linalg.eigh(matrix[1:, 1:])
    pull = np.square(matrix[0, 1:] @ vectors)
    shifts = values[-1] + np.geomspace(1e-9, 1, 200) * (math.sqrt(pull.sum() / radius_squared) + 1e-9)
    ceilings = matrix[0, 0] + (pull / (shifts[:, None] - values)).sum(axis=1)
    best = np.argmin(ceilings + shifts * radius_squared)
    return float(shifts[best]), float(ceilings[best])
