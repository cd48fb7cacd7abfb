"""From constraints and a reach to programs whose maximum is no smaller."""

from dataclasses import dataclass

import numpy as np

from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.bounds.moment.proof.program import Program
from fastcert.bounds.problem import Problem
from fastcert.problem.constraints import Constraints, halve_even
from fastcert.problem.rules import Clauses
from fastcert.problem.tally import tally
from fastcert.records.proofs import MomentProof

_MOST_LIFTED = 2000
"""With more moves than this, and than members, a cover is relaxed to a quota on its members only."""
_CHUNK = 256


@dataclass(frozen=True)
class Relaxation:
    program: Program
    proof: MomentProof
    """Without its tree: what a checker needs in order to build the same program."""


def relaxations(problem: Problem, effort: Effort) -> list[Relaxation]:
    """Quotas are used as they are. A cover gives a quota on its moves, or else on the members they reach."""
    reach, edits = problem.reach, problem.edits
    constraints = _one_constraint_a_clause(problem.constraints, int(reach.most_controlled(edits)))

    def relax(
        gain: np.ndarray, groups: np.ndarray, quotas: np.ndarray, moves: np.ndarray | None = None
    ) -> Relaxation:
        gain, rhs = halve_even(gain, constraints.rhs.astype(np.int64))
        program = Program(gain, rhs, constraints.sample, constraints.weight, groups, quotas)
        names, duplicates = constraints.clauses.names, problem.presolved.duplicates
        return Relaxation(program, MomentProof(edits, names, duplicates, np.zeros(0, np.int32), (), moves))

    if not reach.overlaps:
        return [relax(reach.lift(constraints.gain), reach.move_groups, reach.quotas(edits))]
    found = []
    if (reach.n_moves <= max(_MOST_LIFTED, reach.n_members)) and 3 * reach.widest < 2**14:
        moves, lifted = reach.edited_rows(np.arange(reach.n_moves)), []
        for some in chunks(len(constraints.gain), _CHUNK):
            if effort.spent:
                return []
            lifted.append(reach.lift(constraints.gain[some]))
        found.append(relax(np.vstack(lifted), reach.move_groups, reach.quotas(edits), moves=np.array(moves)))
    if reach.design != "finite" or not found:
        found.append(
            relax(constraints.gain, np.zeros(reach.n_members, int), reach.most_controlled(np.array([edits])))
        )
    return found


def _one_constraint_a_clause(constraints: Constraints, controlled: int) -> Constraints:
    """Keep the constraint of each clause that a random attack is least likely to meet."""
    clause, sample = constraints.clauses.clause, constraints.sample
    if len(constraints.clauses.clause_starts) > len(clause):
        return constraints
    fill = min(controlled / constraints.gain.shape[1], 0.99)
    values = np.arange(int(constraints.gain.max()) + 1)
    shares = tally(constraints.gain, len(values)) / constraints.gain.shape[1]
    mean = shares @ values
    spread = np.sqrt(controlled * (1 - fill) * (shares @ values**2 - mean**2) + 0.25)
    distance = (constraints.rhs - 0.5 - controlled * mean) / spread
    hardest = np.lexsort((-distance, clause))[constraints.clauses.clause_starts[:-1]]

    def arranged(order: np.ndarray) -> Constraints:
        clauses = Clauses(constraints.clauses.names[order], constraints.rhs[order], np.ones(len(order), bool))
        return Constraints(clauses, constraints.gain[order], constraints.weight)

    # Constraints that stood alone go first and so stay: clauses have been dropped on the strength of them.
    relaxed = np.diff(constraints.clauses.clause_starts) > 1
    order = hardest[np.lexsort((np.where(relaxed, distance[hardest], 0), relaxed, sample[hardest]))]
    order = order[~arranged(order).dominated(controlled)]
    return arranged(order[np.lexsort((distance[order], sample[order]))])
