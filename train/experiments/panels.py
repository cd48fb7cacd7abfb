"""Results as the panels of a figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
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


def zoom(ax: Axes, drawn: Sequence[Curve]) -> None:
    """Leave out the last drop to zero, beside which curves that are close look the same."""
    shares = [
        100 * count / c.n_samples for curve in drawn for c in curve[:-1] for count in (c.samplewise, c.upper)
    ]
    ax.set_ylim(min(shares) - 2, max(shares) + 2)


def add_baseline(ax: Axes, name: str, budgets: Sequence[int], shares: np.ndarray) -> None:
    handles, names = legend_entries(ax)
    ax.legend(
        [*handles, *ax.plot(budgets, shares, "-.", color="#D55E00", drawstyle="steps-pre")], [*names, name]
    )


def legend_entries(ax: Axes) -> tuple[list[Artist], list[str]]:
    legend = ax.get_legend()
    assert legend is not None
    return list(filter(None, legend.legend_handles)), [text.get_text() for text in legend.get_texts()]


def gain(ax: Axes, x_label: str, found: Mapping[Any, Certificate], *, log: bool = True) -> None:
    """How far the collective bound and the best attack lie above the sample-wise bound."""
    values = sorted(found)
    samplewise, lower, upper = np.array([cells.bounds(found[value]) for value in values], float).T
    ax.plot(values, upper - samplewise, ":", color="#0072B2", label="Best attack")
    ax.plot(values, lower - samplewise, "o-", color="#0072B2", markersize=4, label="Collective")
    ax.set_xscale("log" if log else "linear")
    style(ax, x_label, "Points above sample-wise", values)
    ax.legend()


def style(ax: Axes, x_label: str, y_label: str, ticks: Sequence[float]) -> None:
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
