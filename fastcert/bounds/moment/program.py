"""The moment bound's form: one constraint to a clause, and exact quotas on binary variables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastcert._kernels import sparse
from fastcert._kernels.majorants import Sparse
from fastcert.problem.reach.quotas import gain_range

FREE = -1


@dataclass(frozen=True)
class Program:
    """Maximise the weight of the samples with some `gain @ x >= rhs`, taking `quotas[j]` of group j."""

    gain: np.ndarray
    rhs: np.ndarray
    sample: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    """Each variable's group, in rising order."""
    quotas: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.searchsorted(self.sample, np.arange(len(self.weight) + 1))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups)

    @cached_property
    def fill(self) -> np.ndarray:
        """Each variable's mean under a uniformly random attack."""
        return (self.quotas / self.sizes)[self.groups]

    @cached_property
    def back(self) -> np.ndarray:
        """How far back each constraint's parent is: the one of its sample that it most resembles."""
        back = np.zeros(len(self.rhs), np.uint8)
        sparse.choose_parents(self.gain, self.starts, np.empty(len(back)), back)
        return back

    def sparse(self) -> Sparse:
        """Each constraint as its difference from its top gain or from its parent, whichever is sparser."""
        n_constraints = len(self.rhs)
        top, relative = np.empty(n_constraints, self.gain.dtype), np.empty(n_constraints, np.uint8)
        entry_starts = np.zeros(n_constraints + 1, np.int64)
        sparse.count_entries(self.gain, self.back, top, relative, entry_starts[1:])
        entry_starts = entry_starts.cumsum()
        columns, values = (
            np.empty(entry_starts[-1] + 1, np.uint16),
            np.empty(entry_starts[-1] + 1, np.float32),
        )
        sparse.fill_entries(self.gain, self.back, top, relative, columns, values)
        base = np.where(relative, self.rhs[np.arange(n_constraints) - self.back], top * self.quotas.sum())
        constant = (base - self.rhs).astype(np.float32)
        return Sparse(entry_starts, columns, values, constant, relative, self.back, self.starts, self.weight)

    def settle(self, fixed: np.ndarray) -> np.ndarray:
        """`fixed`, a value or FREE for each variable, with the groups filled in that have no choice left."""
        free = fixed == FREE
        left = self.quotas - np.bincount(self.groups, fixed == 1)
        no_choice = (left == 0) | (left == np.bincount(self.groups, free))
        return np.where(free & no_choice[self.groups], left[self.groups] > 0, fixed).astype(np.int8)

    def restrict(self, fixed: np.ndarray) -> Restriction:
        """What is left in doubt once some variables are fixed. `fixed` must be settled."""
        free = fixed == FREE
        gain = self.gain.compress(free, axis=1)
        rhs = self.rhs - self.gain.compress(fixed == 1, axis=1).sum(axis=1, dtype=np.int64)
        present, groups = np.unique(self.groups[free], return_inverse=True)
        quotas = (self.quotas - np.bincount(self.groups, fixed == 1).astype(np.int64))[present]
        least, most = gain_range(gain, groups, quotas) if free.any() else np.zeros((2, len(rhs)))
        lost = np.logical_or.reduceat(least >= rhs, self.starts[:-1])
        constraints = np.flatnonzero((most >= rhs) & ~lost[self.sample])
        samples, sample = np.unique(self.sample[constraints], return_inverse=True)
        return Restriction(
            Program(gain[constraints], rhs[constraints], sample, self.weight[samples], groups, quotas),
            constraints,
            samples,
            lost,
        )


@dataclass(frozen=True)
class Restriction:
    program: Program
    constraints: np.ndarray
    """Where its constraints stand in the whole program."""
    samples: np.ndarray
    lost: np.ndarray
    """For each sample of the whole program, whether it is now sure to flip."""
