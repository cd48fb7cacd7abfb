"""What each kind of result shows: a table for people, and records and a document for programs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from math import isfinite
from typing import TYPE_CHECKING, Any

from fastcert.report import wording
from fastcert.report.table import Table, to_csv
from fastcert.report.wording import count_and_share, share

if TYPE_CHECKING:
    import numpy as np

    from fastcert.baselines.sampled import SampledCurve
    from fastcert.results import Certificate, Curve, Setting

_INTERRUPTED = "The run was interrupted. Every interval holds, but some are wider than they would have been."


@dataclass(frozen=True)
class View:
    table: Table
    records: list[dict[str, Any]]
    """Flat rows, for CSV and pandas."""
    document: dict[str, Any]
    """For JSON."""

    def render(self, form: str) -> str:
        if form == "json":
            return json.dumps(self.document, allow_nan=False)
        if form == "csv":
            return to_csv(self.records)
        return {"table": self.table.text, "markdown": self.table.markdown, "latex": self.table.latex}[form]()


def _context(setting: Setting) -> dict[str, Any]:
    """The columns that let a flat row stand alone."""
    keys = ("n_samples", "n_members", "metric", "aggregation", "design", "threat")
    return {key: getattr(setting, key) for key in keys}


def _bounds(certificate: Certificate) -> dict[str, Any]:
    return {
        key: getattr(certificate, key) for key in ("r", "samplewise", "lower", "upper", "exact", "method")
    }


def curve_view(curve: Curve, *, figures: bool = True) -> View:
    setting, n = curve.setting, curve.setting.n_samples
    rows = [
        [
            c.r,
            count_and_share(c.samplewise, n),
            count_and_share(c.lower, n),
            count_and_share(c.upper, n, up=True),
            "yes" if c.exact else "no",
            c.method,
        ]
        for c in curve
    ]
    notes = [wording.figures(curve)] * figures + wording.terms(setting) + [_INTERRUPTED] * curve.interrupted
    columns = ["r", "sample-wise", "certified", "best attack", "exact", "method"]
    document = asdict(setting) | {
        "terms": wording.terms(setting),
        "mcr": curve.mcr,
        "acr_lower": curve.acr_lower,
        "acr_upper": curve.acr_upper if isfinite(curve.acr_upper) else None,
        "aacr": curve.aacr,
        "interrupted": curve.interrupted,
        "results": [
            _bounds(c) | {"n_samples": n, "attack": c.attack, "attack_rows": c.attack_rows} for c in curve
        ],
    }
    records = [_bounds(c) | _context(setting) for c in curve]
    return View(Table(wording.title(setting), columns, rows, notes), records, document)


def check_comparable(curves: Mapping[str, Curve]) -> Setting:
    """The first curve's setting. Accuracy and robustness cannot share a table or an axis."""
    (first, curve), *_ = curves.items()
    for name, other in curves.items():
        if other.setting.metric != curve.setting.metric:
            raise ValueError(
                f"{first} counts {curve.setting.metric}, but {name} counts {other.setting.metric}"
            )
    return curve.setting


def comparison_view(curves: Mapping[str, Curve]) -> View:
    """A column for each curve, and a row for each budget in any of them."""
    metric = check_comparable(curves).metric

    def cell(curve: Curve, r: int) -> str:
        # A bound proven for a larger budget holds for this one.
        above = next((c for c in curve if c.r >= r), None)
        if above is None:
            return "0.00%" if curve[-1].upper == 0 else "-"
        return ("" if above.r == r or above.lower == 0 else ">= ") + share(above.lower, above.n_samples)

    facts: dict[str, Any] = {
        "samples": lambda curve: curve.setting.n_samples,
        "members": lambda curve: curve.setting.n_members,
        "design": lambda curve: curve.setting.design,
        "aggregation": lambda curve: curve.setting.aggregation,
        "threat": lambda curve: curve.setting.threat,
        "breaking point": lambda curve: wording.interval(curve.setting.breaking_point),
        "MCR": wording.mcr,
        "ACR": wording.acr,
        "AACR": wording.aacr,
    }
    rows = [[fact, *map(get, curves.values())] for fact, get in facts.items()]
    for r in sorted({c.r for curve in curves.values() for c in curve}):
        rows.append([f"r = {r}", *(cell(curve, r) for curve in curves.values())])

    said_of: dict[str, list[str]] = {}
    for name, curve in curves.items():
        sentences = [wording.threat(curve.setting), wording.assumption(curve.setting)]
        for sentence in (
            sentences + wording.tie_order(curve.setting.classes) + [_INTERRUPTED] * curve.interrupted
        ):
            said_of.setdefault(sentence, []).append(name)
    notes = [s if len(names) == len(curves) else f"{', '.join(names)}: {s}" for s, names in said_of.items()]
    if any(str(text).startswith(">=") for row in rows for text in row):
        notes.append("A figure after >= was proven for that result's next larger budget.")

    views = {name: curve_view(curve) for name, curve in curves.items()}
    records = [{"name": name} | record for name, view in views.items() for record in view.records]
    document = {"curves": [{"name": name} | view.document for name, view in views.items()]}
    return View(Table(wording.METRICS[metric], ["", *curves], rows, notes), records, document)


def radii_view(
    radii: np.ndarray, predictions: np.ndarray, labels: np.ndarray | None, setting: Setting
) -> View:
    def named(indices: np.ndarray) -> list[Any]:
        return [setting.classes[i] for i in indices.tolist()] if setting.classes else indices.tolist()

    columns: dict[str, Any] = {"sample": range(len(radii)), "prediction": named(predictions)}
    if labels is not None:
        columns["label"] = named(labels)
    columns["radius"] = radii.tolist()
    rows = list(zip(*columns.values(), strict=True))
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    title = wording.title(setting, "Sample-wise radii")
    meaning = "A prediction survives any r up to its radius"
    meaning += "." if labels is None else "; -1 marks a wrong prediction."
    table = Table(title, list(columns), rows, [meaning, *wording.terms(setting)])
    return View(table, records, asdict(setting) | {"terms": wording.terms(setting), "results": records})


def sampled_view(curve: SampledCurve) -> View:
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
        title, ["r", "certified"], [[r, count_and_share(k, n)] for r, k in pairs], [figures, *terms]
    )

    keys = ("n_samples", "n_members", "metric", "probabilistic", "confidence", "train_size", "subset_size")
    context = {key: getattr(curve, key) for key in keys}
    results = [{"r": r, "certified": k} for r, k in pairs]
    document = context | {"terms": terms, "mcr": curve.mcr, "acr": curve.acr, "results": results}
    return View(table, [result | context for result in results], document)
