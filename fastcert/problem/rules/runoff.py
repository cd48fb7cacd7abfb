"""Run-off election (Rezaei et al., ICML 2023): the two classes with the most first choices meet in a final.

The winner p falls if two rivals both overtake it, or if one rival reaches the final and beats it there.
"""

from dataclasses import dataclass

import numpy as np

from fastcert.problem.rules.base import FINAL, NO_ALLY, Conditions, Election, leads
from fastcert.problem.tally import tally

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
    def __init__(self, votes: np.ndarray, scores: np.ndarray) -> None:
        self.votes, self.scores = votes, scores
        self.winner, self.fewest_members = np.empty((2, len(votes)), np.int32)
        for samples in self.batches(np.arange(len(votes))):
            finalists = np.argsort(-tally(votes[samples], self.n_classes), axis=1, kind="stable")[:, :2]
            smaller, larger = np.sort(finalists, axis=1).T
            holds = 2 * self._prefers(samples, smaller, larger).sum(axis=1) >= votes.shape[1]
            self.winner[samples] = np.where(holds, smaller, larger)
            standings = self._standings(samples, slice(None))
            ways = np.hstack([standings.knock_out_members(0), standings.final_members()])
            self.fewest_members[samples] = ways.min(axis=1)

    @property
    def n_classes(self) -> int:
        return self.scores.shape[2]

    def gains(self, names: np.ndarray) -> np.ndarray:
        gain, final = super().gains(names), names[:, 3] == FINAL
        gain[final] = self._prefers(*names[final, :3].T) * np.uint8(2)
        return gain

    def conditions(self, samples: np.ndarray, controlled: np.ndarray) -> Conditions:
        standings, winner = self._standings(samples, slice(None)), self.winner[samples]
        rivals, lack = standings.rivals, standings.first_round
        n_leading = min(_LEADING, self.n_classes - 1)
        rows: list[np.ndarray] = []

        def add(kind: int, members: np.ndarray, chosen: np.ndarray, *row: np.ndarray | int) -> None:
            """Add a row (leader, rival, ally, need) to the clauses of one kind that are within reach."""
            at, place = np.nonzero(chosen & (members <= controlled[:, None]))
            columns = [np.broadcast_to(column, members.shape)[at, place] for column in (members, *row)]
            rows.append(np.column_stack([at, columns[0], kind * self.n_classes + place, *columns[1:]]))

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

        table = np.vstack(rows)
        table = table[np.lexsort(table[:, 2::-1].T)]
        opens = np.count_nonzero(np.diff(table[:, :3], axis=0, prepend=-1), axis=1) > 0
        names = np.column_stack([samples[table[:, 0]], table[:, 3:6]])
        return Conditions(names.astype(np.int32), table[:, 6].astype(np.int32), opens)

    def _flips(self, samples: np.ndarray, honest: np.ndarray) -> np.ndarray:
        standings, ballots = self._standings(samples, honest), np.count_nonzero(~honest)
        beaten = (np.maximum(standings.behind(0), standings.final) <= ballots).any(axis=1)
        knocked_out = np.maximum(standings.first_round[:, :2], 0).sum(axis=1) <= ballots
        return beaten | (knocked_out & (self.n_classes > 2))

    def _prefers(self, samples: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether each member ranks `first` above `second`."""
        a, b = self.scores[samples, :, first], self.scores[samples, :, second]
        return (a > b) | ((a == b) & (first < second)[:, None])

    def _standings(self, samples: np.ndarray, voters: np.ndarray | slice) -> _Standings:
        winner, votes = self.winner[samples], self.votes[samples][:, voters]
        counts, classes = tally(votes, self.n_classes), np.arange(self.n_classes)
        order = np.argsort(-counts, axis=1, kind="stable")
        rivals = order[order != winner[:, None]].reshape(len(samples), self.n_classes - 1)
        # Members last, so that NumPy counts along contiguous memory.
        scores = np.ascontiguousarray(self.scores[samples][:, voters].transpose(0, 2, 1))
        own, wins_ties = scores[np.arange(len(samples)), winner, None], classes > winner[:, None]
        prefers = (own > scores) | ((own == scores) & wins_ties[:, :, None])
        loyal = tally(prefers.view(np.uint8).reshape(counts.size, votes.shape[1]), 2)[:, 1].reshape(
            counts.shape
        )
        lacks = leads(counts, winner), 2 * loyal - votes.shape[1] + wins_ties
        return _Standings(counts, rivals, *(np.take_along_axis(lack, rivals, axis=1) for lack in lacks))
