"""The paper's binary program in three open solvers, each on one thread, as a user's script would pose it.

They get fastcert's pruned constraints for free. Each returns its proven bounds on the flips as (seconds,
bound).
"""

import time
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fastcert.problem.constraints import Constraints, halve_even

Trace = list[tuple[float, float]]


@dataclass(frozen=True)
class Program:
    """Maximise `objective @ v` over binary v, with `low <= matrix @ v <= high`."""

    objective: np.ndarray
    matrix: sparse.csr_array
    low: np.ndarray
    high: np.ndarray

    def constraints(self):
        for k, (low, high) in enumerate(zip(self.low.tolist(), self.high.tolist(), strict=True)):
            entries = slice(self.matrix.indptr[k], self.matrix.indptr[k + 1])
            yield self.matrix.indices[entries].tolist(), self.matrix.data[entries].tolist(), low, high


def formulate(constraints: Constraints, r: int) -> Program:
    """A variable for each member and each constraint: `deficit @ x + (most - slack) z <= most`."""
    gain, rhs = halve_even(constraints.gain, constraints.rhs)
    top, (n_constraints, n_members) = gain.max(axis=1), gain.shape
    deficit = top[:, None] - gain
    most, slack = np.sort(deficit, axis=1)[:, -r:].sum(axis=1, dtype=int), top.astype(int) * r - rhs
    one_constraint_a_sample = sparse.csr_array(
        (np.ones(n_constraints, int), (constraints.sample, np.arange(n_constraints)))
    )
    blocks = [
        [sparse.csr_array(np.ones((1, n_members), int)), None],
        [sparse.csr_array(deficit), sparse.diags_array(most - slack, dtype=int)],
        [None, one_constraint_a_sample],
    ]
    high = np.concatenate([[r], most, np.ones(constraints.n_samples, int)])
    objective = np.append(np.zeros(n_members, int), constraints.weight[constraints.sample])
    return Program(objective, sparse.block_array(blocks, format="csr"), np.append(r, 0 * high[1:]), high)


def scip(program: Program, seconds: float) -> Trace:
    import pyscipopt

    model, trace = pyscipopt.Model(), []
    model.hideOutput()
    v = [model.addVar(vtype="B", obj=cost) for cost in program.objective.tolist()]
    for columns, values, low, high in program.constraints():
        total = pyscipopt.quicksum(value * v[j] for j, value in zip(columns, values, strict=True))
        model.addCons(total == high if low else total <= high)
    model.setMaximize()
    model.setParams({"limits/time": seconds, "misc/usesymmetry": 0})

    def record(*_):
        trace.append((model.getSolvingTime(), model.getDualbound()))

    model.attachEventHandlerCallback(record, [pyscipopt.SCIP_EVENTTYPE.DUALBOUNDIMPROVED])
    model.optimize()
    record()
    return trace


def highs(program: Program, seconds: float) -> Trace:
    import highspy

    model, trace, n = highspy.Highs(), [], len(program.objective)
    for option, value in {
        "output_flag": False,
        "time_limit": float(seconds),
        "threads": 1,
        "mip_rel_gap": 0.0,
    }.items():
        model.setOptionValue(option, value)
    model.addBinaries(n, obj=(-program.objective).tolist())
    for columns, values, low, high in program.constraints():
        model.addRow(low or -highspy.kHighsInf, high, len(columns), columns, values)
    began = time.perf_counter()
    model.cbMipInterrupt.subscribe(
        lambda event: trace.append((time.perf_counter() - began, -event.data_out.mip_dual_bound))
    )
    model.run()
    return [*trace, (time.perf_counter() - began, -model.getInfo().mip_dual_bound)]


def cp_sat(program: Program, seconds: float) -> Trace:
    from ortools.sat.python import cp_model

    model, solver, trace = cp_model.CpModel(), cp_model.CpSolver(), []
    v = [model.new_bool_var("") for _ in program.objective]
    for columns, values, low, high in program.constraints():
        model.add_linear_constraint(
            cp_model.LinearExpr.weighted_sum([v[j] for j in columns], values), low, high
        )
    model.maximize(cp_model.LinearExpr.weighted_sum(v, program.objective.tolist()))
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, 1
    solver.parameters.linearization_level = 2
    began = time.perf_counter()
    solver.best_bound_callback = lambda bound: trace.append((time.perf_counter() - began, bound))
    if solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        trace.append((time.perf_counter() - began, solver.best_objective_bound))
    return trace


SOLVERS = {"scip": scip, "highs": highs, "cp-sat": cp_sat}
PACKAGES = {"scip": "pyscipopt", "highs": "highspy", "cp-sat": "ortools"}
