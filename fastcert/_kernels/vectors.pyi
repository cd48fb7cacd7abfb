import numpy as np

FLOATS: int
"""The length of every line is a multiple of this."""

def pair_penalty(products: np.ndarray, centre: np.ndarray, penalty: float) -> float:
    """The augmented Lagrangian of `products` >= 0 about `centre`. The new multipliers replace them."""

def add_lines(
    a: np.ndarray, into: np.ndarray, factors: np.ndarray, b: np.ndarray, out_of: np.ndarray
) -> None:
    """`a[into] += factors * b[out_of]`, where a line may be named many times."""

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
    `means` is scratch space.
    """

def pull_back(
    units: np.ndarray, group_starts: np.ndarray, forces: np.ndarray, gradient: np.ndarray, radial: np.ndarray
) -> None:
    """Turn a gradient in x into one along the surface where `place` puts `units`, less each group's force.

    `forces` is overwritten. `radial` gets the part normal to each sphere, which is the multiplier of x^2 = x.
    """

def quasi_newton(
    steps: np.ndarray, changes: np.ndarray, n_seen: int, direction: np.ndarray, alphas: np.ndarray
) -> None:
    """L-BFGS: multiply `direction`, as one vector, by the inverse Hessian that the latest steps imply.

    Steps and changes of gradient are kept in rings, scaled so that each pair's inner product is 1.
    """
