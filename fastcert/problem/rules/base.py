"""An election rule, told as linear conditions on the controlled set."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastcert._kernels.prune import vote_gains
from fastcert._runtime.chunks import chunks

NO_ALLY = -1
FINAL = -2
_CHUNK_CELLS = 1 << 25


@dataclass(frozen=True)
class Conditions:
    """The ways in which samples can flip. A sample flips only if every row of one of its clauses is met.

    A row is met when the gains of the controlled members add up to its `need`. It is named by four numbers,
    (sample, leader, rival, ally), and says that

    - with `NO_ALLY`, the rival overtakes the leader in first choices;
    - with `FINAL`, the rival beats the leader when the two meet alone;
    - with a class as the ally, there are enough first choices for both of them to overtake the leader.

    The rows of a clause, and the clauses of a sample, are adjacent. The easiest clause comes first.
    """

    names: np.ndarray
    need: np.ndarray
    opens: np.ndarray
    """Whether each row is the first of its clause."""

    @property
    def sample(self) -> np.ndarray:
        return np.ascontiguousarray(self.names[:, 0])

    @cached_property
    def clause(self) -> np.ndarray:
        """Each row's clause."""
        return np.cumsum(self.opens) - 1

    @cached_property
    def clause_starts(self) -> np.ndarray:
        return np.append(np.flatnonzero(self.opens), len(self.opens))

    def select(self, rows: np.ndarray) -> Conditions:
        """The conditions with only the chosen rows."""
        return Conditions(self.names[rows], self.need[rows], np.diff(self.clause[rows], prepend=-1) != 0)


class Election(ABC):
    """The outcome of a vote on every sample, and what it takes to change it."""

    votes: np.ndarray
    winner: np.ndarray
    fewest_members: np.ndarray
    """For each sample, a number of members that every flip must control: a partition's radius plus one."""

    @property
    @abstractmethod
    def n_classes(self) -> int: ...

    @abstractmethod
    def conditions(self, samples: np.ndarray, controlled: np.ndarray) -> Conditions:
        """The clauses that `controlled[i]` members might meet on `samples[i]`."""

    @abstractmethod
    def _flips(self, samples: np.ndarray, honest: np.ndarray) -> np.ndarray:
        """Whether real ballots from the members outside the mask `honest` can change each winner."""

    def gains(self, names: np.ndarray) -> np.ndarray:
        """What controlling each member adds to each of the named rows."""
        gain = np.empty((len(names), self.votes.shape[1]), np.uint8)
        vote_gains(self.votes, names, gain)
        return gain

    def count_flips(self, samples: np.ndarray, members: np.ndarray) -> int:
        """Re-count the election: how many of `samples` the controlled `members` can change."""
        honest = np.ones(self.votes.shape[1], bool)
        honest[members] = False
        return sum(int(self._flips(part, honest).sum()) for part in self.batches(samples))

    def batches(self, samples: np.ndarray) -> list[np.ndarray]:
        """Cut `samples` into pieces whose rows are sure to be small."""
        cells = self.n_classes * max(self.votes.shape[1], 64)
        return [samples[part] for part in chunks(len(samples), _CHUNK_CELLS // cells)]


def leads(counts: np.ndarray, leader: np.ndarray) -> np.ndarray:
    """The votes that each class must make up to pass `leader`. A tie goes to the smaller class."""
    loses_ties = np.arange(counts.shape[1]) > leader[:, None]
    return np.take_along_axis(counts, leader[:, None], axis=1) - counts + loses_ties
