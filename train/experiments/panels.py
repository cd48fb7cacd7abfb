"""Results as the panels of a figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastcert.report.plot import draw, draw_comparison
from fastcert.results import Certificate, Curve
from train.experiments import cells
from train.experiments.ensembles import Ensemble


def curves(ax: Axes, ensemble: Ensemble, named: Mapping[str, Curve]) -> None:
    if len(named) == 1:
        draw(ax, *named.values())
    else:
        draw_comparison(ax, named)
    ax.set_title(cells.title(ensemble), fontsize="medium")


def add_baseline(ax: Axes, name: str, budgets: Sequence[int], shares: np.ndarray) -> None:
    (line,) = ax.plot(budgets, shares, ":", color="#D55E00")
    legend = ax.get_legend()
    assert legend is not None
    names = [text.get_text() for text in legend.get_texts()]
    ax.legend([*filter(None, legend.legend_handles), line], [*names, name], frameon=False, fontsize="small")


def against(
    ax: Axes, x_label: str, y_label: str, found: Mapping[Any, Certificate], *, log: bool = True
) -> None:
    values = sorted(found)
    shares = np.array([cells.bounds(found[value]) for value in values], float).T
    for name, share, line in zip(cells.BOUNDS, shares, ("--", "o-", ":"), strict=True):
        ax.plot(values, share, line, color="#0072B2", markersize=4, label=name)
    ax.set_xscale("log" if log else "linear")
    style(ax, x_label, y_label, values)
    ax.legend(frameon=False, fontsize="small")


def style(ax: Axes, x_label: str, y_label: str, ticks: Sequence[float]) -> None:
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
