"""Burer-Monteiro: each variable becomes a short vector, and L-BFGS maximises the bound over the vectors."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fastcert._kernels import vectors
from fastcert._runtime.effort import Effort
from fastcert.bounds.layout import aligned
from fastcert.bounds.moment.proof.program import Program
from fastcert.bounds.moment.search import pairs
from fastcert.bounds.moment.search.flips import Flips
from fastcert.bounds.moment.search.pairs import Pairs
from fastcert.records.proofs import Multipliers

_MEMORY = 8
_PAIR_PENALTY, _QUOTA_PENALTY = 20.0, 3.0


@dataclass(frozen=True)
class Point:
    """A pseudo-distribution of attacks, and the multipliers that hold it to its constraints."""

    units: np.ndarray
    """A unit vector for each variable, which stands for 2 x_g - 1. The first axis stands for the constant."""
    quota_multipliers: np.ndarray
    pairs: Pairs

    def select(self, variables: np.ndarray, groups: np.ndarray) -> Point:
        """The point on a mask of its variables, which lie in `groups`."""
        still_open = np.isin(np.unique(groups), groups[variables])
        return Point(self.units[variables], self.quota_multipliers[still_open], self.pairs.select(variables))

    def widened(self, rank: int) -> Point:
        """The same point in more dimensions, nudged into the new ones."""
        n, extra = len(self.units), rank - self.units.shape[1]
        spread = np.linalg.norm(self.units[:, 1:], axis=1, keepdims=True) * (0.3 / max(extra, 1) ** 0.5)
        units = np.hstack(
            [self.units, spread * np.random.default_rng(0).standard_normal((n, extra), np.float32)]
        )
        return Point(units, np.pad(self.quota_multipliers, ((0, 0), (0, extra))), self.pairs)


def first_point(program: Program, rank: int) -> Point:
    """The moments of a uniformly random attack, as nearly as `rank` dimensions hold them."""
    fill = program.fill.astype(np.float32)
    units = np.random.default_rng(0).standard_normal((len(fill), rank), np.float32)
    units *= np.sqrt(4 * fill * (1 - fill) / rank)[:, None]
    units[:, 0] = 2 * fill - 1
    return Point(units, np.zeros((len(program.quotas), rank), np.float32), pairs.on_clusters(program.groups))


class Ascent:
    """L-BFGS on the bound's own objective, inside an augmented Lagrangian for the quotas and the pairs."""

    def __init__(self, program: Program, point: Point, jobs: int = 1) -> None:
        n, rank = point.units.shape
        self.program, self.flips = program, Flips(program, rank, Effort(jobs))
        self.point, self.pairs = replace(point, units=point.units.copy()), point.pairs
        self.group_starts = np.append(0, np.cumsum(program.sizes))
        self.x, self.gradient = aligned((2, n, rank), np.float32)
        self.excess, self.radial = np.empty_like(point.quota_multipliers), np.empty(n)
        self.steps, self.changes = aligned((2, _MEMORY, n * rank), np.float32)
        self.n_seen = 0

        # What the bound gains from more variance sets the scale of every curvature.
        self._place(self.point.units)
        self.flips.evaluate(self.gradient)
        fill, gain = program.fill, float(np.vdot(self.gradient[:, 1:], self.x[:, 1:]))
        self.curvature = max(gain, 0.1) / float(fill @ (1 - fill))
        self.fill = float(fill.mean())
        self.pair_curvature = max(0.0125, self.fill) * self.curvature / float(fill @ fill)
        self.quota_penalty = (_QUOTA_PENALTY * self.curvature / program.sizes[:, None]).astype(np.float32)

    def maximise(self, iterations: int, effort: Effort) -> None:
        """Move the point at fixed multipliers. Those that it implies are left as they are at its end."""
        units, (value, gradient) = self.point.units, self._evaluate(self.point.units)
        length, settled = 1.0, True
        for _ in range(iterations):
            if effort.spent or length < 1e-3:
                break
            if settled:
                direction = self._direction(gradient)
            self._place(trial := units + length * direction)
            new_value, new_gradient = self._evaluate(trial)
            settled = new_value >= value - 1e-6 * abs(value)
            if not settled:
                length *= 0.3
                continue
            self._remember(trial - units, gradient - new_gradient)
            units, value, gradient, length = trial, new_value, new_gradient, 1.0
        if not settled:
            self._place(units)
            self._evaluate(units)
            self.n_seen = 0
        self.point = replace(self.point, units=units)

    def spread(self) -> None:
        """Even out the singular values of the point, since a collapsed dimension is slow to return."""
        units = self.point.units.copy()
        values, axes = np.linalg.eigh((units[:, 1:].T @ units[:, 1:]).astype(float))
        stretch = np.sqrt((values.mean() / values.clip(1e-10 * values[-1] + 1e-30)).clip(1))
        even = units[:, 1:] @ ((axes * stretch) @ axes.T).astype(np.float32)
        lengths = np.linalg.norm(units[:, 1:], axis=1) / (np.linalg.norm(even, axis=1) + 1e-20)
        units[:, 1:] = even * lengths[:, None]
        self._place(units)
        self._evaluate(units)
        self.point = replace(self.point, units=units)

    def update_multipliers(self) -> None:
        """The step of the method of multipliers, for the quotas and the pairs."""
        self.point = Point(
            self.point.units, self.point.quota_multipliers + self.quota_penalty * self.excess, self.pairs
        )

    def cluster(self, n_clusters: int) -> None:
        """Start the pairs afresh, on clusters of variables that move together."""
        self.pairs = pairs.on_clusters(pairs.cluster(self.x, self.program.groups, n_clusters))
        self.point = replace(self.point, pairs=self.pairs)

    def multipliers(self) -> Multipliers:
        """The multipliers that the point implies, rounded as a proof stores them."""
        factors, clusters, unit = self.pairs.factors, self.pairs.clusters, self.flips.unit
        products = (self.pairs.multipliers * factors * factors[:, None])[~np.tri(len(factors), dtype=bool)]
        largest = float(products.max(initial=0)) or 1.0
        return self.flips.multipliers(
            pairs=(products / largest).astype(np.float16),
            pair_unit=largest * unit,
            clusters=None if (np.diff(clusters) == 1).all() else clusters.astype(np.int32),
            diagonal=unit
            * np.fmax(self.radial, 0.1 * np.median(np.abs(self.radial)) + 1e-6 * self.curvature),
        )

    def _pair_penalty(self) -> float:
        """Softer when few are controlled, since more pairs then bind at once.

        Harder on large clusters, whose members break a pair by amounts that partly cancel in their sum.
        """
        size = len(self.x) / len(self.point.pairs.factors)
        return _PAIR_PENALTY * min(4, size) * min(1, 20 * self.fill * size) ** 1.3 * self.pair_curvature

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        if not self.n_seen:
            return gradient * (0.5 / self.curvature)
        direction = gradient.copy()
        vectors.quasi_newton(self.steps, self.changes, self.n_seen, direction, np.empty(_MEMORY))
        return direction

    def _remember(self, step: np.ndarray, change: np.ndarray) -> None:
        product = float(np.vdot(step, change))
        if product > 1e-12:
            slot, scale = self.n_seen % _MEMORY, product**-0.5
            np.multiply(step.ravel(), scale, out=self.steps[slot])
            np.multiply(change.ravel(), scale, out=self.changes[slot])
            self.n_seen += 1

    def _place(self, units: np.ndarray) -> None:
        vectors.place(
            units, self.group_starts, self.program.quotas, self.x, self.excess, np.empty(len(units))
        )
        self.flips.move_to(self.x)

    def _evaluate(self, units: np.ndarray) -> tuple[float, np.ndarray]:
        """The augmented Lagrangian and its gradient at `units`, which have been placed."""
        point, flips = self.point, self.flips.evaluate(self.gradient)
        value, self.pairs = point.pairs.penalise(self.x, self._pair_penalty(), self.gradient)
        forces = point.quota_multipliers + self.quota_penalty * self.excess
        value -= float(np.vdot(forces + point.quota_multipliers, self.excess)) / 2
        vectors.pull_back(units, self.group_starts, forces, self.gradient, self.radial)
        return flips + value, self.gradient.copy()
