"""The one place that decides which methods to run, by their expected cost."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from queue import SimpleQueue

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds import attack, exact, moment
from fastcert.bounds.problem import Interval, Method, Problem

_GLANCE = 0.02
"""Nominal seconds of attack, which close the easy cases before any bound is tried."""
_ENUMERATE_SECONDS = 2.5
_ENUMERATE_SETS = 200_000
"""Up to this many sets, which covers twenty members, are enumerated however many samples there are."""
_WEAK = 0.55
"""A moment bound that closes less of the gap has met few or tight rows, where linear bounds can beat it."""
_SCIP_NODES = {10_000: 200, 40_000: 1}
"""By the most entries in the rows, the nodes that SCIP searches in about a second."""
_SCIP_ENTRIES = 200_000
"""With more entries, SCIP gains less in minutes than the moment bound in seconds."""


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
        steps.append(_second_opinion)
    return _in_turn(*steps)(problem, known, effort)


def _second_opinion(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    entries = _entries(problem)
    nodes = max((nodes for most, nodes in _SCIP_NODES.items() if entries <= most), default=0)
    if nodes and _is_weak(problem, known):
        yield from _milp(problem, known, effort, nodes)


def _further(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    """All the time that is left."""
    steps: list[Method] = []
    if exact.seconds(problem.rows, problem.reach, problem.edits) <= 2 * effort.seconds_left * effort.jobs:
        steps.append(partial(exact.bound, give_up=True))
    entries = _entries(problem)
    scip_helps = entries <= _SCIP_ENTRIES and (_is_weak(problem, known) or known.method == "milp")
    if effort.jobs == 1:
        steps += [_for_share(0.15, _long_attack), _for_share(0.5 if scip_helps else 1, moment.bound)]
    elif scip_helps:
        steps.append(
            _side_by_side(_on(effort.jobs - 1, moment.bound), _in_turn(_for_share(0.1, _long_attack), _milp))
        )
    else:
        # Only branching uses more than one thread; the attack has any other.
        share = 0.1 if problem.reach.n_members <= moment.FEW_VARIABLES else 1
        steps.append(_side_by_side(moment.bound, _for_share(share, _long_attack)))
    # The moment bound ends early only if it is out of memory, too large to try, or exact on a relaxation.
    steps.append(_milp if entries <= 10 * _SCIP_ENTRIES else _long_attack)
    return _in_turn(*steps)(problem, known, effort)


def _is_weak(problem: Problem, known: Interval) -> bool:
    return known.lower - problem.n_safe < _WEAK * (known.upper - problem.n_safe)


def _entries(problem: Problem) -> int:
    """About as many as the binary program has."""
    return int(np.count_nonzero(problem.rows.gain < 2)) + len(problem.reach.move_members)


def _long_attack(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    for seed in count(2):
        if effort.spent:
            return
        yield from attack.bound(
            problem, known, effort, seconds=min(2.0 * seed, 0.6 * effort.seconds_left), seed=seed
        )


def _milp(problem: Problem, known: Interval, effort: Effort, nodes: int = -1) -> Iterator[Interval]:
    from fastcert.bounds import milp

    return milp.bound(problem, known, effort, nodes=nodes)


def _for_share(fraction: float, method: Method) -> Method:
    return lambda problem, known, effort: method(problem, known, effort.share(fraction))


def _on(jobs: int, method: Method) -> Method:
    return lambda problem, known, effort: method(problem, known, effort.on(jobs))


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
