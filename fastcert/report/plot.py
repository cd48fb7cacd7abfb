"""Certified curves as figures. Every line is a staircase, since a chord would claim what nobody proved."""

from __future__ import annotations

import io
import os
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from fastcert.files.atomic import atomic_path
from fastcert.records.setting import Setting
from fastcert.report import wording
from fastcert.report.methods import as_methods, qualified_names
from fastcert.report.staircase import Staircase
from fastcert.report.table import printable
from fastcert.report.views import Curve

PAPER = "fastcert.report.paper"
_ON_SCREEN: dict[str, Any] = {"figsize": (4.8, 3.6), "layout": "constrained"}
# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers survive a grey print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvPX*"
_GREY = "#555555"
_BAND: dict[str, Any] = {"alpha": 0.18, "linewidth": 0}
_DASHED: dict[str, Any] = {"linestyle": (0, (3, 1.5)), "linewidth": 0.9}
_ATTACK, _SAMPLEWISE, _CONSTANT = "Up to the best attack", "Sample-wise", "Best constant answer"
_MOST_MARKS = 14


def new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(**_ON_SCREEN)[1]


def draw(ax: Axes, curve: Curve, *, samplewise: bool = True, attack: bool = True, **line: Any) -> None:
    """One curve. With a label it is one of several, and its name is all that it adds to the legend."""
    alone = "label" not in line
    colour = {"color": _COLOURS[0]} if alone and not ax.lines and "c" not in line else {}
    certified = _certified(ax, [curve], {"label": "Certified"} | colour | line)
    if samplewise:
        _samplewise(ax, [curve], certified).set_label(_SAMPLEWISE if alone else "_samplewise")
    if attack:
        _attack(ax, curve, certified).set_label(_ATTACK if alone else "_attack")
    for constant in _constants(ax, [curve.setting]):
        if alone:
            constant.set_label(_CONSTANT)
        else:
            _name_in_place(ax, constant, curve)
    _finish(ax, [curve.setting])
    _legend(ax, *ax.get_legend_handles_labels())


def draw_comparison(
    ax: Axes, results: Mapping[str, Curve | Sequence[Curve]], *, samplewise: bool = True, attack: bool = True
) -> None:
    """A line for each name. A band is the range of its seeds or, if nothing has several, the open gap."""
    methods = as_methods(results)
    settings = [curve.setting for seeds in methods.values() for curve in seeds]
    seeded = len(settings) > len(methods)
    handles: list[Artist] = []
    for seeds, colour, marker in zip(methods.values(), cycle(_COLOURS), cycle(_MARKERS), strict=False):
        handles.append(certified := _certified(ax, seeds, {"color": colour, "marker": marker}))
        if samplewise:
            _samplewise(ax, seeds, certified).set(marker=marker, markerfacecolor="white", markeredgewidth=0.6)
        if attack and not seeded:
            _attack(ax, seeds[0], certified)
    key: dict[str, Artist] = {_SAMPLEWISE: Line2D([], [], color=_GREY, **_DASHED)} if samplewise else {}
    if seeded or attack:
        key["Range of the seeds" if seeded else _ATTACK] = Patch(facecolor=_GREY, **_BAND)
    key |= dict.fromkeys([_CONSTANT], lines[0]) if (lines := _constants(ax, settings)) else {}
    _finish(ax, settings)
    names = [textwrap.fill(printable(name), 44) for name in [*qualified_names(methods), *key]]
    # Names are set afterwards: Matplotlib hides labels that start with _ and typesets those within $.
    legend = _legend(ax, [*handles, *key.values()], ["-" * len(name) for name in names])
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False, usetex=False)


def save_plot(path: str | os.PathLike[str], draw_in: Callable[[Axes], object]) -> None:
    """Write a figure for one column of a paper, in the format that the suffix names."""
    with style.context(PAPER), atomic_path(path) as temporary:
        figure = Figure()
        draw_in(ax := figure.subplots())
        if legend := ax.get_legend():  # The curves keep their room, however many names there are.
            figure.set_figheight(2.15 + legend.get_window_extent().height / figure.dpi)
        figure.savefig(temporary, format=Path(path).suffix[1:].lower())


def svg(curve: Curve) -> bytes:
    """The figure for a web page. It is the same on every run, and leaves its text to the browser's fonts."""
    out = io.BytesIO()
    with style.context(["default", {"svg.fonttype": "none", "svg.hashsalt": ""}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(**_ON_SCREEN)
        draw(figure.subplots(), curve)
        figure.savefig(out, format="svg", metadata={"Date": None})
    return out.getvalue()


def _heights(seeds: Sequence[Curve], *, samplewise: bool) -> tuple[list[int], np.ndarray]:
    """The corners within every seed's range of budgets, and each seed's percentage up to each of them."""
    stairs = [Staircase(curve, samplewise=samplewise) for curve in seeds]
    first, last = min(curve[0].r for curve in seeds), max(curve[-1].r for curve in seeds)
    last = min((curve[-1].r for curve in seeds if curve[-1].lower), default=last)
    corners = sorted({r for seed in stairs for r in seed.corners if first <= r <= last})
    return corners, np.array([[100 * seed.proven(r) / seed.total for r in corners] for seed in stairs])


def _marks(corners: list[int], seeds: Sequence[Curve]) -> list[int]:
    """Which corners get a marker: budgets that were certified, but none that would crowd the one before."""
    budgets, marked = {r for curve in seeds for r in curve.budgets}, list[int]()
    for place, r in enumerate(corners):
        if r in budgets and (
            not marked or (r - corners[marked[-1]]) * _MOST_MARKS >= corners[-1] - corners[0]
        ):
            marked.append(place)
    return marked


def _certified(ax: Axes, seeds: Sequence[Curve], line: dict[str, Any]) -> Line2D:
    corners, heights = _heights(seeds, samplewise=False)
    plain: dict[str, Any] = {
        "linewidth": 1.3,
        "marker": "o",
        "markersize": 3.5,
        "markevery": _marks(corners, seeds),
    }
    chosen: dict[str, Any] = (
        plain | {"zorder": 3} | normalize_kwargs(line, Line2D) | {"drawstyle": "steps-pre"}
    )
    (drawn,) = ax.plot(corners, heights.mean(axis=0), **chosen)
    if len(seeds) > 1:
        ax.fill_between(
            corners, heights.min(axis=0), heights.max(axis=0), step="pre", color=drawn.get_color(), **_BAND
        )
    return drawn


def _samplewise(ax: Axes, seeds: Sequence[Curve], certified: Line2D) -> Line2D:
    corners, heights = _heights(seeds, samplewise=True)
    # A single budget has no line to show, so it needs a mark.
    marks: dict[str, Any] = {
        "marker": "_" * (len(corners) == 1),
        "markersize": 3.5,
        "markevery": _marks(corners, seeds),
    }
    colour = certified.get_color()
    return ax.plot(corners, heights.mean(axis=0), drawstyle="steps-pre", color=colour, **_DASHED | marks)[0]


def _attack(ax: Axes, curve: Curve, certified: Line2D) -> Artist:
    """A step stands for the whole numbers after its start, and shows the attack on the first of them."""
    corners, (lower,) = _heights([curve], samplewise=False)
    stairs, colour = Staircase(curve), certified.get_color()
    firsts = [corners[0], *(r + 1 for r in corners[:-1])]
    upper = [100 * stairs.attacked(r) / stairs.total for r in firsts]
    lone = "_" * (len(corners) == 1)
    ax.plot(corners, upper, drawstyle="steps-pre", color=colour, linewidth=0.4, alpha=0.6, marker=lone)
    return ax.fill_between(corners, lower, upper, step="pre", color=colour, **_BAND)


def _constants(ax: Axes, settings: Sequence[Setting]) -> list[Line2D]:
    """Add the lines that the axes lack for what the best constant answers score."""
    heights = {100 * s.constant / s.total for s in settings if s.constant is not None}
    heights -= {np.ravel(line.get_ydata())[0] for line in ax.lines if line.get_gid() == "constant"}
    dotted: dict[str, Any] = {"color": "black", "linestyle": (0, (1, 2)), "linewidth": 0.8, "gid": "constant"}
    return [ax.axhline(height, **dotted) for height in sorted(heights)]


def _name_in_place(ax: Axes, constant: Line2D, curve: Curve) -> None:
    """Curves fall, so there is room under their start or else over their end."""
    height = np.ravel(constant.get_ydata())[0]
    x, side = (0.02, "left") if 100 * curve[0].share > height + 25 else (0.98, "right")
    place: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points", "ha": side}
    ax.annotate(_CONSTANT, (x, height), (0, 3), fontsize="small", color=_GREY, **place)


def _finish(ax: Axes, settings: Sequence[Setting]) -> None:
    edits = {wording.edits(setting) for setting in settings}
    if not ax.get_xlabel():
        ax.set_xlabel(f"{edits.pop().capitalize() if len(edits) == 1 else 'Edits'}, $r$")
    if not ax.get_ylabel():
        metric = printable(wording.metric(settings[0]))
        label = textwrap.fill(f"{metric[:50]}{'...' * (len(metric) > 50)} (%)", 29)
        ax.set_ylabel(label, parse_math=False, usetex=False)
    if ax.get_autoscaley_on():
        ax.set_ylim(-2, 102)
    ax.margins(x=0.02)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#EBEBEB", linewidth=0.5)
    ax.set_axisbelow(True)


def _legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> Legend:
    """Below the axes, where no curve can be, if the figure's layout will make room for it there."""
    if not isinstance(ax.figure.figure.get_layout_engine(), ConstrainedLayoutEngine | TightLayoutEngine):
        return ax.legend(handles, names, edgecolor="none")
    below = ax.transAxes + ScaledTranslation(0, -3.3 * rcParams["font.size"] / 72, ax.figure.dpi_scale_trans)
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.47, 0), "bbox_transform": below}
    n_columns = 1 + (max(map(len, names), default=0) <= 22)
    return ax.legend(
        handles,
        names,
        ncols=n_columns,
        frameon=False,
        borderpad=0,
        columnspacing=1,
        handlelength=1.8,
        **place,
    )
