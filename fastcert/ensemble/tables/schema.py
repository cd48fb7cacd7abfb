"""How a table's cells are read: the same for training, test and new rows."""

from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from fastcert.ensemble.data import factorize
from fastcert.ensemble.hashing import hash_keys
from fastcert.ensemble.intake import MAX_NAME, Fault, SourceRows, label_fault, target_fault
from fastcert.ensemble.tables.header import tidy
from fastcert.ensemble.tables.lines import Table, read_table
from fastcert.ensemble.tables.numbers import respell
from fastcert.files.text import naming


class Schema(msgspec.Struct, frozen=True, tag="table"):
    """Plain data, which can be saved with a model. It reads each row by that row alone.

    Attributes:
        features: The columns that are hashed and learnt from, in the order that members see them.
        target: The column of labels, which new rows may lack.
        id_column: The column that names the rows, if a table has it. Empty for a first column with no name.
        decimal: The decimal mark. While it is None, a number that holds a comma makes its row a bad one.
        classes: The declared classes, in tie order. None allows any label.
        text: The one among `features` that holds free text, which is kept as it is written.
        regression: Whether the labels are quantities. They are then spelt as `float` reads them.
    """

    features: tuple[str, ...]
    target: str
    id_column: str | None = None
    decimal: str | None = None
    classes: tuple[str, ...] | None = None
    text: str | None = None
    regression: bool = False

    def read(self, path: Path) -> SourceRows:
        """Every row of a trusted file, such as test rows, as text. A bad row is an error."""
        with naming(path):
            rows = self.apply(read_table(path, self.features, trusted=True))
        return rows.whole()

    def apply(self, table: Table, contributor: str | None = None) -> SourceRows:
        """Read the rows of `table` that can be read, and list the others."""
        faults: dict[int, tuple[Fault, str | None]] = {}

        def read(name: str, read_cell: Callable[[str], str | Fault]) -> np.ndarray:
            codes, cells = factorize(np.array(table.column(name), object))
            values = [read_cell(tidy(cell)) for cell in cells]
            faulty = np.array([isinstance(value, Fault) for value in values], bool)
            column = np.array(values, object)[codes]
            for row in np.flatnonzero(faulty[codes]).tolist():
                faults.setdefault(row, (column[row], tidy(cells[codes[row]]) or None))
            return column

        labels = read(self.target, self._label) if self.target in table.names else None
        # Text, so that no row decides the type of another.
        X = {
            n: pd.Series(read(n, str if n == self.text else self._feature), dtype=str) for n in self.features
        }
        ids = keys = None
        if self.id_column is not None and self.id_column in table.names:
            ids = read(self.id_column, lambda cell: cell[:MAX_NAME])
        if contributor is not None:
            keys, _ = hash_keys(read(contributor, lambda cell: cell or Fault.ANONYMOUS))
        places = np.array(table.positions), table.n_positions, np.array(table.lines)
        rows = SourceRows(table.path, pd.DataFrame(X), labels, ids, *places, table.bad, contributors=keys)
        return rows.without(faults)

    def _feature(self, cell: str) -> str | Fault:
        return Fault.COMMA if (value := respell(cell, self.decimal)) is None else value

    def _label(self, cell: str) -> str | Fault:
        if self.regression:
            number = self._feature(cell)
            return number if isinstance(number, Fault) else target_fault(number) or number
        # A class's name is kept as it is written, but for a decimal comma, which --classes could not list.
        if self.decimal == "," and "," in cell and cell not in (self.classes or ()):
            cell = respell(cell, ",") or cell
        return label_fault(cell, self.classes) or cell
