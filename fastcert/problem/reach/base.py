"""What a number of edits can control."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from fastcert._runtime.effort import Effort


class Reach(ABC):
    """A list of moves, each a set of members, sorted into groups. One edit makes one move in each group.

    Move j controls `move_members[move_starts[j]:move_starts[j + 1]]`. Moves come in order of their group,
    and within it from the largest to the smallest.
    """

    design: str
    n_members: int
    max_edits: int
    """Past this, more edits control no more."""
    move_starts: np.ndarray
    move_members: np.ndarray
    move_groups: np.ndarray

    @cached_property
    def group_sizes(self) -> np.ndarray:
        return np.bincount(self.move_groups)

    @cached_property
    def group_starts(self) -> np.ndarray:
        return np.cumsum(self.group_sizes) - self.group_sizes

    @property
    def n_moves(self) -> int:
        return len(self.move_groups)

    @property
    def widest(self) -> int:
        """The most members in a move."""
        return int(self.move_starts[1])

    @property
    def overlaps(self) -> bool:
        """Whether a move may control several members, some of them controlled already."""
        return False

    def quotas(self, edits: int) -> np.ndarray:
        """The moves that `edits` make in each group."""
        return np.minimum(self.group_sizes, edits)

    def first_in_groups(self, edits: int) -> np.ndarray:
        """The first `edits` moves of each group."""
        return np.flatnonzero(_place_in_group(self.move_groups) < edits)

    def extended(self, moves: np.ndarray, edits: int) -> np.ndarray:
        """The moves of a smaller budget, with as many of the blind attack's as `edits` leave room for."""
        blind = self.blind_attack(edits)
        both = np.concatenate([moves, blind[~np.isin(blind, moves)]])
        both = both[np.argsort(self.move_groups[both], kind="stable")]
        return both[_place_in_group(self.move_groups[both]) < edits]

    def fewest_edits(self, n_members: np.ndarray | int) -> np.ndarray:
        """Fewer edits than this cannot control `n_members`. Past `max_edits` if no number can."""
        return np.searchsorted(self.most_controlled(np.arange(self.max_edits + 1)), n_members)

    def members(self, moves: np.ndarray) -> np.ndarray:
        """The members that `moves` control, sorted."""
        chosen = np.zeros(self.n_moves, bool)
        chosen[moves] = True
        return np.unique(self.move_members[np.repeat(chosen, np.diff(self.move_starts))])

    def shortlist(self, edits: int) -> "Reach":
        """The same reach, or only its first moves if a good attack has no use for the many others."""
        return self

    def edited_rows(self, moves: np.ndarray) -> tuple[int, ...] | None:
        """The rows of the user's membership matrix that `moves` stand for, if there is one."""
        return None

    @abstractmethod
    def lift(self, gain: np.ndarray) -> np.ndarray:
        """Each move's summed gain. Adding these up counts a shared member twice, in the attacker's favour."""

    @abstractmethod
    def shares(self, chances: np.ndarray) -> np.ndarray:
        """The chance that each member is controlled, if moves are made independently with `chances`."""

    @abstractmethod
    def slope(self, chances: np.ndarray, shares: np.ndarray, by_share: np.ndarray) -> np.ndarray:
        """The chain rule through `shares`: from a gradient over the members, that over the moves."""

    @abstractmethod
    def most_controlled(self, edits: np.ndarray | int) -> np.ndarray:
        """An upper bound on the members that `edits` control, for each number of edits."""

    @abstractmethod
    def safe_edits(self, gain: np.ndarray, rhs: np.ndarray, effort: Effort) -> np.ndarray:
        """For each constraint, the most edits that the effort can show not to meet it; -1 if none."""

    @abstractmethod
    def least_gain(self, gain: np.ndarray, edits: int) -> np.ndarray:
        """For each constraint, a gain that every attack with `edits` edits reaches."""

    @abstractmethod
    def blind_attack(self, edits: int) -> np.ndarray:
        """Moves that control many members, chosen without a look at the votes."""

    @abstractmethod
    def edits_to_control(self, n_members: int) -> int | None:
        """A number of edits with which the blind attack controls `n_members`, if there is one."""

    def breaking_point(self) -> tuple[int, int] | None:
        """An interval for the fewest edits that control a majority of the members, if any do."""
        majority = self.n_members // 2 + 1
        enough = self.edits_to_control(majority)
        if enough is None:
            return None
        return int(self.fewest_edits(majority)), enough


def _place_in_group(groups: np.ndarray) -> np.ndarray:
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def tails(counts: np.ndarray) -> np.ndarray:
    """From counts of the gains 0, 1, 2, ..., the counts of gains of at least 1, 2, ..."""
    return counts[:, :0:-1].cumsum(axis=1)


def best_gain(tails: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """The sum of each constraint's `picks` largest gains: a gain of j is counted once at each of j levels."""
    return np.minimum(tails, picks[:, None]).sum(axis=1)


def last_short_of(rhs: np.ndarray, gain_at: Callable[[np.ndarray], np.ndarray], limit: int) -> np.ndarray:
    """For each constraint, the most edits up to `limit` that do not meet it; -1 if none."""
    low, high = np.full(len(rhs), -1), np.full(len(rhs), limit)
    while (low < high).any():
        middle = (low + high + 1) // 2
        short = gain_at(np.maximum(middle, 0)) < rhs
        low, high = np.where(short, middle, low), np.where(short, high, np.maximum(low, middle - 1))
    return low
