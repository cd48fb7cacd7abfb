"""The attack, which gives `upper`: rank the moves by a relaxed ascent, then anneal the doubtful ones."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.attack.annealing import anneal
from fastcert.bounds.attack.ascent import log_odds
from fastcert.bounds.interval import Interval
from fastcert.bounds.problem import Problem

_FEWEST_STEPS, _MOST_STEPS = 8, 600
_GRAIN = 16
"""Uneven weights are rounded to this many parts of a typical one, since the annealer adds small integers."""


def bound(
    problem: Problem, known: Interval, effort: Effort, *, seconds: float | None = None, seed: int = 0
) -> Iterator[Interval]:
    """Do the work that nominally takes `seconds`: by default, an amount that grows with the constraints."""
    constraints, reach = problem.constraints, problem.reach.shortlist(problem.edits)
    random, typical = np.random.default_rng(seed), problem.typical_weight
    grain = 1 if typical == 1 else _GRAIN
    weight = np.ceil(constraints.weight * (grain / typical)).astype(np.int64)
    constraints = replace(constraints, weight=weight)

    a_step = costs.mirror_step_seconds(len(constraints.rhs), reach)
    seconds = costs.attack_seconds(a_step, reach) if seconds is None else seconds
    # More work goes equally to longer runs and to more of them.
    enough = min(_MOST_STEPS, 2 * reach.n_members)
    n_runs = max(1, min(reach.n_members // 6, int(math.sqrt(seconds / (enough * a_step)))))
    steps = max(_FEWEST_STEPS, min(enough, int(0.5 * seconds / n_runs / a_step)))
    to_anneal = max(seconds / n_runs - steps * a_step, 0.2 * seconds / n_runs)
    for _ in range(n_runs):
        odds = log_odds(constraints, reach, problem.edits, steps, random, effort.share(0.7))
        moves = np.lexsort((-odds, reach.move_groups))[reach.first_in_groups(problem.edits)]
        yield (found := problem.attacked(moves))
        if found.upper <= known.lower or effort.spent:
            return
        yield problem.attacked(anneal(constraints, reach, moves, odds, grain, to_anneal, random, effort))
