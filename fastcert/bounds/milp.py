"""The binary program, in SCIP. Only the solver's dual bound certifies anything."""

import math
import threading
from collections.abc import Iterator

import numpy as np
import pyscipopt as scip

from fastcert._runtime.effort import Effort
from fastcert.bounds.interval import Interval
from fastcert.bounds.problem import Problem
from fastcert.problem.constraints import Constraints, halve_even
from fastcert.problem.reach import Reach
from fastcert.records.proofs import SearchProof

_TOLERANCE = 1e-5
"""Ten times SCIP's feasibility tolerance, relative to the bound."""
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 0.5


def bound(problem: Problem, known: Interval, effort: Effort, *, nodes: int = -1) -> Iterator[Interval]:
    """Solve to optimality, or until the effort or the `nodes` of the search tree are spent."""
    most_met, moves = maximise(
        problem.constraints, problem.reach, problem.edits, known.moves, effort, nodes=nodes
    )
    known &= problem.attacked(moves)
    yield known if most_met is None else problem.proved(known, most_met, "milp", SearchProof(problem.edits))


def maximise(
    constraints: Constraints, reach: Reach, edits: int, start: np.ndarray, effort: Effort, *, nodes: int = -1
) -> tuple[int | None, np.ndarray]:
    """A bound on the weight that an attack meets, or None if there is none yet, and the best moves found."""
    model = scip.Model()
    model.hideOutput()
    # Symmetry handling has reported wrong optima, and the solver would swallow Ctrl-C.
    model.setParams({"misc/usesymmetry": 0, "misc/catchctrlc": False, "limits/totalnodes": nodes})
    model.setHeuristics(scip.SCIP_PARAMSETTING.OFF)  # the attack that it starts from is better than theirs
    if nodes >= 0:  # a short solve, in which no step may run long
        model.setPresolve(scip.SCIP_PARAMSETTING.FAST)
        model.setParams(
            {"separating/maxroundsroot": 20, "branching/pscost/priority": 10**6, "presolving/maxrestarts": 0}
        )
    picks = _formulate(model, constraints, reach, edits, start, effort)
    if effort.spent or not _solve(model, effort):
        return None, start
    if (solution := model.getBestSol()) is not None:
        found = np.flatnonzero([solution[pick] > 0.5 for pick in picks])
        if np.array_equal(np.bincount(reach.move_groups[found]), reach.quotas(edits)):
            start = found
    # The bound is 1e20 before the first relaxation is solved; one below a real attack is a numerical failure.
    most, unit = model.getDualbound(), _unit(constraints)
    most = (most + _TOLERANCE * (1 + abs(most))) * unit
    return math.floor(most) if constraints.count_met(reach.members(start)) <= most < 1e19 else None, start


def _unit(constraints: Constraints) -> int:
    """A power of two that brings the weights within the range that the solver's tolerances suit."""
    return 1 << max(0, int(constraints.weight.max()).bit_length() - 16)


def _formulate(
    model: scip.Model, constraints: Constraints, reach: Reach, edits: int, start: np.ndarray, effort: Effort
) -> list[scip.Variable]:
    """Write the program, with the attack `start` as its first solution. Return the variables of the moves."""
    known: list[tuple[scip.Variable, int]] = []

    def variables(
        values: np.ndarray, kind: str = "B", weights: np.ndarray | None = None
    ) -> list[scip.Variable]:
        made = [
            model.addVar(vtype=kind, obj=0 if weights is None else weights[j]) for j in range(len(values))
        ]
        known.extend(zip(made, values.tolist(), strict=True))
        return made

    chosen = np.isin(np.arange(reach.n_moves), start)
    chosen[np.flatnonzero(~chosen)[: len(start) - chosen.sum()]] = True  # an attack may name a move twice
    members, picks = reach.members(np.flatnonzero(chosen)), variables(chosen)
    for group, quota in enumerate(reach.quotas(edits)):
        model.addCons(scip.quicksum(picks[j] for j in np.flatnonzero(reach.move_groups == group)) == quota)
    n_controlled: scip.Variable | int
    if reach.overlaps:
        controlled = variables(np.isin(np.arange(reach.n_members), members))
        holder = np.repeat(np.arange(reach.n_moves), np.diff(reach.move_starts))
        for member, variable in enumerate(controlled):
            model.addCons(variable <= scip.quicksum(picks[j] for j in holder[reach.move_members == member]))
        (n_controlled,) = variables(np.array([len(members)]), "I")
        model.addCons(n_controlled == scip.quicksum(controlled))
    else:
        controlled, n_controlled = [picks[j] for j in np.argsort(reach.move_members)], len(members)

    clause_starts = constraints.clauses.clause_starts[:-1]
    sample = constraints.sample[clause_starts]
    met = np.flatnonzero(np.logical_and.reduceat(constraints.slack(members) >= 0, clause_starts))
    first_met = met[np.unique(sample[met], return_index=True)[1]]
    clauses = variables(
        np.isin(np.arange(len(sample)), first_met), weights=constraints.weight[sample] / _unit(constraints)
    )
    for rivals in np.split(np.arange(len(sample)), np.flatnonzero(np.diff(sample)) + 1):
        if len(rivals) > 1:
            model.addCons(scip.quicksum(clauses[j] for j in rivals) <= 1)

    gain, rhs = halve_even(constraints.gain, constraints.rhs)
    for constraint, needed, least, clause in zip(
        gain, rhs, reach.least_gain(gain, edits), constraints.clauses.clause, strict=True
    ):
        if effort.spent:
            return picks
        # The gain is written as a deficit from the top, which only dissenters have.
        top = int(constraint.max())
        deficit = scip.quicksum(
            (top - int(constraint[g])) * controlled[g] for g in np.flatnonzero(constraint < top)
        )
        model.addCons(deficit + int(needed - least) * clauses[clause] - top * n_controlled <= -int(least))

    model.setMaximize()
    solution = model.createSol()
    for variable, value in known:
        model.setSolVal(solution, variable, value)
    model.addSol(solution)
    return picks


def _solve(model: scip.Model, effort: Effort) -> bool:
    """Return whether SCIP stopped in time. It can overrun a limit, and is then left to wind down alone."""
    model.setParam("limits/time", min(effort.seconds_left, 1e20))
    solver = threading.Thread(target=model.optimizeNogil, daemon=True)
    solver.start()
    try:
        while solver.is_alive() and not effort.spent:
            solver.join(_POLL_SECONDS)
    finally:
        for _ in range(int(_GRACE_SECONDS / _POLL_SECONDS)):
            if solver.is_alive():
                # An interrupt is an error in the instants between two stages, and is forgotten at the start.
                if model.getStage() in (scip.SCIP_STAGE.PRESOLVING, scip.SCIP_STAGE.SOLVING):
                    model.interruptSolve()
                solver.join(_POLL_SECONDS)
    return not solver.is_alive()
