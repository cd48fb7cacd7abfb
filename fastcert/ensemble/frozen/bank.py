"""Frozen members' ballots."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.ensemble.banks import Bank, Poll
from fastcert.ensemble.data import Data
from fastcert.ensemble.frozen.layout import Layout
from fastcert.ensemble.labels import Classes

_BLOCK_CELLS, _BLOCK_SAMPLES = 1 << 22, 4096


@dataclass(eq=False)
class FrozenBank(Bank):
    """A member votes for its first line with the highest score. In regression, its one score is its output.

    A line of the class `len(classes)` is an abstention.
    """

    layout: Layout
    classes: Classes
    failed: dict[int, str] = field(default_factory=dict)

    exact = True

    def __len__(self) -> int:
        return len(self.layout.sizes)

    def __getitem__(self, index: Any) -> Any:
        raise IndexError("frozen members cannot be taken one by one")

    def failures(self) -> dict[int, str]:
        return self.failed

    def votes(self, X: Data, *, ranked: bool = False, jobs: int = 1) -> Poll:
        def cast(block: slice) -> np.ndarray:
            scores = self.layout.scores(X.iloc[block] if isinstance(X, pd.DataFrame) else X[block])
            if not len(self.classes):
                return scores[:, :, 0]
            votes = self._labels[np.arange(len(self)), scores.argmax(axis=2)]
            return self._ranks(scores, votes) if ranked else votes

        cells = self.layout.width + len(self) * (self.layout.most_lines + ranked * len(self.classes))
        blocks = chunks(X.shape[0], min(_BLOCK_SAMPLES, _BLOCK_CELLS // cells))
        return Poll(np.concatenate(Effort(jobs).map(cast, blocks)), self.failed)

    @cached_property
    def _labels(self) -> np.ndarray:
        """(members, lines), filled up with abstentions."""
        labels = np.full((len(self), self.layout.most_lines), len(self.classes), self.classes.dtype)
        labels[np.arange(labels.shape[1]) < self.layout.sizes[:, 1:2]] = self.layout.labels
        return labels

    def _ranks(self, scores: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """A member's vote, then the classes that it saw by score, and then any declared others."""
        n_classes = len(self.classes)
        costs = np.full((*votes.shape, n_classes + 1), np.inf)
        costs[:, np.arange(len(self))[:, None], self._labels] = -np.nan_to_num(scores)
        np.put_along_axis(costs, votes[:, :, None], -np.inf, axis=2)
        top = self.layout.sizes[:, 1:2] if self.classes.open else n_classes - 1
        ranks = np.empty((*votes.shape, n_classes), self.classes.dtype)
        order = costs[:, :, :-1].argsort(axis=2, kind="stable")
        np.put_along_axis(ranks, order, np.maximum(top - np.arange(n_classes), 0), axis=2)
        ranks[votes == n_classes] = 0
        return ranks
