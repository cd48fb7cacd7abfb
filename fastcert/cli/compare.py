"""`fastcert compare`: saved results side by side."""

import glob
from pathlib import Path

import click

from fastcert.cli import outputs
from fastcert.cli.budgets import budgets_option


@click.command(short_help="Show saved results in one table and plot.")
@click.argument("results", metavar="[NAME=]RESULT...", nargs=-1, required=True)
@budgets_option(shown="those of the results")
@click.option("--paper", is_flag=True, help="A line for each name, a column for each r, the best in bold.")
@click.option("--samplewise", is_flag=True, help="Show the sample-wise certificates too.")
@outputs.output_options()
@outputs.plot_option
def compare(
    results: tuple[str, ...],
    budgets: list[int] | None,
    paper: bool,
    samplewise: bool,
    form: str,
    output: tuple[Path, ...],
    plot: tuple[Path, ...],
) -> None:
    """Show each RESULT, saved by `fastcert bound -o`, under its NAME or else its file's name.

    Results with one NAME are seeds of one setting, and are shown by their mean and spread. After a NAME may
    come a pattern: 'DPA=dpa-seed*.json'.
    """
    from fastcert.results import Curve, compare

    named = _named(results)
    outputs.check_apart([*output, *plot], [path for paths in named.values() for path in paths])
    curves = {name: list(map(Curve.load, paths)) for name, paths in named.items()}
    comparison = compare(curves, budgets, paper=paper, samplewise=samplewise)
    if plot:
        from fastcert.report.plot import save_plot

    writers = dict.fromkeys(outputs.PLOTS, lambda path: save_plot(path, comparison.plot))
    # A printed table says it in its own notes.
    notes = [comparison.mismatch] if comparison.mismatch and form != "table" else []
    outputs.deliver(comparison.view(), form, [*output, *plot], writers, notes=notes)


def _named(arguments: tuple[str, ...]) -> dict[str, list[Path]]:
    found = [_split(argument) for argument in arguments]
    taken = [name or paths[0].stem for name, paths in found]
    named: dict[str, dict[Path, Path]] = {}
    for (name, paths), short in zip(found, taken, strict=True):
        seeds = named.setdefault(name or (short if taken.count(short) == 1 else str(paths[0])), {})
        seeds |= {path.resolve(): path for path in paths}  # A file that is given twice is still one seed.
    return {name: list(seeds.values()) for name, seeds in named.items()}


def _split(argument: str) -> tuple[str, list[Path]]:
    """A name and a file's name may both hold `=`, so the first split that leads to a file is taken."""
    splits = [(argument[:at], argument[at + 1 :]) for at, sign in enumerate(argument) if sign == "="]
    if not splits or Path(argument).exists():
        return "", [Path(argument)]
    for name, text in splits:
        pattern = Path(text).expanduser()
        matches = [pattern] if pattern.exists() else sorted(map(Path, glob.glob(str(pattern))))  # noqa: PTH207
        if name and matches:
            return name, matches
    raise ValueError(
        f"{argument} is no file, and nor is it NAME= and then a file or a pattern that matches one"
    )
