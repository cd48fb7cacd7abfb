"""Ctrl-C as a request to wind down."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fastcert._runtime.effort import Effort


@contextmanager
def stop_on_ctrl_c(effort: Effort) -> Iterator[None]:
    """Make Ctrl-C stop the effort, so that work winds down and reports. A second one ends it at once."""
    usual = signal.getsignal(signal.SIGINT)
    takes_over = usual is signal.default_int_handler and threading.current_thread() is threading.main_thread()

    def wind_down(*_: object) -> None:
        effort.stop()
        signal.signal(signal.SIGINT, usual)

    try:
        if takes_over:
            signal.signal(signal.SIGINT, wind_down)
        yield
    except KeyboardInterrupt:
        effort.stop()
    finally:
        if takes_over:
            signal.signal(signal.SIGINT, usual)
