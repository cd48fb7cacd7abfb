"""How long the moment bound is maximised, at what rank, and when it is proven or branched on."""

import math
import time
from collections.abc import Iterator

import numpy as np

from fastcert._kernels.lanes import FLOATS
from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.moment.proof.program import FREE, Program
from fastcert.bounds.moment.proof.tree import Node, Prover
from fastcert.bounds.moment.search.ascent import Ascent, first_point
from fastcert.bounds.moment.search.branching import Branch, branch

_OPENING, _LEAST_STEPS, _INNER, _EVERY, _FINAL, _RATE, _DECAY, _FEW_CONTROLLED, _PER_ATTACK = (
    5,
    60,
    2,
    2,
    0.25,
    22,
    0.7,
    50,
    8,
)


class Search:
    """The work on one program."""

    def __init__(self, program: Program) -> None:
        self.root = Branch(Node(program, np.full(len(program.groups), FREE)))
        self.prover = Prover(self.root.node)
        self.program, self.n = self.prover.program, len(self.prover.program.groups)
        self.notes: dict[str, str] = {}
        """What held the bound down, by cause."""

    def first_bound(self, effort: Effort) -> None:
        """Give the root a bound, with a fixed amount of work."""
        if not len(self.program.rhs):
            return
        self.n_clusters = min(self.n, costs.CLUSTERS)
        if effort.seconds_left < 2 * costs.moment_setup_seconds(self.program.gain.size):
            self.notes["time"] = "the time limit left no room for the moment bound"
            return
        rank = self._rank(_PER_ATTACK, 160 if self.n <= 500 else 64 if self.n <= 1500 else 32)
        ascent = Ascent(self.program, first_point(self.program, rank), self._jobs(effort))
        self._screen(ascent, effort)
        affordable = costs.ASCENT_SECONDS / self._iteration_seconds(ascent)
        if self.n_clusters == self.n:
            ascent.cluster(self.n)
        ascent.maximise(_OPENING, effort.share(0.1))
        ascent.cluster(self.n_clusters)
        ascent.spread()
        self._screen(ascent, effort)
        self._epoch(ascent, int(np.clip(affordable, _LEAST_STEPS, 200 + 4 * self.n)), effort)

    def later_bounds(self, effort: Effort) -> Iterator[int]:
        """Improve on the first bound until time is up: by longer ascents while they pay, then branching."""
        if (point := self.root.point) is None:
            return
        if self.n > costs.FEW_VARIABLES:
            rank = max(self._rank(16, 256 if self.n <= 1500 else 64), 2 * FLOATS, point.units.shape[1])
            ascent = Ascent(self.program, point.widened(rank), self._jobs(effort))
            iterations, began, done, idle = 200, time.time(), 0, 0
            while idle < 4 and not self._before_proof(ascent, effort).spent:
                before = self.root.node.most
                self._screen(ascent, effort)
                self._epoch(ascent, iterations, effort)
                yield self.root.node.most
                idle = idle + 1 if self.root.node.most == before else 0
                # An epoch pays only at its end, so the last one is cut to fit.
                done += iterations
                fit = 0.95 * self._before_proof(ascent, effort).seconds_left * done / (time.time() - began)
                iterations = max(30, int(fit if fit < 3 * iterations else 1.5 * iterations))
        yield from branch(self.root, effort)

    def _epoch(self, ascent: Ascent, iterations: int, effort: Effort) -> None:
        """Move the multipliers in turn with the point. Then hold them while it settles, and prove."""
        final, inner = int(iterations * _FINAL), _INNER
        ascending = self._before_proof(ascent, effort)
        steps, moving = (iterations - final) // (inner + 1), ascending.share(0.75)
        for step in range(steps):
            if moving.spent:
                break
            rate, last = (
                min(_RATE, float(self.program.quotas.sum())) * (1 - _DECAY * step / steps),
                steps * 7 // 10,
            )
            if ascent.flips.step_rlt(
                rate,
                costs.MOST_RLT_CELLS / self.n,
                admit=step <= last or self.program.quotas.sum() > _FEW_CONTROLLED,
            ):
                self.notes["rlt"] = "the cap on memory left some samples without the moment bound's RLT cuts"
            if step % _EVERY == 0:
                ascent.update_multipliers()
            if step == last and self.program.quotas.sum() <= _FEW_CONTROLLED:
                ascent.flips.drop_rlt_where_worse()
            ascent.maximise(inner, moving)
            if step % 4 == 3 or step == steps - 1:
                self._screen(ascent, effort)
        n_proofs = 3 if self._proof_seconds(ascent) < final * self._iteration_seconds(ascent) / 10 else 1
        for _ in range(n_proofs):
            ascent.maximise(final // n_proofs, ascending)
            if not effort.spent:
                self.root.certify(self.prover, ascent, effort)
            if ascending.spent:
                break
        self.ascent = ascent
        if moving.spent and self.root.node.leaf.multipliers is None:
            self.notes["time"] = "the time limit left no room for the moment bound"

    def _screen(self, ascent: Ascent, effort: Effort) -> None:
        """Keep to the constraints that the proof has room for, and time."""
        room = math.inf if self.n <= costs.MOST_ORDER else costs.MOST_ORDER - self.n_clusters
        if ascent.flips.screen(room):
            self.notes["order"] = (
                f"the moment bound kept to its cap of {room:,} constraints, and gave up some samples"
            )

    def _before_proof(self, ascent: Ascent, effort: Effort) -> Effort:
        return effort.within(effort.seconds_left - 1.3 * self._proof_seconds(ascent))

    def _rank(self, per_attack: float, most: int) -> int:
        """The optimum mixes nearly disjoint attacks, so its rank grows with how many of them fit."""
        return FLOATS * max(1, round(min(per_attack / self.program.fill.mean(), most, self.n) / FLOATS))

    def _jobs(self, effort: Effort) -> int:
        return effort.jobs if self.program.gain.size > costs.CELLS_WORTH_THREADS else 1

    def _iteration_seconds(self, ascent: Ascent) -> float:
        return costs.ascent_step_seconds(self.n, self.n_clusters, len(ascent.flips.in_use), ascent.x.shape[1])

    def _proof_seconds(self, ascent: Ascent) -> float:
        return costs.moment_proof_seconds(self.n, self.n_clusters, len(ascent.flips.in_use))
