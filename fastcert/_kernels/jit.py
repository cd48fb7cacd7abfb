"""The one way in which Numba kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

Function = Callable[..., Any]
"""A compiled function has Numba's types, in which a float32 is a float, not those of its annotations."""

# Numba's cache notices a change to a kernel's own file only, not to the helpers that it takes from others.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

# Unchecked indexing and division, no reference counts (a kernel never allocates), and free reassociation.
# Fast arithmetic is safe because no floating-point result of a kernel is trusted.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile for this processor on first use, and keep the result on disk."""
    function.__qualname__ += f"_{_SOURCES:x}"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return numba.njit(**_OPTIONS)(function)


def helper(function: Function) -> Function:
    """Compile a part of a kernel, which Python never calls."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return numba.njit(**options)(function)
