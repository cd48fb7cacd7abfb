"""The sentences that say what a result means. Figures are rounded to the side that keeps them true."""

from __future__ import annotations

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from math import isfinite
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastcert.results import Curve, Setting

METRICS = {"accuracy": "Certified accuracy", "robustness": "Certified robustness"}
EDITS = {"insert-delete": "training rows inserted or deleted", "modify": "training rows modified"}
_VOTES = {"plurality": "plurality vote", "runoff": "run-off election"}
_ASSUMPTIONS = {
    "partition": "the members were trained on disjoint subsets, so that an insertion or a deletion "
    "controls one member",
    "hash": "the members of each group were trained on disjoint subsets, so that an insertion or a deletion "
    "controls one member in each group",
    "finite": "each row of the membership matrix is a hash bucket, so that an insertion or a deletion "
    "controls the members that one bucket feeds",
    "bootstrap": "the membership matrix shows every row that each member drew, so that a modified row "
    "controls the members that drew it",
}
_CLASSES_SHOWN = 30


def share(count: int, total: int, *, up: bool = False) -> str:
    """A percentage, rounded down, or `up` for an upper bound."""
    hundredths = -(-10_000 * count // total) if up else 10_000 * count // total
    return f"{hundredths // 100}.{hundredths % 100:02}%"


def count_and_share(count: int, total: int, *, up: bool = False) -> str:
    return f"{count} {f'({share(count, total, up=up)})':>8}"


def rounded(value: float, *, up: bool = False) -> str:
    return str(Decimal(repr(value)).quantize(Decimal("0.01"), ROUND_CEILING if up else ROUND_FLOOR))


def counts(n_samples: int, n_members: int) -> str:
    return f"{n_samples:,} sample{'s' * (n_samples != 1)}, {n_members:,} member{'s' * (n_members != 1)}"


def title(setting: Setting, subject: str | None = None) -> str:
    size = counts(setting.n_samples, setting.n_members)
    return f"{subject or METRICS[setting.metric]}: {size}, {_VOTES[setting.aggregation]}"


def threat(setting: Setting) -> str:
    if setting.design == "bootstrap":
        return "r counts training rows modified in place. Insertions and deletions are not covered."
    rate = (
        "A modified row counts as two"
        if setting.threat == "insert-delete"
        else "Each is a deletion and an insertion"
    )
    return f"r counts {EDITS[setting.threat]}. {rate}."


def assumption(setting: Setting) -> str:
    return f"This assumes that {_ASSUMPTIONS[setting.design]}."


def interval(ends: tuple[int, int] | None) -> str:
    if ends is None:
        return "none"
    return str(ends[0]) if ends[0] == ends[1] else f"{ends[0]} to {ends[1]}"


def breaking_point(setting: Setting) -> str:
    if setting.breaking_point is None:
        return "Breaking point: none; no r controls a majority of the members."
    return f"Breaking point (the least r that controls most members): {interval(setting.breaking_point)}."


def tie_order(classes: tuple[str, ...] | None) -> list[str]:
    """The sentence on ties, where classes have names."""
    if classes is None:
        return []
    more = f", ... ({len(classes):,} classes)" if len(classes) > _CLASSES_SHOWN else ""
    return [f"Ties go to the earlier of: {', '.join(classes[:_CLASSES_SHOWN])}{more}."]


def terms(setting: Setting) -> list[str]:
    """What every deterministic result rests on."""
    return [threat(setting), assumption(setting), breaking_point(setting), *tie_order(setting.classes)]


def mcr(curve: Curve) -> str:
    if curve.mcr is None:
        return "none" if curve[0].r == 0 else "not on this grid"
    return str(curve.mcr) if curve.mcr + 1 in curve.budgets else f"at least {curve.mcr}"


def acr(curve: Curve) -> str:
    if not isfinite(curve.acr_upper):
        return f"at least {rounded(curve.acr_lower)}"
    return f"{rounded(curve.acr_lower)} to {rounded(curve.acr_upper, up=True)}"


def aacr(curve: Curve) -> str:
    """The estimate means nothing on a grid that leaves out the start of the curve."""
    if curve[0].r > 0 or len(curve) == 1:
        return "not on this grid"
    return f"{curve.aacr:.2f}" + (f" up to r = {curve[-1].r}" if curve[-1].lower else "")


def figures(curve: Curve) -> str:
    return f"Median certified radius (MCR): {mcr(curve)}. Average (ACR): {acr(curve)}. AACR: {aacr(curve)}."
