"""Run tasks on whatever joblib backend is active, and leave none running after an interruption."""

import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import joblib
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed

from fastcert._runtime.signals import sigterm_as_ctrl_c
from fastcert.ensemble.generators import borrowed_process

T = TypeVar("T")


def job_count(n_jobs: int | None) -> int:
    """How many tasks run at once. On this machine, more processes than cores would only fill its memory."""
    jobs = joblib.effective_n_jobs(n_jobs)
    return jobs if jobs <= 2 or _on_dask() else min(jobs, max(2, joblib.cpu_count()))


def run_tasks(
    tasks: Iterable[Callable[[], T]], n_jobs: int | None, receive: Callable[[T], Any], *, exact: bool = False
) -> None:
    """Run each task with a process to itself, and hand its result to `receive` as it finishes.

    `exact` tasks cannot be disturbed, and have threads of their own, so they just run in turn.
    """
    calls, jobs = (partial(_alone, task) for task in tasks), job_count(n_jobs)
    with sigterm_as_ctrl_c():
        if exact:
            results = (task() for task in tasks)
        elif _on_dask():
            results = _with_dask(calls, jobs)
        else:
            results = _in_turn(iter(tasks)) if jobs == 1 else _with_joblib(calls, jobs)
        with closing(results):
            for result in results:
                receive(result)


def _in_turn(tasks: Iterator[Callable[[], T]]) -> Generator[T, None, None]:
    """Borrowing the process takes a tenth as long as a small fit, so only an import repeats it."""
    task = next(tasks, None)
    while task is not None:
        with borrowed_process():
            n_modules = len(sys.modules)
            while task is not None and len(sys.modules) == n_modules:
                yield task()
                task = next(tasks, None)


def _alone(task: Callable[[], T]) -> T:
    with borrowed_process():
        return task()


def _with_joblib(calls: Iterator[Callable[[], T]], jobs: int) -> Generator[T, None, None]:
    tasks = (delayed(call)() for call in calls)
    if not get_active_backend()[0].supports_return_generator:
        yield from Parallel(jobs)(tasks)
        return
    results = Parallel(jobs, return_as="generator_unordered")(tasks)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close `results` itself)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns as it kills the workers.
            results.close()


def _with_dask(calls: Iterator[Callable[[], T]], jobs: int) -> Generator[T, None, None]:
    """Straight on the client. joblib would work on this machine whenever the cluster is down to one thread,
    wait for ever on a task that kills its workers, and cancel nothing when it is interrupted."""
    from distributed import as_completed

    backend, config = get_active_backend()[0], get_config()
    running, finished = set(), as_completed(loop=backend.client.loop)

    def submit(count: int) -> None:
        for call in islice(calls, count):
            # Data travels inside the task. Scattered, it would be lost with a worker that dies.
            future = backend.client.submit(partial(_configured, config, call), pure=False)
            running.add(future)
            finished.add(future)

    try:
        with backend.retrieval_context():
            submit(2 * jobs + 2)
            for future in finished:
                submit(1)
                yield future.result()
                running.remove(future)
    finally:
        backend.client.cancel(list(running))


def _configured(config: dict[str, Any], call: Callable[[], T]) -> T:
    with config_context(**config):
        return call()


def _on_dask() -> bool:
    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend"
