"""The sampled-bagging baseline, SBag (Jia, Cao and Gong, AAAI 2021).

Its certificates are probabilistic, so they have their own type and never enter a deterministic bound.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import betainccinv, betaincinv

from fastcert._runtime.arguments import as_budgets
from fastcert.bounds.grid import covering
from fastcert.problem.tally import top_two
from fastcert.report import wording
from fastcert.report.table import Table
from fastcert.report.view import Tabular, View, columns_of
from fastcert.votes import as_ballots

_ROUNDING = 1e-10
"""Taken off every probability gap. The special functions are accurate to far less."""


@dataclass(frozen=True, repr=False, eq=False)
class SampledCurve(Tabular):
    """Sample-wise certificates that all hold together with probability `confidence`."""

    probabilistic: ClassVar[bool] = True

    budgets: tuple[int, ...]
    radii: np.ndarray
    """For each sample. -1 where the vote is too close to call, or the prediction is wrong."""
    metric: str
    n_members: int
    n_classes: int
    train_size: int
    subset_size: int
    alpha: float

    @property
    def confidence(self) -> float:
        return 1 - self.alpha

    @property
    def n_samples(self) -> int:
        return len(self.radii)

    @property
    def certified(self) -> list[int]:
        """How many samples are certified at each budget."""
        return (self.n_samples - np.searchsorted(np.sort(self.radii), self.budgets)).tolist()

    @property
    def mcr(self) -> int | None:
        """Median certified radius: the largest r that certifies half of the samples, if any."""
        radius = int(np.sort(self.radii)[self.n_samples // 2])
        return radius if radius >= 0 else None

    @property
    def acr(self) -> float:
        """Average certified radius."""
        return float(self.radii.clip(0).mean())

    def view(self) -> View:
        return _view(self)


def sampled_bagging(
    votes: Any,
    budgets: int | Iterable[int] | None = None,
    labels: Any = None,
    *,
    train_size: int,
    subset_size: int,
    alpha: float = 0.001,
    classes: Iterable[Any] | None = None,
) -> SampledCurve:
    """Certify members that were each trained on `subset_size` of `train_size` rows, drawn with replacement.

    With probability at least `1 - alpha` over those draws, no insertion, deletion or modification of up to
    `radii[i]` rows changes what the ensemble of all possible subsets predicts for sample i, for every i.

    The error is shared out among the samples and classes, so list the `classes` if the last ones appear in
    neither votes nor labels. Without `budgets`, a grid covers the curve.
    """
    for name, size in (("train_size", train_size), ("subset_size", subset_size)):
        if not isinstance(size, Integral) or not 1 <= size <= 10**12:
            raise ValueError(f"{name} must be a whole number from 1 to 10^12, not {size!r}")
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise ValueError(f"alpha must lie strictly between 0 and 1, not {alpha!r}")
    ballots = as_ballots(votes, labels, classes=classes)
    if ballots.abstain or ballots.open_classes or ballots.aggregation not in (None, "plurality"):
        raise ValueError(
            "sampled bagging is for a plurality vote without abstentions, among declared classes"
        )
    seen = max(int(array.max()) for array in (ballots.votes, ballots.labels) if array is not None)
    n_classes = max(2, seen + 1, ballots.n_classes or 0)

    # Samples with the same two counts have the same radius.
    winner, winner_votes, _, rival_votes = top_two(ballots.votes)
    base = ballots.n_members + 1
    tallies, inverse = np.unique(winner_votes.astype(np.int64) * base + rival_votes, return_inverse=True)
    level = alpha / (ballots.n_samples * n_classes)
    gaps = _probability_gaps(tallies // base, tallies % base, ballots.n_members, level)
    radii = _largest_radii(gaps - _ROUNDING, int(train_size), int(subset_size))[inverse]
    if ballots.labels is not None:
        radii[winner != ballots.labels] = -1

    if budgets is None:
        budgets = covering(int(radii.max()) + 1)
    return SampledCurve(
        budgets=tuple(sorted(set(as_budgets(budgets)))),
        radii=radii,
        metric="robustness" if ballots.labels is None else "accuracy",
        n_members=ballots.n_members,
        n_classes=n_classes,
        train_size=int(train_size),
        subset_size=int(subset_size),
        alpha=float(alpha),
    )


def _probability_gaps(winner: np.ndarray, rival: np.ndarray, n_members: int, level: float) -> np.ndarray:
    """One-sided Clopper-Pearson bounds: the winner's probability from below, less the rival's from above."""
    least = betaincinv(winner, n_members - winner + 1, level)
    most = betainccinv(rival + 1, n_members - rival, level)
    return least - np.minimum(most, 1 - least)


def _largest_radii(gaps: np.ndarray, n: int, k: int) -> np.ndarray:
    """Bisect for the largest r whose shift is below each gap, or -1. The shift at r = n is at least 2."""
    low, high = np.full(len(gaps), -1), np.full(len(gaps), n)
    while (open_ := high - low > 1).any():
        middle = (low + high + 1) // 2
        holds = _shift(middle, n, k) < gaps
        low, high = np.where(open_ & holds, middle, low), np.where(open_ & ~holds, middle, high)
    return low


def _shift(r: np.ndarray, n: int, k: int) -> np.ndarray:
    """The most that r edits move a gap: the largest (m/n)^k - 2 ((max(n, m) - r)/n)^k + 1 for |m - n| <= r.

    That rises with m up to n, and beyond n has one peak, at m = r / (1 - 2^(-1/(k - 1))).
    """
    peak = r / -np.expm1(-np.log(2) / (k - 1)) if k > 1 else r
    added = np.clip([np.floor(peak) - n, np.ceil(peak) - n], 0, r)
    # An overflow gives NaN, which is below no gap. The true shift is then about 2 or more.
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        whole, untouched = (np.exp(k * np.log1p(rows / n)) for rows in (added, added - r))
        return (whole - 2 * untouched + 1).max(axis=0)


def _view(curve: SampledCurve) -> View:
    n = curve.n_samples
    terms = [
        f"Probabilistic: all counts hold together with confidence 1 - {curve.alpha:g} over the draw of the "
        f"subsets, given {curve.n_classes} classes. They are about the ensemble of all possible subsets, "
        "which these members sample.",
        "r counts training rows inserted, deleted or modified.",
        f"This assumes that each member was trained on {curve.subset_size:,} rows drawn uniformly, "
        f"with replacement, from {curve.train_size:,}.",
    ]
    figures = (
        f"Median certified radius (MCR): {'none' if curve.mcr is None else curve.mcr}. "
        f"Average (ACR): {wording.rounded(curve.acr)}."
    )
    pairs = list(zip(curve.budgets, curve.certified, strict=True))
    title = (
        f"Probabilistic {wording.METRICS[curve.metric].lower()} (SBag): {wording.counts(n, curve.n_members)}"
    )
    table = Table(
        title, ["r", "certified"], [[r, wording.count_and_share(k, n)] for r, k in pairs], [figures, *terms]
    )

    keys = ("n_samples", "n_members", "metric", "probabilistic", "confidence", "train_size", "subset_size")
    context = {key: getattr(curve, key) for key in keys}
    results = [{"r": r, "certified": k} for r, k in pairs]
    document = context | {"terms": terms, "mcr": curve.mcr, "acr": curve.acr, "results": results}
    return View(table, columns_of([result | context for result in results]), lambda: document)
