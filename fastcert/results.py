"""What a certification returns: claims that can show, plot and save themselves."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastcert.problem.future import future_share
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim, Claims
from fastcert.records.setting import Setting
from fastcert.records.threat import ThreatModel
from fastcert.report import saved
from fastcert.report.digest import digest
from fastcert.report.view import Tabular, View
from fastcert.report.views import curve_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["Certificate", "Curve", "Setting"]


class Source(NamedTuple):
    """What a curve was certified from."""

    ballots: Ballots
    threat: ThreatModel


@dataclass(frozen=True, repr=False)
class Certificate(Tabular, Claim):
    """How many predictions survive any `r` edits: `samplewise <= lower <= truth <= upper`."""

    @property
    def future(self) -> float | None:
        """With `confidence`, a lower limit for the metric on new samples from the test set's distribution.

        It holds under every attack, for one budget and one ensemble that were chosen beforehand.
        """
        return future_share(self)

    def view(self) -> View:
        return curve_view(Claims((self,)), figures=False)


@dataclass(frozen=True, repr=False)
class Curve(Tabular, Claims[Certificate]):
    """Certificates in order of rising budget. `curve[i]` goes by position and `curve.at(r)` by budget.

    Neither end of the interval ever rises with r.
    """

    source: Source | str | None = field(default=None, compare=False)
    """The votes that it is about or, once loaded, their digest."""

    @classmethod
    def of(cls, claims: Claims[Claim], source: Source | str) -> Curve:
        certificates = tuple(Certificate(**vars(claim)) for claim in claims)
        by_class = tuple(cls.of(part, source) for part in claims.by_class)
        return cls(certificates, claims.interrupted, claims.samplewise, by_class, source)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the sample-wise curve, the certified curve, and the band up to the best attack."""
        from fastcert.report import plot  # Matplotlib is slow to import

        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(**plot.FIGURE)
        plot.draw(ax, self)
        return ax

    def save(
        self, path: str | os.PathLike[str], votes: Any = None, labels: Any = None, **description: Any
    ) -> None:
        """Write the file that `fastcert verify` checks.

        A curve knows what it is about, so only `path` is needed. Any `votes` are checked for their shape.
        """
        shape = self.setting.n_samples, self.setting.n_members
        if (
            votes is not None
            and not hasattr(votes, "columns")
            and np.shape(getattr(votes, "votes", votes))[:2] != shape
        ):
            raise ValueError(
                f"the curve is about {shape[0]:,} samples of {shape[1]:,} members, not these votes"
            )
        if self.source is None:
            raise ValueError("this curve was not made by certify, so the votes that it is about are unknown")
        saved.save(self, path, self.source if isinstance(self.source, str) else digest(*self.source))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Curve:
        """Read a saved result. Loading does not check its claims."""
        return Curve.of(*saved.load(path))

    def view(self) -> View:
        return curve_view(self)
