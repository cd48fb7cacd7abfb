"""The one way in which Numba kernels are compiled."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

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


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would crash, or count wrongly. zlib's checksum shows it first."""

    def reduce(self, cres: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(cres)), 1)

    def rebuild(self, target_context: Any, payload: bytes) -> Any:
        return super().rebuild(target_context, pickle.loads(zlib.decompress(payload)))


class _Cache(caching.FunctionCache):
    """A cache that is damaged or cannot be written costs a compilation, and no more."""

    _impl_class = _Checksummed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling reports damage through almost any type
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile for this processor on first use, and keep the result on disk."""
    function.__qualname__ += f"_{_SOURCES:x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder can be written
        compiled._cache = _Cache(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a part of a kernel, which Python never calls."""
    options: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return numba.njit(**options)(function)
