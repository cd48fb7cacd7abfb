"""Simulated annealing over swaps, among the moves that the ascent left in doubt."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fastcert._kernels.anneal import MemberWalk, MoveWalk
from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.attack.slack import near, slack_of, spread
from fastcert.bounds.layout import Layout, as_layout
from fastcert.problem.constraints import Constraints, spans
from fastcert.problem.reach import Reach

_TEMPERATURES = np.geomspace(0.13, 0.035, 4)
"""In units of the noise in the count, which is the root of the samples that lie on their threshold."""
_CORE = 256
"""The most moves that take part. The others are made, or not, as the ascent says."""
_MOST_SWEEPS = 10
"""Steps at one temperature for each possible swap. A small problem gains nothing from more."""
_NOISE = 1 << 13
_CALL_SECONDS = 0.02


def anneal(
    constraints: Constraints,
    reach: Reach,
    moves: np.ndarray,
    odds: np.ndarray,
    grain: int,
    seconds: float,
    random: np.random.Generator,
    effort: Effort,
) -> np.ndarray:
    """The best attack met in nominally `seconds` of walking from `moves`. A sample weighs about `grain`."""
    likeliest = np.argsort(-odds, kind="stable")
    made = np.isin(likeliest, moves)
    size = reach.n_moves if reach.overlaps and reach.n_members <= 4 * _CORE else _CORE
    loose = likeliest[made][-max(size // 2, size - int(np.sum(~made))) :]
    fixed, core = np.setdiff1d(moves, loose), np.append(loose, likeliest[~made][: size - len(loose)])
    inner = _Core(constraints, reach, fixed, core)
    chosen = best = np.arange(len(loose))
    for temperature in _TEMPERATURES:
        if not effort.spent:
            heat, share = temperature * math.sqrt(grain), seconds / len(_TEMPERATURES)
            chosen, peak = inner.walk(chosen, heat, share, random, effort)
            best = max(best, peak, key=lambda some: inner.constraints.count_met(inner.members(some)))
    return np.append(fixed, core[best])


class _Core:
    """What is left to decide once the `fixed` moves are made. Moves and members are numbered anew."""

    def __init__(self, constraints: Constraints, reach: Reach, fixed: np.ndarray, core: np.ndarray) -> None:
        taken = np.isin(np.arange(reach.n_members), reach.members(fixed))
        members = reach.move_members[spans(reach.move_starts, core)]
        self.move_members = np.arange(len(core))
        if reach.overlaps:
            members, self.move_members = np.unique(members, return_inverse=True)
        self.move_starts = np.append(0, np.cumsum(np.diff(reach.move_starts)[core]))
        self.groups, self.widest, self.overlaps = reach.move_groups[core], reach.widest, reach.overlaps
        rhs = -slack_of(constraints, taken).astype(np.int32)
        gain = constraints.gain.take(members, axis=1)
        gain *= ~taken[members]
        self.constraints = Constraints(replace(constraints.clauses, rhs=rhs), gain, constraints.weight)

    def members(self, moves: np.ndarray) -> np.ndarray:
        return np.unique(self.move_members[spans(self.move_starts, moves)])

    def walk(
        self,
        moves: np.ndarray,
        temperature: float,
        seconds: float,
        random: np.random.Generator,
        effort: Effort,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Walk at one temperature, on the nearly tight constraints. Return the last moves and the best."""
        constraints, members = self.constraints, self.members(moves)
        slack = constraints.slack(members)
        window = 1.5 * spread(len(members), constraints.gain.shape[1]) + 3 * math.sqrt(self.widest)
        if not len(lines := near(constraints, slack, window, window)):
            return moves, moves
        layout = as_layout(constraints.select(lines), self.move_starts, self.move_members)
        on_threshold = constraints.weight[np.abs(constraints.sample_slack(slack) + 0.5) < 4].sum()
        heat = temperature * math.sqrt(self.widest * (1 + on_threshold / 8))
        a_step = costs.annealing_step_seconds(len(lines), len(self.groups), self.widest * self.overlaps)
        steps = int(min(seconds / a_step, _MOST_SWEEPS * len(moves) * (len(self.groups) - len(moves))))
        calls = (
            random.integers(len(moves), size=call.stop - call.start)
            for call in chunks(steps, int(_CALL_SECONDS / a_step))
            if not effort.spent
        )
        walk = (self._swap_moves if self.overlaps else self._swap_members)(layout, moves, heat, calls, random)
        return np.array(walk.chosen), np.array(walk.best)

    def _swap_members(
        self,
        layout: Layout,
        moves: np.ndarray,
        heat: float,
        calls: Iterator[np.ndarray],
        random: np.random.Generator,
    ) -> MemberWalk:
        walk = MemberWalk(layout, moves, self.groups)
        for slots in calls:
            noise = random.gumbel(4, size=_NOISE + _CORE + 64).astype(np.float32)
            walk.run(heat, slots, noise, random.integers(_NOISE, size=len(slots)))
        return walk

    def _swap_moves(
        self,
        layout: Layout,
        moves: np.ndarray,
        heat: float,
        calls: Iterator[np.ndarray],
        random: np.random.Generator,
    ) -> MoveWalk:
        walk = MoveWalk(layout, moves)
        for slots in calls:
            proposals = (len(self.groups) * random.random(len(slots)) ** 3).astype(np.int64)
            walk.run(slots, proposals, random.exponential(heat, len(slots)))
        return walk
