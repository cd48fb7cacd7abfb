"""Exact answers for a few edits among many members, by a search that prunes.

Suppose that every member still to be chosen has each constraint's top gain. That flips at least as much as
any real choice, so a set that does not beat the best attack even then need not be extended.
"""

from collections.abc import Iterator

import numpy as np

from fastcert._kernels.descend import Descent
from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.interval import Interval
from fastcert.bounds.layout import as_layout
from fastcert.bounds.problem import Problem
from fastcert.records.proofs import SearchProof


def applies(problem: Problem) -> bool:
    constraints = problem.constraints
    return (
        problem.reach.design == "partition"
        and problem.edits <= costs.DESCENT_EDITS
        and len(constraints.rhs) <= costs.DESCENT_CONSTRAINTS
        and constraints.weight[constraints.sample].sum() < 2**31
    )


def bound(problem: Problem, known: Interval, effort: Effort, *, seconds: float) -> Iterator[Interval]:
    """Close the interval, unless that nominally takes longer than `seconds`."""
    constraints, reach = problem.constraints, problem.reach
    layout = as_layout(constraints, reach.move_starts, reach.move_members)
    top = layout.columns.max(axis=0)
    worth = np.zeros(len(top), np.int32)
    worth[: len(constraints.rhs)] = constraints.weight[constraints.sample] * constraints.clauses.opens
    # The members that spoil the most come first, where they have the most partners to rule out.
    order = np.argsort(layout.columns.sum(axis=1), kind="stable")
    deficits = layout._replace(
        columns=top - layout.columns[order], rhs=layout.rhs - top.astype(np.int32) * len(known.moves)
    )
    descent = Descent(deficits, worth, np.argsort(order)[known.moves], constraints.count_met(known.moves))
    a_try = costs.descent_try_seconds(len(top))
    left = int(seconds / a_try)
    for first in range(reach.n_members):
        # A call cannot be stopped, so none may be long.
        descent.tries_left = allowed = min(left, int(costs.DESCENT_SECONDS / a_try))
        descent.run(first)
        left -= allowed - descent.tries_left
        if descent.tries_left <= 0 or effort.spent:
            yield problem.attacked(order[np.array(descent.best)])
            return
    known &= problem.attacked(order[np.array(descent.best)])
    yield problem.proved(known, descent.to_beat, "exact", SearchProof(problem.edits))
