"""Run-off election (Rezaei et al., ICML 2023): the two classes with the most first choices meet in a final.

The winner p falls if two rivals both overtake it, or if one rival reaches the final and beats it there.
"""

from dataclasses import dataclass

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.rules.base import FINAL, NO_ALLY, Clauses, Tolerance
from fastcert.problem.rules.election import Election, leads
from fastcert.problem.tally import tally
from fastcert.records.ballots import Ballots

_LEADING = 3
"""Rivals that are told apart as allies and as obstacles. Leaving the others out only relaxes a clause."""


@dataclass(frozen=True)
class _Standings:
    """Each sample's rivals from the strongest down, and what each lacks against the winner."""

    counts: np.ndarray
    rivals: np.ndarray
    first_round: np.ndarray
    final: np.ndarray

    def behind(self, place: int) -> np.ndarray:
        """What each rival lacks against the rival in `place`."""
        return np.take_along_axis(leads(self.counts, self.rivals[:, place]), self.rivals, axis=1)

    def knock_out_members(self, place: int) -> np.ndarray:
        """The members needed for each later rival and the one in `place` both to overtake the winner."""
        lack = np.maximum(self.first_round, 0)
        both = lack[:, place, None] + lack[:, place + 1 :]
        return np.maximum(-(-lack[:, place + 1 :] // 2), -(-both // 3))

    def final_members(self) -> np.ndarray:
        """The members needed for each rival to enter the final and win it."""
        return -(-np.maximum(self.behind(0), self.final) // 2)


class Runoff(Election):
    ranked, newcomers = True, 2

    def __init__(self, ballots: Ballots, jobs: int = 1, tolerance: Tolerance | None = None) -> None:
        assert ballots.scores is not None
        self._enter(ballots)
        self.scores = (
            np.pad(ballots.scores, ((0, 0), (0, 0), (self.shift, 0))) if self.shift else ballots.scores
        )
        votes, self.n_classes = self.votes, self.scores.shape[2]
        self.winner, self.fewest_members = np.empty((2, len(votes)), np.int32)

        def hold(samples: np.ndarray) -> None:
            finalists = np.argsort(-self.count(votes[samples]), axis=1, kind="stable")[:, :2]
            smaller, larger = np.sort(finalists, axis=1).T
            holds = self._loyalty(samples, smaller, larger).sum(axis=1) >= votes.shape[1]
            self.winner[samples] = np.where(holds, smaller, larger)
            standings = self._standings(samples, slice(None))
            ways = np.hstack([standings.knock_out_members(0), standings.final_members()])
            self.fewest_members[samples] = ways.min(axis=1)

        Effort(jobs).map(hold, self.batches(np.arange(len(votes)), 8 * self.cells_a_sample))
        self._declare(ballots.labels)

    @property
    def cells_a_sample(self) -> int:
        return self.n_classes * max(self.votes.shape[1], 64)

    def gains(self, names: np.ndarray) -> np.ndarray:
        gain, final = super().gains(names), names[:, 3] == FINAL
        gain[final] = self._loyalty(*names[final, :3].T)
        return gain

    def clauses(self, samples: np.ndarray, controlled: np.ndarray) -> Clauses:
        standings, winner = self._standings(samples, slice(None)), self.winner[samples]
        rivals, lack = standings.rivals, standings.first_round
        n_leading = min(_LEADING, self.n_classes - 1)
        constraints: list[np.ndarray] = []

        def add(kind: int, members: np.ndarray, chosen: np.ndarray, *constraint: np.ndarray | int) -> None:
            """Add (leader, rival, ally, rhs) to the clauses of one kind that are within reach."""
            at, place = np.nonzero(chosen & (members <= controlled[:, None]))
            columns = [np.broadcast_to(column, members.shape)[at, place] for column in (members, *constraint)]
            constraints.append(np.column_stack([at, columns[0], kind * self.n_classes + place, *columns[1:]]))

        members, every, leader = standings.final_members(), np.array(True), winner[:, None]
        add(0, members, every, leader, rivals, FINAL, standings.final)
        for place in range(n_leading):
            behind = standings.behind(place)
            add(0, members, behind > 0, rivals[:, place, None], rivals, NO_ALLY, behind)
        for place in range(n_leading):
            members, later = standings.knock_out_members(place), slice(place + 1, None)
            ally, ally_lack = rivals[:, place, None], lack[:, place, None]
            # A rival past the leading ones gets a single clause, which holds whoever its ally is.
            paired = np.arange(place + 1, self.n_classes - 1) <= _LEADING
            add(place + 1, members, paired | (place == 0), leader, rivals[:, later], NO_ALLY, lack[:, later])
            add(place + 1, members, paired, leader, ally, NO_ALLY, ally_lack)
            add(place + 1, members, paired, leader, rivals[:, later], ally, ally_lack + lack[:, later])

        table = np.vstack(constraints)
        table = table[np.lexsort(table[:, 2::-1].T)]
        opens = np.count_nonzero(np.diff(table[:, :3], axis=0, prepend=-1), axis=1) > 0
        names = np.column_stack([samples[table[:, 0]], table[:, 3:6]])
        return Clauses(names.astype(np.int32), table[:, 6].astype(np.int32), opens)

    def flips(self, samples: np.ndarray, honest: np.ndarray) -> np.ndarray:
        return np.concatenate([self._flips(batch, honest) for batch in self.batches(samples)])

    def _flips(self, samples: np.ndarray, honest: np.ndarray) -> np.ndarray:
        standings, ballots = self._standings(samples, honest), np.count_nonzero(~honest)
        beaten = (np.maximum(standings.behind(0), standings.final) <= ballots).any(axis=1)
        knocked_out = np.maximum(standings.first_round[:, :2], 0).sum(axis=1) <= ballots
        return beaten | (knocked_out & (self.n_classes > 2))

    def _loyalty(self, samples: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """2 for each member that ranks `first` above `second`, 1 for each that abstains, and otherwise 0."""
        a, b = self.scores[samples, :, first], self.scores[samples, :, second]
        loyalty = ((a > b) | ((a == b) & (first < second)[:, None])) * np.uint8(2)
        if self.abstain:
            loyalty[self.votes[samples] == self.abstain] = 1
        return loyalty

    def _standings(self, samples: np.ndarray, voters: np.ndarray | slice) -> _Standings:
        winner, votes = self.winner[samples], self.votes[samples][:, voters]
        counts, classes = self.count(votes), np.arange(self.n_classes)
        order = np.argsort(-counts, axis=1, kind="stable")
        rivals = order[order != winner[:, None]].reshape(len(samples), self.n_classes - 1)
        # Members last, so that NumPy counts along contiguous memory.
        scores = np.ascontiguousarray(self.scores[samples][:, voters].transpose(0, 2, 1))
        own, wins_ties = scores[np.arange(len(samples)), winner, None], classes > winner[:, None]
        prefers = (own > scores) | ((own == scores) & wins_ties[:, :, None])
        if self.abstain:
            prefers &= (votes != self.abstain)[:, None, :]
        loyal = tally(prefers.view(np.uint8).reshape(counts.size, votes.shape[1]), 2)[:, 1].reshape(
            counts.shape
        )
        lacks = leads(counts, winner), 2 * loyal - counts.sum(axis=1, keepdims=True) + wins_ties
        return _Standings(counts, rivals, *(np.take_along_axis(lack, rivals, axis=1) for lack in lacks))
