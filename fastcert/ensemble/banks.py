"""What a trainer must provide: a learner, which fits a bank of members, which casts their ballots."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

import joblib
import numpy as np

from fastcert.ensemble.data import Data
from fastcert.ensemble.labels import Classes


class Subset(NamedTuple):
    """All that one member may depend on, besides a class list that was declared."""

    member: int
    seed: int
    X: Data
    labels: np.ndarray
    """Class indices, or a regression's targets."""


@dataclass(frozen=True, eq=False)
class Poll:
    """The ballots of some members."""

    ballots: np.ndarray
    """Class indices, (samples, members), or ranks from the bottom, (samples, members, classes).
    A member that abstains has the index `len(classes)`, or ranks of 0. In regression, real outputs."""
    failures: dict[int, str] = field(default_factory=dict)
    """Why members failed to fit or to vote, by their index in the ensemble."""

    @staticmethod
    def join(polls: Sequence["Poll"]) -> "Poll":
        failures = {member: reason for poll in polls for member, reason in poll.failures.items()}
        return Poll(np.concatenate([poll.ballots for poll in polls], axis=1), failures)


class Bank(Sequence[Any]):
    """Members that were fitted together and vote together, in one array operation if they can.

    A bank is the whole saved state of its members: it pickles, and needs neither its learner nor the
    training set. Its items are the members one by one, each with `predict`, and are for inspection only.
    """

    classes: Classes
    exact = False
    """As for `Learner`."""

    @abstractmethod
    def votes(self, X: Data, *, ranked: bool = False) -> Poll:
        """Every member's ballot on `X`. The caller holds `borrowed_process`."""

    def failures(self) -> dict[int, str]:
        """Why members failed to fit, by their index in the ensemble."""
        return {}

    def digests(self, X: Data) -> list[str]:
        """A digest of each member's outputs on `X`, as fine as can be had, to tell whether it changed."""
        digests = []
        for ranks in self.votes(X, ranked=True).ballots.swapaxes(0, 1):
            seen = ranks.any(axis=0)  # By name, since a new class moves the positions.
            digests.append(
                str(joblib.hash((repr(self.classes.names[seen].tolist()), ranks[:, seen].tolist())))
            )
        return digests


class Learner(ABC):
    """Fits members, a stack at a time. A stack is one task, one bank and one checkpoint."""

    exact = False
    """Whether its members depend on no random generator and no thread count. They then run in the caller's
    process, on the threads of BLAS, and need no `borrowed_process` and no test that they repeat."""

    def stack_size(self, X: Data) -> int:
        """How many members to fit together. It may depend on the shape of a row, but on no value."""
        return 1

    def stacks(self, X: Data, sizes: Sequence[int]) -> list[range]:
        """The stacks, for members with so many rows.

        They are cut by index alone, so that a member has the same place in the same stack in every run.
        """
        members, size = range(len(sizes)), self.stack_size(X)
        return [members[first : first + size] for first in members[::size]]

    def unusable(self, X: Data) -> np.ndarray:
        """Which rows to set aside, each by its own numbers alone."""
        return np.zeros(X.shape[0], bool)

    @abstractmethod
    def fit_stack(self, subsets: Sequence[Subset], classes: Classes) -> Bank:
        """One member for each subset, which depends on no other. The caller holds `borrowed_process`."""

    def check(self, X: Data, classes: Classes) -> None:
        """Raise ValueError for a mistake in the settings, which would otherwise show as failed members."""
        return

    def fitted_parts(self) -> list[str]:
        """Name whatever in a member was fitted beforehand, and so may have seen every row."""
        return []

    def quick(self) -> "Learner":
        """A learner that runs the same code, for trial fits. It may do less work."""
        return self

    def settings(self) -> Any:
        """What to pickle for the fingerprint of a run."""
        return self

    def stamp(self, trial: Any) -> Any:
        """The result of a trial fit, with the versions of any library that scikit-learn's does not imply."""
        return trial


class Members(Sequence[Any]):
    """The members of several banks, end to end."""

    def __init__(self, banks: Sequence[Bank]) -> None:
        self.banks = list(banks)
        self._firsts = [0, *accumulate(map(len, banks))]

    def failures(self) -> dict[int, str]:
        return {member: reason for bank in self.banks for member, reason in bank.failures().items()}

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[member] for member in chosen]
        bank = bisect_right(self._firsts, chosen) - 1
        return self.banks[bank][chosen - self._firsts[bank]]
