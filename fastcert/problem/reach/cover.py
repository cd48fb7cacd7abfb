"""Finite aggregation and bootstrap: an edit controls the members in one row of a membership matrix."""

from functools import cached_property

import numpy as np
from scipy import sparse

from fastcert._kernels.prune import mark_maximal
from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.problem.reach.base import Reach, best_gain, last_short_of, tails
from fastcert.problem.tally import tally

_LIFTED_CELLS = 1 << 22
_MOST_HOLDER_WORDS = 1 << 25
_ROWS_A_CALL = 1 << 13
_SHORTLIST = 1 << 13


class Cover(Reach):
    """The union of at most `edits` rows. A move is a row that lies in no other."""

    def __init__(self, membership: sparse.csr_array, design: str, effort: Effort) -> None:
        self.design = design
        self.max_edits, self.n_members = membership.shape
        self.move_rows = _maximal_rows(membership, effort)
        moves = membership[self.move_rows]
        self.move_starts = moves.indptr.astype(np.int64)
        self.move_members = moves.indices.astype(np.int32)
        self.move_groups = np.zeros(len(self.move_rows), np.int64)
        self.n_reachable = np.count_nonzero(np.bincount(self.move_members))
        self.matrix = moves.astype(np.min_scalar_type(3 * self.widest))

    @property
    def overlaps(self) -> bool:
        return True

    def shortlist(self, edits: int) -> Reach:
        n_kept = max(_SHORTLIST, 2 * self.n_members, 4 * edits)
        return self if self.n_moves <= n_kept else Cover(self.matrix[:n_kept], self.design, Effort())

    def edited_rows(self, moves: np.ndarray) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.move_rows[moves].tolist()))

    def most_controlled(self, edits: np.ndarray | int) -> np.ndarray:
        return np.minimum(self.move_starts[np.minimum(edits, self.n_moves)], self.n_reachable)

    def lift(self, gain: np.ndarray) -> np.ndarray:
        lifted = np.empty((len(gain), self.n_moves), self.matrix.dtype)
        for part in chunks(len(gain), 256):
            lifted[part] = (self.matrix @ gain[part].T).T
        return lifted

    def shares(self, chances: np.ndarray) -> np.ndarray:
        return -np.expm1(np.log1p(-chances) @ self._real_matrix)

    def slope(self, chances: np.ndarray, shares: np.ndarray, by_share: np.ndarray) -> np.ndarray:
        return self._real_matrix @ (by_share * (1 - shares)) / (1 - chances)

    @cached_property
    def _real_matrix(self) -> sparse.csr_array:
        return sparse.csr_array(
            (np.ones(self.matrix.nnz), self.matrix.indices, self.matrix.indptr), self.matrix.shape
        )

    def safe_edits(self, gain: np.ndarray, rhs: np.ndarray, effort: Effort) -> np.ndarray:
        members = tails(tally(gain, int(gain.max(initial=0)) + 1))
        safe = last_short_of(
            rhs, lambda edits: best_gain(members, self.most_controlled(edits)), self.max_edits
        )
        # Lifting is the costly step, and cannot save a constraint that the largest move meets alone.
        doubtful = np.flatnonzero(gain[:, self.move_members[: self.widest]].sum(axis=1) < rhs)
        if self.matrix.dtype.itemsize <= 2:
            for part in chunks(len(doubtful), max(32, _LIFTED_CELLS // self.n_moves)):
                if effort.spent:
                    break
                some = doubtful[part]
                safe[some] = np.maximum(safe[some], self._safe_by_moves(gain[some], rhs[some]))
        return safe

    def _safe_by_moves(self, gain: np.ndarray, rhs: np.ndarray) -> np.ndarray:
        """The published rule of finite aggregation: take the moves with the largest summed gain first."""
        lifted = self.lift(gain)
        levels = tails(tally(lifted, int(lifted.max(initial=0)) + 1))
        return last_short_of(rhs, lambda edits: best_gain(levels, edits), self.max_edits)

    def least_gain(self, gain: np.ndarray, edits: int) -> np.ndarray:
        return np.zeros(len(gain), np.int64)

    def blind_attack(self, edits: int) -> np.ndarray:
        greedy = self._greedy[0]
        order = np.concatenate([greedy, np.setdiff1d(np.arange(min(edits, self.n_moves)), greedy)])
        return order[:edits]

    def edits_to_control(self, n_members: int) -> int | None:
        controlled = self._greedy[1]
        return int(np.searchsorted(controlled, n_members)) if controlled[-1] >= n_members else None

    @cached_property
    def _greedy(self) -> tuple[np.ndarray, np.ndarray]:
        """Moves that each add the most members, up to a majority, and the members controlled before each."""
        holders = self.matrix.T.tocsr()
        fresh, free = np.diff(self.move_starts), np.ones(self.n_members, bool)
        moves, controlled = [], [0]
        while 2 * controlled[-1] <= self.n_members and fresh.any():
            moves.append(fresh.argmax())
            members = self.move_members[self.move_starts[moves[-1]] : self.move_starts[moves[-1] + 1]]
            members = members[free[members]]
            free[members] = False
            fresh -= np.bincount(holders[members].indices, minlength=self.n_moves)
            controlled.append(controlled[-1] + len(members))
        return np.array(moves, np.int64), np.array(controlled)


def _maximal_rows(membership: sparse.csr_array, effort: Effort) -> np.ndarray:
    """One copy of each row that lies in no other, the largest first. Out of time, the rest are all kept."""
    sizes, n_members = np.diff(membership.indptr), membership.shape[1]
    rows = np.flatnonzero(sizes)
    rows = rows[np.argsort(-sizes[rows], kind="stable")]
    ordered = membership[rows]
    starts, members = ordered.indptr.astype(np.int64), ordered.indices.astype(np.int32)
    n_blocks = 1 + min(len(rows) // 64, _MOST_HOLDER_WORDS // n_members) // 16
    holders, maximal, n_kept = (
        np.zeros((n_members, 16 * n_blocks), np.uint64),
        np.ones(len(rows), np.uint8),
        0,
    )
    for part in chunks(len(rows), _ROWS_A_CALL):
        n_kept = mark_maximal(starts[part.start : part.stop + 1], members, holders, n_kept, maximal[part])
        if effort.spent:
            break
    return rows[maximal.view(bool)]
