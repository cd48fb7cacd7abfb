"""`fastcert train`: from a table, a folder of images or arrays to the votes of a certifiable ensemble."""

from __future__ import annotations

import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from fastcert import __version__
from fastcert.cli.cluster import cluster
from fastcert.cli.inputs import options
from fastcert.cli.outputs import check_apart
from fastcert.files.atomic import check_writable
from fastcert.records.names import DESIGNS

if TYPE_CHECKING:
    from fastcert.ensemble.sources import Split

_FILE = click.Path(dir_okay=False, path_type=Path)
SOURCE = click.Path(exists=True, path_type=Path)
_NOT_FOR_NEIGHBORS = (
    "contributor",
    "balance",
    "n_estimators",
    "design",
    "max_samples",
    "membership",
    "n_averaged",
    "member_seed",
    "aggregation",
    "scheduler",
)


def _check_output(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix != ".npz":
        raise click.BadParameter(f"{path} must end in .npz")
    return path


def _output_option(*, required: bool) -> Any:
    return click.option(
        "-o",
        "--output",
        type=_FILE,
        required=required,
        callback=_check_output,
        help="The .npz of votes to write.",
    )


processes_option = click.option(
    "--jobs",
    "-j",
    "n_jobs",
    type=click.IntRange(1),
    callback=lambda context, option, jobs: jobs or -1,
    metavar="N",
    show_default="all cores",
    help="Processes to use.",
)
progress_option = click.option(
    "--progress/--no-progress",
    "verbose",
    default=lambda: sys.stderr.isatty(),
    help="Show a progress bar. By default, only on a terminal.",
)
# All but `scheduler` are named as `CertifiedBaggingClassifier` names them.
_member_options = options(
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
        "--boost",
        "n_averaged",
        type=click.IntRange(1),
        default=1,
        metavar="N",
        help="Make each member the average of N models of its rows, each with its own seed (boosted DPA).",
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
        "--member-seed",
        type=click.IntRange(0),
        metavar="N",
        help="Fixes the members' seeds instead, and leaves their rows to --seed.",
    ),
    processes_option,
    click.option("--scheduler", metavar="ADDRESS", help="Train on the Dask cluster at this address."),
    progress_option,
)
ensemble_options = options(_output_option(required=True), _member_options)


# Named as `sources.options.Options` names them.
source_options = options(
    click.option("--target", metavar="COLUMN", help="The column of a table to predict."),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="By default, a target with many different numbers is for regression.",
    ),
    click.option("--text", metavar="COLUMN", help="The column of a table that holds free text."),
    click.option(
        "--encoder",
        metavar="NAME",
        help="A Hugging Face model, by name or folder, that turns the images or the text into features. "
        "It is trusted.",
    ),
    click.option(
        "--contributor",
        metavar="COLUMN",
        help="The column, or the array of an .npz, that says who wrote each row. Budgets then count "
        "contributors, however many rows each writes. A row without one is set aside.",
    ),
    click.option("--drop", metavar="COLUMN", multiple=True, help="Leave out a column. May be repeated."),
    click.option(
        "--keep",
        metavar="COLUMN",
        multiple=True,
        help="Learn from a column that looks like row numbers or free text. May be repeated.",
    ),
    click.option(
        "--classes",
        metavar="A,B,...",
        callback=lambda context, option, names: names.split(",") if names else None,
        help="Every class, in tie order; a row with another label is set aside. By default any label is a "
        "class, and the certificate allows for a new one.",
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, if numbers hold commas. The other one groups thousands.",
    ),
    click.option(
        "--multiline/--no-multiline",
        default=None,
        help="Declare that a CSV writer quoted every row of the table, so that cells may hold line breaks; "
        "or that no cell holds one. By default such rows are set aside.",
    ),
)
READING = (
    "target",
    "task",
    "text",
    "encoder",
    "contributor",
    "drop",
    "keep",
    "classes",
    "decimal",
    "multiline",
)


@click.command(short_help="Train a certifiable ensemble on a table, images or arrays.")
@click.argument("source", type=SOURCE)
@click.option(
    "--test",
    type=SOURCE,
    metavar="SOURCE",
    help="The rows to vote on. By default an .npz's x_test, or else a fifth of SOURCE is held out.",
)
@source_options
@click.option(
    "--model",
    type=click.Choice(["forest", "logistic", "tree", "centroid", "ridge", "neighbors"]),
    help="The kind of member. By default, for text or with --encoder, a centroid or a ridge as each member's "
    "rows allow; for text beside other columns or with --balance, logistic; "
    "otherwise a forest. A regression takes forest, tree or ridge.",
)
@click.option("--balance", is_flag=True, help="Give each class the same weight inside each member.")
@click.option(
    "--similarity",
    type=click.FloatRange(-1, 1),
    metavar="X",
    help="For neighbors, the least cosine at which a row votes. By default it is chosen on the test rows.",
)
@_output_option(required=False)
@click.option(
    "--save", type=_FILE, metavar="MODEL", help="Write the ensemble itself, for `fastcert predict`."
)
@_member_options
@click.option(
    "--membership",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A design of your own, with a column for each member: rows for --design bootstrap, or hash buckets "
    "for --design finite.",
)
def train(
    source: Path,
    test: Path | None,
    model: str | None,
    balance: bool,
    similarity: float | None,
    output: Path | None,
    save: Path | None,
    scheduler: str | None,
    **settings: Any,
) -> None:
    """Train an ensemble on SOURCE, and save its votes for `fastcert bound`, or itself, or both.

    SOURCE is a CSV table, a folder of images with a subfolder for each class, or an .npz with x_train and
    y_train. Any row of it may be an attacker's. One that cannot be read is set aside and counted, and nothing
    is fitted on more than one member's rows. Without --save, a run that was stopped goes on from where it was
    when the same command is given again.
    """
    from fastcert.ensemble.designs import as_design
    from fastcert.ensemble.sources import load_split
    from fastcert.ensemble.sources.members import default_model
    from fastcert.ensemble.tables.words import listed
    from fastcert.files.reader import read_membership

    # Bad settings are refused before a large source is read.
    _refuse_unused(_NOT_FOR_NEIGHBORS if model == "neighbors" else ("similarity",), model)
    settings["membership"] = settings["membership"] and read_membership(settings["membership"])
    described = "design", "n_estimators", "max_samples", "random_state", "membership"
    settings["n_estimators"] = as_design(*(settings[name] for name in described)).n_members
    _check_files(output, save, [source, test or source])
    reading = {name: settings.pop(name) for name in READING}
    with one_line_warnings():
        split = load_split(
            source,
            test=test,
            by_position=settings["design"] == "bootstrap",
            progress=settings["verbose"],
            **reading,
        )
        for notice in split.notices:
            click.echo(notice, err=True)
        if split.source.regression:
            refuse_for_regression(model, balance, settings["aggregation"])
        if model == "neighbors":
            done = _count_neighbors(split, similarity, output, save)
        else:
            with cluster(scheduler):
                done = _train_members(
                    split,
                    model or default_model(split.source, balance=balance),
                    balance,
                    output,
                    save,
                    settings,
                )
    tested, regression = split.test.rows, split.source.regression
    task = "regression by their median" if regression else f"classes {listed(split.classes)}"
    click.echo(
        f"{done} {len(split.train):,} rows of {split.train.X.shape[1]:,} "
        f"{'features' if split.source.raw else 'columns'}; {task}."
    )
    rows = f"{len(tested):,} {'unlabelled' if tested.labels is None else 'test'} rows {split.test.origin}"
    if output:
        click.echo(
            f"Saved their votes on {rows}.\n"
            f"Next: fastcert bound {shlex.quote(str(output))}{' --relative-tolerance 0.1' * regression}"
        )
    elif split.test.cut:
        click.echo(f"The model did not learn from the {rows}; -o saves the votes on them.")
    if save:
        command = f"fastcert predict {shlex.quote(str(save))} SOURCE{' --r 1' * regression}"
        click.echo(f"Saved the model. To use it: {command}")


def _check_files(output: Path | None, save: Path | None, sources: list[Path]) -> None:
    if not (paths := [path for path in (output, save) if path]):
        raise click.UsageError(
            "give -o VOTES.npz (--output) for the votes, --save MODEL for the model, or both"
        )
    if output and save and output.resolve() == save.resolve():
        raise click.UsageError("-o and --save name the same file")
    check_apart(paths, sources)
    for path in paths:
        check_writable(path)


def _refuse_unused(names: tuple[str, ...], model: str | None) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(
                f"{option.opts[0]} is {'not' if model == 'neighbors' else 'only'} for --model neighbors"
            )


def refuse_for_regression(model: str | None, balance: bool, aggregation: str) -> None:
    given = {
        f"--model {model}": model in ("logistic", "centroid", "neighbors"),
        "--balance": balance,
        "--rankings": aggregation == "runoff",
    }
    for option in filter(given.get, given):
        raise ValueError(
            f"{option} is for classes, but this is a regression; drop it, or give --task classification"
        )


def _train_members(
    split: Split, model: str, balance: bool, output: Path | None, save: Path | None, settings: dict[str, Any]
) -> str:
    from fastcert.ensemble.sources.members import ensemble_for

    if settings["n_averaged"] > 1 and model not in ("forest", "tree"):
        raise ValueError("--boost needs --model forest or tree: no other member depends on its seed")
    source, tested = split.source, split.test.rows
    X, X_test = split.train.X, tested.X
    if source.columns:
        # A fingerprint sees which objects two frames share. In version 1's, each had its own column index.
        X, X_test = (X.set_axis(X.columns[X.columns.notna()], axis=1) for X in (X, X_test))
        # Every member reads the test rows, and categories save each from finding their distinct values.
        X_test = X_test.astype(dict.fromkeys(source.columns, "category") if source.raw else "category")
    ensemble = ensemble_for(source, model, balance=balance, **settings)
    rows: dict[str, Any] = {
        "keys": split.keys,
        "unit": split.unit,
        "positions": split.positions if settings["design"] == "bootstrap" else None,
    }
    member = {"auto": "centroid or ridge"}.get(model, model) + ", balanced" * balance
    if output and not save:
        ensemble.train_to_file(
            output, X, split.labels, X_test, tested.labels, **rows, **_records(split, member)
        )
    else:
        ensemble.check_savable()
        _write(ensemble.fit(X, split.labels, **rows), split, member, output, save)
    return f"Trained {settings['n_estimators']:,} members on"


def _count_neighbors(split: Split, similarity: float | None, output: Path | None, save: Path | None) -> str:
    from fastcert.ensemble.neighbors import CertifiedNeighborsClassifier

    tested = split.test.rows
    if split.source.columns:
        raise ValueError(
            f"neighbors cannot weigh a table's columns, such as {split.source.columns[0]!r}, since "
            "scales would be fitted on all rows; give --text and --drop the others, or an .npz"
        )
    if similarity is None and split.test.cut:
        raise ValueError("neighbors need --similarity, or --test rows that no attacker wrote to choose it on")
    neighbors = CertifiedNeighborsClassifier(similarity, classes=split.source.schema.classes)
    neighbors.fit(split.train.X, split.labels, reference=tested.X)
    _write(neighbors, split, "neighbors", output, save)
    return "Counted neighbors among"


def _write(fitted: Any, split: Split, member: str, output: Path | None, save: Path | None) -> None:
    records, tested = _records(split, member), split.test.rows
    if save:
        # The model will answer for other rows, so it keeps nothing that was said of these test rows.
        facts = tuple(fact for fact in records["provenance"].facts if not fact[0].startswith("test "))
        provenance = replace(split.provenance, facts=facts, reading=tuple(split.source.description()))
        fitted.save(save, source=split.source, provenance=provenance)
    if output:
        fitted.save_votes(output, tested.X, tested.labels, **records)


def _records(split: Split, member: str) -> dict[str, Any]:
    """What the vote file says about its origin."""
    ids, facts = split.test.rows.ids, (("member", member), ("trained with", f"fastcert {__version__}"))
    return {
        "ids": None if ids is None else ids.astype(str),
        "provenance": replace(split.provenance, facts=(*split.provenance.facts, *facts)),
    }


@contextmanager
def one_line_warnings() -> Iterator[None]:
    """Say each warning once, however many members give it."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    for line in dict.fromkeys(str(warning.message).strip().partition("\n")[0] for warning in caught):
        click.echo(f"Warning: {line}", err=True)
