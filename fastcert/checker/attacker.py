"""The checker's own account of what edits control."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from fastcert.checker.counting import batches, by_group, levels
from fastcert.checker.verdicts import require
from fastcert.records.claims import Claim
from fastcert.records.names import OVERLAP, THREATS, UNITS
from fastcert.records.setting import Setting


class Attacker(ABC):
    """An edit makes one move in each group of moves, and a move controls some members."""

    moves: sparse.csr_array
    """Moves by members."""
    groups: np.ndarray
    """Each move's group, in rising order."""
    controlled: np.ndarray
    """For each number of edits, a number of members that no attack exceeds. More edits add nothing."""

    def __init__(self, setting: Setting) -> None:
        # Under a content hash, a modified row leaves one subset and enters another.
        moves_rows = setting.threat == "modify" and setting.design != "bootstrap" and setting.unit == "row"
        self.edits_per_r = (2 if moves_rows else 1) * (setting.overlap or 1)

    @property
    def max_edits(self) -> int:
        return len(self.controlled) - 1

    def edits(self, r: int) -> int:
        return min(r * self.edits_per_r, self.max_edits)

    def quotas(self, edits: int) -> np.ndarray:
        """The moves that `edits` make in each group."""
        return np.minimum(np.bincount(self.groups), edits)

    def short_of(self, n_members: np.ndarray) -> np.ndarray:
        """The most edits that surely control fewer than `n_members`."""
        return np.searchsorted(self.controlled, n_members) - 1

    @abstractmethod
    def safe_edits(self, gain: np.ndarray, need: np.ndarray) -> np.ndarray:
        """For each constraint, a number of edits that cannot meet it, or -1."""

    @abstractmethod
    def surely_controlled(self, edits: int) -> int:
        """The members that some attack controls."""

    @abstractmethod
    def can_make(self, claim: Claim) -> bool:
        """Whether the claim's attack is within its budget."""

    def _last_short(self, need: np.ndarray, most_gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """By bisection, the most edits for which `most_gain` stays below `need`, or -1."""
        safe = np.full(len(need), -1)
        for power in reversed(range((self.max_edits + 1).bit_length())):
            more = np.minimum(safe + 2**power, self.max_edits)
            safe = np.where(most_gain(more) < need, more, safe)
        return safe


class Quotas(Attacker):
    """A partition or hash bagging: a move is one member."""

    def __init__(self, setting: Setting, groups: np.ndarray) -> None:
        super().__init__(setting)
        n = setting.n_members
        self.group_of = np.unique(groups, return_inverse=True)[1]
        self.members = np.argsort(self.group_of, kind="stable")
        self.groups = self.group_of[self.members]
        self.moves = sparse.csr_array((np.ones(n, bool), self.members, np.arange(n + 1)))
        place_in_group = np.arange(n) - np.searchsorted(self.groups, self.groups)
        self.controlled = np.bincount(place_in_group + 1).cumsum()

    def by_move(self, gain: np.ndarray) -> np.ndarray:
        return gain.take(self.members, axis=1) if self.groups.any() else gain

    def safe_edits(self, gain: np.ndarray, need: np.ndarray) -> np.ndarray:
        counts = np.hstack([levels(part) for part in by_group(self.by_move(gain), self.groups)])
        return self._last_short(need, lambda edits: _largest(counts, edits))

    def surely_controlled(self, edits: int) -> int:
        return int(self.controlled[edits])

    def can_make(self, claim: Claim) -> bool:
        in_one_group = np.bincount(self.group_of[list(claim.attack)]).max(initial=0)
        return not claim.attack_rows and in_one_group <= self.edits(claim.r)


class Cover(Attacker):
    """Finite aggregation or a bootstrap: a move is a row of the membership that lies in no other."""

    def __init__(self, setting: Setting, membership: sparse.csr_array) -> None:
        super().__init__(setting)
        self.membership, self.moves = membership, _maximal(membership)
        self.groups = np.zeros(self.moves.shape[0], int)
        self.controlled = np.minimum(self.moves.indptr, len(np.unique(self.moves.indices))).astype(int)

    def safe_edits(self, gain: np.ndarray, need: np.ndarray) -> np.ndarray:
        by_members = levels(gain)
        safe = self._last_short(need, lambda edits: _largest(by_members, self.controlled[edits]))
        # Adding up the moves is the costly bound, and it cannot help where the largest move is enough.
        doubtful = np.flatnonzero(lift(gain, self.moves[:1])[:, 0] < need)
        for part in batches(doubtful, len(self.groups) // 8):
            safe[part] = np.maximum(safe[part], self._safe_by_moves(gain[part], need[part]))
        return safe

    def _safe_by_moves(self, gain: np.ndarray, need: np.ndarray) -> np.ndarray:
        by_moves = levels(lift(gain, self.moves))
        return self._last_short(need, lambda edits: _largest(by_moves, edits))

    def surely_controlled(self, edits: int) -> int:
        """Take the move that adds the most members, again and again."""
        holders, moves = self.moves.T.tocsr(), self.moves
        adds, taken = np.diff(moves.indptr), np.zeros(moves.shape[1], bool)
        for _ in range(edits):
            members = moves[[adds.argmax()]].indices
            if not len(members := members[~taken[members]]):
                break
            taken[members] = True
            np.subtract.at(adds, holders[members].indices, 1)
        return int(taken.sum())

    def can_make(self, claim: Claim) -> bool:
        rows = list(claim.attack_rows or ())
        require(all(0 <= row < self.membership.shape[0] for row in rows), "the attack edits no such row")
        reached = self.membership[np.unique(rows).astype(int)].indices
        return len(rows) <= claim.r * self.edits_per_r and set(claim.attack) <= set(reached.tolist())


def as_attacker(setting: Setting, groups: Any, membership: Any) -> Attacker:
    """The attacker that `setting` describes, which must be the one that the votes come with."""
    design, n = setting.design, setting.n_members
    require(setting.threat in THREATS and setting.unit in UNITS, "the threat is unknown")
    require(design != "bootstrap" or setting.threat == "modify", "a bootstrap covers modified rows only")
    has_overlap = (setting.overlap or 0) >= 1 if design == OVERLAP else setting.overlap is None
    require(has_overlap, "the overlap does not go with the design")
    unfit = f"the votes do not come with a {design} design of {n} members"
    if membership is not None:
        require(design in ("finite", "bootstrap") and groups is None, unfit)
        drawn = sparse.csr_array(membership if sparse.issparse(membership) else np.asarray(membership) != 0)
        drawn = (drawn != 0).sorted_indices()
        require(drawn.shape[1:] == (n,) and drawn.nnz, unfit)
        return Cover(setting, drawn)
    require(groups is not None or design != "hash", unfit)
    groups = np.zeros(n, int) if groups is None else np.asarray(groups)
    require(groups.shape == (n,), unfit)
    require(design == "hash" or (design in ("partition", OVERLAP) and (groups == groups[0]).all()), unfit)
    return Quotas(setting, groups)


def lift(gain: np.ndarray, moves: sparse.csr_array) -> np.ndarray:
    """Each move's gain. Adding these up counts a shared member twice, in the attacker's favour."""
    most = int(gain.max(initial=0)) * int(np.diff(moves.indptr).max())
    return np.ascontiguousarray((moves.astype(np.min_scalar_type(most)) @ gain.T).T)


def _largest(counts: np.ndarray, n: np.ndarray) -> np.ndarray:
    """From their `levels`, the sum of the `n` largest gains of each constraint."""
    return np.minimum(counts, n[:, None]).sum(axis=1)


def _maximal(membership: sparse.csr_array) -> sparse.csr_array:
    """The distinct rows that lie in no other, the largest first."""
    sizes, kept = np.diff(membership.indptr), membership[:0]
    for size in np.unique(sizes[sizes > 0])[::-1]:
        equal = membership[np.flatnonzero(sizes == size)]
        members = equal.indices.reshape(-1, size)
        rows = np.sort(np.unique(members, axis=0, return_index=True)[1])
        for larger in batches(np.arange(kept.shape[0]), kept.shape[1] // 8):
            holders = np.packbits(kept[larger].T.toarray(order="C"), axis=1)
            outside = [
                part[~np.bitwise_and.reduce(holders[members[part]], axis=1).any(axis=1)]
                for part in batches(rows, size * holders.shape[1])
            ]
            rows = np.concatenate([rows[:0], *outside])
        kept = sparse.vstack([kept, equal[rows]], format="csr")
    return kept
