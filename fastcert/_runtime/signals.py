"""Ctrl-C and SIGTERM, which both ask for work to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fastcert._runtime.effort import Effort


@contextmanager
def _handling(handler: Callable[[int, Any], None], *numbers: signal.Signals) -> Iterator[None]:
    """Take over the signals that the program has no use of its own for. Only the main thread can."""
    main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in numbers if main}
    usual = {
        number: old for number, old in usual.items() if old in (signal.default_int_handler, signal.SIG_DFL)
    }
    try:
        for number in usual:
            signal.signal(number, handler)
        yield
    finally:
        for number, old in usual.items():
            signal.signal(number, old)


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Make SIGTERM raise KeyboardInterrupt, so that workers are stopped and files are closed."""
    with _handling(signal.default_int_handler, signal.SIGTERM):
        yield


@contextmanager
def winding_down(effort: Effort) -> Iterator[None]:
    """Make either signal stop the effort, so that work winds down and reports. A second ends it at once."""

    def wind_down(*_: object) -> None:
        if effort.stopped:
            raise KeyboardInterrupt
        effort.stop()

    try:
        with _handling(wind_down, signal.SIGINT, signal.SIGTERM):
            yield
    except KeyboardInterrupt:
        effort.stop()
