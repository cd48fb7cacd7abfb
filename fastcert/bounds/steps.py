"""Ways to put steps together."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from fastcert._runtime.effort import Effort
from fastcert.bounds.interval import Interval
from fastcert.bounds.problem import Problem, Step


def when(applies: Callable[[Problem], bool], step: Step) -> Step:
    return lambda problem, known, effort: step(problem, known, effort) if applies(problem) else iter(())


def for_share(fraction: float, step: Step) -> Step:
    return lambda problem, known, effort: step(problem, known, effort.share(fraction))


def on(jobs: int, step: Step) -> Step:
    return lambda problem, known, effort: step(problem, known, effort.on(jobs))


def in_turn(*steps: Step) -> Step:
    """Intersect the steps one after another, until the interval closes."""

    def run(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
        for step in steps:
            if effort.spent:
                return
            for found in step(problem, known, effort):
                yield (known := known & found)
                if known.closed:
                    return

    return run


def side_by_side(*steps: Step) -> Step:
    """Intersect the steps, each on a thread of its own if there are enough, until the interval closes."""

    def run(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
        if effort.jobs < len(steps):
            yield from in_turn(*steps)(problem, known, effort)
            return
        news: SimpleQueue[Interval | None] = SimpleQueue()
        effort = effort.branch()
        with ThreadPoolExecutor(len(steps)) as pool:
            tasks = [pool.submit(_relay, step(problem, known, effort), news.put) for step in steps]
            try:
                for _ in tasks:
                    while not known.closed and (found := news.get()) is not None:
                        yield (known := known & found)
            finally:
                effort.stop()
        for task in tasks:
            task.result()

    return run


def _relay(intervals: Iterator[Interval], send: Callable[[Interval | None], None]) -> None:
    try:
        for interval in intervals:
            send(interval)
    finally:
        send(None)
