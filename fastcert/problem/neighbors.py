"""Radius neighbours (Jia, Liu, Cao and Gong, AAAI 2022): the class with the most near training rows wins.

A row has one label, so an attack is a number of insertions and a number of deletions for each class.
"""

import numpy as np

from fastcert._runtime.chunks import chunks
from fastcert.problem.rules.election import leads
from fastcert.records.ballots import Ballots

_BATCH_CELLS = 1 << 20
_NEVER = np.iinfo(np.int64).max


class Neighbourhoods:
    """With open classes, a newcomer stands in front of the tie order, where it can do the most harm."""

    def __init__(self, ballots: Ballots, modify: bool) -> None:
        self.counts, self.shift, self.modify = ballots.votes, int(ballots.open_classes), modify
        self.n_classes, self.prediction = self.counts.shape[1] + self.shift, self.counts.argmax(axis=1)
        self.max_edits = 2 * (int(self.counts.max()) + 1)  # enough for two classes each to outnumber all
        everyone = np.arange(len(self.counts))
        self.correct = everyone >= 0 if ballots.labels is None else self.prediction == ballots.labels
        fewest = np.concatenate([self._rhs(batch).min(axis=1) for batch in self._batches(everyone)])
        # A modified row is a deletion and an insertion.
        self.radii = np.where(self.correct, (fewest - 1) // (1 + modify), -1)

    def pairs(self, samples: np.ndarray, r: int, most: int) -> tuple[np.ndarray, np.ndarray]:
        """(sample, rival, own, rhs) for each `x[rival] + x[own] >= rhs` that r edits can meet.

        Past `most` pairs, the samples with the most rivals are left out, and returned too. Nearly every
        strong attack flips those anyway.
        """
        reach, parts = r * (1 + self.modify), []
        sizes = np.concatenate([(self._rhs(batch) <= reach).sum(axis=1) for batch in self._batches(samples)])
        order = np.lexsort((-self.counts[samples, self.prediction[samples]].astype(np.int64), sizes))
        kept = np.zeros(len(samples), bool)
        kept[order[np.cumsum(sizes[order]) <= most]] = True
        for batch in self._batches(samples[kept]):
            rhs = self._rhs(batch)
            at, rival = np.nonzero(rhs <= reach)
            own = self.n_classes + self.shift + self.prediction[batch[at]]
            parts.append(np.column_stack([batch[at], rival, own, rhs[at, rival]]).astype(np.int32))
        return np.concatenate(parts), samples[~kept]

    def flips(self, samples: np.ndarray, attack: np.ndarray) -> np.ndarray:
        """Count the vote again, with each edited row near every sample that it harms."""
        inserted, deleted = attack.reshape(2, -1)
        winner = self.prediction[samples]
        removed = np.minimum(deleted[winner + self.shift], self.counts[samples, winner])
        lack = [(self._rhs(batch) - inserted).min(axis=1) for batch in self._batches(samples)]
        return np.concatenate(lack) <= removed

    def _rhs(self, samples: np.ndarray) -> np.ndarray:
        counts = np.pad(self.counts[samples].astype(np.int64), ((0, 0), (self.shift, 0)))
        winner = self.prediction[samples] + self.shift
        rhs = leads(counts, winner).clip(1)  # even where nothing is near, a newcomer takes an edit
        rhs[np.arange(len(samples)), winner] = _NEVER
        return rhs

    def _batches(self, samples: np.ndarray) -> list[np.ndarray]:
        return [samples[part] for part in chunks(len(samples), _BATCH_CELLS // self.n_classes)]
