"""What a certification returns: a certificate for each budget, and the curve that they form."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from fastcert.report.views import View


class Tabular:
    """A result that prints as a table. It loads `fastcert.report` only when it is shown."""

    def _view(self) -> View:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._view().table.text()

    def _repr_html_(self) -> str:
        return self._view().table.html()

    def to_markdown(self) -> str:
        return self._view().table.markdown()

    def to_latex(self) -> str:
        """A `tabular` for the booktabs package."""
        return self._view().table.latex()

    def to_frame(self) -> DataFrame:
        """A row for each budget, with counts of samples."""
        from pandas import DataFrame

        return DataFrame(self._view().records)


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
class Certificate(Tabular):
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

    def _view(self) -> View:
        from fastcert.report.views import curve_view

        return curve_view(Curve((self,)), figures=False)


@dataclass(frozen=True, repr=False)
class Curve(Tabular, Sequence[Certificate]):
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
        if r not in self.budgets:
            raise ValueError(f"this curve has no certificate for r = {r}; its budgets are {self.budgets}")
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

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the sample-wise curve, the certified curve, and the band up to the best attack."""
        from fastcert.report import plot

        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(**plot.FIGURE)
        plot.draw(ax, self)
        return ax

    def save(
        self,
        path: str | os.PathLike[str],
        votes: Any,
        labels: Any = None,
        *,
        classes: Any = None,
        groups: Any = None,
        membership: Any = None,
    ) -> None:
        """Write the file that `fastcert verify` checks. Pass what was certified, for its digest."""
        from fastcert.report import saved
        from fastcert.report.digest import digest
        from fastcert.votes import as_ballots

        ballots = as_ballots(votes, labels, classes=classes, keep_scores=self.setting.aggregation == "runoff")
        saved.check_fit(self.setting, ballots, groups, membership)
        saved.save(self, path, digest(ballots, groups, membership))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Curve:
        """Read a saved result. Loading does not check its claims."""
        from fastcert.report import saved

        return saved.load(path).curve

    def _view(self) -> View:
        from fastcert.report.views import curve_view

        return curve_view(self)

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
