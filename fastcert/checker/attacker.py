"""The checker's own account of what edits reach."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from fastcert.results import Setting


class Attacker:
    def __init__(self, setting: Setting, groups: Any, membership: Any) -> None:
        n, design = setting.n_members, setting.design
        self.groups = np.zeros(n, int) if groups is None else np.unique(groups, return_inverse=True)[1]
        self.sizes = np.bincount(self.groups)
        self.membership = self.moves = None
        if membership is not None:
            self.membership = (
                np.asarray(membership.toarray() if hasattr(membership, "toarray") else membership) > 0
            )
            self.moves = _maximal(self.membership)
        allowed = (
            ("finite", "bootstrap")
            if membership is not None
            else ("hash",)
            if self.groups.any()
            else ("partition",)
        )
        if (
            design not in allowed
            or len(self.groups) != n
            or (self.moves is not None and self.moves.shape[1] != n)
        ):
            raise ValueError(f"the votes do not come with a {design} design of {n} members")
        if design == "bootstrap" and setting.threat != "modify":
            raise ValueError("a bootstrap covers modified rows only")
        self.edits_per_r = 2 if setting.threat == "modify" and design != "bootstrap" else 1
        self.max_edits = n if self.membership is None else len(self.membership)

    def edits(self, r: int) -> int:
        return min(r * self.edits_per_r, self.max_edits if self.moves is not None else int(self.sizes.max()))

    def controlled(self, edits: int) -> int:
        """No attack controls more members."""
        if self.moves is None:
            return int(np.minimum(self.sizes, edits).sum())
        return int(min(self.moves[:edits].sum(), self.moves.any(axis=0).sum()))

    def most_gain(self, gain: np.ndarray, edits: int) -> np.ndarray:
        """No attack gains more, row by row."""
        if self.moves is None:
            return most_gain(gain, self.groups, np.minimum(self.sizes, edits))
        by_members = _largest_sum(gain, self.controlled(edits))
        best = np.zeros((len(gain), 0), np.float32)
        for start in range(0, len(self.moves), 2048):
            best = np.hstack(
                [best, gain.astype(np.float32) @ self.moves[start : start + 2048].T.astype(np.float32)]
            )
            best = np.sort(best, axis=1)[:, max(0, best.shape[1] - edits) :]
        return np.minimum(by_members, best.sum(axis=1, dtype=float))

    def check_witness(self, members: tuple[int, ...], rows: tuple[int, ...] | None, edits: int) -> None:
        if len(set(members)) < len(members) or min((*members, *(rows or ())), default=0) < 0:
            raise ValueError("the attack names a member twice, or a negative number")
        if self.membership is None:
            within = np.bincount(self.groups[list(members)], minlength=1).max() <= edits
        else:
            reached = self.membership[list(rows or ())].sum(axis=0)
            within = len(rows or ()) <= edits and reached[list(members)].all()
        if not within:
            raise ValueError("the attack is over budget")


def most_gain(gain: np.ndarray, groups: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """The most that each row gains from `quotas[j]` columns of each group j."""
    most = np.zeros(len(gain), int)
    for group, quota in enumerate(quotas):
        most += _largest_sum(gain if len(quotas) == 1 else gain.compress(groups == group, axis=1), quota)
    return most


def _largest_sum(gain: np.ndarray, n: int) -> np.ndarray:
    total = np.zeros(len(gain), int)
    for level in range(int(gain.max(initial=0))):
        total += np.minimum(np.bitwise_count(np.packbits(gain > level, axis=1)).sum(axis=1, dtype=int), n)
    return total


def _maximal(membership: np.ndarray) -> np.ndarray:
    """The distinct rows that lie in no other, the largest first."""
    rows = membership[np.unique(np.packbits(membership, axis=1), axis=0, return_index=True)[1]]
    sizes, kept = rows.sum(axis=1), rows[:0]
    for size in np.unique(sizes)[::-1]:
        larger, equal = kept.T.astype(np.float32), rows[sizes == size]
        parts = np.array_split(equal, 1 + len(equal) // 1024)
        kept = np.vstack(
            [kept, *(part[(part.astype(np.float32) @ larger < size).all(axis=1)] for part in parts)]
        )
    return kept
