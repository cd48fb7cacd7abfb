"""How long the moment bound is maximised, at what rank, and when it is proven or branched on."""

import math
import time
from bisect import bisect
from collections.abc import Iterator

import numpy as np

from fastcert._kernels.vectors import FLOATS
from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.moment.proof.program import FREE, Program
from fastcert.bounds.moment.proof.tree import Node, Prover
from fastcert.bounds.moment.search.ascent import Ascent, first_point
from fastcert.bounds.moment.search.branching import Branch, branch

_OPENING = 5
"""The steps that show which samples are lost, and which variables move together."""
_LEAST_STEPS = 78
_FINAL = 0.28
"""The share of an epoch in which the multipliers are held, so that the diagonal can settle."""
_FEW_CONTROLLED = 20
"""With more, the integrality correction is too small to be worth a sample's RLT multipliers."""
NO_TIME = "the time limit cut the moment bound short"


class Search:
    """The work on one program."""

    def __init__(self, program: Program) -> None:
        self.root = Branch(Node(program, np.full(len(program.groups), FREE)))
        self.prover = Prover(self.root.node)
        self.program, self.n = self.prover.program, len(self.prover.program.groups)
        self.n_clusters = min(self.n, costs.CLUSTERS)
        self.leeway = 2.0
        """How many times its nominal time a deadline leaves for a proof. A late one is worth nothing."""
        self.notes: list[str] = []
        """What held the bound down."""

    def first_bound(self, effort: Effort) -> None:
        """Give the root a bound, with a fixed amount of work."""
        if not len(self.program.rhs):
            return
        if effort.seconds_left < 2 * costs.moment_setup_seconds(self.program.gain.size):
            self.notes.append(NO_TIME)
            return
        while self.n_clusters > 64 and 20 * self._proof_seconds(0) > effort.seconds_left:
            self.n_clusters //= 2
        # The pairs cost the square of the clusters times the rank, and the rest is linear in the variables.
        rank = self._rank(8, 160 if self.n <= 500 else 64 if self.n <= 1500 else 32)
        ascent, room = (
            Ascent(self.program, first_point(self.program, rank), self._jobs(effort)),
            self._room(effort),
        )
        ascent.flips.screen(room[0])
        affordable = costs.ASCENT_SECONDS / self._step_seconds(ascent)
        if self.n_clusters == self.n:
            ascent.cluster(self.n)
        ascent.maximise(_OPENING, effort.share(0.1))
        ascent.cluster(self.n_clusters)
        ascent.spread()
        # With few controlled the pairs' penalty is soft, so their multipliers take longer to build up.
        least = _LEAST_STEPS * (2 if self.n_clusters == self.n and ascent.fill < 0.03 else 1)
        if not self._epoch(ascent, int(np.clip(affordable, least, 200 + 4 * self.n)), room, effort):
            self.notes.append(NO_TIME)

    def later_bounds(self, effort: Effort) -> Iterator[int]:
        """Improve on the first bound until time is up: by longer ascents while they pay, then branching."""
        if (point := self.root.point) is None:
            return
        if self.n > costs.FEW_VARIABLES:
            if effort.seconds_left < 4 * costs.moment_setup_seconds(self.program.gain.size):
                return
            rank = max(self._rank(16, 256 if self.n <= 1500 else 64), point.units.shape[1])
            ascent, room = Ascent(self.program, point.widened(rank), self._jobs(effort)), self._room(effort)
            ascent.spread()
            ascent.flips.screen(room[0])
            steps, began, done, idle = 120, time.time(), 0, 0
            fit = self._before_proof(ascent, effort).seconds_left / self._step_seconds(ascent)
            while idle < 4 and fit > _LEAST_STEPS / 2:
                before, steps = self.root.node.most, int(fit if fit < 2 * steps else steps)
                self._epoch(ascent, steps, room, effort)
                yield self.root.node.most
                idle = idle + 1 if self.root.node.most == before else 0
                # An epoch pays only at its end, so the last one is cut to fit.
                done, steps = done + steps, steps * 3 // 2
                fit = 0.95 * self._before_proof(ascent, effort).seconds_left * done / (time.time() - began)
        if self.n == self.n_clusters:
            yield from branch(self.root, effort)

    def _epoch(self, ascent: Ascent, steps: int, room: tuple[float, str], effort: Effort) -> bool:
        """Move the multipliers in turn with the point, hold them while it settles, and prove.

        Return whether there was time for all of it.
        """
        flips, final, (most, why) = ascent.flips, int(steps * _FINAL), room
        flips.screen(most)
        ascending = self._before_proof(ascent, effort)
        rounds, moving = (steps - final) // 2, ascending.share(1 - _FINAL)
        choosing = rounds * 7 // 10 if self.program.quotas.sum() <= _FEW_CONTROLLED else rounds
        for done in range(rounds):
            if hurried := moving.spent:
                break
            if flips.step_rlt(1 - 0.7 * done / rounds, costs.MOST_RLT_CELLS / self.n, admit=done <= choosing):
                self.notes.append("the cap on memory left some samples without the moment bound's RLT cuts")
            if done % 3 == 0:
                ascent.update_multipliers()
            if done == choosing:
                flips.drop_rlt_where_worse()
            ascent.maximise(1, moving)
            if (rounds - 1 - done) % 6 == 0 and flips.screen(most):
                self.notes.append(why)
        n_proofs = (
            3 if self._proof_seconds(len(flips.in_use)) < final * self._step_seconds(ascent) / 10 else 1
        )
        for _ in range(n_proofs):
            if effort.spent:
                break
            ascent.maximise(final // n_proofs, ascending)
            began = time.time()
            self.root.certify(self.prover, ascent, effort)
            self.leeway = max(1.0, 2 * (time.time() - began) / self._proof_seconds(len(flips.in_use)))
            if ascending.spent:
                break
        return not (hurried or effort.spent)

    def _room(self, effort: Effort) -> tuple[float, str]:
        """The most constraints that the proof has the memory and the time for, and a note for that cap."""
        n_all, seconds = len(self.program.rhs), effort.seconds_left

        def needed(n_in_use: int) -> float:
            """An ascent that is cut too short proves nothing, however many constraints it has."""
            ascent = _LEAST_STEPS * costs.ascent_step_seconds(self.n, self.n_clusters, n_in_use, FLOATS)
            return 3 * self._proof_seconds(n_in_use) + ascent / min(effort.jobs, 1.5) / 2

        in_time = bisect(range(1, n_all + 1), seconds, key=needed)
        in_memory = math.inf if self.n <= costs.MOST_ORDER else costs.MOST_ORDER - self.n_clusters
        if in_time < min(in_memory, n_all):
            return in_time, NO_TIME
        return (
            in_memory,
            f"the moment bound kept to its cap of {in_memory:,} constraints, and gave up some samples",
        )

    def _before_proof(self, ascent: Ascent, effort: Effort) -> Effort:
        return effort.within(
            effort.seconds_left - self.leeway * self._proof_seconds(len(ascent.flips.in_use))
        )

    def _rank(self, per_attack: float, most: int) -> int:
        """The optimum mixes nearly disjoint attacks, so its rank grows with how many of them fit."""
        return FLOATS * max(1, round(min(per_attack / self.program.fill.mean(), most, self.n) / FLOATS))

    def _jobs(self, effort: Effort) -> int:
        return effort.jobs if self.program.gain.size > costs.CELLS_WORTH_THREADS else 1

    def _step_seconds(self, ascent: Ascent) -> float:
        return costs.ascent_step_seconds(self.n, self.n_clusters, len(ascent.flips.in_use), ascent.x.shape[1])

    def _proof_seconds(self, n_in_use: int) -> float:
        return costs.moment_proof_seconds(self.n, self.n_clusters, n_in_use)
