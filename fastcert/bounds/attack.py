"""The attack, which gives `upper`: simulated annealing over swaps, from fresh starts."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastcert._kernels import anneal
from fastcert._kernels.layout import Layout
from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.interval import Interval
from fastcert.bounds.layout import as_layout
from fastcert.bounds.problem import Problem
from fastcert.problem.constraints import Constraints
from fastcert.problem.reach import Reach

_TEMPERATURES = np.geomspace(0.17, 0.045, 6)
"""In units of the noise in the count, which is the root of the samples that lie on their threshold."""
_SWEEPS = 1000
"""The steps of a usual run for each controlled member. More work goes equally to longer runs and to more."""
_NOISE = 1 << 16
_CALL_SECONDS = 0.02
_GRAIN = 16
"""Uneven weights are rounded to this many parts of a typical one, since the kernels add in float32."""


def bound(
    problem: Problem, known: Interval, effort: Effort, *, seconds: float = 0.45, seed: int = 0
) -> Iterator[Interval]:
    """Do the work that nominally takes `seconds`. A small problem does less; a huge one, one short run."""
    constraints, reach, moves = problem.constraints, problem.reach, known.moves
    random, typical = np.random.default_rng(seed), problem.typical_weight
    grain = 1 if typical == 1 else _GRAIN
    constraints = replace(
        constraints, weight=np.ceil(constraints.weight * (grain / typical)).astype(np.int64)
    )
    sweep = len(moves) * (1 - len(moves) / reach.n_moves) * (20 if reach.overlaps else 1)
    affordable = min(
        seconds / costs.annealing_step_seconds(len(constraints.rhs), reach),
        120 * seconds * reach.n_members * sweep,
    )
    n_runs = max(1, round(math.sqrt(affordable / (_SWEEPS * sweep + 1))))
    steps = max(affordable / n_runs, min(_SWEEPS / 10 * sweep, 20 * affordable))
    best = -1
    for _ in range(n_runs):
        for temperature in _TEMPERATURES:
            moves, peak = _anneal(
                constraints,
                reach,
                moves,
                temperature * math.sqrt(grain),
                int(steps) // len(_TEMPERATURES),
                random,
                effort,
            )
            if (met := constraints.count_met(reach.members(peak))) > best:
                best = met
                yield problem.attacked(peak)
            if best == constraints.weight.sum() or effort.spent:
                return
        moves = _random_moves(reach, problem.edits, random)


def _random_moves(reach: Reach, edits: int, random: np.random.Generator) -> np.ndarray:
    shuffled = np.lexsort((random.random(reach.n_moves), reach.move_groups))
    return shuffled[reach.first_in_groups(edits)]


def _anneal(
    constraints: Constraints,
    reach: Reach,
    moves: np.ndarray,
    temperature: float,
    steps: int,
    random: np.random.Generator,
    effort: Effort,
) -> tuple[np.ndarray, np.ndarray]:
    """Walk at one temperature, on the constraints that are nearly tight. Return the last moves and the best."""
    members = reach.members(moves)
    slack, width = constraints.slack(members), reach.widest
    distance = np.abs(constraints.sample_slack(slack) + 0.5)
    window = 3.5 * math.sqrt(len(members) * (1 - len(members) / reach.n_members)) + 4 * width
    # A clause is kept or dropped whole.
    in_reach = np.logical_and.reduceat(slack >= -window, constraints.clauses.clause_starts[:-1])
    near = np.flatnonzero((distance <= window)[constraints.sample] & in_reach[constraints.clauses.clause])
    if not len(near):
        return moves, moves
    layout = as_layout(constraints.select(near), reach)
    heat = temperature * math.sqrt(width * (1 + constraints.weight[distance < 4].sum() / 8))
    calls = (
        call.stop - call.start
        for call in chunks(steps, int(_CALL_SECONDS / costs.annealing_step_seconds(len(near), reach)))
        if not effort.spent
    )
    return (_swap_moves if reach.overlaps else _swap_members)(layout, reach, moves, heat, calls, random)


def _start(layout: Layout, members: np.ndarray, chosen: np.ndarray) -> anneal.Walk:
    slack = layout.columns[members].sum(axis=0, dtype=layout.rhs.dtype) - layout.rhs
    return anneal.Walk(slack, chosen.astype(np.int64), chosen.astype(np.int64), np.zeros(2, np.int64))


def _swap_members(
    layout: Layout,
    reach: Reach,
    moves: np.ndarray,
    heat: float,
    calls: Iterator[int],
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    (n_members, n_constraints), n_samples = layout.columns.shape, len(layout.weight)
    members, padded = reach.move_members[moves], n_members + -n_members % 32
    groups = np.full(padded, -1, np.int32)
    groups[reach.move_members] = reach.move_groups
    helpers, gain = (
        np.zeros((layout.top * n_constraints + n_samples + 1, padded // 32), np.uint32),
        layout.columns.T.copy(),
    )
    for level in range(layout.top):
        bits = np.packbits(gain > level, axis=1, bitorder="little")
        helpers.view(np.uint8)[level : layout.top * n_constraints : layout.top, : bits.shape[1]] = bits
    workspace = anneal.Workspace(
        helpers=helpers,
        groups=groups,
        open_to=groups.copy(),
        noise=random.gumbel(4, size=_NOISE + padded).astype(np.float32),
        score=np.empty(padded, np.float32),
        keys=np.empty(padded, np.int32),
        close=np.empty(n_constraints, np.uint8),
        near=np.empty(n_samples + 1, np.uint32),
        sets=np.empty(n_samples + 1, np.uint32),
        weights=np.empty(n_samples + 1, np.float32),
    )
    workspace.open_to[members] = -1
    walk = _start(layout, members, members)
    for steps in calls:
        slots, offsets = random.integers(len(moves), size=steps), random.integers(_NOISE, size=steps)
        anneal.swap_members(layout, walk, workspace, heat, slots, offsets)
    move_of = np.argsort(reach.move_members)
    return move_of[walk.chosen], move_of[walk.best]


def _swap_moves(
    layout: Layout,
    reach: Reach,
    moves: np.ndarray,
    heat: float,
    calls: Iterator[int],
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    members = np.concatenate([reach.members(move) for move in moves])
    held, walk = np.bincount(members, minlength=reach.n_members), _start(layout, np.unique(members), moves)
    strength = np.add.reduceat(layout.columns.sum(axis=1)[reach.move_members], reach.move_starts[:-1])
    strongest = np.argsort(strength, kind="stable")[::-1]
    for steps in calls:
        slots = random.integers(len(moves), size=steps)
        proposals = strongest[(reach.n_moves * random.random(steps) ** 3).astype(np.int64)]
        anneal.swap_moves(layout, walk, held, slots, proposals, random.exponential(heat, steps))
    return walk.chosen, walk.best
