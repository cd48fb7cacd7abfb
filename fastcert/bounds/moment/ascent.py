"""The search for good multipliers. Nothing here is trusted: any multipliers give a valid bound."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastcert._kernels import moments as kernels
from fastcert._kernels.lanes import aligned
from fastcert.bounds.moment.dual import Multipliers
from fastcert.bounds.moment.program import Program
from fastcert.effort import Effort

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
    free = (
        np.random.default_rng(0).standard_normal((n, rank)) * np.sqrt(4 * fill * (1 - fill) / rank)[:, None]
    )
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
        self.program, self.point, self.rows = program, point, program.sparse()
        self.group_starts = np.append(0, np.cumsum(program.sizes))
        n, rank = point.free.shape
        n_rows, longest = len(program.need), int(np.diff(program.starts).max())
        self.majorants = kernels.Majorants(np.zeros(n_rows), np.zeros(n_rows), np.zeros(len(program.weight)))
        self.x, self.excess = aligned((n, rank), np.float32), np.empty_like(point.quota_prices)
        self.scratch = *aligned((2, longest, rank), np.float32), np.empty((longest, kernels.N_COLUMNS))
        self.gradient, self.radial = aligned((n, rank), np.float32), np.empty(n)
        self.pair_prices = np.zeros_like(point.pair_prices)
        self.steps, self.changes = aligned((2, _MEMORY, n * rank), np.float32)
        self.n_seen = 0

        # What the bound gains from more variance sets the scale of every curvature.
        self._expected_flips(point.free)
        fill = program.fill
        self.curvature = max(float(np.vdot(self.gradient[:, 1:], self.x[:, 1:])), 0.1) / float(
            fill @ (1 - fill)
        )
        self.quota_stiffness = (3 * self.curvature / program.sizes[:, None]).astype(np.float32)
        # The fewer members are controlled, the more pairs bind at once, and the softer each must be.
        self.pair_stiffness = max(1.5, 35 * float(fill.mean())) * self.curvature / float(fill @ fill)

    def climb(self, iterations: int, effort: Effort) -> None:
        """Move the point at fixed prices. The multipliers are left as they are at its end."""
        point, alphas = self.point, np.empty(_MEMORY)
        free = point.free / np.linalg.norm(point.free, axis=1, keepdims=True)
        value, gradient = self._evaluate(free)
        length, settled = 1.0, True
        for _ in range(iterations):
            if effort.spent or length < 1e-3:
                break
            if settled:
                direction = gradient.copy()
                if self.n_seen:
                    kernels.quasi_newton(
                        self.steps, self.changes, self.n_seen, direction.reshape(1, -1), alphas
                    )
                else:
                    direction *= 0.5 / self.curvature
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
        point.free, self.value = free, value

    def reprice(self) -> None:
        self.point.quota_prices = self.point.quota_prices + self.quota_stiffness * self.excess
        self.point.pair_prices = self.pair_prices.copy()

    def multipliers(self) -> Multipliers:
        """The multipliers at the point, rounded to half precision, in which proofs are stored."""
        slope, tie, share = self.majorants
        with np.errstate(divide="ignore", over="ignore"):
            offset = (1 / slope).astype(np.float16).clip(1)
        pairs = np.triu(self.pair_prices.clip(0, 6e4), 1).astype(np.float16)
        return Multipliers(
            offset, tie.astype(np.float16), share.astype(np.float16), pairs, self.radial.copy()
        )

    def _remember(self, step: np.ndarray, change: np.ndarray) -> None:
        product = float(np.vdot(step, change))
        if product > 1e-12:
            slot, scale = self.n_seen % _MEMORY, product**-0.5
            np.multiply(step.ravel(), scale, out=self.steps[slot])
            np.multiply(change.ravel(), scale, out=self.changes[slot])
            self.n_seen += 1

    def _expected_flips(self, free: np.ndarray) -> float:
        kernels.place(free, self.group_starts, self.program.quotas, self.x, self.excess)
        self.gradient.fill(0)
        return kernels.expected_flips(self.rows, self.x, self.gradient, self.majorants, *self.scratch)

    def _evaluate(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        point, x, gradient = self.point, self.x, self.gradient
        value = self._expected_flips(free)
        # NumPy would call syrk on a matrix and its own transpose, which is slower here.
        np.matmul(x, x.T.copy(), out=self.pair_prices)
        value -= kernels.pair_penalty(self.pair_prices, point.pair_prices, self.pair_stiffness)
        gradient += self.pair_prices @ (2 * x)
        forces = point.quota_prices + self.quota_stiffness * self.excess
        value -= float(np.vdot(forces + point.quota_prices, self.excess)) / 2
        kernels.pull_back(free, self.group_starts, forces, gradient, self.radial)
        return value, gradient.copy()
