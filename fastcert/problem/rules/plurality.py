"""Plurality: the class with the most votes wins, and a tie goes to the smaller class."""

from functools import cached_property

import numpy as np

from fastcert.problem.rules.base import NO_ALLY, Conditions, Election, leads
from fastcert.problem.tally import tally, top_two


class Plurality(Election):
    def __init__(self, votes: np.ndarray, jobs: int = 1) -> None:
        self.votes = votes
        self.winner, lead = _winner_and_lead(votes, jobs)
        self.fewest_members = (lead + 1) // 2

    @cached_property
    def n_classes(self) -> int:
        # A class past the last one seen has no votes and loses every tie, so any other rival dominates it.
        return max(2, int(self.votes.max()) + 1)

    def conditions(self, samples: np.ndarray, controlled: np.ndarray) -> Conditions:
        counts, winner = tally(self.votes[samples], self.n_classes), self.winner[samples]
        need = leads(counts, winner)
        # Rivals without a vote have equal gains, and the smallest of them needs the least.
        distinct = (counts > 0) | (np.cumsum(counts == 0, axis=1) == 1)
        at, rival = np.nonzero(distinct & (need > 0) & (need <= 2 * controlled[:, None]))
        order = np.lexsort((need[at, rival], at))
        at, rival = at[order], rival[order]
        names = np.column_stack([samples[at], winner[at], rival, np.full_like(at, NO_ALLY)])
        return Conditions(names.astype(np.int32), need[at, rival], np.ones(len(at), bool))

    def _flips(self, samples: np.ndarray, honest: np.ndarray) -> np.ndarray:
        winner, lead = _winner_and_lead(self.votes[samples].compress(honest, axis=1))
        return (winner != self.winner[samples]) | (lead <= np.count_nonzero(~honest))


def _winner_and_lead(votes: np.ndarray, jobs: int = 1) -> tuple[np.ndarray, np.ndarray]:
    winner, winner_votes, runner_up, runner_up_votes = top_two(votes, jobs)
    return winner, winner_votes - runner_up_votes + (runner_up > winner)
