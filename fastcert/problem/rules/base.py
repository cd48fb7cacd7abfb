"""A voting rule, told as linear constraints on the controlled set."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from fastcert._runtime.chunks import chunks
from fastcert.records.ballots import Ballots

NO_ALLY = -1
FINAL = -2
_BATCH_CELLS = 1 << 25


class Tolerance(NamedTuple):
    """How far a real prediction may move: `absolute`, plus `relative` times the size of what it should be."""

    absolute: float = 0.0
    relative: float = 0.0


@dataclass(frozen=True)
class Clauses:
    """The ways in which samples can flip. A sample flips only if every constraint of one clause is met.

    A constraint is met when the gains of the controlled members add up to `rhs`, its right-hand side. It is
    named by four numbers, (sample, leader, rival, ally), and says that

    - with `NO_ALLY`, the rival overtakes the leader in first choices;
    - with `FINAL`, the rival beats the leader when the two meet alone;
    - with a class as the ally, there are enough first choices for both of them to overtake the leader.

    The constraints of a clause, and the clauses of a sample, are adjacent. The easiest clause comes first.
    """

    names: np.ndarray
    rhs: np.ndarray
    opens: np.ndarray
    """Whether each constraint is the first of its clause."""

    @property
    def sample(self) -> np.ndarray:
        return np.ascontiguousarray(self.names[:, 0])

    @cached_property
    def clause(self) -> np.ndarray:
        """Each constraint's clause."""
        return np.cumsum(self.opens) - 1

    @cached_property
    def clause_starts(self) -> np.ndarray:
        return np.append(np.flatnonzero(self.opens), len(self.opens))

    def select(self, chosen: np.ndarray) -> Clauses:
        """The clauses with only the chosen constraints."""
        return Clauses(self.names[chosen], self.rhs[chosen], np.diff(self.clause[chosen], prepend=-1) != 0)


class VotingRule(ABC):
    """The outcome of a vote on every sample, whether it is right, and what it takes to change it."""

    ranked: ClassVar[bool] = False
    """Whether it reads each member's ranking of the classes."""
    votes: np.ndarray
    """(samples, members) small whole numbers, in the rule's own numbering."""
    prediction: np.ndarray
    correct: np.ndarray
    """Whether each prediction agrees with its label. Without labels, whether it can be certified at all."""
    fewest_members: np.ndarray
    """For each sample, a number of members that every flip must control: a partition's radius plus one."""

    @abstractmethod
    def __init__(self, ballots: Ballots, jobs: int = 1, tolerance: Tolerance | None = None) -> None: ...

    @property
    @abstractmethod
    def cells_a_sample(self) -> int:
        """About the most bytes that one sample's constraints take."""

    @abstractmethod
    def clauses(self, samples: np.ndarray, controlled: np.ndarray) -> Clauses:
        """The clauses that `controlled[i]` members might meet on `samples[i]`."""

    @abstractmethod
    def gains(self, names: np.ndarray) -> np.ndarray:
        """What controlling each member adds to each of the named constraints."""

    @abstractmethod
    def flips(self, samples: np.ndarray, honest: np.ndarray) -> np.ndarray:
        """Count the vote again: whether ballots from outside the mask `honest` can change each outcome."""

    def batches(self, samples: np.ndarray, cells_a_sample: int | None = None) -> list[np.ndarray]:
        """Cut `samples` into pieces whose constraints are sure to be small."""
        size = _BATCH_CELLS // (cells_a_sample or self.cells_a_sample)
        return [samples[part] for part in chunks(len(samples), size)]
