"""What a result claims, and the figures that follow from it. `fastcert.results` adds the ways to show it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic, TypeVar, overload

from fastcert.records.proofs import Checkable, Proof
from fastcert.records.setting import Setting


@dataclass(frozen=True)
class Claim:
    """How many predictions survive any `r` edits: `samplewise <= lower <= truth <= upper`."""

    r: int
    """The budget."""
    samplewise: int
    """The predictions that survive even an attack made for each alone."""
    lower: int
    """Proven: at least this many survive any one attack."""
    upper: int
    """The predictions that survive `attack`."""
    attack: tuple[int, ...]
    """The members that the best attack found controls."""
    attack_rows: tuple[int, ...] | None
    """With a membership, the rows of it to edit in order to control them."""
    method: str
    """The method that proved `lower`."""
    setting: Setting
    """What was certified, and against whom."""
    proof: Proof | None = field(default=None, compare=False)
    """What `lower` rests on, for `fastcert verify`."""
    checkable: Checkable | None = field(default=None, compare=False)
    """Where `lower` rests on a long search, the best bound with a proof that is quick to check."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """Each size or cap that made a method drop out or weaken."""
    inserted: tuple[tuple[int, int], ...] = ()
    """Against neighbours, the best attack's insertions as pairs (class index, rows). A new class is -1."""
    deleted: tuple[tuple[int, int], ...] = ()
    """Its deletions."""

    @property
    def n_samples(self) -> int:
        """The size of the test set."""
        return self.setting.n_samples

    @property
    def share(self) -> float:
        """The certified value of the metric, from 0 to 1."""
        return self.lower / self.setting.total

    @property
    def exact(self) -> bool:
        """Whether the interval is closed, so that `lower` is the truth."""
        return self.lower == self.upper


C = TypeVar("C", bound=Claim, covariant=True)


@dataclass(frozen=True)
class Claims(Sequence[C], Generic[C]):
    """Certificates in order of rising budget."""

    certificates: tuple[C, ...]
    interrupted: bool = False
    """Whether Ctrl-C cut the work short. The intervals are sound all the same."""
    samplewise: tuple[tuple[int, int], ...] = field(default=(), compare=False)
    """For a whole curve, the sample-wise count at every r, as pairs (r, count) where it is about to fall."""
    by_class: tuple[Claims[C], ...] = ()
    """If it was asked for, the recall of each class among the labels."""

    @overload
    def __getitem__(self, index: int) -> C: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[C]: ...
    def __getitem__(self, index: int | slice) -> C | Sequence[C]:
        return self.certificates[index]

    def __len__(self) -> int:
        return len(self.certificates)

    def __iter__(self) -> Iterator[C]:
        return iter(self.certificates)

    def at(self, r: int) -> C:
        """The certificate for budget `r`."""
        if r not in self.budgets:
            raise ValueError(f"this curve has no certificate for r = {r}; its budgets are {self.budgets}")
        return self[self.budgets.index(r)]

    @property
    def budgets(self) -> list[int]:
        """The values of r."""
        return [certificate.r for certificate in self]

    @property
    def setting(self) -> Setting:
        """What was certified, and against whom."""
        return self[0].setting

    @property
    def mcr(self) -> int | None:
        """Median certified radius: the largest budget here that certifies half of the samples, if any."""
        return max((c.r for c in self if 2 * c.lower >= c.setting.total), default=None)

    @property
    def mcr_exact(self) -> bool:
        """Whether the next budget after `mcr` was tried. If not, the median is at least `mcr`."""
        return (0 if self.mcr is None else self.mcr + 1) in self.budgets

    @property
    def acr_lower(self) -> float:
        """A proven lower bound on the average certified radius, the sum of the share over every r >= 1."""
        area = height = 0
        steps = sorted([(0, 0), *self.samplewise, *((c.r, c.lower) for c in self)], reverse=True)
        for (r, count), (before, _) in pairwise(steps):
            height = max(height, count)
            area += (r - before) * height
        return area / self.setting.total

    @property
    def acr_upper(self) -> float:
        """An upper bound on the average certified radius."""
        return self._left_sum([c.upper for c in self])

    @property
    def aacr(self) -> float:
        """Approximate average certified radius: midway between the two sums of the share on the grid."""
        right = sum((c.r - before) * c.lower for before, c in zip([0, *self.budgets], self, strict=False))
        return (right / self.setting.total + self._left_sum([c.lower for c in self], tail=False)) / 2

    def _left_sum(self, counts: list[int], *, tail: bool = True) -> float:
        """Hold each count until the next budget. With `tail`, hold the last until nothing can survive."""
        budgets, end = self.budgets, self[-1].r
        if tail and counts[-1]:
            if self.setting.breaking_point is None:
                return float("inf")
            end = max(end, self.setting.breaking_point[1])
        # Before the first budget, all that is known is that no more than every sample survives.
        edges = pairwise([0, *budgets, end])
        heights = [self.setting.total, *counts]
        area = sum((b - a) * height for (a, b), height in zip(edges, heights, strict=True))
        return area / self.setting.total
