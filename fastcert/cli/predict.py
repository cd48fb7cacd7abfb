"""`fastcert predict`: a saved model's answers, each with its own certificate."""

from pathlib import Path
from typing import Any

import click

from fastcert.cli import inputs, outputs
from fastcert.files.limits import MAX_BUDGET
from fastcert.records.names import THREATS


@click.command(short_help="Predict with a saved model, and give each row's radius.")
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--r",
    "-r",
    type=click.IntRange(0, MAX_BUDGET),
    metavar="R",
    help="Regression: add the interval, from low to high, that a prediction cannot leave in R edits.",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0),
    metavar="X",
    help="Regression: add the radius within which a prediction moves by at most X.",
)
@click.option(
    "--threat",
    type=click.Choice(THREATS),
    show_default="insert-delete; modify for bootstrap",
    help="What r counts.",
)
@click.option("--encoder", metavar="NAME", help="Where the model's encoder is now, if it has moved.")
@inputs.jobs_option
@outputs.output_options()
def predict(
    model: Path,
    source: Path,
    encoder: str | None,
    jobs: int | None,
    form: str,
    output: tuple[Path, ...],
    **asked: Any,
) -> None:
    """Give each row of SOURCE its prediction, and how many edits of the training set that is sure to survive.

    MODEL comes from `fastcert train --save`, and loading it runs no code from the file. SOURCE is of the kind
    that it was trained on: a table, a folder of images or one image, an .npy, or an .npz with x_test. Labels
    are ignored. A row that cannot be read is an error.
    """
    from fastcert.ensemble.saving.model import load_model

    outputs.check_apart(output, [model, source])
    found = load_model(model, encoder=encoder, n_jobs=jobs or -1).predict_certified(source, **asked)
    notes = [*found.notices]
    if found.radius is None and found.r is None:
        notes.append("a regression's predictions are certified only with --r or --tolerance")
    outputs.deliver(found.view(), form, output, notes=notes)
