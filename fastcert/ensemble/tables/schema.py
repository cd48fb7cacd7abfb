"""How a table's cells are read: the same for training, test and new rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from fastcert.ensemble.data import factorize
from fastcert.ensemble.tables.faults import BadRow, Fault
from fastcert.ensemble.tables.header import tidy
from fastcert.ensemble.tables.lines import Table, read_table
from fastcert.ensemble.tables.numbers import respell
from fastcert.files.text import naming

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Rows:
    """The rows that a schema could read from a table."""

    table: Table
    X: pd.DataFrame
    """Text, so that no row decides the type of another."""
    labels: np.ndarray | None
    ids: np.ndarray | None
    positions: np.ndarray
    """Each row's place in the table."""
    bad: list[BadRow]
    """The table's rows that could not be read, by line."""

    def take(self, which: np.ndarray) -> Self:
        return replace(
            self,
            X=self.X[which],
            labels=None if self.labels is None else self.labels[which],
            ids=None if self.ids is None else self.ids[which],
            positions=self.positions[which],
        )


@dataclass(frozen=True)
class Schema:
    """Plain data, which can be saved with a model. It reads each row by that row alone.

    Attributes:
        features: The columns that are hashed and learnt from, in the order that members see them.
        target: The column of labels, which new rows may lack.
        id_column: The column that names the rows, if a table has it. Empty for a first column with no name.
        decimal: The decimal mark. While it is None, a number that holds a comma makes its row a bad one.
        classes: The declared classes, in tie order. None allows any label.
    """

    features: tuple[str, ...]
    target: str
    id_column: str | None = None
    decimal: str | None = None
    classes: tuple[str, ...] | None = None

    def read(self, path: Path) -> Rows:
        """Every row of a trusted file, such as test rows. A bad row is an error, so that none is lost."""
        with naming(path):
            rows = self.apply(read_table(path, self.features, trusted=True))
        if rows.bad:
            fault = rows.bad[0].fault
            raise ValueError(f"{path}: a row has {fault.words} ({rows.bad[0]}); {fault.remedy}")
        if not len(rows.X):
            raise ValueError(f"{path}: it has a header but no rows")
        return rows

    def apply(self, table: Table) -> Rows:
        """Read the rows of `table` that can be read, and list the others."""
        bad: dict[int, BadRow] = {}

        def read(name: str, read_cell: Callable[[str], str | Fault]) -> np.ndarray:
            codes, cells = factorize(np.array(table.column(name), object))
            values = [read_cell(tidy(cell)) for cell in cells]
            faulty = np.array([isinstance(value, Fault) for value in values], bool)
            column = np.array(values, object)[codes]
            for row in np.flatnonzero(faulty[codes]).tolist():
                bad.setdefault(row, BadRow(table.lines[row], column[row], tidy(cells[codes[row]]) or None))
            return column

        labels = read(self.target, self._label) if self.target in table.names else None
        columns = {name: pd.Series(read(name, self._feature), dtype=str) for name in self.features}
        ids = None
        if self.id_column is not None and self.id_column in table.names:
            ids = read(self.id_column, lambda cell: cell[:_LONGEST_NAME])
        every_bad = sorted([*table.bad, *bad.values()], key=lambda row: row.line)
        rows = Rows(table, pd.DataFrame(columns), labels, ids, np.array(table.positions), every_bad)
        return rows.take(~np.isin(np.arange(len(table.rows)), list(bad)))

    def _feature(self, cell: str) -> str | Fault:
        return Fault.COMMA if (value := respell(cell, self.decimal)) is None else value

    def _label(self, cell: str) -> str | Fault:
        if self.classes is not None and cell in self.classes:
            return cell
        if not cell:
            return Fault.UNLABELLED
        if len(cell) > _LONGEST_NAME or not _spaced(cell).isprintable():
            return Fault.UNNAMEABLE
        # A class's name is kept as it is written, but for a decimal comma, which --classes could not list.
        label = respell(cell, ",") or cell if self.decimal == "," and "," in cell else cell
        return label if self.classes is None or label in self.classes else Fault.UNKNOWN


def _spaced(cell: str) -> str:
    """Without the no-break spaces and joiners that ordinary words hold, but that count as unprintable."""
    return cell.translate(dict.fromkeys((0xA0, 0x200C, 0x200D, 0x202F, 0x3000), " "))
