"""Plurality: the class with the most votes wins, and a tie goes to the smaller class."""

import numpy as np

from fastcert.problem.rules.base import NO_ALLY, Clauses, Tolerance
from fastcert.problem.rules.election import Election, leads
from fastcert.problem.tally import top_two
from fastcert.records.ballots import Ballots


class Plurality(Election):
    newcomers = 1

    def __init__(self, ballots: Ballots, jobs: int = 1, tolerance: Tolerance | None = None) -> None:
        self._enter(ballots)
        self.winner, lead = self._winner_and_lead(self.votes, jobs)
        self.fewest_members = (lead + 1) // 2
        self._declare(ballots.labels)

    @property
    def cells_a_sample(self) -> int:
        n_members = self.votes.shape[1]
        return min(self.n_classes, n_members + 1) * max(n_members, 64) + 8 * self.n_classes

    def clauses(self, samples: np.ndarray, controlled: np.ndarray) -> Clauses:
        counts, winner = self.count(self.votes[samples]), self.winner[samples]
        rhs = leads(counts, winner)
        # Rivals without a vote have equal gains, and the smallest of them needs the least.
        unseen = (counts == 0) & (rhs > 0)
        distinct = (counts > 0) | (np.cumsum(unseen, axis=1) == 1)
        at, rival = np.nonzero(distinct & (rhs > 0) & (rhs <= 2 * controlled[:, None]))
        order = np.lexsort((rhs[at, rival], at))
        at, rival = at[order], rival[order]
        names = np.column_stack([samples[at], winner[at], rival, np.full_like(at, NO_ALLY)])
        return Clauses(names.astype(np.int32), rhs[at, rival], np.ones(len(at), bool))

    def flips(self, samples: np.ndarray, honest: np.ndarray) -> np.ndarray:
        # Masking hands the controlled votes to class 0, which is far quicker than taking their columns out.
        mask, n_controlled = -honest.astype(self.votes.dtype), int(np.count_nonzero(~honest))
        flips = []
        for batch in self.batches(samples, 64 * len(honest)):  # small enough to stay in the cache
            votes = self.votes.take(batch, axis=0)
            winner, lead = self._winner_and_lead(np.bitwise_and(votes, mask, out=votes), void=n_controlled)
            flips.append((winner != self.winner[batch]) | (lead <= n_controlled))
        return np.concatenate(flips)

    def _winner_and_lead(
        self, votes: np.ndarray, jobs: int = 1, void: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        winner, winner_votes, runner_up, runner_up_votes = top_two(votes, jobs, self.abstain, void)
        return winner, winner_votes - runner_up_votes + (runner_up > winner)
