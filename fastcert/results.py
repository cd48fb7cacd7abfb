"""What a certification returns: a certificate for each budget, and the curve that they form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, overload


@dataclass(frozen=True)
class Setting:
    """What was certified, and against whom."""

    metric: str
    """`accuracy` counts predictions that stay correct; `robustness`, those that stay unchanged."""
    n_samples: int
    n_members: int
    aggregation: str
    design: str
    threat: str
    breaking_point: tuple[int, int] | None
    """An interval for the least r that controls a majority of the members. None if no r does."""
    classes: tuple[str, ...] | None = None
    """Class names in tie order, where the votes were given by name."""


@dataclass(frozen=True, repr=False)
class Certificate:
    """How many predictions survive any `r` edits: `samplewise <= lower <= truth <= upper`."""

    r: int
    samplewise: int
    """The predictions that survive even an attack made for each alone."""
    lower: int
    """Proven: at least this many survive any one attack."""
    upper: int
    """The predictions that survive `attack`."""
    attack: tuple[int, ...]
    """The members that the best attack found controls."""
    attack_rows: tuple[int, ...] | None
    """Under a cover, the rows of `membership` to edit in order to control them."""
    method: str
    """The method that proved `lower`."""
    setting: Setting
    proof: Any = field(default=None, compare=False)
    """What `lower` rests on, for `fastcert verify`."""

    @property
    def n_samples(self) -> int:
        return self.setting.n_samples

    @property
    def exact(self) -> bool:
        """Whether the interval is closed, so that `lower` is the truth."""
        return self.lower == self.upper


@dataclass(frozen=True, repr=False)
class Curve(Sequence[Certificate]):
    """Certificates in order of rising budget. `curve[i]` goes by position and `curve.at(r)` by budget."""

    certificates: tuple[Certificate, ...]
    interrupted: bool = False
    """Whether Ctrl-C cut the work short. The intervals are sound all the same."""

    @overload
    def __getitem__(self, index: int) -> Certificate: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Certificate]: ...
    def __getitem__(self, index: int | slice) -> Certificate | Sequence[Certificate]:
        return self.certificates[index]

    def __len__(self) -> int:
        return len(self.certificates)

    def __iter__(self) -> Iterator[Certificate]:
        return iter(self.certificates)

    def at(self, r: int) -> Certificate:
        """The certificate for budget `r`."""
        return self[self.budgets.index(r)]

    @property
    def budgets(self) -> list[int]:
        return [certificate.r for certificate in self]

    @property
    def setting(self) -> Setting:
        return self[0].setting

    @property
    def mcr(self) -> int | None:
        """Median certified radius: the largest budget here that certifies half of the samples, if any."""
        return max((c.r for c in self if 2 * c.lower >= c.n_samples), default=None)

    @property
    def acr_lower(self) -> float:
        """A proven lower bound on the average certified radius, the sum of `lower / N` over every r >= 1."""
        steps = pairwise([0, *self.budgets])
        return sum((b - a) * c.lower for (a, b), c in zip(steps, self, strict=True)) / self.setting.n_samples

    @property
    def acr_upper(self) -> float:
        """An upper bound on the average certified radius."""
        return self._left_sum([c.upper for c in self])

    @property
    def aacr(self) -> float:
        """Approximate average certified radius: midway between the two sums of `lower / N` on the grid."""
        return (self.acr_lower + self._left_sum([c.lower for c in self], tail=False)) / 2

    def _left_sum(self, counts: list[int], *, tail: bool = True) -> float:
        """Hold each count until the next budget. With `tail`, hold the last until nothing can survive."""
        budgets, end = self.budgets, self[-1].r
        if tail and counts[-1]:
            if self.setting.breaking_point is None:
                return float("inf")
            end = max(end, self.setting.breaking_point[1])
        # Before the first budget, all that is known is that no more than every sample survives.
        edges = pairwise([0, *budgets, end])
        heights = [self.setting.n_samples, *counts]
        area = sum((b - a) * height for (a, b), height in zip(edges, heights, strict=True))
        return area / self.setting.n_samples
