"""Partitions and hash bagging: an edit controls one member in each group."""

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.reach.base import Reach, best_gain, last_short_of, tails
from fastcert.problem.tally import tally


class Quotas(Reach):
    """At most `edits` members of each of the groups 0, 1, ... A move is a single member."""

    def __init__(self, groups: np.ndarray) -> None:
        self.groups = groups
        self.n_members = len(groups)
        self.move_members = np.argsort(self.groups, kind="stable").astype(np.int32)
        self.move_starts = np.arange(self.n_members + 1)
        self.move_groups = self.groups[self.move_members]
        self.max_edits = int(self.group_sizes.max())
        self.design = "partition" if len(self.group_sizes) == 1 else "hash"

    def lift(self, gain: np.ndarray) -> np.ndarray:
        in_order = (np.diff(self.move_members) > 0).all()
        return gain if in_order else gain.take(self.move_members, axis=1)

    def shares(self, chances: np.ndarray) -> np.ndarray:
        return np.bincount(self.move_members, chances)

    def slope(self, chances: np.ndarray, shares: np.ndarray, by_share: np.ndarray) -> np.ndarray:
        return by_share[self.move_members]

    def most_controlled(self, edits: np.ndarray | int) -> np.ndarray:
        sizes, n_groups = np.unique(self.group_sizes, return_counts=True)
        return np.minimum(np.asarray(edits)[..., None], sizes) @ n_groups

    def safe_edits(self, gain: np.ndarray, rhs: np.ndarray, effort: Effort) -> np.ndarray:
        levels = np.hstack(group_tails(gain, self.groups))
        return last_short_of(rhs, lambda edits: best_gain(levels, edits), self.max_edits)

    def least_gain(self, gain: np.ndarray, edits: int) -> np.ndarray:
        return gain_range(gain, self.groups, self.quotas(edits))[0]

    def blind_attack(self, edits: int) -> np.ndarray:
        return self.first_in_groups(edits)

    def edits_to_control(self, n_members: int) -> int:
        return int(self.fewest_edits(n_members))


def group_tails(gain: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """For each group, how many of its columns reach each level of gain in each constraint."""
    n_values, n_groups = int(gain.max(initial=0)) + 1, int(groups.max()) + 1
    parts = (gain.compress(groups == group, axis=1) for group in range(n_groups)) if n_groups > 1 else [gain]
    return [tails(tally(part, n_values)) for part in parts]


def gain_range(gain: np.ndarray, groups: np.ndarray, quotas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each constraint gains from exactly `quotas[j]` columns of each group j."""
    least, most = np.zeros((2, len(gain)), np.int64)
    for levels, size, quota in zip(group_tails(gain, groups), np.bincount(groups), quotas, strict=True):
        least += np.maximum(levels - (size - quota), 0).sum(axis=1)
        most += np.minimum(levels, quota).sum(axis=1)
    return least, most
