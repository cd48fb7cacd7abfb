"""The methods: where each applies, what it costs, and how it runs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds import costs, descent
from fastcert.bounds.interval import Interval
from fastcert.bounds.problem import Problem, Step
from fastcert.bounds.steps import for_share, in_turn, side_by_side, when
from fastcert.records.proofs import SearchProof


def _late(module: str, function: str = "bound") -> Callable[..., Any]:
    """Many calls need few of the methods, and SCIP is slow to load."""
    return lambda *args, **options: getattr(import_module(f"fastcert.bounds.{module}"), function)(
        *args, **options
    )


@dataclass(frozen=True)
class Method:
    step: Callable[..., Iterator[Interval]]
    """The method by itself, as `auto` calls it."""
    alone: Step
    """All that runs when a user asks for it by name."""
    cost: Callable[[Problem], float] = lambda problem: 0.0
    """From sizes alone, in the unit of the method's thresholds in `costs`. Infinite where it cannot run."""

    def applies(self, problem: Problem) -> bool:
        return self.cost(problem) < math.inf


def count_sets(problem: Problem) -> int:
    """The attacks that an enumeration tries."""
    reach = problem.reach
    return math.prod(map(math.comb, reach.group_sizes.tolist(), reach.quotas(problem.edits).tolist()))


def _enumeration_seconds(problem: Problem) -> float:
    return _late("exact", "seconds")(problem.constraints, problem.reach, problem.edits)


def _entries(problem: Problem) -> int:
    """About as many as the binary program has."""
    return int(np.count_nonzero(problem.constraints.gain < 2)) + len(problem.reach.move_members)


def on_constraints(*steps: Step) -> Step:
    """The steps in turn, unless the presolve has left them nothing to decide."""

    def run(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
        if problem.constraints.n_samples:
            yield known.noting(*problem.notes)
            yield from in_turn(*steps)(problem, known, effort)
        else:
            yield problem.proved(known, 0, "exact", SearchProof(problem.edits))

    return run


def prune(problem: Problem, known: Interval, effort: Effort, *, seconds: float) -> Iterator[Interval]:
    if descent.applies(problem):
        yield from descent.bound(problem, known, effort, seconds=seconds)


attack, _moment, _exact, _milp, _blocks = map(_late, ("attack", "moment", "exact", "milp", "decomposition"))
glance = partial(attack, seconds=costs.GLANCE_SECONDS)
checkable_first = when(
    lambda problem: count_sets(problem) * len(problem.constraints.rhs) > costs.RECHECKABLE,
    for_share(0.2, partial(_moment, keep_going=False)),
)
"""Before a search that `verify` could not repeat, prove what it can check."""
_warm_up = in_turn(glance, for_share(0.2, partial(attack, seed=1)))

METHODS = {
    "samplewise": Method(
        attack,
        when(
            lambda problem: len(problem.contested) * problem.reach.n_members <= costs.GLANCE_CELLS,
            when(lambda problem: problem.constraints.n_samples > 0, glance),
        ),
    ),
    "exact": Method(
        _exact,
        on_constraints(
            glance,
            partial(attack, seconds=0.1, seed=1),
            checkable_first,
            partial(prune, seconds=10 * costs.DESCENT_SECONDS),
            _exact,
        ),
        _enumeration_seconds,
    ),
    "moment": Method(_moment, on_constraints(glance, side_by_side(partial(attack, seed=1), _moment))),
    "milp": Method(_milp, on_constraints(_warm_up, _milp), _entries),
    "decomposition": Method(_blocks, on_constraints(_warm_up, _blocks), _entries),
}
