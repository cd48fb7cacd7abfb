"""The form that the moment bound works on: one row to a clause, and exact quotas on binary variables."""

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
    """Maximise the weight of the samples with a row `gain @ x >= need`, taking `quotas[j]` of group j."""

    gain: np.ndarray
    need: np.ndarray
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
        """How many rows earlier each row's parent is: the row of its sample that it most resembles."""
        back = np.zeros(len(self.need), np.uint8)
        sparse.choose_parents(self.gain, self.starts, np.empty(len(back)), back)
        return back

    def sparse(self) -> Sparse:
        """Each row as its difference from its top gain or from its parent, whichever has fewer entries."""
        n_rows = len(self.need)
        top, relative = np.empty(n_rows, self.gain.dtype), np.empty(n_rows, np.uint8)
        row_starts = np.zeros(n_rows + 1, np.int64)
        sparse.count_entries(self.gain, self.back, top, relative, row_starts[1:])
        row_starts = row_starts.cumsum()
        columns, values = np.empty(row_starts[-1] + 1, np.uint16), np.empty(row_starts[-1] + 1, np.float32)
        sparse.fill_entries(self.gain, self.back, top, relative, columns, values)
        base = np.where(relative, self.need[np.arange(n_rows) - self.back], top * self.quotas.sum())
        constant = (base - self.need).astype(np.float32)
        return Sparse(row_starts, columns, values, constant, relative, self.back, self.starts, self.weight)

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
        need = self.need - self.gain.compress(fixed == 1, axis=1).sum(axis=1, dtype=np.int64)
        present, groups = np.unique(self.groups[free], return_inverse=True)
        quotas = (self.quotas - np.bincount(self.groups, fixed == 1).astype(np.int64))[present]
        least, most = gain_range(gain, groups, quotas) if free.any() else np.zeros((2, len(need)))
        lost = np.logical_or.reduceat(least >= need, self.starts[:-1])
        rows = np.flatnonzero((most >= need) & ~lost[self.sample])
        samples, sample = np.unique(self.sample[rows], return_inverse=True)
        return Restriction(
            Program(gain[rows], need[rows], sample, self.weight[samples], groups, quotas), rows, samples, lost
        )


@dataclass(frozen=True)
class Restriction:
    program: Program
    rows: np.ndarray
    """Where its rows stand in the whole program."""
    samples: np.ndarray
    lost: np.ndarray
    """For each sample of the whole program, whether it is now sure to flip."""
