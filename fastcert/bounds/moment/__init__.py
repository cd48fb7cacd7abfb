"""The moment bound, which gives `lower` at scale: a Shor relaxation with RLT cuts, solved by Burer-Monteiro.

`search` finds multipliers and may be wrong. `proof` turns any multipliers into a bound, and must be right.
"""

from collections.abc import Iterator
from dataclasses import replace

from fastcert._runtime.effort import Effort
from fastcert.bounds.interval import Interval
from fastcert.bounds.moment.proof.relax import Relaxation, relaxations
from fastcert.bounds.moment.search.schedule import NO_TIME, Search
from fastcert.bounds.problem import Problem


def bound(
    problem: Problem, known: Interval, effort: Effort, *, keep_going: bool = True
) -> Iterator[Interval]:
    """Do a fixed amount of work. Given a time limit, and `keep_going`, use all of it."""
    tried = []
    for relaxation in relaxations(problem, effort):
        if effort.spent:
            break
        search = Search(relaxation.program)
        search.first_bound(effort)
        tried.append((search, relaxation))
        yield (known := _proved(problem, known, search.root.node.most, search, relaxation))
    if not tried:
        yield known.noting(NO_TIME)
    elif keep_going and effort.timed:
        search, relaxation = min(tried, key=lambda pair: pair[0].root.node.most)
        for most in search.later_bounds(effort):
            yield (known := _proved(problem, known, most, search, relaxation))


def _proved(problem: Problem, known: Interval, most: int, search: Search, relaxation: Relaxation) -> Interval:
    """Gather the evidence only for a bound that is an improvement."""
    if problem.survivors(most) > known.lower:
        splits, leaves = search.root.node.export(most)
        known = problem.proved(known, most, "moment", replace(relaxation.proof, splits=splits, leaves=leaves))
    return known.noting(*search.notes)
