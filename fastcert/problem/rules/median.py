"""Regression: the lower median of the members' outputs, which survives while it stays within a tolerance.

The rule is that of Hammoudeh and Lowd (arXiv 2208.13904). NaN sorts last, as in NumPy.
"""

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.rules.base import NO_ALLY, Clauses, Tolerance, VotingRule
from fastcert.problem.tally import tally
from fastcert.records.ballots import Ballots

INSIDE, ABOVE, BELOW = range(3)
"""Where an output lies. The two sides are the rivals of the constraints."""


class Median(VotingRule):
    def __init__(self, ballots: Ballots, jobs: int = 1, tolerance: Tolerance | None = None) -> None:
        (n_samples, n_members), (absolute, relative) = ballots.votes.shape, tolerance or Tolerance()
        self.votes, self.prediction = np.empty(ballots.votes.shape, np.uint8), np.empty(n_samples)
        middle = (n_members - 1) // 2

        def place(samples: np.ndarray) -> None:
            outputs = ballots.votes[samples].astype(np.float64, copy=False)
            self.prediction[samples] = np.partition(outputs, middle, axis=1)[:, middle]
            centre = (self.prediction if ballots.labels is None else ballots.labels)[samples, None]
            with np.errstate(invalid="ignore", over="ignore"):
                outputs -= centre
                width = absolute + relative * np.abs(centre)
                self.votes[samples] = ~(outputs <= width) + np.uint8(BELOW) * (outputs < -width)

        Effort(jobs).map(place, self.batches(np.arange(n_samples), 256 * n_members))
        self._lack = np.array([n_members - middle, middle + 1]) - tally(self.votes, 3)[:, [ABOVE, BELOW]]
        self.fewest_members = self._lack.min(axis=1)
        self.correct = (self.fewest_members > 0) & np.isfinite(self.prediction)

    @property
    def cells_a_sample(self) -> int:
        return 4 * max(self.votes.shape[1], 64)

    def clauses(self, samples: np.ndarray, controlled: np.ndarray) -> Clauses:
        lack = self._lack[samples]
        at, side = np.nonzero(lack <= controlled[:, None])
        order = np.lexsort((lack[at, side], at))
        at, side = at[order], side[order]
        names = np.column_stack(np.broadcast_arrays(samples[at], INSIDE, ABOVE + side, NO_ALLY))
        return Clauses(names.astype(np.int32), lack[at, side].astype(np.int32), np.ones(len(at), bool))

    def gains(self, names: np.ndarray) -> np.ndarray:
        return (self.votes[names[:, 0]] != names[:, 2, None].astype(np.uint8)).view(np.uint8)

    def flips(self, samples: np.ndarray, honest: np.ndarray) -> np.ndarray:
        controlled, flips = np.flatnonzero(~honest), []
        for batch in self.batches(samples):
            already = tally(self.votes[batch].take(controlled, axis=1), 3)[:, [ABOVE, BELOW]]
            flips.append((len(controlled) - already >= self._lack[batch]).any(axis=1))
        return np.concatenate(flips)
