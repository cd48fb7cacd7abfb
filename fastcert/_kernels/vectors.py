"""The vector algebra of the moment bound's optimiser.

Each variable x_g is a line of float32: its first entry is the mean, and inner products are second moments.
"""

import numpy as np

from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import FLOATS, load, splat, store, total


@helper
def dot(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    """The inner product of line i of one array and line j of another."""
    width, product = a.shape[1] // FLOATS, splat(0.0)
    for part in range(width):
        product = product + load(a, i * width + part) * load(b, j * width + part)
    return total(product)


@helper
def add(a: np.ndarray, i: int, factor: float, b: np.ndarray, j: int) -> None:
    """Add a multiple of line j of `b` to line i of `a`."""
    width = a.shape[1] // FLOATS
    for part in range(width):
        store(a, i * width + part, load(a, i * width + part) + splat(factor) * load(b, j * width + part))


@helper
def assign(a: np.ndarray, i: int, factor: float, b: np.ndarray, j: int) -> None:
    """Set line i of `a` to a multiple of line j of `b`."""
    width = a.shape[1] // FLOATS
    for part in range(width):
        store(a, i * width + part, splat(factor) * load(b, j * width + part))


@kernel
def pair_penalty(products: np.ndarray, centre: np.ndarray, penalty: float) -> float:
    """The augmented Lagrangian of `products` >= 0 about `centre`. The new multipliers replace them."""
    value, rho = 0.0, np.float32(penalty)
    for g in range(len(products)):
        line = np.float32(0)
        products[g, g] = np.inf
        for h in range(len(products)):
            multiplier = max(centre[g, h] - rho * products[g, h], np.float32(0))
            products[g, h] = multiplier
            line += multiplier * multiplier - centre[g, h] * centre[g, h]
        value += float(line)
    return value / (2 * penalty)


@kernel
def add_lines(
    a: np.ndarray, into: np.ndarray, factors: np.ndarray, b: np.ndarray, out_of: np.ndarray
) -> None:
    """`a[into] += factors * b[out_of]`, where a line may be named many times."""
    for at in range(len(into)):
        add(a, into[at], factors[at], b, out_of[at])


@helper
def _odds_factor(means: np.ndarray, first: int, stop: int, quota: float) -> float:
    """The factor on the odds of each of these means that makes them sum to `quota`, by Newton's method."""
    factor = 1.0
    for _ in range(30):
        excess, slope = -quota, 1e-9
        for g in range(first, stop):
            mean = factor * means[g] / (1 + (factor - 1) * means[g])
            excess, slope = excess + mean, slope + mean * (1 - mean)
        factor *= np.exp(min(max(-excess / slope, -1.0), 1.0))
        if abs(excess) < 1e-3 * slope:
            break
    return factor


@kernel
def place(
    units: np.ndarray,
    group_starts: np.ndarray,
    quotas: np.ndarray,
    x: np.ndarray,
    excess: np.ndarray,
    means: np.ndarray,
) -> None:
    """Bring `units` to length 1, so that x = (1 + units) / 2 obeys x^2 = x, and the means onto the quotas.

    On the other axes each group should sum to zero. `excess` gets its sum, which is taken out of x.
    """
    for g in range(len(units)):
        assign(units, g, 1 / np.sqrt(dot(units, g, units, g)), units, g)
        means[g] = min(max(0.5 + 0.5 * units[g, 0], 0.0), 1.0)
    for group in range(len(quotas)):
        first, stop = group_starts[group], group_starts[group + 1]
        factor = _odds_factor(means, first, stop, float(quotas[group]))
        assign(excess, group, 0.0, units, first)
        for g in range(first, stop):
            scale = 1 / (1 + (factor - 1) * means[g])
            assign(units, g, np.sqrt(factor) * scale, units, g)
            means[g] *= factor * scale
            units[g, 0] = 2 * means[g] - 1
            add(excess, group, 0.5, units, g)
        excess[group, 0] = 0
        for g in range(first, stop):
            assign(x, g, 0.5, units, g)
            add(x, g, -1 / (stop - first), excess, group)
            x[g, 0] = means[g]


@kernel
def pull_back(
    units: np.ndarray, group_starts: np.ndarray, forces: np.ndarray, gradient: np.ndarray, radial: np.ndarray
) -> None:
    """Turn a gradient in x into one along the surface where `place` puts `units`, less each group's force.

    `forces` is overwritten. `radial` gets the part normal to each sphere, which is the multiplier of x^2 = x.
    """
    for group in range(len(forces)):
        first, stop = group_starts[group], group_starts[group + 1]
        for g in range(first, stop):
            add(forces, group, 1 / (stop - first), gradient, g)
        across, room = 0.0, 1e-6
        for g in range(first, stop):
            add(gradient, g, -1.0, forces, group)
            radial[g] = dot(gradient, g, units, g)
            across, room = (
                across + gradient[g, 0] - radial[g] * units[g, 0],
                room + 1 - float(units[g, 0]) ** 2,
            )
        for g in range(first, stop):
            gradient[g, 0] -= across / room  # the multiplier of the quota on the means
            radial[g] -= across / room * units[g, 0]
            add(gradient, g, -radial[g], units, g)
            assign(gradient, g, 0.5, gradient, g)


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
        alphas[i] = dot(steps, i, direction, 0)
        add(direction, 0, -alphas[i], changes, i)
    newest = (n_seen - 1) % memory
    add(direction, 0, 1 / dot(changes, newest, changes, newest) - 1, direction, 0)
    for age in range(oldest, n_seen):
        i = age % memory
        add(direction, 0, alphas[i] - dot(changes, i, direction, 0), steps, i)
