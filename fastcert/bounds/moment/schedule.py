"""How long the moment bound climbs, at what rank, and when it proves or branches."""

import time
from collections.abc import Iterator

import numpy as np

from fastcert._kernels.lanes import FLOATS
from fastcert._runtime.effort import Effort
from fastcert.bounds.costs import FEW_VARIABLES
from fastcert.bounds.moment import tree
from fastcert.bounds.moment.ascent import Ascent, first_point, widened
from fastcert.bounds.moment.program import Program
from fastcert.bounds.moment.tilting import MOST_CELLS

_SECONDS = 0.8
"""The nominal time of the ascent without a time limit."""
_RATE = 10.0
"""The first step of the tilts, in units of one over the members controlled."""


def first_bound(solver: tree.Solver, effort: Effort) -> None:
    """Give the node a bound, with a fixed amount of work."""
    program, n = solver.program, len(solver.program.groups)
    if not len(program.rhs) or effort.seconds_left < _proof_seconds(program):
        return
    most_rank = 160 if n <= 500 else 96 if n <= 1500 else 64  # the pairs cost n^2 times the rank
    ascent = Ascent(program, first_point(program, _rank(program, 8, most_rank)))
    iterations = int(np.clip(_SECONDS / _iteration_seconds(ascent), 110, 200 + 4 * n))
    for _ in range(2):
        ascent.climb(min(20, iterations // 11), _before_proof(program, effort).share(0.15))
        ascent.reprice()
    _epoch(solver, ascent, iterations * 9 // 11, _RATE, effort)


def later_bounds(solver: tree.Solver, effort: Effort) -> Iterator[float]:
    """Improve on the first bound until time is up: by longer ascents while they pay, then branching."""
    program, root = solver.program, solver.node
    if root.point is None:
        return
    if len(program.groups) > FEW_VARIABLES:
        rank = max(_rank(program, 16, 256), 2 * FLOATS, root.point.free.shape[1])
        ascent = Ascent(program, widened(root.point, rank))
        climbing = _before_proof(program, effort)
        rate, iterations, began, done = _RATE, 200, time.time(), 0
        while rate > _RATE / 100 and not climbing.spent:
            before = root.bound
            _epoch(solver, ascent, iterations, rate, effort)
            yield root.bound
            if root.bound > before - 0.01:
                rate /= 2
            # An epoch pays only at its end, so the last one is cut to fit.
            done += iterations
            fit = 0.95 * climbing.seconds_left * done / (time.time() - began)
            iterations = max(30, int(fit if fit < 3 * iterations else 1.5 * iterations))
    yield from tree.branch(root, effort)


def _epoch(solver: tree.Solver, ascent: Ascent, iterations: int, rate: float, effort: Effort) -> None:
    """Move the prices and the tilts in turn with the point. Then hold them while it settles, and prove."""
    program, final = solver.program, iterations // 4
    climbing = _before_proof(program, effort)
    steps, moving = (iterations - final) // 4, climbing.share(0.75)
    for step in range(steps):
        if moving.spent:
            break
        if len(program.weight) * len(program.groups) <= MOST_CELLS:
            ascent.tilt(rate * (1 - 0.7 * step / steps))
        if step % 3 == 0:
            ascent.reprice()
        if step == steps * 7 // 10:
            ascent.untilt_where_better()
        ascent.climb(2, moving)
    n_proofs = 3 if _proof_seconds(program) < 0.02 + final * _iteration_seconds(ascent) / 10 else 1
    for _ in range(n_proofs):
        ascent.climb(final // n_proofs, climbing)
        if not effort.spent:
            solver.certify(ascent)
        if climbing.spent:
            break


def _before_proof(program: Program, effort: Effort) -> Effort:
    return effort.within(effort.seconds_left - _proof_seconds(program))


def _rank(program: Program, per_attack: float, most: int) -> int:
    """The relaxation's optimum mixes nearly disjoint attacks, so its rank grows with how many of them fit."""
    wanted = min(per_attack / program.fill.mean(), most, len(program.groups))
    return FLOATS * max(1, round(wanted / FLOATS))


def _iteration_seconds(ascent: Ascent) -> float:
    n, rank = ascent.x.shape
    constraints = ascent.constraints
    return (
        6e-5
        + 3e-11 * rank * len(constraints.values)
        + 5e-8 * len(constraints.back)
        + n * n * (4e-10 + 4e-11 * rank)
    )


def _proof_seconds(program: Program) -> float:
    """Generous, since a deadline must leave room for it."""
    n = len(program.groups)
    return 0.01 + 1.5e-10 * n**3 + len(program.rhs) * n * (5e-9 + 1.5e-11 * n)
