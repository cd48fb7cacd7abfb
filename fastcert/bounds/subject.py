"""What a sweep certifies: predictions, each with a weight and a radius, and a way to bound them together."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds import grid
from fastcert.bounds.interval import Interval
from fastcert.records.claims import Claim
from fastcert.records.setting import Setting


@dataclass(frozen=True)
class Subject(ABC):
    setting: Setting
    samples: np.ndarray
    """Those that count: they are correct, and weigh something."""
    safe_edits: np.ndarray
    """For each of them."""
    weight: np.ndarray
    """For every sample."""
    edits_per_r: int
    max_edits: int
    """Past this, more edits do no more."""
    method: str

    @abstractmethod
    def tighten(self, edits: int, known: Interval, effort: Effort, *, again: bool) -> Iterator[Interval]:
        """Yield ever tighter intervals. `again` says that the fixed amount of work has been done."""

    @abstractmethod
    def with_attack(self, claim: Claim, moves: np.ndarray) -> Claim:
        """The claim, with `moves` put in the user's terms."""

    def seconds(self, edits: int) -> float:
        """The nominal time of a budget's fixed work. With 0, a sweep solves every budget, however many."""
        return 0.0

    def n_bytes(self, edits: int) -> int:
        """About the most memory that a budget takes."""
        return 0

    def covering(self) -> list[int]:
        """Round budgets that cover the curve."""
        return grid.covering(int(self.safe_edits.max(initial=0)) // self.edits_per_r + 1)

    def edits(self, r: int) -> int:
        return min(r * self.edits_per_r, self.max_edits)

    def samplewise(self, edits: int) -> int:
        values, weight_from = self._staircase
        return int(weight_from[np.searchsorted(values, edits)])

    def untried(self, edits: int) -> Interval:
        """What the radii and the empty attack give."""
        return Interval(self.samplewise(edits), self.samplewise(0), np.zeros(0, np.int64))

    @cached_property
    def _staircase(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.safe_edits, kind="stable")
        return self.safe_edits[order], np.append(
            np.cumsum(self.weight[self.samples[order]][::-1], dtype=np.int64)[::-1], 0
        )
