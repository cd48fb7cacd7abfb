"""The rows that every method works on, after the exact reductions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import pairwise

import numpy as np

from fastcert._kernels.prune import mark_dominated
from fastcert.problem.reach import Reach
from fastcert.problem.rules import Conditions, Election


@dataclass(frozen=True)
class Rows:
    """Samples in dispute. One flips when, in one of its clauses, every row has `gain @ controlled >= need`.

    Identical samples stand here once, with a weight. The rows know nothing of the reach.
    """

    conditions: Conditions
    gain: np.ndarray
    weight: np.ndarray

    @property
    def need(self) -> np.ndarray:
        return self.conditions.need

    @property
    def n_samples(self) -> int:
        return len(self.weight)

    @cached_property
    def sample(self) -> np.ndarray:
        """Each row's place in `weight`."""
        return np.cumsum(np.diff(self.conditions.sample, prepend=-1) != 0) - 1

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each sample's rows begin, and where the last one's end."""
        return np.searchsorted(self.sample, np.arange(self.n_samples + 1))

    def surplus(self, members: np.ndarray) -> np.ndarray:
        """What `members` gain past each row's need."""
        return self.gain.take(members, axis=1).sum(axis=1, dtype=np.int32) - self.need

    def sample_surplus(self, surplus: np.ndarray) -> np.ndarray:
        """The surplus of each sample's best clause, which is that of its worst row."""
        clauses = np.minimum.reduceat(surplus, self.conditions.clause_starts[:-1])
        return np.maximum.reduceat(clauses, self.conditions.clause[self.starts[:-1]])

    def count_met(self, members: np.ndarray) -> int:
        """The weight of the samples that have a clause met by `members`."""
        return int(self.weight[self.sample_surplus(self.surplus(members)) >= 0].sum())

    def select(self, rows: np.ndarray) -> Rows:
        """The chosen rows, given in rising order, and the samples that keep any."""
        return Rows(self.conditions.select(rows), self.gain[rows], self.weight[np.unique(self.sample[rows])])

    def select_samples(self, samples: np.ndarray) -> Rows:
        return self.select(spans(self.starts, samples))

    def dominated(self, controlled: int) -> np.ndarray:
        """For each row, whether `controlled` members meet its clause only if they meet an earlier one."""
        conditions = self.conditions
        dominated = np.zeros(len(conditions.clause_starts) - 1, np.uint8)
        mark_dominated(
            self.gain, self.need, conditions.clause_starts, conditions.sample, controlled, dominated
        )
        return dominated.view(bool)[conditions.clause]


@dataclass(frozen=True)
class Dispute:
    """What is left to decide at one budget."""

    rows: Rows
    lost: np.ndarray
    """The samples that every attack flips."""
    twins: np.ndarray
    """Pairs (sample, the identical sample that stands for it in `rows`)."""


def find_dispute(election: Election, reach: Reach, contested: np.ndarray, edits: int) -> Dispute:
    """Build the rows of the `contested` samples, a batch at a time, and reduce them without loss."""
    parts, lost = zip(
        *(_prune(election, reach, batch, edits) for batch in election.batches(contested)), strict=True
    )
    names, need, opens = (
        np.concatenate([getattr(part.conditions, column) for part in parts])
        for column in ("names", "need", "opens")
    )
    gain, weight = (
        np.concatenate([part.gain for part in parts]),
        np.concatenate([part.weight for part in parts]),
    )
    del parts  # the rows can take gigabytes
    rows, twins = _merge(Rows(Conditions(names, need, opens), gain, weight))
    return Dispute(rows, np.concatenate(lost), twins)


def spans(starts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`range(starts[i], starts[i + 1])` for each of the chosen i in turn."""
    sizes = starts[chosen + 1] - starts[chosen]
    return np.arange(sizes.sum()) + np.repeat(starts[chosen + 1] - np.cumsum(sizes), sizes)


def halve_even(gain: np.ndarray, need: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve the rows whose gains are all even, and round their need up."""
    shift = _all_even(gain).astype(gain.dtype)
    return gain >> shift[:, None], (need + shift) >> shift


def _all_even(gain: np.ndarray) -> np.ndarray:
    return np.bitwise_or.reduce(gain, axis=1) & 1 == 0


def _prune(election: Election, reach: Reach, samples: np.ndarray, edits: int) -> tuple[Rows, np.ndarray]:
    controlled = int(reach.most_controlled(edits))
    conditions = election.conditions(samples, np.full(len(samples), controlled))
    gain, starts = election.gains(conditions.names), conditions.clause_starts[:-1]
    need = (conditions.need + (conditions.need & _all_even(gain))).astype(np.int32)
    always = reach.least_gain(gain, edits) >= need
    lost = np.unique(conditions.sample[starts][np.logical_and.reduceat(always, starts)])
    undecided = ~always & ~np.isin(conditions.sample, lost)

    never = np.zeros(len(need), bool)
    never[undecided] = reach.safe_edits(gain[undecided], need[undecided]) >= edits
    kept = np.flatnonzero(undecided & ~np.logical_or.reduceat(never, starts)[conditions.clause])
    conditions = Conditions(conditions.names, need, conditions.opens).select(kept)
    rows = Rows(conditions, gain[kept], np.ones(len(np.unique(conditions.sample)), np.int64))
    return rows.select(np.flatnonzero(~rows.dominated(controlled))), lost


def _merge(rows: Rows) -> tuple[Rows, np.ndarray]:
    """Keep the first of each set of identical samples."""
    heads = np.column_stack([rows.need, rows.conditions.opens])
    seen: dict[bytes, int] = {}
    first = np.empty(rows.n_samples, int)
    for sample, (start, stop) in enumerate(pairwise(rows.starts.tolist())):
        text = heads[start:stop].tobytes() + rows.gain[start:stop].tobytes()
        first[sample] = seen.setdefault(sha256(text).digest(), sample)
    kept, weight = np.unique(first, return_counts=True)
    samples = rows.conditions.sample[rows.starts[:-1]]
    twins = np.column_stack([samples, samples[first]])[first != np.arange(len(first))]
    merged = rows.select_samples(kept) if len(twins) else rows
    return Rows(merged.conditions, merged.gain, weight), twins
