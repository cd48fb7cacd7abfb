"""From multipliers to a proven bound. This is the only part of the moment bound that must be right.

With l_k = 1 + U_k / offset_k, a sample flips only if one of its l_k is at least 1, and so only if

    q = (l_first^2 + sum over its other rows of (l_k - tie_k l_parent)^2 / (1 - tie_k^2) - dip) / (1 - dip)

is at least 1. `dip` is the least value of l_first^2 at a whole U, so q is never negative. For binary x,

    flips <= sum of weight (1 - share + share q) + x' pairs x + sum of diagonal_g (x_g - x_g^2),

a quadratic in x. On the quotas it is at most `ceiling` if a matrix is positive semi-definite, which a Cholesky
factorisation proves. docs/methods.md has the argument and the allowance for rounding.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fastcert.bounds.moment.program import Program
from fastcert.effort import chunks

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


def prove(program: Program, multipliers: Multipliers) -> tuple[float, np.ndarray]:
    """A proven bound on the weight that flips, and the diagonal, shifted to its best level, that proves it."""
    form, constant, magnitude = _quadratic_form(program, multipliers)
    n, fill = len(program.groups), program.fill
    # |u|^2 is the same for every attack, with u = x - fill.
    radius_squared = float(fill @ (1 - fill))

    diagonal = multipliers.diagonal
    matrix = _on_quotas(program, _less_diagonal(form, diagonal, fill))
    shift, ceiling = _best_shift(matrix, radius_squared)
    magnitude += 4 * (np.abs(diagonal).sum() + n * abs(shift)) + abs(ceiling)
    terms = _CHUNK + len(program.need) // _CHUNK + 4 * n + 64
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
    fill, slope = program.fill, 1 / offset
    first = np.minimum(
        offset[program.starts[:-1]], 2.0**20
    )  # a whole number, so no dip, where there is no slope
    dip = ((first - np.rint(first)) / first) ** 2
    weight = program.weight * share / (1 - dip)
    scale = np.sqrt(weight[program.sample] / (1 - tie * tie))

    def lines(rows: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """factor * l, for each of the rows."""
        line = np.empty((len(rows), len(fill) + 1))
        np.multiply(program.gain[rows], (factor * slope[rows])[:, None], out=line[:, 1:])
        line[:, 0] = factor * (1 - slope[rows] * program.need[rows]) + line[:, 1:] @ fill
        return line

    form, used = np.zeros((len(fill) + 1,) * 2), np.flatnonzero(scale)
    for part in chunks(len(used), _CHUNK):
        rows = used[part]
        terms, children = lines(rows, scale[rows]), np.flatnonzero(program.back[rows])
        linked = rows[children]
        terms[children] -= lines(linked - program.back[linked], scale[linked] * tie[linked])
        form += terms.T @ terms

    pairs = multipliers.pairs.astype(float)
    pairs += pairs.T.copy()
    form[1:, 1:] += pairs
    edge = pairs @ fill
    form[0, 1:] += edge
    form[1:, 0] += edge
    form[0, 0] += edge @ fill

    largest = program.gain.max(axis=1) * (program.quotas.sum() + math.sqrt(len(fill)))
    length = 1 + slope * (np.abs(program.need) + largest)
    magnitude = (
        np.square(scale * (length + length[np.arange(len(length)) - program.back])).sum() + 4 * pairs.sum()
    )
    return form, float(program.weight @ (1 - share) - weight @ dip), float(magnitude)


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
