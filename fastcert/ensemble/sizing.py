"""How many members? Train a few sizes, and certify each on trusted validation rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier

from fastcert._runtime.arguments import as_whole
from fastcert.ensemble.bagging import Bagging
from fastcert.ensemble.neighbors import CertifiedNeighborsClassifier
from fastcert.report import wording
from fastcert.report.table import Table
from fastcert.report.view import Tabular, View, columns_of
from fastcert.results import Curve

_CLOSE = 0.005
"""Scores that differ by less than this are as good as each other."""
_MOST_SIZES = 8
_CAUTION = (
    "The validation rows must be out of the attacker's reach, or they would choose the size. Keep the size "
    "fixed from now on, since no certificate covers a new choice, and certify it on other rows."
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One ensemble that was tried.

    Attributes:
        estimator: Its settings, as an estimator that is not fitted.
        curve: Its certificates on the validation rows, from r = 0.
    """

    estimator: Any
    curve: Curve

    @property
    def n_members(self) -> int:
        """0 for radius neighbours."""
        return self.curve.setting.n_members

    @property
    def name(self) -> str:
        return wording.counted(self.n_members, "member") if self.n_members else "neighbors"


@dataclass(frozen=True, repr=False, eq=False)
class Sizing(Tabular):
    """What `choose_size` found. It prints as a table.

    Attributes:
        r: The budget that matters.
        candidates: The sizes, rising, and then any neighbours.
    """

    r: int
    candidates: tuple[Candidate, ...]
    notes: tuple[str, ...] = ()

    @property
    def best(self) -> Candidate | None:
        """The first candidate within half a point of the best at `r`. None if all certify nothing."""
        shares = [candidate.curve.at(self.r).share for candidate in self.candidates]
        pairs = zip(self.candidates, shares, strict=True)
        return next(
            (candidate for candidate, share in pairs if share and share >= max(shares) - _CLOSE), None
        )

    def view(self) -> View:
        first, best = self.candidates[0].curve, self.best
        setting, later = first.setting, first.budgets[1:]
        rows = [
            [candidate.name, *(wording.share(c.lower, setting.total) for c in candidate.curve)]
            for candidate in self.candidates
        ]
        table = Table(
            f"{wording.metric(setting)} by size, on {setting.n_samples:,} validation samples",
            ["ensemble", "clean", *(f"r = {r:,}" for r in later)],
            rows,
            [*self._advice(), *self.notes, _CAUTION],
            terms=[wording.threat(setting)],
            n_flush_left=1,
            bold=frozenset([(self.candidates.index(best), 1 + first.budgets.index(self.r))] if best else []),
        )
        records = [
            {
                "ensemble": each.name,
                "n_members": each.n_members,
                "r": c.r,
                "share": c.share,
                "recommended": each is best,
            }
            for each in self.candidates
            for c in each.curve
        ]
        chosen = best and {"ensemble": best.name, "n_members": best.n_members}
        document = {"r": self.r, "metric": setting.metric, "recommended": chosen, "notes": list(table.notes)}
        return View(table, columns_of(records), lambda: document | {"results": records})

    def _advice(self) -> list[str]:
        if (best := self.best) is None:
            return [
                f"Nothing is certified at r = {self.r:,}. That takes more than {2 * self.r:,} members, "
                "each with enough rows to learn from."
            ]
        setting, clean, held = best.curve.setting, best.curve.at(0), best.curve.at(self.r)
        said = [
            f"For r = {self.r:,}, use {best.name}: {wording.share(held.lower, setting.total)} certified, "
            f"{wording.share(clean.lower, setting.total)} clean."
        ]
        if setting.constant is not None and held.lower <= setting.constant:
            remedy = " If a rare class matters, balance the members." * (
                setting.metric == "accuracy" and setting.tolerance is None
            )
            constant = wording.share(setting.constant, setting.total)
            said.append(f"That is no better than one constant answer, which scores {constant}.{remedy}")
        sizes = [candidate for candidate in self.candidates if candidate.n_members]
        if len(sizes) > 1 and best is sizes[-1]:
            said.append("It is the largest size tried, so more members may do better still.")
        return said


def choose_size(
    estimator: Bagging,
    X: Any,
    y: ArrayLike,
    X_val: Any,
    y_val: ArrayLike | None,
    r: int,
    *,
    sizes: Iterable[int] | None = None,
    neighbors: bool | None = None,
    keys: ArrayLike | None = None,
    unit: str | None = None,
    **options: Any,
) -> Sizing:
    """Fit an ensemble at several sizes, and recommend the one that certifies the most at `r`.

    Args:
        estimator: A `CertifiedBaggingClassifier` or `CertifiedBaggingRegressor`. Where it has `max_samples`,
            that shrinks as the members grow in number, so that each row feeds as many as before.
        X: The training rows.
        y: Their labels.
        X_val: Rows that the attacker cannot edit. Certify the chosen ensemble on others.
        y_val: Their labels.
        r: The budget that matters.
        sizes: The numbers of members. By default they double from about `3 * r`, while that helps.
        neighbors: Whether to try radius neighbours too. By default, for a classifier with an encoder.
        keys: As for `fit`.
        unit: As for `fit`.
        **options: Those of `fastcert.certify`, such as a regression's `tolerance`. The `metric` is `balanced`
            by default if the members balance their classes.
    """
    if not isinstance(estimator, Bagging) or estimator.membership is not None:
        raise ValueError(
            "give a CertifiedBaggingClassifier or a CertifiedBaggingRegressor, with no membership"
        )
    if y_val is None:
        raise ValueError("the validation rows need labels")
    r, classifies = as_whole("r", r, least=0), is_classifier(estimator)
    if classifies != (options.get("tolerance") is options.get("relative_tolerance") is None):
        raise ValueError(
            "a regression needs a tolerance (--tolerance or --relative-tolerance), and classes take none"
        )
    by_row = keys is None or unit == "row"
    if neighbors and not (classifies and by_row):
        raise ValueError("neighbours are for classes, and cannot count contributors")
    if classifies and _balances(estimator) and "target" not in options:
        options["metric"] = options.get("metric") or "balanced"
    budgets, overlap = sorted({0, r // 2, r, 2 * r}), estimator.n_estimators * (estimator.max_samples or 0)

    def tried(candidate: Any, **fitting: Any) -> Candidate:
        return Candidate(
            candidate, clone(candidate).fit(X, y, **fitting).certify(X_val, y_val, budgets, **options)
        )

    candidates, notes = list[Candidate](), list[str]()
    listed = None if sizes is None else sorted({as_whole("each size", n, least=1) for n in sizes})
    if listed == []:
        raise ValueError("sizes is empty")
    for size in listed or _ladder(r, overlap or 1, len(y)):  # type: ignore[arg-type]
        sized = clone(estimator).set_params(n_estimators=size, max_samples=min(1, overlap / size) or None)
        candidates.append(tried(sized, keys=keys, unit=unit))
        if not listed and _past_the_peak([candidate.curve for candidate in candidates], r):
            break
    if neighbors or (neighbors is None and classifies and by_row and estimator.encoder is not None):
        near = CertifiedNeighborsClassifier(
            encoder=estimator.encoder, classes=estimator.get_params()["classes"]
        )
        try:
            candidates.append(tried(near, reference=X_val))
        except ValueError as error:  # The sizes took long to train, and stand without it.
            notes.append(f"Neighbours could not be tried: {error}.")
    return Sizing(r, tuple(candidates), tuple(notes))


def _balances(estimator: Bagging) -> bool:
    return any(
        str(value) in ("True", "balanced", "balanced_subsample")
        for path, value in estimator.get_params().items()
        if path.endswith(("__balance", "__class_weight"))
    )


def _ladder(r: int, overlap: float, n_rows: int) -> list[int]:
    """Doubling from a size of which r edits control a third, while a member has two rows or more."""
    if 2 * r >= n_rows:
        raise ValueError(f"no ensemble of {n_rows:,} rows can withstand {r:,} edits")
    sizes = [round(overlap * max(3 * r, 3)) << step for step in range(_MOST_SIZES)]
    return [size for size in sizes if size == sizes[0] or 2 * size <= overlap * n_rows]


def _past_the_peak(curves: Sequence[Curve], r: int) -> bool:
    """More members each see fewer rows, so they can gain at r no more than the clean score leaves."""
    *before, last = (curve.at(r).share for curve in curves)
    best = max(before, default=0)
    return 0 < best > last - _CLOSE or 0 < last > curves[-1].at(0).share - _CLOSE
