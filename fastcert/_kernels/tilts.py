"""Tilts: multipliers which say that every x_g stays within [0, 1], whether a sample flips or not.

A signed multiplier m stands for m x_g if positive and for m (x_g - 1) if not, so never for less than zero.
A sample's boosts add up to a(x) and its cushions to b(x). Its lines then start from the base
(1 + a - b + level^2) / (2 level) in place of 1, and b is added to its majorant.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import FLOATS, load, lowest_bit, nonzero_bits, splat, store
from fastcert._kernels.majorants import Majorants
from fastcert._kernels.vectors import add, assign, dot


class Tilts(NamedTuple):
    """A sparse constraint of boosts and cushions for each sample."""

    starts: np.ndarray
    columns: np.ndarray
    boost: np.ndarray
    cushion: np.ndarray
    level: np.ndarray


@kernel
def set_bases(tilts: Tilts, x: np.ndarray, fit: Majorants) -> None:
    """Work out the base and the mean of b for each tilted sample."""
    width = x.shape[1] // FLOATS
    for sample in range(len(tilts.level)):
        if not fit.tilted[sample]:
            continue
        first, stop = np.uint64(tilts.starts[sample]), np.uint64(tilts.starts[sample + 1])
        level, constant, extra = tilts.level[sample], 0.0, 0.0
        for part in range(width):
            vector = splat(0.0)
            for at in range(first, stop):
                vector = vector + splat(tilts.boost[at] - tilts.cushion[at]) * load(
                    x, tilts.columns[at] * width + part
                )
            store(fit.base, sample * width + part, splat(0.5 / level) * vector)
        for at in range(first, stop):
            constant += min(tilts.cushion[at], 0) - min(tilts.boost[at], 0)
            extra += tilts.cushion[at] * x[tilts.columns[at], 0] - min(tilts.cushion[at], 0)
        fit.base[sample, 0] += (1 + constant + level * level) / (2 * level)
        fit.extra[sample] = extra


@kernel
def add_gradient(tilts: Tilts, weight: np.ndarray, fit: Majorants, gradient: np.ndarray) -> None:
    """The gradient in x through the bases and through b."""
    for sample in range(len(weight)):
        scale = fit.share[sample] * weight[sample]
        if scale and fit.tilted[sample]:
            push = scale / tilts.level[sample]
            for at in range(np.uint64(tilts.starts[sample]), np.uint64(tilts.starts[sample + 1])):
                add(
                    gradient,
                    tilts.columns[at],
                    push * (tilts.boost[at] - tilts.cushion[at]),
                    fit.response,
                    sample,
                )
            for at in range(np.uint64(tilts.starts[sample]), np.uint64(tilts.starts[sample + 1])):
                gradient[tilts.columns[at], 0] += scale * tilts.cushion[at]


@helper
def _descend(multiplier: float, rate: float, if_one: float, if_zero: float) -> Any:
    """One projected step, given the means of x_g and of 1 - x_g times the event in question."""
    zero: Any = np.float32(0)
    return max(multiplier - rate * if_one, zero) + min(multiplier + rate * if_zero, zero)


@kernel
def step(
    old: Tilts,
    new: Tilts,
    across: np.ndarray,
    fit: Majorants,
    rate: float,
    n_variables: int,
    lines: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Write to `new` the tilts after a gradient step, and move the levels toward their best.

    `across` is x transposed and padded to a multiple of 64. The three `lines` and the zeroed `marks` are
    scratch space of that length.
    """
    n, eta, at = across.shape[1], np.float32(rate), 0
    for sample in range(len(old.level)):
        level = new.level[sample] = old.level[sample]
        new.starts[sample] = at
        if not fit.tilted[sample]:
            continue
        assign(lines, 1, 0.0, across, 0)
        assign(lines, 2, 0.0, across, 0)
        for j in range(old.starts[sample], old.starts[sample + 1]):
            lines[1, old.columns[j]], lines[2, old.columns[j]] = old.boost[j], old.cushion[j]
        if fit.share[sample]:
            # response / level is the vector of the flip, so line 0 gets the mean of x_g times the flip.
            for part in range(n // FLOATS):
                vector = splat(0.0)
                for j in range(len(across)):
                    vector = vector + splat(fit.response[sample, j]) * load(across, j * (n // FLOATS) + part)
                store(lines, part, splat(1 / level) * vector)
            flips = np.float32(fit.response[sample, 0] / level)
            for g in range(n):
                both, mean = lines[0, g], across[0, g]
                lines[1, g] = _descend(lines[1, g], eta, both, flips - both)
                lines[2, g] = _descend(lines[2, g], eta, mean - both, np.float32(1) - mean - flips + both)
            best = 2 * dot(fit.response, sample, fit.base, sample) / max(float(flips), 1e-3) - level * level
            new.level[sample] = 0.7 * level + 0.3 * np.sqrt(min(max(best, 0.1), 2.0))
        for g in range(n_variables):
            marks[g] = (lines[1, g] != 0) | (lines[2, g] != 0)
        for word in range(n // 64):
            bits = nonzero_bits(marks, word)
            while bits:
                g = 64 * word + lowest_bit(bits)
                bits &= bits - np.uint64(1)
                new.columns[at], new.boost[at], new.cushion[at] = g, lines[1, g], lines[2, g]
                at += 1
    new.starts[len(old.level)] = at
