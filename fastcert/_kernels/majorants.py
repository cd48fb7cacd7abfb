"""The objective of the moment bound: for each sample, the least quadratic that lies above its flip."""

from typing import NamedTuple

import numpy as np

from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.vectors import add, assign, dot

MOST_CORRELATION = 0.998
SOFTNESS = 0.04
"""The width over which a sample's bound is blended into the trivial one, 1."""
SWEEPS = 3
"""The rounds in which the slopes and the correlations of a sample's constraints are fitted to each other."""


class Samples(NamedTuple):
    starts: np.ndarray
    """Where each sample's constraints begin."""
    weight: np.ndarray
    back: np.ndarray
    """How many constraints earlier each constraint's parent is. A sample's first constraint has 0."""


class Majorants(NamedTuple):
    """For each sample, a quadratic in the lines l_k = base + slope_k * U_k that bounds its flip."""

    base: np.ndarray
    """In: a vector for each sample, the constant 1 unless it `has_rlt`."""
    has_rlt: np.ndarray
    extra: np.ndarray
    """In: what the RLT multipliers add to the sample's bound."""
    slope: np.ndarray
    correlation: np.ndarray
    blend: np.ndarray
    response: np.ndarray
    """Out: half the gradient of a sample's bound in its base."""
    value: np.ndarray
    """Out: each sample's bound before it is capped at 1. The further past 1, the more surely it is lost."""


# The columns of the table: the moments of U with the base, itself and its parent's, and then the fit.
MEAN, SQUARE, CROSS, SLOPE, CORRELATION, OWN, LINK, CURVATURE, PULL, N_COLUMNS = range(10)


@helper
def _weigh(back: np.ndarray, first: int, n: int, table: np.ndarray, unit: float) -> float:
    """Fit the correlations. Return the mean of sum(OWN l_k^2 - 2 LINK l_k l_parent); `unit` is base^2."""
    value = 0.0
    for k in range(n):
        j, slope = k - back[first + k], table[k, SLOPE]
        own = unit + slope * (2 * table[k, MEAN] + slope * table[k, SQUARE])
        if k == 0:
            table[k, OWN], table[k, LINK], table[k, CORRELATION], value = 1, 0, 0, own
            continue
        other = table[j, SLOPE]
        parent = unit + other * (2 * table[j, MEAN] + other * table[j, SQUARE])
        both = unit + slope * table[k, MEAN] + other * (table[j, MEAN] + slope * table[k, CROSS])
        root = np.sqrt(max((own + parent) ** 2 - 4 * both**2, 0.0))
        rho = min(max(2 * both / (own + parent + root + 1e-12), -MOST_CORRELATION), MOST_CORRELATION)
        scale = 1 / (1 - rho * rho)
        table[k, CORRELATION], table[k, OWN], table[k, LINK] = rho, scale, scale * rho
        table[j, OWN] += scale * rho * rho
        value += scale * (own - 2 * rho * both + rho * rho * parent)
    return value


@helper
def _solve_slopes(back: np.ndarray, first: int, n: int, table: np.ndarray, whole: bool) -> None:
    """The best slopes for the present correlations: one pass of elimination up the tree, and one down."""
    for k in range(n):
        table[k, CURVATURE] = table[k, OWN] * table[k, SQUARE]
        table[k, PULL] = (table[k, OWN] - table[k, LINK]) * table[k, MEAN]
    for k in range(n - 1, 0, -1):
        j, coupling = k - back[first + k], table[k, LINK] * table[k, CROSS]
        table[j, CURVATURE] -= coupling * coupling / table[k, CURVATURE]
        table[j, PULL] += coupling * table[k, PULL] / table[k, CURVATURE] - table[k, LINK] * table[j, MEAN]
    slope = min(max(-table[0, PULL] / table[0, CURVATURE], 0.0), 2 / 3 if whole else 1.0)
    # U is whole, so a zero halfway between two whole numbers lets the square be lowered.
    table[0, SLOPE] = 1 / (np.floor(1 / slope) + 0.5) if whole and slope > 1e-3 else slope
    for k in range(1, n):
        pull = table[k, LINK] * table[k, CROSS] * table[k - back[first + k], SLOPE]
        table[k, SLOPE] = min(max((pull - table[k, PULL]) / table[k, CURVATURE], 0.0), 1.0)


@helper
def _fit(
    samples: Samples, slack: np.ndarray, fit: Majorants, sample: int, table: np.ndarray
) -> tuple[float, float]:
    """The least mean of the sample's majorant, and the factor that its integrality correction brings."""
    first, n = samples.starts[sample], samples.starts[sample + 1] - samples.starts[sample]
    whole = not fit.has_rlt[sample]
    for k in range(n):
        at = first + k
        table[k, SQUARE] = dot(slack, at, slack, at) + 1e-6
        if slack[at, 0] >= 0:
            return 1 + slack[at, 0] / np.sqrt(table[k, SQUARE]), 1.0
        table[k, MEAN] = slack[at, 0] if whole else dot(slack, at, fit.base, sample)
        table[k, CROSS] = dot(slack, at, slack, at - samples.back[at]) if k else 0.0
        table[k, SLOPE] = max(-table[k, MEAN] / table[k, SQUARE], 0.0)  # Cantelli's, for the constraint alone
    unit, sweeps = 1.0 if whole else dot(fit.base, sample, fit.base, sample), SWEEPS if n > 1 else 1
    value = 1.0
    for sweep in range(sweeps + 1):
        value = _weigh(samples.back, first, n, table, unit)
        if sweep < sweeps:
            _solve_slopes(samples.back, first, n, table, whole and sweep == sweeps - 1)
    correction = table[0, SLOPE] ** 2 / 4 if whole else 0.0
    return (value - correction) / (1 - correction) + fit.extra[sample], 1 / (1 - correction)


@kernel
def expected_flips(
    samples: Samples,
    chosen: np.ndarray,
    slack: np.ndarray,
    gradient: np.ndarray,
    fit: Majorants,
    table: np.ndarray,
) -> float:
    """Bound the weight of the chosen samples that flips, given a vector of moments for each `slack` U.

    `gradient` gets the derivative in the slacks, for the samples that are not given up.
    """
    flips = 0.0
    for sample in chosen:
        value, scale = _fit(samples, slack, fit, sample, table)
        fit.value[sample] = value
        blend = fit.blend[sample] = min(max((1 - value) / SOFTNESS, 0.0), 1.0)
        flips += samples.weight[sample] * (1 - blend * (1 - value) + SOFTNESS / 2 * blend * blend)
        if blend == 0:
            continue
        first, n = samples.starts[sample], samples.starts[sample + 1] - samples.starts[sample]
        for k in range(n):
            at, j = first + k, k - samples.back[first + k]
            fit.slope[at], fit.correlation[at] = table[k, SLOPE], table[k, CORRELATION]
            assign(gradient, at, table[k, OWN] * table[k, SLOPE], slack, at)
            add(gradient, at, table[k, OWN] - table[k, LINK], fit.base, sample)
            if k:
                add(gradient, at, -table[k, LINK] * table[j, SLOPE], slack, first + j)
                add(gradient, first + j, -table[k, LINK] * table[k, SLOPE], slack, at)
                add(gradient, first + j, -table[k, LINK], fit.base, sample)
        assign(fit.response, sample, 0.0, gradient, first)
        for k in range(n):
            add(fit.response, sample, 1.0, gradient, first + k)
            factor = 2 * scale * blend * samples.weight[sample] * table[k, SLOPE]
            assign(gradient, first + k, factor, gradient, first + k)
    return flips
