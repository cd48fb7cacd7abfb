"""The search for good multipliers. Nothing here is trusted: any multipliers give a valid bound."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastcert._kernels import majorants, vectors
from fastcert._kernels.lanes import aligned
from fastcert._runtime.effort import Effort
from fastcert.bounds.moment.dual import Multipliers
from fastcert.bounds.moment.program import Program
from fastcert.bounds.moment.tilting import Tilting

_MEMORY = 8


@dataclass
class Point:
    """A pseudo-distribution of attacks, and the prices that hold it to its constraints."""

    free: np.ndarray
    """A vector for each variable. Its direction stands for 2 x_g - 1, and the first axis for the constant."""
    quota_prices: np.ndarray
    pair_prices: np.ndarray


def first_point(program: Program, rank: int) -> Point:
    """The moments of a uniformly random attack, as nearly as `rank` dimensions hold them."""
    n, fill = len(program.groups), program.fill
    spread = np.sqrt(4 * fill * (1 - fill) / rank)
    free = np.random.default_rng(0).standard_normal((n, rank)) * spread[:, None]
    free[:, 0] = 2 * fill - 1
    prices = np.zeros((len(program.quotas), rank), np.float32), np.zeros((n, n), np.float32)
    return Point(free.astype(np.float32), *prices)


def widened(point: Point, rank: int) -> Point:
    """The same point in more dimensions, nudged into the new ones."""
    n, extra = len(point.free), rank - point.free.shape[1]
    spread = np.linalg.norm(point.free[:, 1:], axis=1, keepdims=True) * 0.3 / np.sqrt(max(extra, 1))
    free = np.hstack([point.free, spread * np.random.default_rng(0).standard_normal((n, extra), np.float32)])
    return Point(free.astype(np.float32), np.pad(point.quota_prices, ((0, 0), (0, extra))), point.pair_prices)


class Ascent:
    """L-BFGS on the bound's own objective, inside an augmented Lagrangian for the quotas and the pairs."""

    def __init__(self, program: Program, point: Point) -> None:
        self.program, self.point, self.constraints = program, point, program.sparse()
        self.group_starts = np.append(0, np.cumsum(program.sizes))
        n, rank = point.free.shape
        self.fit, self.scratch = _room_for_majorants(program, rank)
        self.tilting: Tilting | None = None
        self.x, self.excess = aligned((n, rank), np.float32), np.empty_like(point.quota_prices)
        self.gradient, self.radial = aligned((n, rank), np.float32), np.empty(n)
        self.pair_prices = np.zeros_like(point.pair_prices)
        self.steps, self.changes = aligned((2, _MEMORY, n * rank), np.float32)
        self.n_seen = 0

        # What the bound gains from more variance sets the scale of every curvature.
        self._expected_flips(point.free)
        fill, gain = program.fill, float(np.vdot(self.gradient[:, 1:], self.x[:, 1:]))
        self.curvature = max(gain, 0.1) / float(fill @ (1 - fill))
        # The fewer members are controlled, the more pairs bind at once, so the softer each must be, and the
        # more the means hug zero, so the less room there is for a shift onto the quotas.
        mean_fill = float(fill.mean())
        self.pair_stiffness = max(0.25, 20 * mean_fill) * self.curvature / float(fill @ fill)
        quota_stiffness = np.clip(0.15 / mean_fill, 3, 30) * self.curvature / program.sizes[:, None]
        self.quota_stiffness = quota_stiffness.astype(np.float32)

    def climb(self, iterations: int, effort: Effort) -> None:
        """Move the point at fixed prices. The multipliers are left as they are at its end."""
        point = self.point
        free = point.free / np.linalg.norm(point.free, axis=1, keepdims=True)
        value, gradient = self._evaluate(free)
        length, settled = 1.0, True
        for _ in range(iterations):
            if effort.spent or length < 1e-3:
                break
            if settled:
                direction = self._direction(gradient)
            step = length * direction
            trial = free + step
            new_value, new_gradient = self._evaluate(trial)
            settled = new_value >= value - 1e-6 * abs(value)
            if not settled:
                length *= 0.3
                continue
            self._remember(step, gradient - new_gradient)
            free, value, gradient, length = trial, new_value, new_gradient, 1.0
        if not settled:
            self._evaluate(free)
            self.n_seen = 0
        point.free = free

    def reprice(self) -> None:
        """Make the present multipliers of the quotas and the pairs their prices."""
        self.point.quota_prices = self.point.quota_prices + self.quota_stiffness * self.excess
        self.point.pair_prices = self.pair_prices.copy()

    def tilt(self, rate: float) -> None:
        """Move the tilts a step against the point."""
        if self.tilting is None:
            self.tilting = Tilting(self.program, self.fit)
            self._expected_flips(self.point.free)
        self.tilting.step(self.x, rate)

    def untilt_where_better(self) -> None:
        """Give up the tilt of each sample that gains more from its dip."""
        if self.tilting:
            tilted = self.fit.value.copy()
            self.tilting.select(np.zeros(len(tilted), bool))
            self._expected_flips(self.point.free)
            self.tilting.select(tilted < self.fit.value)
            self._expected_flips(self.point.free)

    def multipliers(self) -> Multipliers:
        """The multipliers at the point, rounded to half precision, in which proofs are stored."""
        slope, tie, share = self.fit.slope, self.fit.tie, self.fit.share
        with np.errstate(divide="ignore", over="ignore"):
            offset = (1 / slope).astype(np.float16).clip(1)
        pairs = np.triu(self.pair_prices.clip(0, 6e4), 1).astype(np.float16)
        share = share.astype(np.float16)
        tilts = self.tilting.rounded(share > 0) if self.tilting else None
        return Multipliers(offset, tie.astype(np.float16), share, pairs, self.radial.copy(), tilts)

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        if not self.n_seen:
            return gradient * (0.5 / self.curvature)
        direction = gradient.reshape(1, -1).copy()
        vectors.quasi_newton(self.steps, self.changes, self.n_seen, direction, np.empty(_MEMORY))
        return direction.reshape(gradient.shape)

    def _remember(self, step: np.ndarray, change: np.ndarray) -> None:
        product = float(np.vdot(step, change))
        if product > 1e-12:
            slot, scale = self.n_seen % _MEMORY, product**-0.5
            np.multiply(step.ravel(), scale, out=self.steps[slot])
            np.multiply(change.ravel(), scale, out=self.changes[slot])
            self.n_seen += 1

    def _expected_flips(self, free: np.ndarray) -> float:
        vectors.place(free, self.group_starts, self.program.quotas, self.x, self.excess)
        self.gradient.fill(0)
        if self.tilting:
            self.tilting.set_bases(self.x)
        flips = majorants.expected_flips(self.constraints, self.x, self.gradient, self.fit, self.scratch)
        if self.tilting:
            self.tilting.add_gradient(self.gradient)
        return flips

    def _evaluate(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        point, x, gradient = self.point, self.x, self.gradient
        value = self._expected_flips(free)
        # NumPy would call syrk on a matrix and its own transpose, which is slower here.
        np.matmul(x, x.T.copy(), out=self.pair_prices)
        value -= vectors.pair_penalty(self.pair_prices, point.pair_prices, self.pair_stiffness)
        gradient += self.pair_prices @ (2 * x)
        forces = point.quota_prices + self.quota_stiffness * self.excess
        value -= float(np.vdot(forces + point.quota_prices, self.excess)) / 2
        vectors.pull_back(free, self.group_starts, forces, gradient, self.radial)
        return value, gradient.copy()


def _room_for_majorants(program: Program, rank: int) -> tuple[majorants.Majorants, majorants.Scratch]:
    n_samples, longest = len(program.weight), int(np.diff(program.starts).max())
    base, response = aligned((2, n_samples, rank), np.float32)
    base[:, 0] = 1
    extra, share, value = np.zeros((3, n_samples))
    slope, tie = np.zeros((2, len(program.rhs)))
    u, du = aligned((2, longest, rank), np.float32)
    return (
        majorants.Majorants(base, np.zeros(n_samples, bool), extra, slope, tie, share, response, value),
        majorants.Scratch(u, du, np.empty((longest, majorants.N_COLUMNS))),
    )
