"""The threads and the time that a piece of work may use."""

from __future__ import annotations

import math
import time
from collections import deque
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
    def stopped(self) -> bool:
        return any(flag.raised for flag in self.signals)

    @property
    def seconds_left(self) -> float:
        return 0.0 if self.stopped else max(0.0, self.deadline - time.time())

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
        results: dict[int, Result] = {}
        pending = iter(range(len(items)))

        def drain() -> None:
            for place in pending:
                results[place] = work(items[place])

        # The caller works too, which spares a short job the wait for a thread.
        n_helpers = min(self.jobs, len(items)) - 1
        with ThreadPoolExecutor(n_helpers) as pool:
            helpers = [pool.submit(drain) for _ in range(n_helpers)]
            try:
                drain()
                for helper in helpers:
                    helper.result()
            except BaseException:
                deque(pending, maxlen=0)  # or leaving the pool would wait for all the work
                self.stop()
                raise
        return [results[place] for place in range(len(items))]
