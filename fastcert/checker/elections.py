"""The checker's own count of the vote, and its own linear conditions for changing the outcome.

A constraint is met when the gains of the controlled members add up to its need. It is named by four numbers,
(sample, leader, rival, ally), and says that the rival passes the leader: in first choices with `ALONE`, head
to head with `FINAL`, and otherwise together with the ally. A sample flips only if every constraint of one of
its clauses is met.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastcert.checker.counting import batches, count, tally
from fastcert.checker.verdicts import require
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN
from fastcert.records.setting import Setting

ALONE = -1
FINAL = -2
_LEADING = 4
"""The rivals that are told apart in a run-off. Leaving the others out only makes a clause easier to meet."""
Constraints = tuple[np.ndarray, np.ndarray]
"""Gains, as constraints by members, and needs."""


class Ways(NamedTuple):
    """Clauses of one form, as arrays that broadcast to (samples, clauses)."""

    fewest: np.ndarray
    """Fewer members cannot meet the clause."""
    constraints: Sequence[tuple[np.ndarray | int, ...]]
    """(leader, rival, ally) for each of its constraints."""


class Clauses(NamedTuple):
    """A line for each constraint of some clauses."""

    names: np.ndarray
    clause: np.ndarray
    fewest: np.ndarray

    def without(self, marked: np.ndarray) -> "Clauses":
        """The clauses that have none of the marked constraints."""
        kept = ~np.isin(self.clause, self.clause[marked])
        return Clauses(*(column[kept] for column in self))


class Election(ABC):
    votes: np.ndarray
    n_classes: int
    eligible: np.ndarray
    """Whether each clean prediction counts: it is correct, or for robustness there is one."""

    @property
    def n_members(self) -> int:
        return self.votes.shape[1]

    @abstractmethod
    def flips(self, samples: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Whether some ballots from `members` change the outcome of each sample."""

    @abstractmethod
    def _ways(self, samples: np.ndarray) -> list[Ways]: ...

    @abstractmethod
    def _constraints(self, names: np.ndarray) -> Constraints: ...

    def batches(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        return batches(samples, self.n_members + self.n_classes)

    def fewest(self, samples: np.ndarray) -> np.ndarray:
        """For each sample, a number of members that every flip controls."""
        return np.hstack([ways.fewest for ways in self._ways(samples)]).min(axis=1)

    def clauses(self, samples: np.ndarray, controlled: np.ndarray | int) -> Clauses:
        """Every clause that `controlled` members might meet, going by the counts alone."""
        lines, n_clauses = [], 0
        for fewest, constraints in self._ways(samples):
            at = np.nonzero(fewest <= np.reshape(controlled, (-1, 1)))
            for constraint in constraints:
                name = [np.broadcast_to(column, fewest.shape)[at] for column in constraint]
                clause = n_clauses + np.arange(len(at[0]))
                lines.append(np.column_stack([samples[at[0]], *name, clause, fewest[at]]))
            n_clauses += len(at[0])
        table = np.vstack(lines)
        return Clauses(table[:, :4], table[:, 4], table[:, 5])

    def constraints(self, names: np.ndarray) -> Constraints:
        """Each member's gain, from 0 to 3, and the need."""
        gain, need = self._constraints(names)
        return gain, need + (need & all_even(gain))

    def is_name(self, names: np.ndarray) -> np.ndarray:
        """Whether each line of four whole numbers names a constraint."""
        sample, classes = names[:, 0], names[:, 1:3]
        known = ((classes >= 0) & (classes < self.n_classes)).all(axis=1)
        return known & (sample >= 0) & (sample < len(self.votes)) & self._is_ally(names[:, 3], names[:, 2])

    def _is_ally(self, ally: np.ndarray, rival: np.ndarray) -> np.ndarray:
        return ally == ALONE


class Plurality(Election):
    """The class with the most votes wins, and a tie goes to the earlier class."""

    new_classes = 1
    """If classes are open, this many without a vote go in front of the tie order."""

    def __init__(self, ballots: Ballots, labels: np.ndarray | None) -> None:
        self.shift = self.new_classes * ballots.open_classes
        self.votes, self.n_classes = ballots.votes, self.shift + self._count_classes(ballots)
        if self.shift or ballots.abstain is not None:
            # An abstention becomes a vote for the class past the last, which is never counted.
            past_last = np.min_scalar_type(self.n_classes).type(self.n_classes - self.shift)
            self.votes = np.minimum(self.votes, past_last) + self.shift
        everyone = np.arange(len(self.votes))
        parts = [sparse.csr_array(tally(self.votes[part], self.n_classes)) for part in self.batches(everyone)]
        self.counts = sparse.vstack(parts, format="csr").astype(np.int32)
        self.winner = np.concatenate([self._elect(part) for part in self.batches(everyone)])
        prediction = np.maximum(self.winner - self.shift, 0)
        self.eligible = everyone >= 0 if labels is None else prediction == labels

    def _count_classes(self, ballots: Ballots) -> int:
        # A class past the last that has a vote loses every tie, so it is no better than any other rival.
        return ballots.abstain or max(2, int(ballots.votes.max()) + 1)

    def _elect(self, samples: np.ndarray) -> np.ndarray:
        return self._counts(samples).argmax(axis=1)

    def _counts(self, samples: np.ndarray, without: np.ndarray | None = None) -> np.ndarray:
        counts = self.counts[samples].toarray()
        if without is None:
            return counts
        return counts - tally(self.votes[samples].take(without, axis=1), self.n_classes)

    def flips(self, samples: np.ndarray, members: np.ndarray) -> np.ndarray:
        lack = _lack(self._counts(samples, members), self.winner[samples])
        return count(lack <= len(members)) > 1  # the winner itself lacks nothing

    def _ways(self, samples: np.ndarray) -> list[Ways]:
        counts, winner, at = self._counts(samples), self.winner[samples], np.arange(len(samples))
        # Rivals without a vote have the same gains, and the first of them needs the least.
        is_rival = counts > 0
        is_rival[at, winner] = True
        is_rival[at, is_rival.argmin(axis=1)] = True
        is_rival[at, winner] = False
        fewest = np.where(is_rival, (_lack(counts, winner) + 1) >> 1, self.n_members + 1)
        return [Ways(fewest, [(winner[:, None], np.arange(self.n_classes), ALONE)])]

    def _constraints(self, names: np.ndarray) -> Constraints:
        sample, leader, rival, _ = names.T
        return _passing(self._votes_for(sample, leader), self._votes_for(sample, rival), rival > leader)

    def _votes_for(self, sample: np.ndarray, choice: np.ndarray) -> np.ndarray:
        return self.votes[sample] == choice.astype(np.min_scalar_type(self.n_classes))[:, None]


class Runoff(Plurality):
    """The two classes with the most first choices meet in a final."""

    new_classes = 2

    def __init__(self, ballots: Ballots, labels: np.ndarray | None) -> None:
        require(ballots.scores is not None, "a run-off needs the scores")
        self.scores = np.asarray(ballots.scores)
        super().__init__(ballots, labels)
        parts = self.batches(np.arange(len(self.votes)))
        self.lead = np.vstack([self._lead(part, slice(None)) for part in parts])

    def _count_classes(self, ballots: Ballots) -> int:
        return self.scores.shape[2]

    def batches(self, samples: np.ndarray) -> Iterator[np.ndarray]:
        return batches(samples, (self.n_members + 32) * self.n_classes // 4)

    def _elect(self, samples: np.ndarray) -> np.ndarray:
        first, second = np.argsort(-self._counts(samples), axis=1, kind="stable")[:, :2].T
        return np.where(self._final(samples, first, second)[1] > 0, first, second)

    def _final(self, sample: np.ndarray, leader: np.ndarray, rival: np.ndarray) -> Constraints:
        a, b = (
            np.where(c[:, None] < 0, 0, self.scores[sample, :, np.maximum(c, 0)])
            for c in (leader - self.shift, rival - self.shift)
        )
        loyal, cast = (a > b) | ((a == b) & (leader < rival)[:, None]), self.votes[sample] < self.n_classes
        return _passing(loyal & cast, ~loyal & cast, rival > leader)

    def _lead(self, samples: np.ndarray, members: np.ndarray | slice) -> np.ndarray:
        """For each class, how many more of `members` prefer the winner to it than prefer it."""
        scores = np.pad(self.scores[samples][:, members], ((0, 0), (0, 0), (self.shift, 0)))
        winner, cast = self.winner[samples, None, None], self.votes[samples][:, members] < self.n_classes
        own = np.take_along_axis(scores, winner, axis=2)
        loyal = (own > scores) | ((own == scores) & (winner < np.arange(self.n_classes)))
        return 2 * np.einsum("smc,sm->sc", loyal, cast, dtype=np.int32) - count(cast)[:, None]

    def _standings(self, samples: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, ...]:
        """Without `members`: the rivals from the strongest down, and the ballots that each of them lacks to
        pass the winner, and to enter the final and win it."""
        counts, winner = self._counts(samples, members), self.winner[samples]
        order = np.argsort(-counts, axis=1, kind="stable")
        rivals = order[order != winner[:, None]].reshape(-1, self.n_classes - 1)
        lead = self.lead[samples] - self._lead(samples, members)
        to_pass, to_enter, to_win = (
            np.take_along_axis(lack, rivals, axis=1)
            for lack in (_lack(counts, winner), _lack(counts, rivals[:, 0]), lead)
        )
        return rivals, np.maximum(to_pass, 0), np.maximum(to_enter, to_win + (rivals > winner[:, None]))

    def flips(self, samples: np.ndarray, members: np.ndarray) -> np.ndarray:
        _, to_pass, to_win = self._standings(samples, members)
        knocked_out = (to_pass[:, :2].sum(axis=1) <= len(members)) & (self.n_classes > 2)
        return knocked_out | (to_win.min(axis=1) <= len(members))

    def _ways(self, samples: np.ndarray) -> list[Ways]:
        rivals, to_pass, to_win = self._standings(samples, np.zeros(0, int))
        winner, leading = self.winner[samples, None], min(_LEADING, self.n_classes - 1)

        def to_knock_out(ally: int, places: slice) -> np.ndarray:
            """A member takes at most 2 off what one rival lacks, and 3 off what two do."""
            lack = to_pass[:, places]
            return np.maximum((lack + 1) // 2, (lack + to_pass[:, [ally]] + 2) // 3)

        # A rival passes the other rivals, and beats the winner in the final.
        enters = [(rivals[:, [place]], rivals, ALONE) for place in range(min(leading, _LEADING - 1))]
        ways = [Ways((to_win + 1) // 2, [(winner, rivals, FINAL), *enters])]
        # Two rivals pass the winner: two of the leading ones, or a later one with any ally.
        for first, second in combinations(range(leading), 2):
            a, b = rivals[:, [first]], rivals[:, [second]]
            both = ((winner, b, ALONE), (winner, a, ALONE), (winner, b, a))
            ways.append(Ways(to_knock_out(first, slice(second, second + 1)), both))
        later = slice(leading, None)
        return [*ways, Ways(to_knock_out(0, later), [(winner, rivals[:, later], ALONE)])]

    def _constraints(self, names: np.ndarray) -> Constraints:
        gain, need = super()._constraints(names)
        joint, final = names[:, 3] >= 0, names[:, 3] == FINAL
        ally_gain, ally_need = super()._constraints(names[joint][:, [0, 1, 3, 2]])
        gain[joint] = gain[joint] + ally_gain - 1  # the member's one ballot cannot go to both
        need[joint] += ally_need
        gain[final], need[final] = self._final(*names[final, :3].T)
        return gain, need

    def _is_ally(self, ally: np.ndarray, rival: np.ndarray) -> np.ndarray:
        return (ally >= FINAL) & (ally < self.n_classes) & (ally != rival)


class Median(Election):
    """The lower median of real outputs. Each is a vote for 0 within the tolerance, 1 above it or 2 below."""

    n_classes = 3

    def __init__(self, ballots: Ballots, labels: np.ndarray | None, setting: Setting) -> None:
        absolute, relative = setting.tolerance or 0.0, setting.relative_tolerance or 0.0
        require(absolute >= 0 and relative >= 0, "the tolerance is out of range")
        n_samples, n = ballots.votes.shape
        self.votes, self.eligible = np.empty((n_samples, n), np.uint8), np.empty(n_samples, bool)
        self.to_move = np.array([n + 1, n // 2 + 1, (n + 1) // 2])
        """The outputs on each side that take the median there."""
        for part in self.batches(np.arange(n_samples)):
            outputs = ballots.votes[part].astype(float)
            outputs[np.isnan(outputs)] = np.inf
            prediction = np.sort(outputs, axis=1)[:, [(n - 1) // 2]]
            centre = prediction if labels is None else labels[part, None].astype(float)
            tolerance = absolute + relative * np.abs(centre)
            self.votes[part] = (outputs - centre > tolerance) + 2 * (centre - outputs > tolerance)
            finite = (np.isfinite(prediction) & np.isfinite(centre))[:, 0]
            self.eligible[part] = finite & ~self.flips(part, np.zeros(0, int))

    def flips(self, samples: np.ndarray, members: np.ndarray) -> np.ndarray:
        honest = tally(np.delete(self.votes[samples], members, axis=1), 3)
        return (honest + len(members) >= self.to_move).any(axis=1)

    def _ways(self, samples: np.ndarray) -> list[Ways]:
        return [Ways((self.to_move - tally(self.votes[samples], 3))[:, 1:], [(0, np.array([1, 2]), ALONE)])]

    def _constraints(self, names: np.ndarray) -> Constraints:
        there = self.votes[names[:, 0]] == names[:, 2, None].astype(np.uint8)
        return (~there).view(np.uint8), self.to_move[names[:, 2]] - count(there)


def as_election(setting: Setting, ballots: Ballots) -> Election:
    """The vote that `setting` describes, which must be the one that the ballots record."""
    n_samples, n_members = ballots.votes.shape
    fits = (setting.n_samples, setting.n_members) == (n_samples, n_members)
    require(fits, f"the result is not for {n_samples} samples by {n_members} members")
    recorded = ballots.aggregation or (MEDIAN if ballots.votes.dtype.kind == "f" else None)
    require(recorded in (None, setting.aggregation), f"the votes were cast for {recorded}")
    require(setting.open_classes == ballots.open_classes, "the votes differ on whether classes are open")
    require(setting.abstentions == (ballots.abstain is not None), "the votes differ on abstentions")
    same_classes = None in (setting.classes, ballots.classes) or setting.classes == ballots.classes
    require(same_classes, "the votes have other classes, or another tie order")
    labels = None if setting.metric == "robustness" else ballots.labels
    require(setting.metric == "robustness" or labels is not None, f"{setting.metric} needs the labels")
    if setting.aggregation == MEDIAN:
        return Median(ballots, labels, setting)
    require(setting.tolerance is setting.relative_tolerance is None, "classes have no tolerance")
    require(setting.aggregation in ("plurality", "runoff"), "the aggregation is unknown")
    return (Runoff if setting.aggregation == "runoff" else Plurality)(ballots, labels)


def all_even(gain: np.ndarray) -> np.ndarray:
    """Whether each constraint's gains are all even, so that their sum is."""
    return np.bitwise_or.reduce(gain, axis=1) & 1 == 0


def _passing(for_leader: np.ndarray, for_rival: np.ndarray, loses_ties: np.ndarray) -> Constraints:
    """The gains and the need for a rival to pass a leader, when controlled members go over to the rival."""
    return for_leader.view(np.uint8) + ~for_rival, count(for_leader) - count(for_rival) + loses_ties


def _lack(counts: np.ndarray, leader: np.ndarray) -> np.ndarray:
    """The votes that each class needs in order to pass `leader`."""
    loses_ties = np.arange(counts.shape[1]) > leader[:, None]
    return np.take_along_axis(counts, leader[:, None], axis=1) - counts + loses_ties
