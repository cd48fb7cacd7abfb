"""The threads of BLAS and OpenMP."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_LOCK, _LIMITS = threading.Lock(), ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The count belongs to the whole process, so calls may overlap in any order:
    the last to end puts it back."""
    global _holders
    with _LOCK:
        # Not only for the first holder: an import may have loaded another BLAS since.
        blas = _pools(len(sys.modules)).select(user_api="blas")
        if any(pool.num_threads != 1 for pool in blas.lib_controllers):
            _LIMITS.enter_context(blas.limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _LOCK:
            _holders -= 1
            if not _holders:
                _LIMITS.close()


@contextmanager
def one_openmp_thread() -> Iterator[None]:
    """Hold OpenMP to one thread. That count belongs to the calling thread."""
    with _pools(len(sys.modules)).select(user_api="openmp").limit(limits=1):
        yield


@lru_cache(1)
def _pools(n_modules: int) -> ThreadpoolController:
    """The search is slow, so it is repeated only after an import, which may have loaded another pool."""
    return ThreadpoolController()
