"""The objective of the moment relaxation, and the vector algebra of its optimiser.

Each variable x_g is a vector whose first coordinate is its mean; inner products stand for second moments.
"""

from typing import NamedTuple

import numpy as np

from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import FLOATS, load, splat, store, total

MOST_TIE = 0.998
SOFTNESS = 0.04
"""The width over which a sample's bound is blended into the trivial one, 1."""
SWEEPS = 3
"""The rounds in which the slopes and the ties of a sample with several rows are fitted to each other."""


class Sparse(NamedTuple):
    """Rows U = constant + entries @ x, plus the parent's U where the row is `relative`."""

    row_starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    constant: np.ndarray
    relative: np.ndarray
    back: np.ndarray
    """How many rows earlier each row's parent is. A sample's first row has 0."""
    starts: np.ndarray
    weight: np.ndarray


class Majorants(NamedTuple):
    """For each sample, the quadratic that bounds its flip most tightly at the given moments."""

    slope: np.ndarray
    tie: np.ndarray
    share: np.ndarray


# The columns of the scratch table, which has a line for each row of the sample in hand.
MEAN, SQUARE, CROSS, SLOPE, TIE, OWN, LINK, CURVATURE, TILT, N_COLUMNS = range(10)


@helper
def _weigh(back: np.ndarray, first: int, n: int, table: np.ndarray, retie: bool) -> float:
    """The expected value of the majorant, sum(OWN * l_k^2 - 2 * LINK * l_k * l_parent), with l = 1 + slope * U."""
    value = 0.0
    for k in range(n):
        j, slope = k - back[first + k], table[k, SLOPE]
        own = 1 + slope * (2 * table[k, MEAN] + slope * table[k, SQUARE])
        if k == 0:
            table[k, OWN], table[k, LINK], value = 1, 0, own
            continue
        other = table[j, SLOPE]
        parent = 1 + other * (2 * table[j, MEAN] + other * table[j, SQUARE])
        both = 1 + slope * table[k, MEAN] + other * (table[j, MEAN] + slope * table[k, CROSS])
        if retie:
            root = np.sqrt(max((own + parent) ** 2 - 4 * both**2, 0.0))
            table[k, TIE] = min(max(2 * both / (own + parent + root + 1e-12), -MOST_TIE), MOST_TIE)
        tie = table[k, TIE]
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
        table[k, TILT] = (table[k, OWN] - table[k, LINK]) * table[k, MEAN]
    for k in range(n - 1, 0, -1):
        j, coupling = k - back[first + k], table[k, LINK] * table[k, CROSS]
        table[j, CURVATURE] -= coupling * coupling / table[k, CURVATURE]
        table[j, TILT] += coupling * table[k, TILT] / table[k, CURVATURE] - table[k, LINK] * table[j, MEAN]
    slope = min(max(-table[0, TILT] / table[0, CURVATURE], 0.0), 2 / 3)
    # U is whole, so a zero halfway between two whole numbers lets the square be lowered.
    table[0, SLOPE] = 1 / (np.floor(1 / slope) + 0.5) if whole and slope > 1e-3 else slope
    for k in range(1, n):
        pull = table[k, LINK] * table[k, CROSS] * table[k - back[first + k], SLOPE]
        table[k, SLOPE] = max((pull - table[k, TILT]) / table[k, CURVATURE], 0.0)


@kernel
def expected_flips(
    rows: Sparse,
    x: np.ndarray,
    gradient: np.ndarray,
    out: Majorants,
    u: np.ndarray,
    du: np.ndarray,
    table: np.ndarray,
) -> float:
    """Bound the weight that flips at the moments `x`, and add the bound's gradient to `gradient`.

    `u`, `du` and `table` are scratch space, with a line for each row of the largest sample.
    """
    width, flips = x.shape[1] // FLOATS, 0.0
    for sample in range(len(rows.weight)):
        first, n = rows.starts[sample], rows.starts[sample + 1] - rows.starts[sample]
        highest_mean = -np.inf
        for k in range(n):
            row = first + k
            j, start, stop = (
                k - rows.back[row],
                np.uint64(rows.row_starts[row]),
                np.uint64(rows.row_starts[row + 1]),
            )
            for part in range(width):
                vector = load(u, j * width + part) if rows.relative[row] else splat(0.0)
                odd, one = splat(0.0), np.uint64(1)
                for at in range(start + one, stop, np.uint64(2)):
                    vector = vector + splat(rows.values[at]) * load(x, rows.columns[at] * width + part)
                    odd = odd + splat(rows.values[at - one]) * load(x, rows.columns[at - one] * width + part)
                if (stop - start) & one:
                    odd = odd + splat(rows.values[stop - one]) * load(
                        x, rows.columns[stop - one] * width + part
                    )
                store(u, k * width + part, vector + odd)
            u[k, 0] += rows.constant[row]
            square, cross = splat(0.0), splat(0.0)
            for part in range(width):
                vector = load(u, k * width + part)
                square, cross = square + vector * vector, cross + vector * load(u, j * width + part)
            table[k, MEAN], table[k, SQUARE], table[k, CROSS] = u[k, 0], total(square) + 1e-6, total(cross)
            table[k, SLOPE] = -table[k, MEAN] / table[k, SQUARE]  # Cantelli's, for the row alone
            highest_mean = max(highest_mean, table[k, MEAN])
            if highest_mean >= 0:
                break

        value, scale = 2.0, 1.0
        if highest_mean < 0:
            sweeps = SWEEPS if n > 1 else 1
            for sweep in range(sweeps):
                _weigh(rows.back, first, n, table, True)
                _solve_slopes(rows.back, first, n, table, sweep == sweeps - 1)
            dip = table[0, SLOPE] ** 2 / 4
            scale = 1 / (1 - dip)
            value = (_weigh(rows.back, first, n, table, True) - dip) * scale
        share = out.share[sample] = min(max((1 - value) / SOFTNESS, 0.0), 1.0)
        flips += rows.weight[sample] * (1 - share * (1 - value) + SOFTNESS / 2 * share * share)
        if share == 0:
            continue

        scale *= 2 * share * rows.weight[sample]
        for k in range(n):
            out.slope[first + k], out.tie[first + k] = table[k, SLOPE], table[k, TIE] if k else 0.0
            own = scale * table[k, SLOPE] * table[k, OWN]
            for part in range(width):
                store(du, k * width + part, splat(own * table[k, SLOPE]) * load(u, k * width + part))
            du[k, 0] += own
        for k in range(n - 1, -1, -1):
            row = first + k
            j, link = k - rows.back[row], scale * table[k, LINK]
            if k:
                du[k, 0] -= link * table[k, SLOPE]
                du[j, 0] -= link * table[j, SLOPE]
            both = splat(link * table[k, SLOPE] * table[j, SLOPE])
            for part in range(width):
                vector = load(du, k * width + part) - both * load(u, j * width + part)
                parent = load(du, j * width + part) - both * load(u, k * width + part)
                store(du, j * width + part, parent + vector if rows.relative[row] else parent)
                for at in range(np.uint64(rows.row_starts[row]), np.uint64(rows.row_starts[row + 1])):
                    place = rows.columns[at] * width + part
                    store(gradient, place, load(gradient, place) + splat(rows.values[at]) * vector)
    return flips


@kernel
def pair_penalty(products: np.ndarray, prices: np.ndarray, stiffness: float) -> float:
    """The augmented Lagrangian of x_g x_h >= 0. `products` is overwritten with the multipliers."""
    penalty, rho = 0.0, np.float32(stiffness)
    for g in range(len(products)):
        line = np.float32(0)
        products[g, g] = np.inf
        for h in range(len(products)):
            price = max(prices[g, h] - rho * products[g, h], np.float32(0))
            products[g, h] = price
            line += price * price - prices[g, h] * prices[g, h]
        penalty += line
    return penalty / (2 * stiffness)


@helper
def _dot(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    """The inner product of line i of one array and line j of another."""
    width, product = a.shape[1] // FLOATS, splat(0.0)
    for part in range(width):
        product = product + load(a, i * width + part) * load(b, j * width + part)
    return total(product)


@helper
def _add(a: np.ndarray, i: int, factor: float, b: np.ndarray, j: int) -> None:
    """Add a multiple of line j of `b` to line i of `a`."""
    width = a.shape[1] // FLOATS
    for part in range(width):
        store(a, i * width + part, load(a, i * width + part) + splat(factor) * load(b, j * width + part))


@kernel
def place(
    free: np.ndarray, group_starts: np.ndarray, quotas: np.ndarray, x: np.ndarray, excess: np.ndarray
) -> None:
    """From free vectors to x = (1 + free / |free|) / 2, which obeys x^2 = x, and then onto the quotas.

    `excess` gets what each group was over its quota.
    """
    width = x.shape[1] // FLOATS
    for group in range(len(quotas)):
        first, stop = group_starts[group], group_starts[group + 1]
        for part in range(group * width, (group + 1) * width):
            store(excess, part, splat(0.0))
        for g in range(first, stop):
            scale = splat(0.5 / np.sqrt(_dot(free, g, free, g)))
            for part in range(g * width, (g + 1) * width):
                store(x, part, scale * load(free, part))
            _add(excess, group, 1.0, x, g)
        excess[group, 0] += (stop - first) / 2 - quotas[group]
        for g in range(first, stop):
            _add(x, g, -1 / (stop - first), excess, group)
            x[g, 0] += 0.5


@kernel
def pull_back(
    free: np.ndarray, group_starts: np.ndarray, forces: np.ndarray, gradient: np.ndarray, radial: np.ndarray
) -> None:
    """Turn a gradient in x into one in the free vectors, less each group's force, which is overwritten.

    `radial` gets the part that is normal to each sphere, which is the multiplier of x^2 = x.
    """
    width = free.shape[1] // FLOATS
    for group in range(len(forces)):
        first, stop = group_starts[group], group_starts[group + 1]
        for g in range(first, stop):
            _add(forces, group, 1 / (stop - first), gradient, g)
        for g in range(first, stop):
            _add(gradient, g, -1.0, forces, group)
            inverse = 1 / np.sqrt(_dot(free, g, free, g))
            radial[g] = _dot(gradient, g, free, g) * inverse
            _add(gradient, g, -radial[g] * inverse, free, g)
            for part in range(g * width, (g + 1) * width):
                store(gradient, part, splat(inverse / 2) * load(gradient, part))


@kernel
def quasi_newton(
    steps: np.ndarray, changes: np.ndarray, n_seen: int, direction: np.ndarray, alphas: np.ndarray
) -> None:
    """L-BFGS: multiply the one line of `direction` by the inverse Hessian that the latest steps imply.

    Steps and changes of gradient are kept in rings, scaled so that each pair's inner product is 1.
    """
    memory = len(steps)
    oldest = max(0, n_seen - memory)
    for age in range(n_seen - 1, oldest - 1, -1):
        i = age % memory
        alphas[i] = _dot(steps, i, direction, 0)
        _add(direction, 0, -alphas[i], changes, i)
    newest = (n_seen - 1) % memory
    _add(direction, 0, 1 / _dot(changes, newest, changes, newest) - 1, direction, 0)
    for age in range(oldest, n_seen):
        i = age % memory
        _add(direction, 0, alphas[i] - _dot(changes, i, direction, 0), steps, i)
