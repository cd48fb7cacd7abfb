"""The moment bound's form: one constraint to a clause, and exact quotas on binary variables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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

    def settle(self, fixed: np.ndarray) -> np.ndarray:
        """`fixed`, a value or FREE for each variable, with the groups filled in that have no choice left."""
        free = fixed == FREE
        left = self.quotas - np.bincount(self.groups, fixed == 1)
        no_choice = (left == 0) | (left == np.bincount(self.groups, free))
        return np.where(free & no_choice[self.groups], left[self.groups] > 0, fixed).astype(np.int8)

    def restrict(self, fixed: np.ndarray) -> Restriction:
        """What is left in doubt once some variables are fixed. `fixed` must be settled."""
        free = fixed == FREE
        gain = self.gain if free.all() else self.gain.compress(free, axis=1)
        rhs = self.rhs - self.gain.compress(fixed == 1, axis=1).sum(axis=1, dtype=np.int64)
        present, groups = np.unique(self.groups[free], return_inverse=True)
        quotas = (self.quotas - np.bincount(self.groups, fixed == 1).astype(np.int64))[present]
        least, most = gain_range(gain, groups, quotas) if free.any() else np.zeros((2, len(rhs)))
        lost = np.logical_or.reduceat(least >= rhs, self.starts[:-1])
        constraints = np.flatnonzero((most >= rhs) & ~lost[self.sample])
        samples, sample = np.unique(self.sample[constraints], return_inverse=True)
        gain = gain if len(constraints) == len(gain) else gain[constraints]
        return Restriction(
            Program(gain, rhs[constraints], sample, self.weight[samples], groups, quotas),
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
