"""Carry a request to stop from this process to the tasks that it runs on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from secrets import token_hex

from joblib.parallel import get_active_backend

from fastcert._runtime.effort import Effort

_POLL_SECONDS = 0.1


@contextmanager
def broadcasting(effort: Effort) -> Iterator[str | None]:
    """Yield the name of an event that is set once the effort is stopped, or None if there is no cluster."""
    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        yield None
        return
    from distributed import Event

    event = Event(f"fastcert-{token_hex(8)}", client)
    with _relaying(lambda: effort.stopped, event.set):
        yield event.name


@contextmanager
def listening(name: str | None, effort: Effort) -> Iterator[None]:
    """In a task, stop its copy of the effort once the named event is set."""
    if name is None:
        yield
        return
    from distributed import Event, get_client

    with _relaying(Event(name, get_client()).is_set, effort.stop):
        yield


@contextmanager
def _relaying(happened: Callable[[], bool], react: Callable[[], None]) -> Iterator[None]:
    ended = threading.Event()

    def watch() -> None:
        while not (happened() or ended.wait(_POLL_SECONDS)):
            pass
        if happened():
            react()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
