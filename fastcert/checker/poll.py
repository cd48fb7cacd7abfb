"""The checker's own count of the election, and of the linear conditions for changing it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from fastcert.checker.attacker import Attacker

if TYPE_CHECKING:
    from fastcert.results import Setting
    from fastcert.votes import Ballots

ALONE, FINAL = -1, -2
"""A row is named (sample, leader, rival, ally), with one of these where there is no ally."""


class Poll:
    def __init__(self, setting: Setting, ballots: Ballots) -> None:
        self.votes, self.runoff = ballots.votes, setting.aggregation == "runoff"
        if self.votes.shape != (setting.n_samples, setting.n_members):
            raise ValueError(
                f"the result is not for {len(self.votes)} samples by {self.votes.shape[1]} members"
            )
        if (self.runoff and ballots.scores is None) or (
            setting.metric == "accuracy" and ballots.labels is None
        ):
            raise ValueError("the votes lack the scores or the labels that the result was made from")
        self.scores = np.empty(0) if ballots.scores is None else ballots.scores
        self.n_classes = self.scores.shape[2] if self.runoff else max(2, int(self.votes.max()) + 1)
        self.counts, everyone = self._count(self.votes), np.arange(len(self.votes))
        self.winner = self.counts.argmax(axis=1)
        if self.runoff:
            second = np.argsort(-self.counts, axis=1, kind="stable")[:, 1]
            margin = 2 * self._prefers(everyone, self.winner, second).sum(axis=1) - self.votes.shape[1]
            self.winner = np.where(margin + (second > self.winner) > 0, self.winner, second)
        self.eligible = self.winner == ballots.labels if setting.metric == "accuracy" else everyone >= 0
        self._live: tuple[int, np.ndarray, np.ndarray] | None = None

    def survivors(self, members: np.ndarray) -> int:
        """The eligible samples whose winner no ballots from `members` can change."""
        honest = ~np.isin(np.arange(self.votes.shape[1]), members)
        counts, everyone = self.counts - self._count(self.votes[:, members]), np.arange(len(self.votes))
        lack = _lack(counts, self.winner)
        lack[everyone, self.winner] = self.votes.shape[1] + 1
        if not self.runoff:
            return int((self.eligible & (lack.min(axis=1) > len(members))).sum())
        # Either the ballots lift two rivals over the winner, or they all go to one, who then wins the final.
        flips = np.maximum(np.sort(lack, axis=1)[:, :2], 0).sum(axis=1) <= len(members)
        behind = _lack(
            counts, np.where(np.arange(self.n_classes) == self.winner[:, None], -1, counts).argmax(axis=1)
        )
        for rival in range(self.n_classes):
            loyal = (self._prefers(everyone, self.winner, np.full_like(everyone, rival)) & honest).sum(axis=1)
            wins = 2 * loyal + (rival > self.winner) <= self.votes.shape[1]
            flips |= wins & (behind[:, rival] <= len(members)) & (rival != self.winner)
        return int((self.eligible & ~flips).sum())

    def safe(self, attacker: Attacker, edits: int) -> np.ndarray:
        """Whether each sample is eligible and has no clause that can be met."""
        return self.eligible & ~np.isin(np.arange(len(self.votes)), self.live(attacker, edits)[0][:, 0])

    def live(self, attacker: Attacker, edits: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the clauses in which each row alone can be met, and each row's clause."""
        if self._live is None or self._live[0] != edits:
            names, clause = self._clauses(attacker.controlled(edits))
            dead = np.zeros(len(names), bool)
            for part, gain, need in self.rows_in_parts(names):
                dead[part] = attacker.most_gain(gain, edits) < need
            kept = ~np.isin(clause, clause[dead])
            self._live = edits, names[kept], clause[kept]
        return self._live[1:]

    def rows_in_parts(self, names: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        step = max(1, (1 << 21) // self.votes.shape[1])
        for start in range(0, len(names), step):
            yield slice(start, start + step), *self.rows(names[start : start + step])

    def rows(self, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each member's gain and the need. A controlled member's ballot goes over to the rival."""
        sample, leader, rival, ally = names.T
        votes, counts, joint, final = self.votes[sample], self.counts, ally >= 0, ally == FINAL
        for_leader = (votes == leader.astype(votes.dtype)[:, None]).view(np.uint8)
        gain = for_leader + (votes != rival.astype(votes.dtype)[:, None])
        need = counts[sample, leader] - counts[sample, rival] + (rival > leader)
        gain[joint] += for_leader[joint] - (votes[joint] == ally[joint, None])
        need[joint] += (counts[sample, leader] - counts[sample, ally * joint] + (ally > leader))[joint]
        if final.any():
            gain[final] = 2 * self._prefers(sample[final], leader[final], rival[final])
            need[final] = gain[final].sum(axis=1, dtype=int) - votes.shape[1] + (rival > leader)[final]
        return gain, need + (need & ~np.bitwise_or.reduce(gain, axis=1) & 1)  # even gains make an even sum

    def _clauses(self, controlled: int) -> tuple[np.ndarray, np.ndarray]:
        """Clauses one of which every flip meets, less some that `controlled` members plainly cannot."""
        winner, lack = self.winner, _lack(self.counts, self.winner)
        rivals = self.eligible[:, None] & (np.arange(self.n_classes) != winner[:, None])
        if not self.runoff:
            unseen = self.counts == 0  # these classes gain alike, and the first needs the least
            i, c = np.nonzero(rivals & (lack <= 2 * controlled) & (~unseen | (unseen.cumsum(axis=1) == 1)))
            return _names(i, winner[i], c, ALONE), np.arange(len(i))

        # A rival beats the winner in the final, which it reaches by passing the other rivals.
        order = np.argsort(np.where(rivals, -self.counts, 1), axis=1, kind="stable")[:, : self.n_classes - 1]
        i, c = np.nonzero(rivals & (_lack(self.counts, order[:, 0]) <= 2 * controlled))
        names, clauses = [_names(i, winner[i], c, FINAL)], [np.arange(len(i))]
        for other in order.T[:3]:
            (ahead,) = np.nonzero(_lack(self.counts, other)[i, c] > 0)
            names.append(_names(i[ahead], other[i[ahead]], c[ahead], ALONE))
            clauses.append(ahead)
        # Two rivals both pass the winner in the first round.
        n_clauses = len(i)
        for place, ally in enumerate(order.T):
            own, later = (
                lack[np.arange(len(lack)), ally, None],
                np.take_along_axis(lack, order[:, place + 1 :], axis=1),
            )
            i, j = np.nonzero(
                self.eligible[:, None] & (later <= 2 * controlled) & (own + later <= 3 * controlled)
            )
            c, a = order[i, place + 1 + j], ally[i]
            names += [
                _names(i, winner[i], c, ALONE),
                _names(i, winner[i], a, ALONE),
                _names(i, winner[i], c, a),
            ]
            clauses += 3 * [n_clauses + np.arange(len(i))]
            n_clauses += len(i)
        return np.vstack(names), np.concatenate(clauses)

    def _count(self, votes: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(row, minlength=self.n_classes) for row in votes])

    def _prefers(self, sample: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        a, b = self.scores[sample, :, first], self.scores[sample, :, second]
        return np.where((first < second)[:, None], a >= b, a > b)


def _lack(counts: np.ndarray, leader: np.ndarray) -> np.ndarray:
    """The votes that each class needs in order to pass `leader`."""
    return (
        counts[np.arange(len(counts)), leader, None] - counts + (np.arange(counts.shape[1]) > leader[:, None])
    )


def _names(*columns: np.ndarray | int) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*columns))
