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
        penalty += float(line)
    return penalty / (2 * stiffness)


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
            scale = splat(0.5 / np.sqrt(dot(free, g, free, g)))
            for part in range(g * width, (g + 1) * width):
                store(x, part, scale * load(free, part))
            add(excess, group, 1.0, x, g)
        excess[group, 0] += (stop - first) / 2 - quotas[group]
        for g in range(first, stop):
            add(x, g, -1 / (stop - first), excess, group)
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
            add(forces, group, 1 / (stop - first), gradient, g)
        for g in range(first, stop):
            add(gradient, g, -1.0, forces, group)
            inverse = 1 / np.sqrt(dot(free, g, free, g))
            radial[g] = dot(gradient, g, free, g) * inverse
            add(gradient, g, -radial[g] * inverse, free, g)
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
        alphas[i] = dot(steps, i, direction, 0)
        add(direction, 0, -alphas[i], changes, i)
    newest = (n_seen - 1) % memory
    add(direction, 0, 1 / dot(changes, newest, changes, newest) - 1, direction, 0)
    for age in range(oldest, n_seen):
        i = age % memory
        add(direction, 0, alphas[i] - dot(changes, i, direction, 0), steps, i)
