"""Certify bagging and neighbours on a frozen encoder's features, for docs/pretrained.md."""

from bisect import bisect_left
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from joblib import Memory
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from fastcert import CertifiedBaggingClassifier, CertifiedNeighborsClassifier

COLOURS = ("#56B4E9", "#0072B2", "#009E73")
NEIGHBORS_COLOUR = "#D55E00"
MOST_HELD_OUT = 2000
# A larger ensemble is slow to certify, so it gets only the table's budgets. Its MCR, and any that is large,
# is found in coarse steps.
MANY_MEMBERS, COARSE_FROM, COARSE_STEP = 1000, 1000, 25


class Study(NamedTuple):
    """What is asked of one data set."""

    sizes: dict[int, tuple[int, ...]]
    """For each budget that an ensemble is chosen for, the numbers of members to choose among."""
    columns: tuple[int, ...]
    """The budgets of the table."""
    grid: tuple[int, ...]
    """The other budgets of the figure."""


STUDIES = {
    "CIFAR-10": Study(
        {10: (100, 250, 500), 100: (1000, 2000), 500: (5000, 7500, 10_000)},
        (0, 10, 100, 500, 1000),
        (50, 200, 300, 400, 750, 1250, 1500, 1750, 2000),
    ),
    "Banking77": Study({10: (100, 150, 200), 30: (200, 300, 400)}, (0, 10, 20, 40), (5, 15, 30, 50, 60, 80)),
}


class Line(NamedTuple):
    """One classifier's certified shares, by budget."""

    name: str
    shares: dict[int, float]
    mcr: int | None


def shares(model: Any, train: tuple[Any, Any], test: tuple[Any, Any], budgets: Any, **fit: Any) -> Any:
    return {c.r: c.share for c in clone(model).fit(*train, **fit).certify(*test, r=budgets)}


def run(study: Study, data: Any, measure: Any = shares) -> list[Line]:
    """Choose sizes and thresholds on held-out training rows. Only the last line looks at the test rows."""
    train, test = (data["x_train"], data["y_train"]), (data["x_test"], data["y_test"])
    size = min(MOST_HELD_OUT, len(train[1]) // 10)
    X, X_held, y, y_held = train_test_split(*train, test_size=size, stratify=train[1], random_state=0)

    def line(name: str, model: Any, rows: tuple[Any, Any], **fit: Any) -> Line:
        large = getattr(model, "n_estimators", 0) > MANY_MEMBERS
        found = {} if large else dict(measure(model, rows, test, sorted(study.columns + study.grid), **fit))

        def falls(r: int) -> bool:
            if r not in found:
                found.update(measure(model, rows, test, [r], **fit))
            return found[r] < 0.5

        def mcr() -> int | None:
            return max((r for r in found if not falls(r)), default=None)

        for r in study.columns:
            falls(r)
        if (low := mcr()) is not None:
            high = min((r for r in found if r > low), default=2 * low)
            step = COARSE_STEP if low >= COARSE_FROM or large else 1
            bisect_left(range(low + step, high, step), True, key=falls)
        return Line(name, dict(sorted(found.items())), mcr())

    lines = []
    for r, sizes in study.sizes.items():
        models = [CertifiedBaggingClassifier("auto", size) for size in sizes]
        best = np.argmax([measure(model, (X, y), (X_held, y_held), [r])[r] for model in models])
        chosen = CertifiedBaggingClassifier("auto", sizes[best])
        lines.append(line(f"{sizes[best]:,} members, chosen for r = {r}", chosen, train))
    return [
        *lines,
        line("Neighbours, held-out reference", CertifiedNeighborsClassifier(), (X, y), reference=X_held),
        line("Neighbours, untouched", CertifiedNeighborsClassifier(), train),
    ]


def table(name: str, study: Study, lines: list[Line]) -> str:
    rows = [
        [name, *(f"r = {r:,}" for r in study.columns), "MCR"],
        ["---", *["--:"] * (len(study.columns) + 1)],
    ]
    for line in lines:
        percents = (f"{np.floor(1000 * line.shares[r] + 1e-9) / 10:.1f}%" for r in study.columns)
        rows.append([line.name, *percents, "-" if line.mcr is None else f"{line.mcr:,}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plot(results: dict[str, list[Line]]) -> Figure:
    figure = Figure((5.2 * len(results), 4.4), layout="constrained")
    for ax, (name, lines) in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True
    ):
        colours = [*COLOURS[: len(lines) - 2], NEIGHBORS_COLOUR]
        for line, colour in zip(lines[:-1], colours, strict=True):
            percents = [100 * share for share in line.shares.values()]
            ax.plot(list(line.shares), percents, color=colour, label=line.name)
        ax.set(
            title=name, xlabel="Rows inserted or deleted, r", ylabel="Certified accuracy, %", ylim=(0, 115)
        )
        ax.set_yticks(range(0, 101, 20))
        ax.grid(alpha=0.3)
        ax.legend(loc="upper right", fontsize="small")
    return figure


@click.command()
@click.option("--cifar10", type=click.Path(exists=True, dir_okay=False), help="CIFAR-10's features.")
@click.option("--banking77", type=click.Path(exists=True, dir_okay=False), help="Banking77's features.")
@click.option("--figure", type=click.Path(path_type=Path), help="Where to write the plot.")
@click.option("--runs", default="runs", show_default=True, help="Keeps certificates, to go on after a stop.")
def main(cifar10: str | None, banking77: str | None, figure: Path | None, runs: str) -> None:
    """Print the tables for .npz files of x_train, y_train, x_test and y_test."""
    paths = {name: path for name, path in zip(STUDIES, (cifar10, banking77), strict=True) if path}
    if not paths:
        raise click.UsageError("give --cifar10, --banking77 or both")
    cached, results = Memory(runs, verbose=0).cache(shares), {}
    for name, path in paths.items():
        results[name] = run(STUDIES[name], np.load(path), cached)
        click.echo(table(name, STUDIES[name], results[name]) + "\n")
    if figure:
        plot(results).savefig(figure, dpi=110)


if __name__ == "__main__":
    main()
