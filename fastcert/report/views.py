"""What a curve, a comparison and a list of radii show."""

from collections.abc import Mapping
from dataclasses import asdict
from math import isfinite
from typing import Any

import numpy as np

from fastcert.problem.future import future_share
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim, Claims
from fastcert.records.setting import Setting
from fastcert.report import wording
from fastcert.report.table import Table
from fastcert.report.view import View, columns_of
from fastcert.report.wording import share

Curve = Claims[Claim]


def _context(setting: Setting) -> dict[str, Any]:
    """The columns that let a flat row stand alone."""
    keys = ("n_samples", "n_members", "metric", "aggregation", "design", "threat", "total")
    return {key: getattr(setting, key) for key in keys}


def _bounds(claim: Claim) -> dict[str, Any]:
    keys = ("r", "samplewise", "lower", "upper", "exact", "method", "share")
    future = {"future": future_share(claim)} if claim.setting.confidence else {}
    return {key: getattr(claim, key) for key in keys} | future


def _edits(claim: Claim) -> dict[str, Any]:
    if claim.setting.n_members:
        return {}
    return {"inserted": claim.inserted, "deleted": claim.deleted, "attack_in_words": wording.attack(claim)}


def _records(curve: Curve) -> list[dict[str, Any]]:
    parts = [curve, *curve.by_class]
    named = any(part.setting.target is not None for part in parts)
    return [
        _bounds(claim) | _context(part.setting) | ({"class": wording.target(part.setting)} if named else {})
        for part in parts
        for claim in part
    ]


def _document(curve: Curve) -> dict[str, Any]:
    setting = curve.setting
    return asdict(setting) | {
        "class": wording.target(setting),
        "terms": wording.terms(setting),
        "baseline": None if setting.constant is None else setting.constant / setting.total,
        "mcr": curve.mcr,
        "mcr_exact": curve.mcr_exact,
        "acr_lower": curve.acr_lower,
        "acr_upper": curve.acr_upper if isfinite(curve.acr_upper) else None,
        "aacr": curve.aacr,
        "interrupted": curve.interrupted,
        "results": [
            _bounds(c)
            | {key: getattr(c, key) for key in ("n_samples", "attack", "attack_rows", "notes")}
            | _edits(c)
            for c in curve
        ],
        "by_class": list(map(_document, curve.by_class)),
    }


def curve_view(curve: Curve, *, figures: bool = True) -> View:
    setting = curve.setting
    columns = ["r", "sample-wise", "certified", "best attack", *["on new data"] * bool(setting.confidence)]
    rows = [
        [
            c.r,
            wording.amount(c.samplewise, setting),
            wording.amount(c.lower, setting),
            wording.amount(c.upper, setting, up=True),
            *([] if (future := future_share(c)) is None else [wording.fraction(future)]),
            "yes" if c.exact else "no",
            c.method,
        ]
        for c in curve
    ]
    notes = [wording.figures(curve)] * figures + wording.remarks(curve) + wording.terms(setting)
    table = Table(wording.title(setting), [*columns, "exact", "method"], rows, notes)
    more = (class_table(curve),) if curve.by_class else ()
    return View(table, columns_of(_records(curve)), lambda: _document(curve), more)


def class_table(curve: Curve) -> Table:
    rows = [
        [
            wording.target(part.setting),
            part.setting.total,
            *(share(c.lower, part.setting.total) for c in part),
        ]
        for part in curve.by_class
    ]
    columns = ["class", "samples", *(f"r = {r}" for r in curve.budgets)]
    return Table("Certified recall by class", columns, rows, ["Each class faces an attack of its own."])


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
        return ("" if above.r == r or above.lower == 0 else ">= ") + share(above.lower, above.setting.total)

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
            sentences + wording.tie_order(curve.setting.classes) + [wording.INTERRUPTED] * curve.interrupted
        ):
            said_of.setdefault(sentence, []).append(name)
    notes = [s if len(names) == len(curves) else f"{', '.join(names)}: {s}" for s, names in said_of.items()]
    if any(str(text).startswith(">=") for row in rows for text in row):
        notes.append("A figure after >= was proven for that result's next larger budget.")

    records = [{"name": name} | record for name, curve in curves.items() for record in _records(curve)]
    return View(
        Table(wording.METRICS[metric], ["", *curves], rows, notes),
        columns_of(records),
        lambda: {"curves": [{"name": name} | _document(curve) for name, curve in curves.items()]},
    )


def radii_view(radii: np.ndarray, predictions: np.ndarray, ballots: Ballots, setting: Setting) -> View:
    def named(indices: np.ndarray) -> list[Any]:
        return (np.array(setting.classes, object)[indices] if setting.classes else indices).tolist()

    columns: dict[str, Any] = {"sample": range(len(radii))}
    if ballots.ids is not None:
        columns["id"] = ballots.ids.tolist()
    columns["prediction"] = named(predictions)
    if ballots.labels is not None:
        columns["label"] = named(ballots.labels)
    columns["radius"] = radii.tolist()
    title = wording.title(setting, "Sample-wise radii")
    meaning = "A prediction survives any r up to its radius"
    meaning += "." if ballots.labels is None else "; -1 marks a wrong prediction."
    table = Table.by_column(title, columns, [meaning, *wording.terms(setting)])

    def document() -> dict[str, Any]:
        results = [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]
        return asdict(setting) | {"terms": wording.terms(setting), "results": results}

    return View(table, columns, document)
