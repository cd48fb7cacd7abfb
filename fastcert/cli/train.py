"""`fastcert train`: from a table to the votes of a certifiable ensemble."""

from __future__ import annotations

import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fastcert import __version__
from fastcert.cli.cluster import cluster
from fastcert.cli.inputs import options
from fastcert.records.names import DESIGNS

_TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _check_output(context: click.Context, option: click.Parameter, path: Path) -> Path:
    if path.suffix != ".npz":
        raise click.BadParameter(f"{path} must end in .npz")
    return path


# All but `output` and `scheduler` are named as `CertifiedBaggingClassifier` names them.
ensemble_options = options(
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        required=True,
        callback=_check_output,
        help="The .npz to write.",
    ),
    click.option(
        "--members",
        "n_estimators",
        type=click.IntRange(1),
        default=50,
        show_default=True,
        help="How many members vote.",
    ),
    click.option(
        "--design",
        type=click.Choice(DESIGNS),
        default="partition",
        show_default=True,
        help="How rows are given to members.",
    ),
    click.option(
        "--share",
        "max_samples",
        type=click.FloatRange(0, 1, min_open=True),
        help="The share of the rows that each member sees, for every design but partition.",
    ),
    click.option(
        "--rankings",
        "aggregation",
        flag_value="runoff",
        default="plurality",
        help="Save each member's ranking of the classes, and decide by run-off.",
    ),
    click.option(
        "--seed",
        "random_state",
        type=click.IntRange(0),
        default=0,
        show_default=True,
        help="Fixes the hash and the members' seeds.",
    ),
    click.option(
        "--jobs",
        "-j",
        "n_jobs",
        type=click.IntRange(1),
        callback=lambda context, option, jobs: jobs or -1,
        metavar="N",
        show_default="all cores",
        help="Processes to use.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Train on the Dask cluster at this address."),
    click.option(
        "--progress/--no-progress",
        "verbose",
        default=lambda: sys.stderr.isatty(),
        help="Show a progress bar. By default, only on a terminal.",
    ),
)


@click.command(short_help="Train a certifiable ensemble on a table.")
@click.argument("table", type=_TABLE)
@click.option("--target", metavar="COLUMN", required=True, help="The column to predict.")
@click.option("--test", type=_TABLE, help="The rows to vote on. By default, a fifth of TABLE is held out.")
@click.option(
    "--model",
    type=click.Choice(["forest", "logistic", "tree"]),
    default="forest",
    show_default=True,
    help="The kind of member.",
)
@click.option("--drop", metavar="COLUMN", multiple=True, help="Leave out a column. May be repeated.")
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    help="Learn from a column that looks like row numbers or free text. May be repeated.",
)
@click.option(
    "--classes",
    metavar="A,B,...",
    help="Every class, in tie order; a row with another label is set aside. By default any label is a class, "
    "and the certificate allows for a new one.",
)
@click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, if numbers hold commas. The other one groups thousands.",
)
@click.option(
    "--multiline/--no-multiline",
    default=None,
    help="Declare that a CSV writer quoted every row of TABLE, so that cells may hold line breaks; or that "
    "no cell holds one. By default such rows are set aside.",
)
@ensemble_options
def train(
    table: Path,
    target: str,
    test: Path | None,
    model: str,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    classes: str | None,
    decimal: str | None,
    multiline: bool | None,
    output: Path,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Train an ensemble on a CSV table, and save its votes for `fastcert bound`.

    Any row of TABLE may be an attacker's. One that cannot be read is set aside and counted, and each member
    works out column types, scales and categories from its own rows. A run that was stopped goes on from where
    it was when the same command is given again.
    """
    from fastcert.ensemble.classifier import CertifiedBaggingClassifier
    from fastcert.ensemble.designs import Design
    from fastcert.ensemble.tables import load_split, table_member
    from fastcert.ensemble.tables.words import listed
    from fastcert.files.atomic import check_writable

    # Bad settings are refused before a large table is read.
    design = Design(*(settings[name] for name in ("design", "n_estimators", "max_samples", "random_state")))
    check_writable(output)
    bootstrap = design.name == "bootstrap"
    split = load_split(
        table,
        target,
        test=test,
        drop=drop,
        keep=keep,
        classes=classes.split(",") if classes else None,
        decimal=decimal,
        multiline=multiline,
        by_position=bootstrap,
    )
    for notice in split.notices:
        click.echo(notice, err=True)
    rows, tested = split.train, split.test.rows
    # A fingerprint sees which objects two frames share. In version 1's, each had its own column index.
    X, X_test = (X.set_axis(X.columns[X.columns.notna()], axis=1) for X in (rows.X, tested.X))
    ensemble = CertifiedBaggingClassifier(table_member(model), classes=split.schema.classes, **settings)
    facts = (*split.provenance.facts, ("member", model), ("trained with", f"fastcert {__version__}"))
    with cluster(scheduler), _one_line_warnings():
        ensemble.train_to_file(
            output,
            X,
            split.labels,
            # Every member reads the test rows, and categories save each from finding their distinct values.
            X_test.astype("category"),
            tested.labels,
            ids=None if tested.ids is None else tested.ids.astype(str),
            provenance=replace(split.provenance, facts=facts),
            positions=split.positions if bootstrap else None,
        )
    click.echo(
        f"Trained {ensemble.n_estimators:,} members on {len(rows.X):,} rows of {X.shape[1]:,} columns; "
        f"classes {listed(split.classes)}.\n"
        f"Saved their votes on {len(tested.X):,} {'unlabelled' if tested.labels is None else 'test'} rows "
        f"{split.test.origin}.\n"
        f"Next: fastcert bound {shlex.quote(str(output))}"
    )


@contextmanager
def _one_line_warnings() -> Iterator[None]:
    """Say each warning once, however many members give it."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for line in dict.fromkeys(str(warning.message).strip().partition("\n")[0] for warning in caught):
        click.echo(f"Warning: {line}", err=True)
