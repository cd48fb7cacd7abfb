"""The quadratic that multipliers put above the flips. docs/moment-bound.md has the argument.

With lines l_k = 1 + U_k / offset_k, a sample flips only if one of its l_k is at least 1, and so only if

    q = (l_first^2 + sum over the others of (l_k - rho_k l_parent)^2 / (1 - rho_k^2) - c) / (1 - c)

is at least 1, where rho is the correlation. The integrality correction c is the least value of l_first^2 at a
whole U, so q is never negative. Then flips <= sum of weight (1 - blend + blend q).

A sample with RLT multipliers has no correction. It has two functions a(x) and b(x) that are never negative:
a signed multiplier m stands for m x_g if positive, and for m (x_g - 1) if not. Its lines start from
(1 + level^2 + a - b) / (2 level) in place of 1, and b is added to its q.
"""

from typing import NamedTuple

import numpy as np

from fastcert.bounds.moment.proof.program import Program
from fastcert.records.proofs import Multipliers, RltFactors


class Block(NamedTuple):
    """What some variables add to the quadratic of some samples, with x = fill + u."""

    slopes: np.ndarray
    """Of each squared line, in u."""
    intercepts: np.ndarray
    linear: np.ndarray
    constant: float
    line_sizes: np.ndarray
    """For rounding: at least what each line's terms come to at any attack, were they all of one sign."""
    linear_size: float
    """The same, for `constant + linear @ u`."""


class Quadratic:
    """constant + linear @ u + |intercepts + slopes @ u|^2, above the share of the weight that flips.

    Each part is a sum over blocks, added to the attribute of its name. There is a line for each constraint in
    use, and a sample without any is given up.
    """

    def __init__(self, program: Program, multipliers: Multipliers) -> None:
        self.program, self.used, self.rlt = program, np.flatnonzero(multipliers.used), multipliers.rlt_factors
        samples, first, self.owner = np.unique(
            program.sample[self.used], return_index=True, return_inverse=True
        )
        self.starts, self.parent = (
            np.append(first, len(self.used)),
            np.arange(len(self.used)) - multipliers.back,
        )
        blend, offset, self.correlation = (
            values.astype(float)
            for values in (multipliers.blend, multipliers.offset, multipliers.correlation)
        )
        level = self.rlt.level.astype(float) if self.rlt else np.zeros(len(samples))
        require_range(
            np.diff(self.starts) == np.diff(program.starts)[samples],
            (blend >= 0) & (blend <= 1),
            offset >= 1,
            np.abs(self.correlation) < 1,
            self.parent >= first[self.owner],
            multipliers.back >= 0,
            (multipliers.back > 0) | (self.correlation == 0),
        )
        self.has_rlt, self.level = level > 0, np.where(level > 0, level, 1)
        # A large offset is whole, so it has no correction. That includes an infinite one.
        root = np.minimum(offset[first], 2.0**20)
        correction = np.where(self.has_rlt, 0, ((root - np.rint(root)) / root) ** 2)
        share = program.weight[samples] / program.weight.sum()
        self.weight, self.slope = share * blend / (1 - correction), 1 / offset
        self.scale = np.sqrt(self.weight[self.owner] / ((1 - self.correlation) * (1 + self.correlation)))

        base, rhs = ((1 + self.level**2) / (2 * self.level))[self.owner], program.rhs[self.used]
        self.gain = program.gain[self.used]
        # An attack takes as many variables as the quotas allow, and their fill adds up to as much again.
        most = self.gain.max(axis=1) * (2.0 * program.quotas.sum())
        self.intercepts = self._linked(base - self.slope * rhs, slice(0, None), -self.correlation)
        self.line_sizes = self._linked(
            base + self.slope * (np.abs(rhs) + most), slice(0, None), np.abs(self.correlation)
        )
        self.constant = float(1 - share @ blend - self.weight @ correction)

    def block(self, samples: slice, variables: np.ndarray) -> Block:
        lines, fill = (
            slice(self.starts[samples.start], self.starts[samples.stop]),
            self.program.fill[variables],
        )
        gain = self.gain[lines].take(variables, axis=1)
        slopes, owner = gain * self.slope[lines, None], self.owner[lines] - samples.start
        at_zero, sizes = np.zeros((2, len(slopes)))
        linear, constant, linear_size = np.zeros(len(variables)), 0.0, 0.0
        if self.rlt:
            on, off = _expand(self.rlt, samples, variables)
            on_at_zero, off_at_zero = (-np.minimum(signed, 0).sum(axis=1) for signed in (on, off))
            # x_g, its mean and u_g are at most 1 in size, and a negative multiplier also counts at zero.
            on_size, off_size = 3 * (on.sum(axis=1) + 2 * on_at_zero), 3 * (off.sum(axis=1) + 2 * off_at_zero)
            weight, half = (
                self.weight[samples] * self.has_rlt[samples],
                self.has_rlt[samples] / (2 * self.level[samples]),
            )
            linear, linear_size = weight @ off, float(weight @ off_size)
            constant = float(weight @ off_at_zero + linear @ fill)
            on -= off
            on *= half[:, None]
            slopes += on[owner]
            at_zero, sizes = (half * (on_at_zero - off_at_zero))[owner], (half * (on_size + off_size))[owner]
        intercepts = self._linked(at_zero + slopes @ fill, lines, -self.correlation)
        sizes = self._linked(sizes, lines, np.abs(self.correlation))
        return Block(
            self._linked(slopes, lines, -self.correlation), intercepts, linear, constant, sizes, linear_size
        )

    def _linked(self, values: np.ndarray, lines: slice, factors: np.ndarray) -> np.ndarray:
        """Add to each of some samples' lines a factor times its parent, and scale it, in place."""
        linked = np.flatnonzero(factors[lines])
        values[linked] += (values[self.parent[lines][linked] - lines.start].T * factors[lines][linked]).T
        np.multiply(values.T, self.scale[lines], out=values.T)
        return values


def _expand(rlt: RltFactors, samples: slice, variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The signed multipliers of a(x) and b(x). Any are valid, so this need not be exact."""
    flips, vectors = rlt.flips[samples].astype(float), rlt.vectors[variables].astype(float)
    strength = rlt.strength[samples, None].astype(float)

    def signed(events: np.ndarray) -> np.ndarray:
        events = events * strength
        joint = events @ vectors.T
        return np.minimum(events[:, :1] - joint, 0) - np.minimum(joint, 0)

    others = -flips
    others[:, 0] += 1
    return signed(flips), signed(others)


def require_range(*conditions: np.ndarray) -> None:
    if not all(condition.all() for condition in conditions):
        raise ValueError("a multiplier is out of range")
