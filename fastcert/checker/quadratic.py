"""The quadratic that a leaf's multipliers put above its flips. docs/moment-bound.md gives the argument."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastcert.checker.program import Program
from fastcert.checker.verdicts import require, require_array
from fastcert.records.proofs import Multipliers, RltFactors, RltMultipliers

_MOST_RANK = 1024


class Terms(NamedTuple):
    """What some variables add to some samples' lines, and to the part that is linear. With x = fill + u."""

    slopes: np.ndarray
    intercepts: np.ndarray
    sizes: np.ndarray
    """For each line, a bound on the terms that went into its value at any attack."""
    linear: np.ndarray
    constant: float
    size: float
    """Likewise for `constant + linear @ u`."""


class Quadratic:
    """constant + linear @ u + the sum over the constraints in use of (intercept + slopes @ u)^2."""

    def __init__(self, program: Program, multipliers: Multipliers) -> None:
        self.used, self.fill = (
            np.flatnonzero(multipliers.used),
            (program.quotas / np.bincount(program.groups))[program.groups],
        )
        samples, first, self.owner = np.unique(
            program.owner[self.used], return_index=True, return_inverse=True
        )
        self.starts, self.controlled = np.append(first, len(self.used)), float(program.quotas.sum())
        self.parent = _parents(multipliers, first, self.owner)
        blend, self.offset, self.correlation = (
            array.astype(float) for array in (multipliers.blend, multipliers.offset, multipliers.correlation)
        )
        self.rlt = _rlt(multipliers, len(samples), len(self.fill))
        level = self.rlt.level if self.rlt else np.zeros(len(samples))
        self.has_rlt, self.level = level > 0, np.where(level > 0, level.astype(float), 1)

        first_offset = np.minimum(self.offset[first], 2.0**20)
        integrality = ((first_offset - np.round(first_offset)) / first_offset) ** 2 * ~self.has_rlt
        self.weight = program.weight[samples] * blend / (1 - integrality)
        self.scale = np.sqrt(self.weight[self.owner] / ((1 - self.correlation) * (1 + self.correlation)))
        self.constant = float(program.weight[samples] @ (1 - blend) - self.weight @ integrality)
        self.size = float(program.weight[samples].sum() + self.weight.sum())

    def lines(self, samples: slice) -> slice:
        return slice(self.starts[samples.start], self.starts[samples.stop])

    def terms(
        self, samples: slice, variables: np.ndarray, gain: np.ndarray, need: np.ndarray | None
    ) -> Terms:
        """`gain` is these samples' on these variables. Give each `need` once: it brings the constants."""
        lines, fill, level = self.lines(samples), self.fill[variables], self.level[samples]
        owner, offset = self.owner[lines] - samples.start, self.offset[lines]
        slopes, intercepts = gain / offset[:, None], np.zeros(len(gain))
        # An attack takes `controlled` variables, and their fill adds up to no more.
        sizes = slopes @ fill + np.minimum(gain.max(axis=1) * self.controlled, gain.sum(axis=1)) / offset
        if need is not None:
            base = ((1 + level**2) / (2 * level))[owner]
            intercepts, sizes = base - need / offset, sizes + base + np.abs(need) / offset
        linear, constant, size = np.zeros(len(variables)), 0.0, 0.0
        if self.rlt:
            # A positive multiplier goes with x and a negative one with x - 1, so that no term is below zero.
            on, off = self.rlt.signed(samples, variables)
            on_at_zero, off_at_zero = -np.minimum(on, 0).sum(axis=1), -np.minimum(off, 0).sum(axis=1)
            on_size, off_size = 3 * np.abs(on).sum(axis=1), 3 * np.abs(off).sum(axis=1)
            slopes += ((on - off) / (2 * level[:, None]))[owner]
            intercepts += ((on_at_zero - off_at_zero) / (2 * level))[owner]
            sizes += ((on_size + off_size) / (2 * level))[owner]
            linear, size = self.weight[samples] @ off, float(self.weight[samples] @ off_size)
            constant = float(linear @ fill + self.weight[samples] @ off_at_zero)
        intercepts += slopes @ fill

        linked = np.flatnonzero(self.correlation[lines])
        parent, correlation, scale = (
            self.parent[lines][linked] - lines.start,
            self.correlation[lines][linked],
            self.scale[lines],
        )
        slopes[linked] -= correlation[:, None] * slopes[parent]
        intercepts[linked] -= correlation * intercepts[parent]
        sizes[linked] += np.abs(correlation) * sizes[parent]
        slopes *= scale[:, None]
        return Terms(slopes, intercepts * scale, sizes * scale, linear, constant, size)


def _parents(multipliers: Multipliers, first: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Check every shape and range, and return each constraint's parent."""
    require_array("blend", multipliers.blend, np.floating, first.shape, 0, np.nextafter(1, 2))
    require_array("offset", multipliers.offset, np.floating, owner.shape, 1)
    require_array("correlation", multipliers.correlation, np.floating, owner.shape, np.nextafter(-1, 0), 1)
    require_array("back", multipliers.back, np.integer, owner.shape, 0, len(owner))
    parent = np.arange(len(owner)) - multipliers.back.astype(int)
    require((parent >= first[owner]).all(), "a constraint's parent belongs to another sample")
    require(not multipliers.correlation[multipliers.back == 0].any(), "a constraint is its own parent")
    return parent


class _Listed:
    """RLT multipliers that are given one by one."""

    def __init__(self, rlt: RltMultipliers, n_samples: int, n: int) -> None:
        require_array("level", rlt.level, np.floating, (n_samples,), 0)
        require_array("columns", rlt.columns, np.integer, (None,), 0, n)
        require_array("starts", rlt.starts, np.integer, (n_samples + 1,), 0, len(rlt.columns) + 1)
        require_array("on_flip", rlt.on_flip, np.floating, rlt.columns.shape)
        require_array("off_flip", rlt.off_flip, np.floating, rlt.columns.shape)
        starts, columns, self.level = rlt.starts.astype(int), rlt.columns.astype(int), rlt.level
        lengths = np.diff(starts)
        in_order = (lengths >= 0).all() and (lengths <= n).all() and lengths.sum() == len(columns)
        require(in_order, "`starts` does not divide the columns among the samples")
        require(not lengths[rlt.level == 0].any(), "a sample without a level has RLT multipliers")
        self.matrices = [
            sparse.csr_array((signed.astype(float), columns, starts), (n_samples, n))
            for signed in (rlt.on_flip, rlt.off_flip)
        ]

    def signed(self, samples: slice, variables: np.ndarray) -> list[np.ndarray]:
        """The multipliers on a flip, and off it."""
        return [matrix[samples][:, variables].toarray() for matrix in self.matrices]


class _Factored:
    """RLT multipliers that follow from short vectors. Any are valid, so rounding them is harmless."""

    def __init__(self, factors: RltFactors, n_samples: int, n: int) -> None:
        require_array("level", factors.level, np.floating, (n_samples,), 0)
        require_array("strength", factors.strength, np.floating, (n_samples,))
        require_array("vectors", factors.vectors, np.floating, (n, None))
        require(0 < factors.vectors.shape[1] <= _MOST_RANK, f"`vectors` must have 1 to {_MOST_RANK} columns")
        require_array("flips", factors.flips, np.floating, (n_samples, factors.vectors.shape[1]))
        require(
            not factors.strength[factors.level == 0].any(), "a sample without a level has RLT multipliers"
        )
        self.factors, self.level = factors, factors.level

    def signed(self, samples: slice, variables: np.ndarray) -> list[np.ndarray]:
        """How far the vectors put the mean of each x and 1 - x, on a flip and off it, below zero."""
        strength, vectors = (
            self.factors.strength[samples, None].astype(float),
            self.factors.vectors[variables].astype(float),
        )
        flips = strength * self.factors.flips[samples]
        on = flips @ vectors.T
        off = strength * vectors[:, 0] - on
        return [
            np.maximum(-both, 0) - np.maximum(both - event, 0)
            for both, event in ((on, flips[:, :1]), (off, strength - flips[:, :1]))
        ]


def _rlt(multipliers: Multipliers, n_samples: int, n: int) -> _Listed | _Factored | None:
    if multipliers.rlt_factors:
        require(multipliers.rlt is None, "the RLT multipliers are given twice")
        return _Factored(multipliers.rlt_factors, n_samples, n)
    return _Listed(multipliers.rlt, n_samples, n) if multipliers.rlt else None
