"""Which columns of a training table are learnt from."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from fastcert.ensemble.intake import Fault, SourceRows
from fastcert.ensemble.sources.options import Options
from fastcert.ensemble.sources.screening import refuse_if_misread
from fastcert.ensemble.tables import Schema, columns
from fastcert.ensemble.tables.header import no_column, tidy
from fastcert.ensemble.tables.lines import Table, read_table


def open_table(path: Path, options: Options) -> tuple[Schema, SourceRows]:
    """The schema of a table that an attacker helped to write, and its rows."""
    target, text, contributor = options.target, options.text, options.contributor
    if target is None:
        raise ValueError("a table needs --target, the column to predict")
    if options.encoder is not None and text is None:
        raise ValueError("--encoder needs --text, the column that it reads")
    for name in (target, contributor):
        if name is not None and (name == text or name in options.keep or target == contributor):
            raise ValueError(f"the column {name!r} is given two parts; it can have only one")
    table = read_table(path, [target], multiline=options.multiline)
    refuse_if_misread(table.bad, len(table.rows))
    broken = next((row for row in table.bad if row.fault is Fault.BREAK), None)
    if options.by_position and options.multiline is None and broken:
        raise ValueError(
            f"a bootstrap counts rows, and {broken} starts one or several; give --multiline or --no-multiline"
        )
    regression = options.is_regression(target, list(map(tidy, table.column(target))))
    features, serial = _choose_features(table, options)
    if contributor is not None:
        _refuse_guesses(table, serial)
    id_column = _id_column(table, serial, options.drop)
    schema = Schema(features, target, id_column, options.decimal, options.classes, text, regression)
    rows = schema.apply(table, contributor)
    refuse_if_misread(rows.bad, len(rows))
    for name in features:
        if name not in (text, *options.keep):
            columns.refuse_free_text(name, rows.X[name].tolist(), alone=len(features) == 1)
    notices = (f"Left out {name!r}, which names or numbers the rows (--keep uses it)." for name in serial)
    return schema, replace(rows, notices=tuple(notices))


def _choose_features(table: Table, options: Options) -> tuple[tuple[str, ...], list[str]]:
    """The columns to learn from, sorted so that their order in the file changes nothing; and row numbers."""
    unused = options.target, options.contributor, *options.drop
    for name in (*unused, *options.keep, options.text):
        if name is not None and name not in table.names:
            raise no_column(name, table.names)
    if options.text in options.drop:
        raise ValueError(f"the column {options.text!r} cannot be both --text and dropped")
    offered = sorted(name for name in table.names if name and name not in unused)
    serial = [
        name
        for name in offered
        if name not in (options.text, *options.keep)
        and (columns.is_named_as_id(name) or columns.counts_rows(name, table.column(name), options.decimal))
    ]
    if len(serial) == len(offered):
        hint = f"; {serial[0]!r} numbers the rows, so it needs --keep" if serial else ""
        raise ValueError(f"no column is left to predict {options.target!r} from{hint}")
    return tuple(name for name in offered if name not in serial), serial


def _refuse_guesses(table: Table, serial: list[str]) -> None:
    """One contributor may write most of the rows, so nothing may follow from what most rows are like."""
    if table.named_rows:
        raise ValueError("its rows have one cell more than its header; with --contributor, name every column")
    for name in serial:
        if not columns.is_named_as_id(name):
            raise ValueError(
                f"column {name!r} seems to number the rows, but one contributor could make it seem so; "
                f"give --drop {name}, or --keep {name} if it never changes with other rows"
            )


def _id_column(table: Table, serial: list[str], drop: Collection[str]) -> str | None:
    """The column, among those that are not learnt from, that best names a row."""
    unused = [name for name in table.names if name in serial or name in drop]
    named = [name for name in unused if name.lower() == "id" or name.endswith(("_id", " id", "Id", "ID"))]
    unnamed = [""] if table.names[0] == "" and any(map(str.strip, table.column(""))) else []
    return next(iter([*named, *serial, *unnamed]), None)
