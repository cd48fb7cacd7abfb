"""RLT multipliers from their factors, as `bounds.moment.proof.quadratic` defines them."""

from typing import Any

import numpy as np

from fastcert._kernels.jit import helper, kernel


@helper
def _signed(if_one: float, if_zero: float) -> Any:
    """How far the means of x_g and of 1 - x_g, times some event, fall below zero."""
    zero: Any = np.float32(0)
    return max(-if_one, zero) + min(if_zero, zero)


@kernel
def expand(
    joint: np.ndarray,
    flips: np.ndarray,
    means: np.ndarray,
    strength: np.ndarray,
    off_flip: np.ndarray,
    at_zero: np.ndarray,
) -> None:
    """From the `joint` mean of each sample's flip and each variable, make the functions a(x) and b(x).

    `joint` is overwritten with the slopes of a - b. `off_flip` gets those of b, and `at_zero` a(0) and b(0).
    """
    zero, one = np.float32(0), np.float32(1)
    for sample in range(len(flips)):
        flip, factor, on_at_zero, off_at_zero = flips[sample], strength[sample], zero, zero
        for g in range(len(means)):
            both, mean = joint[sample, g], means[g]
            on = factor * _signed(both, flip - both)
            off = factor * _signed(mean - both, one - flip - mean + both)
            joint[sample, g], off_flip[sample, g] = on - off, off
            on_at_zero -= min(on, zero)
            off_at_zero -= min(off, zero)
        at_zero[sample, 0], at_zero[sample, 1] = on_at_zero, off_at_zero
