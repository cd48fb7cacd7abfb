"""The constraints that every method works on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastcert._kernels.prune import mark_dominated
from fastcert.problem.rules import Clauses


@dataclass(frozen=True)
class Constraints:
    """A sample flips when, in one of its clauses, every constraint has `gain @ controlled >= rhs`.

    Identical samples stand here once, with a weight. The constraints know nothing of the reach.
    """

    clauses: Clauses
    gain: np.ndarray
    weight: np.ndarray

    @property
    def rhs(self) -> np.ndarray:
        return self.clauses.rhs

    @property
    def n_samples(self) -> int:
        return len(self.weight)

    @cached_property
    def sample(self) -> np.ndarray:
        """Each constraint's place in `weight`."""
        return np.cumsum(np.diff(self.clauses.sample, prepend=-1) != 0) - 1

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each sample's constraints begin, and where the last one's end."""
        return np.searchsorted(self.sample, np.arange(self.n_samples + 1))

    def slack(self, members: np.ndarray) -> np.ndarray:
        """What `members` gain past each constraint's right-hand side."""
        return self.gain.take(members, axis=1).sum(axis=1, dtype=np.int32) - self.rhs

    def sample_slack(self, slack: np.ndarray) -> np.ndarray:
        """The slack of each sample's best clause, which is that of its worst constraint."""
        clauses = np.minimum.reduceat(slack, self.clauses.clause_starts[:-1])
        return np.maximum.reduceat(clauses, self.clauses.clause[self.starts[:-1]])

    def count_met(self, members: np.ndarray) -> int:
        """The weight of the samples that have a clause met by `members`."""
        return int(self.weight[self.sample_slack(self.slack(members)) >= 0].sum())

    def select(self, chosen: np.ndarray) -> Constraints:
        """The chosen constraints, given in rising order, and the samples that keep any."""
        return Constraints(
            self.clauses.select(chosen), self.gain[chosen], self.weight[np.unique(self.sample[chosen])]
        )

    def select_samples(self, samples: np.ndarray) -> Constraints:
        return self.select(spans(self.starts, samples))

    def dominated(self, controlled: int) -> np.ndarray:
        """Whether `controlled` members meet each constraint's clause only if they meet an earlier one."""
        clauses = self.clauses
        dominated = np.zeros(len(clauses.clause_starts) - 1, np.uint8)
        mark_dominated(self.gain, self.rhs, clauses.clause_starts, clauses.sample, controlled, dominated)
        return dominated.view(bool)[clauses.clause]


def spans(starts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`range(starts[i], starts[i + 1])` for each of the chosen i in turn."""
    sizes = starts[chosen + 1] - starts[chosen]
    return np.arange(sizes.sum()) + np.repeat(starts[chosen + 1] - np.cumsum(sizes), sizes)


def halve_even(gain: np.ndarray, rhs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve the constraints whose gains are all even, and round their right-hand side up."""
    shift = all_even(gain).astype(gain.dtype)
    return gain >> shift[:, None], (rhs + shift) >> shift


def all_even(gain: np.ndarray) -> np.ndarray:
    return np.bitwise_or.reduce(gain, axis=1) & 1 == 0
