"""Give a member the process to itself: its own state of every global generator, and one thread."""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import numpy as np
from joblib import parallel_config

from fastcert._runtime.threads import one_blas_thread, one_openmp_thread

T = TypeVar("T")

# Generators and thread pools belong to the process, so its threads must take turns.
_TURN = threading.RLock()


@contextmanager
def borrowed_process() -> Iterator[None]:
    """Keep other members out, and give the caller's generators back afterwards.

    BLAS and OpenMP are held to one thread, since their rounding depends on the count. A member's own joblib
    tasks run in turn, since a worker would draw from generators that other members have used.
    """
    with _TURN, ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        stack.enter_context(one_openmp_thread())
        stack.enter_context(one_blas_thread())
        stack.enter_context(parallel_config(backend="sequential"))
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def seed_generators(seed: int) -> None:
    """Seed Python's, NumPy's and PyTorch's global generators. Call it inside `borrowed_process`."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_available():
            torch.cuda.manual_seed_all(seed)


def seeded(seed: int, work: Callable[[], T]) -> T:
    """`work()`, with every global generator starting from `seed`."""
    had_torch = "torch" in sys.modules
    seed_generators(seed)
    result = work()
    if had_torch or "torch" not in sys.modules:
        return result
    with borrowed_process():  # The work itself imported PyTorch, too late for the seed.
        return seeded(seed, work)
