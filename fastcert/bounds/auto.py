"""The default method, which runs the others by their expected cost."""

from collections.abc import Iterator
from functools import partial
from itertools import count

from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.interval import Interval
from fastcert.bounds.problem import Problem, Step
from fastcert.bounds.registry import METHODS, attack, checkable_first, count_sets, on_constraints, prune
from fastcert.bounds.steps import for_share, in_turn, on, side_by_side

_EXACT, _MOMENT, _MILP = (METHODS[name] for name in ("exact", "moment", "milp"))


def plan(method: str, *, again: bool) -> Step:
    """The steps behind a method's name. With `again`, those that spend what a first pass left of the time."""
    return on_constraints(_further if again else _first) if method == "auto" else METHODS[method].alone


def _first(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    """A fixed amount of work."""
    seconds = _EXACT.cost(problem)
    steps: list[Step] = [partial(attack, seconds=min(costs.GLANCE_SECONDS, seconds))]
    few_sets = _EXACT.applies(problem) and count_sets(problem) <= costs.ENUMERATION_SETS
    if seconds <= costs.ENUMERATION_SECONDS or few_sets:
        steps += [checkable_first, _EXACT.step]
    else:
        steps += [
            side_by_side(partial(_MOMENT.step, keep_going=False), partial(attack, seed=1)),
            partial(prune, seconds=costs.DESCENT_SECONDS),
            _second_opinion,
        ]
    return in_turn(*steps)(problem, known, effort)


def _second_opinion(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    if costs.suits_a_short_run(_MILP.cost(problem), len(problem.constraints.rhs)) and _is_weak(
        problem, known
    ):
        yield from _MILP.step(problem, known, effort, nodes=costs.SCIP_NODES)


def _further(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    """All the time that is left."""
    steps: list[Step] = [for_share(0.2, partial(prune, seconds=effort.seconds_left))]
    if _EXACT.cost(problem) <= 2 * effort.seconds_left * effort.jobs:
        steps.append(partial(_EXACT.step, give_up=True))
    entries, moment = _MILP.cost(problem), _MOMENT.step
    scip_helps = entries <= costs.SCIP_ENTRIES and (_is_weak(problem, known) or known.method == "milp")
    if effort.jobs == 1:
        steps += [for_share(0.15, _long_attack), for_share(0.5 if scip_helps else 1, moment)]
    elif scip_helps:
        steps.append(
            side_by_side(on(effort.jobs - 1, moment), in_turn(for_share(0.1, _long_attack), _MILP.step))
        )
    else:
        # Only branching uses more than one thread; the attack has any other.
        share = 0.1 if problem.reach.n_members <= costs.FEW_VARIABLES else 1
        steps.append(side_by_side(moment, for_share(share, _long_attack)))
    # The moment bound ends early only if it is out of memory, too large to try, or exact on a relaxation.
    steps.append(_MILP.step if entries <= 10 * costs.SCIP_ENTRIES else _long_attack)
    return in_turn(*steps)(problem, known, effort)


def _is_weak(problem: Problem, known: Interval) -> bool:
    return known.lower - problem.safe < costs.WEAK * (known.upper - problem.safe)


def _long_attack(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    for seed in count(2):
        if effort.spent:
            return
        yield from attack(
            problem, known, effort, seconds=min(2.0 * seed, 0.6 * effort.seconds_left), seed=seed
        )
