"""The ascent's objective: the weight that flips, as the least majorants bound it at given moments."""

from itertools import product
from typing import Any

import numpy as np

from fastcert._kernels import majorants
from fastcert._kernels.prune import choose_parents
from fastcert._kernels.vectors import FLOATS
from fastcert._runtime.effort import Effort
from fastcert.bounds.layout import aligned
from fastcert.bounds.moment.proof.program import Program
from fastcert.bounds.moment.search.gains import Gains
from fastcert.bounds.moment.search.majorants import Majorants, Samples
from fastcert.bounds.moment.search.rlt import Rlt
from fastcert.problem.constraints import spans
from fastcert.records.proofs import Multipliers

_AWAKE = 1.1
"""A sample whose bound is past this is plainly lost."""
_TIE = 0.005
"""A sample keeps its RLT multipliers unless its bound is this much lower without them."""
_FASTEST, _STABLE = 30.0, 2.0
"""A full step of the RLT multipliers is at most these over the members controlled, and the top variance."""


class Flips:
    def __init__(self, program: Program, rank: int, threads: Effort) -> None:
        self.program, self.gains, self.threads = program, Gains(program.gain), threads
        self.unit = float(program.weight.mean())
        """The search's unit of weight."""
        n_samples, n_constraints = len(program.weight), len(program.rhs)
        back = np.zeros(n_constraints, np.uint8)
        choose_parents(program.gain, program.starts, np.empty(n_constraints), back)
        self.samples = Samples(program.starts, program.weight / self.unit, back)
        base, response = aligned((2, n_samples, rank), np.float32)
        base[:, 0] = 1
        (extra, blend, value), (slope, correlation) = np.zeros((3, n_samples)), np.zeros((2, n_constraints))
        self.fit = Majorants(
            base, np.zeros(n_samples, bool), extra, slope, correlation, blend, response, value
        )
        self.scratch = aligned((np.diff(program.starts).max(), majorants.TERM_BYTES), np.uint8)
        self.slack, self.slack_gradient = aligned((2, n_constraints, rank), np.float32)
        self.parts = range(rank // FLOATS)
        self.rlt: Rlt | None = None
        self._keep_awake(np.arange(n_samples))

    @property
    def in_use(self) -> np.ndarray:
        """The constraints of the samples that are not given up."""
        return np.flatnonzero(self.fit.blend[self.program.sample])

    def move_to(self, x: np.ndarray) -> None:
        self.x = x
        self._find_slacks(self.awake_constraints)

    def evaluate(self, gradient: np.ndarray) -> float:
        """The bound, in the search's unit. `gradient` gets its derivative in x."""
        if self.rlt:
            self.rlt.set_bases(self.x)
        flips, used = self._fit(self.awake, self.fit), self.in_use
        pieces = product(self.parts, range(2))
        self.threads.map(
            lambda at: self.gains.multiply_transposed(used, self.slack_gradient, *at, gradient), pieces
        )
        if self.rlt:
            self.rlt.add_gradient(self.samples.weight, gradient)
        return flips + self.weight_asleep

    def screen(self, most_constraints: float) -> bool:
        """Look at every sample again, and leave out those that are plainly lost until the next look.

        Return whether others had to be left out too, so as to keep to `most_constraints`.
        """
        starts, fit = self.program.starts, self.fit
        asleep = np.setdiff1d(np.arange(len(fit.value)), self.awake, assume_unique=True)
        self._find_slacks(spans(starts, asleep))
        self._fit(asleep, fit)
        awake = self._most_valuable(np.flatnonzero(fit.value < _AWAKE), np.diff(starts), most_constraints)
        n_wanted = np.count_nonzero(fit.blend)
        fit.blend[np.setdiff1d(np.arange(len(fit.value)), awake, assume_unique=True)] = 0
        self._keep_awake(awake)
        return bool(np.count_nonzero(fit.blend) < n_wanted)

    def step_rlt(self, rate: float, most_samples: float, *, admit: bool) -> bool:
        """Move the RLT multipliers against the point. Return whether `most_samples` left any without."""
        self.rlt = self.rlt or Rlt(self.fit, len(self.x), self.threads)
        wanted = np.flatnonzero((self.fit.blend > 0) & (self.fit.has_rlt | admit))
        samples = self._most_valuable(wanted, np.ones(len(self.fit.value), int), most_samples)
        # The largest variance of x limits a stable step. It grows with the members controlled.
        top = float(np.linalg.eigvalsh(self.x[:, 1:].T @ self.x[:, 1:])[-1]) + 1e-9
        self.rlt.step(
            samples, self.x, rate * min(_FASTEST / float(self.program.quotas.sum()), _STABLE / top, 1)
        )
        return len(samples) < len(wanted)

    def drop_rlt_where_worse(self) -> None:
        """Give up the RLT multipliers of each sample that gains more from its integrality correction."""
        if self.rlt:
            fit, samples = self.fit, self.rlt.samples
            plain = fit._replace(
                has_rlt=np.zeros_like(fit.has_rlt), extra=np.zeros_like(fit.extra), value=fit.value.copy()
            )
            self._fit(samples, plain)
            self.rlt.expand(samples[(fit.value < plain.value + _TIE)[samples]])

    def multipliers(self, **of_variables: Any) -> Multipliers:
        """The samples' multipliers, rounded as a proof stores them, with those `of_variables`."""
        fit, blend = self.fit, self.fit.blend.astype(np.float16)
        used, samples = (blend > 0)[self.program.sample], np.flatnonzero(blend > 0)
        with np.errstate(divide="ignore"):
            offset = (1 / np.abs(fit.slope[used])).clip(1, 6e4).astype(np.float16)
        correlation, rlt = (
            fit.correlation[used].astype(np.float16),
            self.rlt.rounded(samples) if self.rlt else None,
        )
        return Multipliers(
            used,
            blend[samples],
            offset,
            correlation,
            self.samples.back[used],
            rlt_factors=rlt,
            **of_variables,
        )

    def _most_valuable(self, samples: np.ndarray, cost: np.ndarray, room: float) -> np.ndarray:
        if cost[samples].sum() <= room:
            return samples
        samples = samples[
            np.argsort(((self.fit.value - 1) * self.samples.weight / cost)[samples], kind="stable")
        ]
        return np.sort(samples[cost[samples].cumsum() <= room])

    def _keep_awake(self, samples: np.ndarray) -> None:
        self.awake, self.awake_constraints = samples, spans(self.program.starts, samples)
        self.weight_asleep = float(self.samples.weight.sum() - self.samples.weight[samples].sum())

    def _find_slacks(self, constraints: np.ndarray) -> None:
        # A product with tables has the same sums however its lines are shared out.
        shares = np.array_split(
            constraints, -(-self.threads.jobs // len(self.parts)) if self.gains.coded else 1
        )
        self.threads.map(
            lambda at: self.gains.multiply(at[0], self.x, at[1], self.slack), product(shares, self.parts)
        )
        self.slack[constraints, 0] -= self.program.rhs[constraints]

    def _fit(self, samples: np.ndarray, fit: Majorants) -> float:
        return majorants.expected_flips(
            samples, self.slack, self.slack_gradient, self.scratch, *self.samples, *fit
        )
