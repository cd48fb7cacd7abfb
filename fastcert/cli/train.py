"""`fastcert train`: from a table to the votes of a certifiable ensemble."""

from __future__ import annotations

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastcert.cli.cluster import cluster
from fastcert.cli.inputs import options
from fastcert.records.names import DESIGNS

if TYPE_CHECKING:
    import pandas as pd

_HOLDOUT = 0.2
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
        help="Save each member's ranking of the classes, for --aggregation runoff.",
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
@click.option(
    "--drop", metavar="COLUMN", multiple=True, help="Leave out a column, such as an id. May be repeated."
)
@click.option(
    "--classes", metavar="A,B,...", help="Every class, in tie order. By default, those in TABLE, sorted."
)
@click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, if numbers hold commas. The other one groups thousands.",
)
@ensemble_options
def train(
    table: Path,
    target: str,
    test: Path | None,
    model: str,
    drop: tuple[str, ...],
    classes: str | None,
    decimal: str | None,
    output: Path,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Train an ensemble on a CSV table, and save its votes for `fastcert bound`.

    Each member works out column types, scales and categories from its own rows. A run that was stopped goes
    on from where it was when the same command is given again.
    """
    from fastcert.ensemble.classifier import CertifiedBaggingClassifier
    from fastcert.ensemble.tables import held_out, table_member

    if settings["design"] == "bootstrap" and test is None:
        raise ValueError(
            "a bootstrap needs --test: a modified row could leave the training set and shift the rest"
        )
    X = _read(table, decimal, needed=[target, *drop])
    y = _labels(table, X[target])
    names = [name.strip() for name in classes.split(",")] if classes else _sorted_classes(table, y)
    # A column with no name is an index, and a deletion would renumber every row after it.
    features = sorted(name for name in X if name not in (target, *drop) and not name.startswith("Unnamed: "))
    if not features:
        raise ValueError(f"{table}: no column is left to predict {target!r} from")
    if test is None:
        tested = held_out(X[features], _HOLDOUT)
        if tested.all() or not tested.any():
            raise ValueError(f"{table}: too few distinct rows to hold some out; give --test")
        X, y, X_test, y_test = X[~tested], y[~tested], X[tested], y[tested]
    else:
        X_test = _read(test, decimal, needed=features)
        y_test = _labels(test, X_test[target]) if target in X_test else None

    ensemble = CertifiedBaggingClassifier(table_member(model), classes=names, **settings)
    with cluster(scheduler):
        # Every member reads the test rows, and categories save each from finding their distinct values.
        ensemble.train_to_file(output, X[features], y, X_test[features].astype("category"), y_test)
    click.echo(
        f"Trained {ensemble.n_estimators:,} members on {len(X):,} rows of {len(features):,} columns; "
        f"classes {', '.join(names)}.\n"
        f"Saved their votes on {len(X_test):,} {'unlabelled' if y_test is None else 'test'} rows. "
        f"Next: fastcert bound {shlex.quote(str(output))}"
        + (" --aggregation runoff" if ensemble.aggregation == "runoff" else "")
    )


def _read(path: Path, decimal: str | None, needed: list[str]) -> pd.DataFrame:
    """Read every cell as text, so that no row decides the type of another."""
    from fastcert.files.tables import read_table

    table = read_table(path, as_text=True)
    if missing := [name for name in needed if name not in table]:
        shown = ", ".join(table.columns[:30]) + (", ..." if table.shape[1] > 30 else "")
        raise ValueError(f"{path}: no column is named {missing[0]!r}; it has {shown}")
    for name, cells in table.items():
        distinct = cells.drop_duplicates()
        numbers = distinct.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
        numbers = numbers.str.replace(r"^\((.*)\)$|^(.*)-$", r"-\1\2", regex=True)  # As accountants write.
        spaced = numbers.str.fullmatch(r"[-+]?\d{1,3}( \d{3})+([.,]\d+)?")  # Thousands, as in 12 500.
        numbers = numbers.mask(spaced, numbers.str.replace(" ", ""))
        numbers = numbers[numbers.str.fullmatch(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")]
        if decimal is not None:
            numbers = numbers.str.replace("," if decimal == "." else ".", "").str.replace(",", ".")
        elif 2 * len(numbers) > len(distinct) and len(unclear := numbers[numbers.str.contains(",")]):
            raise ValueError(
                f"{path}: column {name!r} holds {unclear.iloc[0]!r}; give --decimal , if that comma is the "
                "decimal mark, or --decimal . if it groups thousands"
            )
        table[name] = cells.map(
            dict(zip(distinct, numbers.combine_first(distinct)[distinct.index], strict=True))
        )
    return table


def _labels(path: Path, column: pd.Series) -> pd.Series:
    if (blank := column == "").any():
        raise ValueError(f"{path}: data row {blank.argmax() + 1} has no {column.name!r}")
    return column


def _sorted_classes(path: Path, labels: pd.Series) -> list[str]:
    from fastcert.files.limits import MAX_CLASSES

    names = labels.unique().tolist()
    if len(names) > min(MAX_CLASSES, max(20, len(labels) // 2)):
        raise ValueError(f"{path}: {labels.name!r} has {len(names):,} distinct values, too many for classes")
    names.sort()
    with suppress(ValueError):
        return sorted(names, key=float)
    return names
