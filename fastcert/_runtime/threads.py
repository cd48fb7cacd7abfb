"""The threads of BLAS and OpenMP, whose number belongs to the whole process."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. Calls may overlap in any order: the last to end puts the count back."""
    global _holders
    with _LOCK:
        if not _holders:
            _LIMIT.enter_context(threadpool_limits(1, "blas"))
        _holders += 1
    try:
        yield
    finally:
        with _LOCK:
            _holders -= 1
            if not _holders:
                _LIMIT.close()
