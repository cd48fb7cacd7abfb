"""A bank of linear members, which vote together in one exact matrix product."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from typing import Any

import numpy as np

from fastcert._kernels.directions import best_labels
from fastcert._runtime.chunks import chunks
from fastcert.ensemble.banks import Bank, Poll
from fastcert.ensemble.data import Data
from fastcert.ensemble.directions import directions, on_grid
from fastcert.ensemble.labels import Classes

_BLOCK_LINES, _BLOCK_SAMPLES = 1024, 2048


@dataclass(eq=False)
class LinearBank(Bank):
    """Each member has a line for every class that it saw, and votes for the first with the highest score.

    A line's score is `weights @ on_grid(directions(sample)) + offset`. A member abstains if it has no lines,
    and where a last line for the class `len(classes)` wins.
    """

    weights: np.ndarray
    """(lines, width) int16, from `on_grid`."""
    offsets: np.ndarray
    """(lines,) float32."""
    labels: np.ndarray
    """(lines,) int32: the class of each line, rising within a member."""
    starts: np.ndarray
    """(members + 1,) int64: where each member's lines begin, and where the last end."""
    classes: Classes

    exact = True

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        return [self[i] for i in chosen] if isinstance(chosen, range) else self._part(chosen, chosen + 1)

    def predict(self, X: Data) -> np.ndarray:
        """What a bank of one member, such as `bank[0]`, predicts. It abstains with None."""
        (votes,) = self.votes(X).ballots.T
        names = self.classes.names
        return (names if votes.max() < len(names) else np.append(names.astype(object), [None]))[votes]

    def votes(self, X: Data, *, ranked: bool = False) -> Poll:
        samples = on_grid(directions(X))
        shape = (len(samples), len(self), len(self.classes))
        ballots = np.empty(shape if ranked else shape[:2], self.classes.dtype)
        for members, part in self._parts():
            weights, read = part.weights.astype(np.float32), part._ranks if ranked else part._winners
            for block in chunks(len(samples), _BLOCK_SAMPLES):
                ballots[block, members] = read(weights @ samples[block].T)
        return Poll(ballots)

    def digests(self, X: Data) -> list[str]:
        """The weights count too: they show a change that no vote on `X` does."""
        pairs = zip(self, super().digests(X), strict=True)
        return [
            votes + sha256(one.weights.tobytes() + one.offsets.tobytes()).hexdigest() for one, votes in pairs
        ]

    def _part(self, first: int, last: int) -> "LinearBank":
        lines = slice(self.starts[first], self.starts[last])
        starts = self.starts[first : last + 1] - lines.start
        return LinearBank(self.weights[lines], self.offsets[lines], self.labels[lines], starts, self.classes)

    def _parts(self) -> Iterator[tuple[slice, "LinearBank"]]:
        """Runs of members whose scores fit in the processor's cache."""
        filled = (self.starts[:-1] + np.arange(len(self))) // _BLOCK_LINES
        for first, last in pairwise([*np.unique(filled, return_index=True)[1], len(self)]):
            yield slice(first, last), self._part(first, last)

    def _winners(self, scores: np.ndarray) -> np.ndarray:
        shape = len(self), scores.shape[1]
        winners = np.full(shape, len(self.classes), np.int32)
        best_labels(scores, self.offsets, self.labels, self.starts, np.full(shape, -np.inf, "f"), winners)
        return winners.astype(self.classes.dtype).T

    def _ranks(self, scores: np.ndarray) -> np.ndarray:
        n_samples, n_classes = scores.shape[1], len(self.classes)
        ranks = np.zeros((len(self), n_samples, n_classes), self.classes.dtype)
        abstains = self._winners(scores) == n_classes
        scores += self.offsets[:, None]
        for member, (first, last) in zip(ranks, pairwise(self.starts), strict=True):
            seen = self.labels[first:last][self.labels[first:last] < n_classes]
            top = len(seen)
            if not self.classes.open:  # The classes that it never saw come last, in tie order.
                unseen, top = np.delete(np.arange(n_classes), seen), n_classes - 1
                member[:, unseen] = np.arange(len(unseen))[::-1]
            order = np.argsort(-scores[first : first + len(seen)].T, axis=1, kind="stable")
            np.put_along_axis(member, seen[order], top - np.arange(len(seen)), axis=1)
        ranks[abstains.T] = 0
        return ranks.swapaxes(0, 1)
