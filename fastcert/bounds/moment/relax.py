"""From rows and a reach to programs whose maximum is no smaller."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastcert.bounds.moment.program import Program
from fastcert.bounds.problem import Problem
from fastcert.problem.constraints import Rows, halve_even
from fastcert.problem.rules import Conditions

MOST_VARIABLES = 6000
"""The proof factorises a dense matrix of this order."""
_MOST_LIFTED = 2000


@dataclass(frozen=True)
class Relaxation:
    program: Program
    evidence: dict[str, Any]
    """What a checker needs in order to build the same program."""


def relaxations(problem: Problem) -> list[Relaxation]:
    """Quotas are used as they are. A cover gives a quota on its moves, or else on the members they reach."""
    reach, edits = problem.reach, problem.edits
    if reach.n_members > MOST_VARIABLES and reach.n_moves > MOST_VARIABLES:
        return []
    rows = _one_row_a_clause(problem.rows, int(reach.most_controlled(edits)))

    def relax(
        gain: np.ndarray, groups: np.ndarray, quotas: np.ndarray, **variables: np.ndarray
    ) -> Relaxation:
        gain, need = halve_even(gain, rows.need.astype(np.int64))
        program = Program(gain, need, rows.sample, rows.weight, groups, quotas)
        return Relaxation(
            program, {"rows": rows.conditions.names, "twins": problem.dispute.twins, **variables}
        )

    if not reach.overlaps:
        return [relax(reach.lift(rows.gain), reach.move_groups, reach.quotas(edits))]
    found = []
    if reach.n_moves <= _MOST_LIFTED and 3 * reach.widest < 2**14:
        moves = reach.edited_rows(np.arange(reach.n_moves))
        found.append(
            relax(reach.lift(rows.gain), reach.move_groups, reach.quotas(edits), moves=np.array(moves))
        )
    if reach.n_members <= MOST_VARIABLES and (reach.design != "finite" or not found):
        found.append(
            relax(rows.gain, np.zeros(reach.n_members, int), reach.most_controlled(np.array([edits])))
        )
    return found


def _one_row_a_clause(rows: Rows, controlled: int) -> Rows:
    """Keep the row of each clause that a random attack is least likely to meet."""
    clause, sample = rows.conditions.clause, rows.sample
    if len(rows.conditions.clause_starts) > len(clause):
        return rows
    fill = min(controlled / rows.gain.shape[1], 0.99)
    spread = np.sqrt(controlled * (1 - fill) * rows.gain.var(axis=1, dtype=np.float32) + 0.25)
    distance = (rows.need - 0.5 - controlled * rows.gain.mean(axis=1)) / spread
    hardest = np.lexsort((-distance, clause))[rows.conditions.clause_starts[:-1]]

    def arranged(order: np.ndarray) -> Rows:
        conditions = Conditions(rows.conditions.names[order], rows.need[order], np.ones(len(order), bool))
        return Rows(conditions, rows.gain[order], rows.weight)

    # Rows that stood alone go first and so stay: clauses have been dropped on the strength of them.
    relaxed = np.diff(rows.conditions.clause_starts) > 1
    order = hardest[np.lexsort((np.where(relaxed, distance[hardest], 0), relaxed, sample[hardest]))]
    order = order[~arranged(order).dominated(controlled)]
    return arranged(order[np.lexsort((distance[order], sample[order]))])
