"""The one place that decides which methods to run, by their expected cost."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

from fastcert.bounds import attack, exact, moment
from fastcert.bounds.problem import Interval, Method, Problem
from fastcert.effort import Effort

_GLANCE = 0.02
"""Nominal seconds of attack, which close the easy cases before any bound is tried."""
_ENUMERATE_SECONDS = 2.5
_ENUMERATE_SETS = 200_000
"""Up to this many sets, which covers twenty members, are enumerated however many samples there are."""
_FEW_SAMPLES = 40
_FEW_NODES = 200


def plan(method: str, *, again: bool) -> Method:
    """The steps behind a method's name. With `again`, those that spend what a first pass left of the time."""
    if method == "auto":
        return _further if again else _first
    return _in_turn(partial(attack.bound, seconds=_GLANCE), _named(method))


def _named(method: str) -> Method:
    if method == "samplewise":
        return attack.bound
    if method == "exact":
        return _in_turn(partial(attack.bound, seconds=0.1, seed=1), exact.bound)
    if method == "moment":
        return _side_by_side(partial(attack.bound, seed=1), moment.bound)
    from fastcert.bounds import decomposition, milp  # SCIP is slow to load

    solver: Method = milp.bound if method == "milp" else decomposition.bound
    return _in_turn(_for_share(0.2, partial(attack.bound, seed=1)), solver)


def _first(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    """A fixed amount of work."""
    rows, reach, edits = problem.rows, problem.reach, problem.edits
    seconds = exact.seconds(rows, reach, edits)
    steps: list[Method] = [partial(attack.bound, seconds=min(_GLANCE, seconds))]
    if seconds <= _ENUMERATE_SECONDS or (
        exact.count_sets(reach, edits) <= _ENUMERATE_SETS and seconds < math.inf
    ):
        steps.append(exact.bound)
    else:
        steps.append(_side_by_side(partial(moment.bound, keep_going=False), partial(attack.bound, seed=1)))
        if rows.n_samples <= _FEW_SAMPLES:
            steps.append(partial(_milp, nodes=_FEW_NODES))
    return _in_turn(*steps)(problem, known, effort)


def _further(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    """All the time that is left."""
    rows, left = problem.rows, effort.seconds_left
    steps: list[Method] = []
    if exact.seconds(rows, problem.reach, problem.edits) <= 2 * left * effort.jobs:
        steps.append(partial(exact.bound, give_up=True))
    if rows.n_samples <= 3 * _FEW_SAMPLES:
        steps.append(_for_share(0.5, _milp))
    steps.append(
        _side_by_side(_for_share(0.15, partial(attack.bound, seconds=0.15 * left, seed=2)), moment.bound)
    )
    steps.append(_side_by_side(_for_share(0.5, partial(attack.bound, seconds=left / 2, seed=3)), _milp))
    return _in_turn(*steps)(problem, known, effort)


def _milp(problem: Problem, known: Interval, effort: Effort, nodes: int = -1) -> Iterator[Interval]:
    from fastcert.bounds import milp

    return milp.bound(problem, known, effort, nodes=nodes)


def _for_share(fraction: float, method: Method) -> Method:
    return lambda problem, known, effort: method(problem, known, effort.share(fraction))


def _in_turn(*methods: Method) -> Method:
    """Intersect the methods one after another, until the interval closes."""

    def run(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
        for method in methods:
            if effort.spent:
                return
            for found in method(problem, known, effort):
                yield (known := known & found)
                if known.closed:
                    return

    return run


def _side_by_side(*methods: Method) -> Method:
    """Intersect the methods, each on a thread of its own if there are enough, until the interval closes."""

    def run(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
        if effort.jobs < len(methods):
            yield from _in_turn(*methods)(problem, known, effort)
            return
        news: SimpleQueue[Interval | None] = SimpleQueue()
        effort = effort.branch()
        with ThreadPoolExecutor(len(methods)) as pool:
            tasks = [pool.submit(_relay, method(problem, known, effort), news.put) for method in methods]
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
