"""The two ways in which a check ends without establishing its claim."""

import numpy as np


class Failed(Exception):
    """The claim is false, or its proof is."""


class Unproven(Exception):
    """The claim may be true, but the checker cannot show it."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


def require_array(
    name: str,
    array: np.ndarray,
    dtype: type,
    shape: tuple[int | None, ...],
    least: float = -np.inf,
    below: float = np.inf,
) -> None:
    """Check an untrusted array, without copying it. In `shape`, None stands for any length."""
    require(np.issubdtype(array.dtype, dtype), f"`{name}` has the wrong type, {array.dtype}")
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    require(fits, f"`{name}` has the wrong shape, {array.shape}")
    if array.size:
        low, high = array.min().item(), array.max().item()
        require(-np.inf < low <= high < np.inf, f"`{name}` is not finite")
        require(least <= low and high < below, f"`{name}` is out of range")
