"""What a certification returns: claims that can show, plot and save themselves."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastcert._runtime.arguments import as_budgets
from fastcert.problem.future import future_share
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim, Claims
from fastcert.records.names import MEDIAN, NEIGHBORS
from fastcert.records.setting import Setting
from fastcert.records.threat import ThreatModel
from fastcert.report import saved
from fastcert.report.comparison import Compared
from fastcert.report.digest import digest
from fastcert.report.evidence import Evidence, has_classes
from fastcert.report.explanation import Explanation, explain
from fastcert.report.methods import as_methods
from fastcert.report.view import Tabular, View
from fastcert.report.views import curve_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["Certificate", "Comparison", "Curve", "Explanation", "Setting", "compare"]

_MOST_CLASSES_ON_A_PAGE = 100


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

    def plot(
        self, ax: Axes | None = None, *, samplewise: bool = True, attack: bool = True, **line: Any
    ) -> Axes:
        """Draw the certified curve in steps, so that it never shows more than is proven.

        Args:
            ax: Where to draw. By default, in a new figure.
            samplewise: Also draw the sample-wise curve, dashed.
            attack: Also draw the band up to the best attack.
            **line: What `Axes.plot` takes, such as `label`, `color` and `linestyle`.
        """
        from fastcert.report import plot  # Matplotlib is slow to import

        ax = ax or plot.new_axes()
        plot.draw(ax, self, samplewise=samplewise, attack=attack, **line)
        return ax

    def explain(self, r: int | None = None) -> Explanation:
        """Why the certificate is no higher, and which members, classes and samples fall first.

        Args:
            r: One of the curve's budgets. By default, the last before the curve has fallen by half.
        """
        if not isinstance(self.source, Source):
            raise ValueError("a saved result does not hold its votes; certify them again to explain it")
        return explain(Evidence(self, *self.source), r)

    def save(
        self, path: str | os.PathLike[str], votes: Any = None, labels: Any = None, **description: Any
    ) -> None:
        """Write the file that `fastcert verify` checks.

        A path such as `report.html` gets a page for a reviewer, which holds the proofs too. The votes that
        its command verifies are written beside it, to `report.votes.npz`.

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
        if Path(path).suffix.lower() != ".html":
            saved.save(self, path, self.source if isinstance(self.source, str) else digest(*self.source))
            return
        beside = Path(path).with_suffix(".votes.npz")
        if isinstance(self.source, Source):
            _save_source(beside, self.source, self.setting)
        save_page(path, self, beside)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Curve:
        """Read a saved result. Loading does not check its claims."""
        return Curve.of(*saved.load(path))

    def view(self) -> View:
        return curve_view(self)


def save_page(
    path: str | os.PathLike[str], curve: Curve, votes: Path, flags: Sequence[str] = (), r: int | None = None
) -> None:
    """Write the page for a reviewer. Its command reads `votes` with `flags`, and its claim is at `r`."""
    from fastcert.report.page import write_page

    if not isinstance(curve.source, Source):
        write_page(path, curve, str(curve.source), None, votes, flags)
        return
    evidence = Evidence(curve, *curve.source)
    claims: Claims[Claim] = curve
    if not curve.by_class and has_classes(curve.source.ballots, _MOST_CLASSES_ON_A_PAGE):
        claims = Claims(curve.certificates, curve.interrupted, curve.samplewise, evidence.recalls())
    write_page(path, claims, digest(*curve.source), explain(evidence, r), votes, flags)


def _save_source(path: Path, source: Source, setting: Setting) -> None:
    from fastcert.files.npz import save_votes

    ballots, threat = source
    key = {MEDIAN: "predictions", NEIGHBORS: "counts"}.get(setting.aggregation, "votes")
    of_ballots = ("scores", "labels", "classes", "abstain", "open_classes", "ids")
    of_threat = ("design", "groups", "membership", "overlap", "unit")
    parts = {name: getattr(ballots, name) for name in of_ballots} | {
        name: getattr(threat, name) for name in of_threat
    }
    parts[key] = ballots.votes
    save_votes(path, aggregation=setting.aggregation, provenance=ballots.provenance, **parts)


@dataclass(frozen=True, repr=False)
class Comparison(Compared):
    """Results side by side, from `compare`. It prints as a table, and has the other forms of a `Curve`."""

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each certified curve. With several seeds it is their mean, in a band that holds them all."""
        from fastcert.report import plot

        ax = ax or plot.new_axes()
        plot.draw_comparison(ax, self.methods, samplewise=self.samplewise, attack=not self.paper)
        return ax


def compare(
    results: Mapping[str, Curve | Sequence[Curve]],
    budgets: Iterable[int] | None = None,
    *,
    paper: bool = False,
    samplewise: bool = False,
) -> Comparison:
    """Put results in one table and plot. Their claims are not checked.

    Args:
        results: By name, a curve, or a list of curves that are seeds of one setting.
        budgets: The values of r in the table. By default all, or for a paper as many as fit a page.
        paper: A line for each name and a column for each budget, with the best in bold.
        samplewise: Show the sample-wise certificates too.

    Raises:
        ValueError: If the metrics differ, or the curves of one name differ in their settings.
    """
    return Comparison(
        as_methods(results), None if budgets is None else as_budgets(budgets), paper, samplewise
    )
