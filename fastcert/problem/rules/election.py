"""What the rules for classes share: first choices, abstentions, and classes that an edit may bring."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from fastcert._kernels.prune import vote_gains
from fastcert.problem.rules.base import VotingRule
from fastcert.problem.tally import tally
from fastcert.records.ballots import Ballots


class Election(VotingRule):
    """With open classes, `newcomers` stand in front of the tie order, where they can do the most harm."""

    newcomers: ClassVar[int]
    winner: np.ndarray

    def _enter(self, ballots: Ballots) -> None:
        self.shift = self.newcomers * ballots.open_classes
        self.votes, self.abstain = ballots.votes, ballots.abstain
        if self.shift:
            top = max(int(self.votes.max()), self.abstain or 0) + self.shift
            if top >= 2**16:
                raise ValueError("with this many classes, they must all be declared")
            self.votes = np.add(self.votes, self.shift, dtype=np.min_scalar_type(top))
            self.abstain = self.abstain and self.abstain + self.shift

    def _declare(self, labels: np.ndarray | None) -> None:
        # A newcomer wins only where nobody voted.
        self.prediction = np.maximum(self.winner - self.shift, 0)
        self.correct = np.ones(len(self.votes), bool) if labels is None else self.prediction == labels

    @cached_property
    def n_classes(self) -> int:
        # A class past the last one seen has no votes and loses every tie, so any other rival dominates it.
        return self.abstain or max(2, int(self.votes.max()) + 1)

    def count(self, votes: np.ndarray) -> np.ndarray:
        """Each class's first choices."""
        return tally(votes, max(self.n_classes, (self.abstain or 0) + 1))[:, : self.n_classes]

    def gains(self, names: np.ndarray) -> np.ndarray:
        gain = np.empty((len(names), self.votes.shape[1]), np.uint8)
        vote_gains(self.votes, names, gain)
        return gain


def leads(counts: np.ndarray, leader: np.ndarray) -> np.ndarray:
    """The votes that each class must make up to pass `leader`. A tie goes to the smaller class."""
    loses_ties = np.arange(counts.shape[1]) > leader[:, None]
    return np.take_along_axis(counts, leader[:, None], axis=1) - counts + loses_ties
