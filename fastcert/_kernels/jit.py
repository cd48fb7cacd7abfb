"""The one way in which Numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Unchecked indexing and division, no reference counts (a kernel never allocates), and free reassociation.
# Fast arithmetic is safe because no floating-point result of a kernel is trusted.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile for this processor on first use, and keep the result on disk."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return numba.njit(**_OPTIONS)(function)


def helper(function: Function) -> Function:
    """Compile a part of a kernel, which Python never calls."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
