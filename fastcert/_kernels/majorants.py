"""The objective of the moment bound: for each sample, the least quadratic that lies above its flip."""

from typing import NamedTuple

import numpy as np

from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import FLOATS, load, splat, store
from fastcert._kernels.vectors import add, assign, dot

MOST_TIE = 0.998
SOFTNESS = 0.04
"""The width over which a sample's bound is blended into the trivial one, 1."""
SWEEPS = 3
"""The rounds in which the slopes and the ties of a sample's constraints are fitted to each other."""


class Sparse(NamedTuple):
    """Constraints U = constant + entries @ x, plus the parent's U where the constraint is `relative`."""

    entry_starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    constant: np.ndarray
    relative: np.ndarray
    back: np.ndarray
    """How many constraints earlier each constraint's parent is. A sample's first constraint has 0."""
    starts: np.ndarray
    weight: np.ndarray


class Majorants(NamedTuple):
    """For each sample, a quadratic in the lines l_k = base + slope_k * U_k that bounds its flip."""

    base: np.ndarray
    """In: a vector for each sample, the constant 1 unless it is `tilted`."""
    tilted: np.ndarray
    extra: np.ndarray
    """In: what the tilt adds to the sample's bound."""
    slope: np.ndarray
    tie: np.ndarray
    share: np.ndarray
    response: np.ndarray
    """Out: half the gradient of a tilted sample's bound in its base."""
    value: np.ndarray
    """Out: each sample's bound, before it is capped at 1."""


class Scratch(NamedTuple):
    """A line for each constraint of the sample in hand."""

    u: np.ndarray
    du: np.ndarray
    table: np.ndarray


# The columns of the table: the moments of U with the base, itself and its parent's, and then the fit.
MEAN, SQUARE, CROSS, SLOPE, TIE, OWN, LINK, CURVATURE, PULL, N_COLUMNS = range(10)


@helper
def _weigh(back: np.ndarray, first: int, n: int, table: np.ndarray, unit: float) -> float:
    """Fit the ties. Return the mean of sum(OWN l_k^2 - 2 LINK l_k l_parent); `unit` is the base's square."""
    value = 0.0
    for k in range(n):
        j, slope = k - back[first + k], table[k, SLOPE]
        own = unit + slope * (2 * table[k, MEAN] + slope * table[k, SQUARE])
        if k == 0:
            table[k, OWN], table[k, LINK], value = 1, 0, own
            continue
        other = table[j, SLOPE]
        parent = unit + other * (2 * table[j, MEAN] + other * table[j, SQUARE])
        both = unit + slope * table[k, MEAN] + other * (table[j, MEAN] + slope * table[k, CROSS])
        root = np.sqrt(max((own + parent) ** 2 - 4 * both**2, 0.0))
        tie = table[k, TIE] = min(max(2 * both / (own + parent + root + 1e-12), -MOST_TIE), MOST_TIE)
        scale = 1 / (1 - tie * tie)
        table[k, OWN], table[k, LINK] = scale, scale * tie
        table[j, OWN] += scale * tie * tie
        value += scale * (own - 2 * tie * both + tie * tie * parent)
    return value


@helper
def _solve_slopes(back: np.ndarray, first: int, n: int, table: np.ndarray, whole: bool) -> None:
    """The best slopes for the present ties: one pass of elimination up the tree, and one down."""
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
        table[k, SLOPE] = max((pull - table[k, PULL]) / table[k, CURVATURE], 0.0)


@helper
def _forward(constraints: Sparse, x: np.ndarray, constraint: int, k: int, u: np.ndarray) -> None:
    """Write the constraint's U into line k of `u`."""
    width, one = x.shape[1] // FLOATS, np.uint64(1)
    start, stop = (
        np.uint64(constraints.entry_starts[constraint]),
        np.uint64(constraints.entry_starts[constraint + 1]),
    )
    for part in range(width):
        even = (
            load(u, (k - constraints.back[constraint]) * width + part)
            if constraints.relative[constraint]
            else splat(0.0)
        )
        odd = splat(0.0)  # a second sum, to hide the latency of the first
        for at in range(start + one, stop, np.uint64(2)):
            even = even + splat(constraints.values[at - one]) * load(
                x, constraints.columns[at - one] * width + part
            )
            odd = odd + splat(constraints.values[at]) * load(x, constraints.columns[at] * width + part)
        if (stop - start) & one:
            even = even + splat(constraints.values[stop - one]) * load(
                x, constraints.columns[stop - one] * width + part
            )
        store(u, k * width + part, even + odd)
    u[k, 0] += constraints.constant[constraint]


@helper
def _backward(constraints: Sparse, constraint: int, k: int, du: np.ndarray, gradient: np.ndarray) -> None:
    """The transpose of `_forward`."""
    width = gradient.shape[1] // FLOATS
    if constraints.relative[constraint]:
        add(du, k - constraints.back[constraint], 1.0, du, k)
    for part in range(width):
        vector = load(du, k * width + part)
        for at in range(
            np.uint64(constraints.entry_starts[constraint]),
            np.uint64(constraints.entry_starts[constraint + 1]),
        ):
            place = constraints.columns[at] * width + part
            store(gradient, place, load(gradient, place) + splat(constraints.values[at]) * vector)


@helper
def _fit(
    constraints: Sparse, x: np.ndarray, fit: Majorants, sample: int, scratch: Scratch
) -> tuple[float, float]:
    """The least mean of the sample's majorant, and the factor by which its dip scales it."""
    first, n = constraints.starts[sample], constraints.starts[sample + 1] - constraints.starts[sample]
    u, table, whole = scratch.u, scratch.table, not fit.tilted[sample]
    for k in range(n):
        _forward(constraints, x, first + k, k, u)
        if u[k, 0] >= 0:
            return 1.0, 1.0
        table[k, MEAN] = u[k, 0] if whole else dot(u, k, fit.base, sample)
        table[k, SQUARE], table[k, CROSS] = (
            dot(u, k, u, k) + 1e-6,
            dot(u, k, u, k - constraints.back[first + k]),
        )
        table[k, SLOPE] = max(-table[k, MEAN] / table[k, SQUARE], 0.0)  # Cantelli's, for the constraint alone
    unit, sweeps = 1.0 if whole else dot(fit.base, sample, fit.base, sample), SWEEPS if n > 1 else 1
    value = 1.0
    for sweep in range(sweeps + 1):
        value = _weigh(constraints.back, first, n, table, unit)
        if sweep < sweeps:
            _solve_slopes(constraints.back, first, n, table, whole and sweep == sweeps - 1)
    dip = table[0, SLOPE] ** 2 / 4 if whole else 0.0
    return (value - dip) / (1 - dip) + fit.extra[sample], 1 / (1 - dip)


@kernel
def expected_flips(
    constraints: Sparse, x: np.ndarray, gradient: np.ndarray, fit: Majorants, scratch: Scratch
) -> float:
    """Bound the weight that flips at the moments `x`. Add its gradient to `gradient`."""
    u, du, table = scratch
    flips = 0.0
    for sample in range(len(constraints.weight)):
        value, scale = _fit(constraints, x, fit, sample, scratch)
        fit.value[sample] = value
        share = fit.share[sample] = min(max((1 - value) / SOFTNESS, 0.0), 1.0)
        flips += constraints.weight[sample] * (1 - share * (1 - value) + SOFTNESS / 2 * share * share)
        if share == 0:
            continue
        first, n = constraints.starts[sample], constraints.starts[sample + 1] - constraints.starts[sample]
        for k in range(n):
            fit.slope[first + k], fit.tie[first + k] = table[k, SLOPE], table[k, TIE] if k else 0.0
            assign(u, k, table[k, SLOPE], u, k)
            add(u, k, 1.0, fit.base, sample)  # now the line
            assign(du, k, table[k, OWN], u, k)
            if k:
                add(du, k, -table[k, LINK], u, k - constraints.back[first + k])
                add(du, k - constraints.back[first + k], -table[k, LINK], u, k)
        assign(fit.response, sample, 0.0, du, 0)
        for k in range(n):
            add(fit.response, sample, 1.0, du, k)
            assign(du, k, 2 * scale * share * constraints.weight[sample] * table[k, SLOPE], du, k)
        for k in range(n - 1, -1, -1):
            _backward(constraints, first + k, k, du, gradient)
    return flips
