"""The threads and the time that a piece of work may use."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Signal:
    """A flag that all copies of an effort share. Unlike an Event, it can be sent to a cluster."""

    raised: bool = False


@dataclass(frozen=True)
class Effort:
    """Work polls `spent` between short native calls, so a deadline and Ctrl-C stop it in the same way."""

    jobs: int = 1
    deadline: float = math.inf
    """On the wall clock, which is the one that the machines of a cluster share."""
    signals: tuple[Signal, ...] = field(default_factory=lambda: (Signal(),))

    @property
    def timed(self) -> bool:
        return self.deadline < math.inf

    @property
    def seconds_left(self) -> float:
        return 0.0 if any(signal.raised for signal in self.signals) else max(0.0, self.deadline - time.time())

    @property
    def spent(self) -> bool:
        return self.seconds_left == 0

    def stop(self) -> None:
        """Spend this effort and those made from it, back to the last `branch`."""
        self.signals[-1].raised = True

    def branch(self) -> Effort:
        """The same effort, for work that can be stopped on its own."""
        return replace(self, signals=(*self.signals, Signal()))

    def within(self, seconds: float) -> Effort:
        """The same effort, ending at most `seconds` from now."""
        return replace(self, deadline=min(self.deadline, time.time() + seconds))

    def share(self, fraction: float) -> Effort:
        """The same effort, with a fraction of the time that is left."""
        return self.within(fraction * self.seconds_left)

    def on(self, jobs: int) -> Effort:
        """The same effort, on another number of threads."""
        return replace(self, jobs=max(1, jobs))

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply `work` to every item, on up to `jobs` threads."""
        items = list(items)
        if self.jobs == 1 or len(items) < 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                return list(pool.map(work, items))
            except BaseException:
                self.stop()  # or leaving the pool would wait for all the work
                raise


def chunks(n: int, size: int) -> list[slice]:
    """Cut `range(n)` into slices of `size`. An empty range gives one empty slice."""
    size = max(1, size)
    return [slice(start, min(n, start + size)) for start in range(0, max(n, 1), size)]
