"""`fastcert size`: how many members to train for a budget."""

from pathlib import Path
from typing import Any

import click

from fastcert.cli import inputs, outputs, train
from fastcert.cli.budgets import parse_budgets
from fastcert.files.limits import MAX_BUDGET, MAX_MEMBERS


def _sizes(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    try:
        sizes = None if text is None else parse_budgets(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    if sizes and not 1 <= sizes[0] <= sizes[-1] <= MAX_MEMBERS:
        raise click.BadParameter(f"each size must be from 1 to {MAX_MEMBERS:,}")
    return sizes


@click.command(short_help="Find how many members certify the most at a budget.")
@click.argument("source", type=train.SOURCE)
@click.option(
    "--validation",
    type=train.SOURCE,
    metavar="SOURCE",
    help="Labelled rows that no attacker wrote, or an .npz with x_test and y_test. Required.",
)
@click.option("--r", "-r", type=click.IntRange(0, MAX_BUDGET), required=True, help="The budget that matters.")
@click.option(
    "--members",
    "sizes",
    callback=_sizes,
    metavar="SIZES",
    show_default="doubling from 3r, while that helps",
    help="The sizes to try, such as 50,100,200.",
)
@train.source_options
@click.option(
    "--model", type=click.Choice(["forest", "logistic", "tree", "centroid", "ridge"]), help="As for `train`."
)
@click.option("--balance", is_flag=True, help="Balance each member's classes, and compare balanced accuracy.")
@inputs.tolerance_options
@train.processes_option
@train.progress_option
@outputs.output_options()
def size(
    source: Path,
    validation: Path | None,
    model: str | None,
    balance: bool,
    n_jobs: int,
    verbose: bool,
    form: str,
    output: tuple[Path, ...],
    **given: Any,
) -> None:
    """Train partitions of a few sizes on SOURCE, and recommend the one that certifies the most at --r.

    More members withstand more edits, but each learns from fewer rows. On embeddings, radius neighbours is
    tried too. SOURCE is read as `fastcert train` reads it.
    """
    from fastcert.ensemble.sizing import choose_size
    from fastcert.ensemble.sources import load_split
    from fastcert.ensemble.sources.members import default_model, ensemble_for

    if validation is None or (validation.samefile(source) and source.suffix.lower() != ".npz"):
        raise click.UsageError(
            "give --validation, rows that no attacker wrote; on rows held out from SOURCE, the attacker "
            "would choose the size"
        )
    outputs.check_apart(output, [source, validation])
    reading = {name: given.pop(name) for name in train.READING}
    with train.one_line_warnings():
        split = load_split(source, test=validation, progress=verbose, **reading)
        for notice in split.notices:
            click.echo(notice, err=True)
        kind, trusted = split.source, split.test.rows
        if kind.regression:
            train.refuse_for_regression(model, balance, "plurality")
        model = model or default_model(kind, balance=balance)
        embedded = kind.encoder is not None or model in ("auto", "centroid", "ridge")
        found = choose_size(
            ensemble_for(kind, model, balance=balance, n_jobs=n_jobs, verbose=verbose),
            split.train.X,
            split.labels,
            trusted.X,
            trusted.labels,
            neighbors=embedded and not (kind.columns or kind.regression) and split.unit == "row",
            keys=split.keys,
            unit=split.unit,
            metric="balanced" if balance else None,
            **given,
        )
    outputs.deliver(found.view(), form, output)
