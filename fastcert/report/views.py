"""What a curve, a comparison and a list of radii show."""

from dataclasses import asdict, replace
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


def curve_records(curve: Curve) -> list[dict[str, Any]]:
    parts = [curve, *curve.by_class]
    named = any(part.setting.target is not None for part in parts)
    return [
        _bounds(claim) | _context(part.setting) | ({"class": wording.target(part.setting)} if named else {})
        for part in parts
        for claim in part
    ]


def curve_document(curve: Curve) -> dict[str, Any]:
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
        "by_class": list(map(curve_document, curve.by_class)),
    }


def curve_view(curve: Curve, *, figures: bool = True) -> View:
    setting = curve.setting
    columns = ["r", "sample-wise", "certified", "best attack", *["on new data"] * bool(setting.confidence)]
    attacks = not setting.n_members
    rows = [
        [
            c.r,
            wording.amount(c.samplewise, setting),
            wording.amount(c.lower, setting),
            wording.amount(c.upper, setting, up=True),
            *([] if (future := future_share(c)) is None else [wording.fraction(future)]),
            "yes" if c.exact else "no",
            c.method,
            *[wording.attack(c, most=1)] * attacks,
        ]
        for c in curve
    ]
    notes = [wording.figures(curve)] * figures + wording.remarks(curve)
    columns += ["exact", "method", *["the attack's edits"] * attacks]
    table = Table(wording.title(setting), columns, rows, notes, terms=wording.terms(setting))
    more = (class_table(curve),) if curve.by_class else ()
    return View(table, columns_of(curve_records(curve)), lambda: curve_document(curve), more)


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
    alone = all(c.method == "samplewise" for part in curve.by_class for c in part)
    note = "These are sample-wise certificates." if alone else "Each class faces an attack of its own."
    return Table("Certified recall by class", columns, rows, [note], n_flush_left=1)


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
    table = replace(Table.by_column(title, columns, [meaning]), terms=wording.terms(setting))

    def document() -> dict[str, Any]:
        results = [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]
        return asdict(setting) | {"terms": wording.terms(setting), "results": results}

    return View(table, columns, document)
