"""The moment bound, which gives `lower` at scale: a quadratic above the flips, maximised by an eigenvalue."""

import math
from collections.abc import Iterator

import numpy as np

from fastcert._kernels.lanes import FLOATS
from fastcert.bounds.moment import tree
from fastcert.bounds.moment.ascent import Ascent, first_point, widened
from fastcert.bounds.moment.program import FREE, Program
from fastcert.bounds.moment.relax import relaxations
from fastcert.bounds.problem import Interval, Problem
from fastcert.effort import Effort
import os

P = lambda k, d: float(os.environ.get(k, d))

_SECONDS = 0.9
"""The nominal time of the ascent without a time limit."""


def bound(
    problem: Problem, known: Interval, effort: Effort, *, keep_going: bool = True
) -> Iterator[Interval]:
    """Do a fixed amount of work. Given a time limit, and `keep_going`, use all of it."""
    roots = []

    def proved(most: float, root: tree.Node, evidence: dict) -> Interval:
        if most == math.inf or problem.proved(known, math.floor(most), "moment").lower <= known.lower:
            return known
        return problem.proved(
            known, math.floor(most), "moment", **evidence, **tree.export(root, math.floor(most))
        )

    for relaxation in relaxations(problem):
        program = relaxation.program
        root = tree.Node(program, program.settle(np.full(len(program.groups), FREE)))
        solver = tree.Solver(root)
        _first_bound(solver, effort)
        roots.append((solver, relaxation.evidence))
        yield (known := proved(root.bound, root, relaxation.evidence))
    if not (roots and keep_going and effort.timed):
        return
    solver, evidence = min(roots, key=lambda root: root[0].node.bound)
    for most in _later_bounds(solver, effort):
        yield (known := proved(most, solver.node, evidence))


def _first_bound(solver: tree.Solver, effort: Effort) -> None:
    program = solver.program
    if not len(program.need) or effort.spent:
        return
    rank = _rank(program, P("RK", 4), 128 if len(program.groups) <= 500 else 64)
    ascent = Ascent(program, first_point(program, rank))
    iterations = int(np.clip(P("SEC", _SECONDS) / _iteration_seconds(ascent), 100, P("MAXIT", 500)))
    effort = effort.within(effort.seconds_left - _proof_seconds(program))
    rounds = int(P("RO", 5))
    for _ in range(rounds):
        ascent.climb(int(iterations * P("FR", 0.6) / rounds), effort)
        ascent.reprice()
    cheap = _proof_seconds(program) < 0.03
    for _ in range(3 if cheap else 1):
        ascent.climb(int(iterations * (1 - P("FR", 0.6)) / (3 if cheap else 1)), effort)
        solver.certify(ascent)


def _later_bounds(solver: tree.Solver, effort: Effort) -> Iterator[float]:
    program, root = solver.program, solver.node
    if root.point is None:
        return
    if len(program.groups) > P("BR", 120):
        ascent = Ascent(program, widened(root.point, max(root.point.free.shape[1], _rank(program, 12, 256))))
        climbing = effort.within(effort.seconds_left - _proof_seconds(program))
        stalled = 0
        while stalled < 6 and not climbing.spent:
            before = root.bound
            ascent.climb(60, climbing)
            ascent.reprice()
            ascent.climb(200, climbing)
            solver.certify(ascent)
            stalled = 0 if root.bound < before - 0.1 else stalled + 1
            yield root.bound
    yield from tree.branch(root, effort)


def _rank(program: Program, per_attack: float, most: int) -> int:
    """The relaxation's optimum mixes nearly disjoint attacks, so its rank grows with how many of them fit."""
    wanted = min(per_attack / program.fill.mean(), most, len(program.groups))
    return FLOATS * max(1, round(wanted / FLOATS))


def _iteration_seconds(ascent: Ascent) -> float:
    n, rank = ascent.x.shape
    rows = ascent.rows
    return 6e-5 + 3e-11 * rank * len(rows.values) + 5e-8 * len(rows.back) + n * n * (4e-10 + 4e-11 * rank)


def _proof_seconds(program: Program) -> float:
    """Generous, since a deadline must leave room for it."""
    n = len(program.groups)
    return 1e-3 + 1.5e-10 * n**3 + len(program.need) * n * (5e-9 + 1.5e-11 * n)
