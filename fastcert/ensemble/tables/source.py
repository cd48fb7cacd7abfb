"""A training table and its test rows, with an account of how they were read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path

import numpy as np
import pandas as pd

from fastcert.ensemble.designs import Positions
from fastcert.ensemble.tables import columns
from fastcert.ensemble.tables.faults import BadRow, Fault
from fastcert.ensemble.tables.header import no_column, tidy
from fastcert.ensemble.tables.holdout import Holdout
from fastcert.ensemble.tables.lines import Table, read_table
from fastcert.ensemble.tables.schema import Rows, Schema
from fastcert.ensemble.tables.words import counted, listed
from fastcert.files.text import naming
from fastcert.records.provenance import Provenance

_FEW_BAD_ROWS = 10
_ORDINARY = (Fault.BREAK, Fault.COMMA, Fault.ENCODING)
"""Faults that honest rows have too."""


@dataclass(frozen=True)
class Split:
    """Rows to train on and rows to vote on."""

    schema: Schema
    classes: tuple[str, ...]
    """In tie order: those declared, or else every label of the training and the test rows."""
    train: Rows
    test: Holdout
    notices: tuple[str, ...]
    """What the user should be told at once."""
    provenance: Provenance

    @property
    def labels(self) -> pd.Categorical:
        """The training labels. They carry the tie order, but leave the list of classes open."""
        return pd.Categorical(np.asarray(self.train.labels), self.classes, ordered=True)

    @property
    def positions(self) -> Positions:
        """Where the training rows stand in the table, so that a row that was set aside shifts no other."""
        return self.train.positions, self.train.table.n_positions


def load_split(
    path: Path,
    target: str,
    *,
    test: Path | None = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    classes: Sequence[str] | None = None,
    decimal: str | None = None,
    multiline: bool | None = None,
    by_position: bool = False,
) -> Split:
    """Read a table so that one edit of it changes one training row at the most, or refuse it.

    The keywords are the options of `fastcert train`. `by_position` is for a design that knows a row by its
    place in the file.
    """
    target, drop, keep = tidy(target), list(map(tidy, drop)), list(map(tidy, keep))
    declared = None if classes is None else tuple(map(tidy, classes))
    if declared is not None and ("" in declared or len(set(declared)) < len(declared)):
        raise ValueError(f"--classes must name each class once, not {','.join(declared)}")
    if by_position and test is None:
        raise ValueError(
            "a bootstrap needs --test: a modified row could leave the training set and shift the rest"
        )
    table = read_table(path, [target], multiline=multiline)
    with naming(path):
        _refuse_if_misread(table.bad, len(table.rows))
        if by_position and multiline is None and (broken := _by_fault(table.bad).get(Fault.BREAK)):
            raise ValueError(
                f"a bootstrap counts rows, and {broken[0]} starts one or several; "
                "give --multiline or --no-multiline"
            )
        if classes is None:
            columns.refuse_unless_classes(target, list(map(tidy, table.column(target))), decimal)
        features, serial = _choose_features(table, target, drop, keep, decimal)
        schema = Schema(features, target, _id_column(table, serial, drop), decimal, declared)
        rows = schema.apply(table)
        _refuse_if_misread(rows.bad, len(rows.X))
        for name in features:
            if name not in keep:
                columns.refuse_free_text(name, rows.X[name].tolist(), alone=len(features) == 1)
        if test is None:
            rows, holdout = Holdout.cut_from(rows)
    if test is not None:
        holdout = Holdout.given(schema.read(test), rows)

    trained, tested = (set(() if part.labels is None else part.labels) for part in (rows, holdout.rows))
    notices = (
        *(f"Left out {name!r}, which names or numbers the rows (--keep uses it)." for name in serial),
        *(_set_aside(fault, bad) for fault, bad in _by_fault(rows.bad).items()),
        *holdout.notices,
        *(() if declared else _unseen_labels(holdout.rows, trained, tested)),
    )
    provenance = _provenance(schema, rows, holdout, notices, multiline)
    return Split(
        schema, declared or columns.in_tie_order(trained | tested), rows, holdout, notices, provenance
    )


def _by_fault(bad: list[BadRow]) -> dict[Fault, list[BadRow]]:
    return {fault: rows for fault in Fault if (rows := [row for row in bad if row.fault is fault])}


def _refuse_if_misread(bad: list[BadRow], n_good: int) -> None:
    """A few bad rows are outsiders'. Many with one fault mean that the table is not what it was taken for."""
    for fault, rows in _by_fault(bad).items():
        common = len(rows) > min(n_good, max(_FEW_BAD_ROWS, n_good // 9))
        if common and (fault is not Fault.UNLABELLED or not n_good):
            total = counted(len(bad) + n_good, "row")
            raise ValueError(f"{fault.words} in {len(rows):,} of its {total} ({rows[0]}); {fault.remedy}")
    if not n_good:
        raise ValueError("it has a header but no rows")


def _set_aside(fault: Fault, rows: list[BadRow]) -> str:
    where = f"first at {rows[0]}" if len(rows) > 1 else rows[0]
    remedy = f" To use such rows, {fault.remedy}." if fault in _ORDINARY else ""
    return f"Set aside {counted(len(rows), 'row')} with {fault.words} ({where}).{remedy}"


def _choose_features(
    table: Table, target: str, drop: Collection[str], keep: Collection[str], decimal: str | None
) -> tuple[tuple[str, ...], list[str]]:
    """The columns to learn from, sorted so that their order in the file changes nothing; and row numbers."""
    if missing := [name for name in (*drop, *keep) if name not in table.names]:
        raise no_column(missing[0], table.names)
    offered = sorted(name for name in table.names if name and name != target and name not in drop)
    serial = [
        name
        for name in offered
        if name not in keep
        and (columns.is_named_as_id(name) or columns.counts_rows(name, table.column(name), decimal))
    ]
    if len(serial) == len(offered):
        hint = f"; {serial[0]!r} numbers the rows, so it needs --keep" if serial else ""
        raise ValueError(f"no column is left to predict {target!r} from{hint}")
    return tuple(name for name in offered if name not in serial), serial


def _id_column(table: Table, serial: list[str], drop: Collection[str]) -> str | None:
    """The column, among those that are not learnt from, that best names a row."""
    unused = [name for name in table.names if name in serial or name in drop]
    named = [name for name in unused if name.lower() == "id" or name.endswith(("_id", " id", "Id", "ID"))]
    unnamed = [""] if table.names[0] == "" and any(map(str.strip, table.column(""))) else []
    return next(iter([*named, *serial, *unnamed]), None)


def _unseen_labels(rows: Rows, trained: set[str], tested: set[str]) -> list[str]:
    """One deletion can remove a class's last row, so its test rows stay, and no member gets them right."""
    if rows.labels is None or tested <= trained:
        return []
    names = listed(columns.in_tie_order(tested - trained))
    if not tested & trained:
        raise ValueError(f"{rows.table.path}: no training row has any of the test rows' labels ({names})")
    wrong = counted(sum(label not in trained for label in rows.labels), "test row")
    return [f"{wrong} will be wrong, for a label that no training row has: {names}."]


def _provenance(
    schema: Schema, rows: Rows, holdout: Holdout, notices: tuple[str, ...], multiline: bool | None
) -> Provenance:
    table, test_table = rows.table, holdout.rows.table
    trusted = [f"the header of {table.path.name}", "the test rows"]
    if multiline:
        trusted.append(f"the program that quoted the cells of {table.path.name}")
    facts = [
        ("training table", _identity(table.path)),
        ("training rows", f"{len(rows.X):,}"),
        ("rows set aside", f"{len(rows.bad):,}"),
        *([] if test_table is table else [("test table", _identity(test_table.path))]),
        ("test rows", f"{len(holdout.rows.X):,}, {holdout.origin}"),
    ]
    reading = [f"{schema.target!r} is predicted from {listed(schema.features)}.", *notices]
    if multiline is False:
        reading.append("Each line of the table counts as one row.")
    return Provenance(tuple(trusted), tuple(facts), tuple(reading))


def _identity(path: Path) -> str:
    with path.open("rb") as file:
        digest = file_digest(file, "sha256").hexdigest()
        return f"{path.name}, {file.tell():,} bytes, SHA-256 {digest}"
