"""Certified curves as figures."""

from __future__ import annotations

import os
from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from fastcert.files.atomic import atomic_path
from fastcert.report import wording
from fastcert.report.views import Curve, check_comparable

FIGURE: dict[str, Any] = {"figsize": (4.8, 3.3), "layout": "constrained"}
# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers survive a grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv"
_GREY = "#555555"
_BAND, _DASHED = "Up to the best attack", "Sample-wise"


def draw(ax: Axes, curve: Curve) -> None:
    """The sample-wise curve, the certified curve, and the band up to the best attack."""
    attack, certified, samplewise = _draw_curve(ax, curve, _COLOURS[0], "o", baseline=_GREY)
    _finish(ax, [curve], [(_BAND, attack), ("Certified", certified), (_DASHED, samplewise)])


def draw_comparison(ax: Axes, curves: Mapping[str, Curve]) -> None:
    check_comparable(curves)
    handles = [
        _draw_curve(ax, curve, colour, marker, baseline=colour)[1]
        for curve, colour, marker in zip(curves.values(), cycle(_COLOURS), cycle(_MARKERS), strict=False)
    ]
    key = [
        (_BAND, Patch(facecolor=_GREY, alpha=0.25)),
        (_DASHED, Line2D([], [], color=_GREY, linestyle="--", linewidth=1)),
    ]
    names = list(curves)
    if len({curve.setting.threat for curve in curves.values()}) > 1:
        names = [f"{name} ({curve.setting.threat})" for name, curve in curves.items()]
    _finish(ax, list(curves.values()), [*zip(names, handles, strict=True), *key])


def save_plot(path: str | os.PathLike[str], curves: Mapping[str, Curve]) -> None:
    """Write a figure of one curve or several, in the format that the suffix names."""
    figure = Figure(**FIGURE)
    if len(curves) == 1:
        draw(figure.subplots(), *curves.values())
    else:
        draw_comparison(figure.subplots(), curves)
    # Publishers refuse the Type 3 fonts that Matplotlib embeds by default.
    with atomic_path(path) as temporary, rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
        figure.savefig(temporary, format=Path(path).suffix[1:].lower(), dpi=300)


def _draw_curve(ax: Axes, curve: Curve, colour: str, marker: str, *, baseline: str) -> tuple[Any, Any, Any]:
    samplewise, lower, upper = (
        [100 * getattr(c, bound) / c.setting.total for c in curve]
        for bound in ("samplewise", "lower", "upper")
    )
    r = curve.budgets
    band = ax.fill_between(r, lower, upper, color=colour, alpha=0.22, linewidth=0)
    # A single budget has no line or band to show, so it needs marks.
    lone = "_" if len(curve) == 1 else ""
    ax.plot(r, upper, color=colour, linewidth=0.5, alpha=0.6, marker=lone)
    (dashed,) = ax.plot(r, samplewise, color=baseline, linestyle="--", linewidth=1, marker=lone)
    (line,) = ax.plot(
        r, lower, color=colour, linewidth=1.6, marker=marker, markersize=3, clip_on=False, zorder=3
    )
    return band, line, dashed


def _finish(ax: Axes, curves: list[Curve], legend: list[tuple[str, Any]]) -> None:
    setting = curves[0].setting
    alike = all(curve.setting.threat == setting.threat for curve in curves)
    ax.set_xlabel(f"{wording.edits(setting).capitalize() if alike else 'Training rows edited'}, $r$")
    ax.set_ylabel(f"{wording.metric(setting)} (%)", parse_math=False)
    ax.set_ylim(0, 100)
    ax.margins(x=0)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#E6E6E6", linewidth=0.6)
    ax.set_axisbelow(True)
    # Names are set afterwards: Matplotlib hides labels that start with _ and typesets those within $.
    names, handles = zip(*legend, strict=True)
    box = ax.legend(handles, ["-"] * len(names), edgecolor="none", framealpha=0.9, fontsize="small")
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False, usetex=False)
