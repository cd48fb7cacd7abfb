"""The moment bound, which gives `lower` at scale: a quadratic above the flips, maximised by an eigenvalue."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds.interval import Interval
from fastcert.bounds.moment import tree
from fastcert.bounds.moment.program import FREE
from fastcert.bounds.moment.relax import Relaxation, relaxations
from fastcert.bounds.moment.schedule import first_bound, later_bounds
from fastcert.bounds.problem import Problem


def bound(
    problem: Problem, known: Interval, effort: Effort, *, keep_going: bool = True
) -> Iterator[Interval]:
    """Do a fixed amount of work. Given a time limit, and `keep_going`, use all of it."""
    tried = []
    for relaxation in relaxations(problem):
        program = relaxation.program
        solver = tree.Solver(tree.Node(program, program.settle(np.full(len(program.groups), FREE))))
        first_bound(solver, effort)
        tried.append((solver, relaxation))
        yield (known := _proved(problem, known, solver.node.bound, solver.node, relaxation))
    if tried and keep_going and effort.timed:
        solver, relaxation = min(tried, key=lambda pair: pair[0].node.bound)
        for most in later_bounds(solver, effort):
            yield (known := _proved(problem, known, most, solver.node, relaxation))


def _proved(
    problem: Problem, known: Interval, most: float, root: tree.Node, relaxation: Relaxation
) -> Interval:
    """Gather the evidence only for a bound that is an improvement."""
    if most == math.inf or problem.survivors(math.floor(most)) <= known.lower:
        return known
    splits, leaves = tree.export(root, math.floor(most))
    proof = replace(relaxation.proof, splits=splits, leaves=leaves)
    return problem.proved(known, math.floor(most), "moment", proof)
