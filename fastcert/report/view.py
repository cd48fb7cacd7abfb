"""A result in the forms that it can take: tables for people, columns and a document for programs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import msgspec

from fastcert.report.table import Table, to_csv

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class View:
    table: Table
    columns: Mapping[str, Sequence[Any]]
    """For CSV and pandas."""
    document: Callable[[], dict[str, Any]]
    """For JSON."""
    more: tuple[Table, ...] = ()

    def render(self, form: str) -> str:
        if form == "json":
            return _to_json(self.document())
        if form == "csv":
            return to_csv(self.columns)
        show = {"table": Table.text, "markdown": Table.markdown, "latex": Table.latex, "html": Table.html}[
            form
        ]
        # The terms hold for every table, and are the last thing that a reader needs.
        *tables, last = replace(self.table, terms=()), *self.more
        return "\n\n".join(map(show, (*tables, replace(last, terms=self.table.terms))))

    def joined(self, key: str, other: View) -> View:
        """With the other's tables below, and its document under `key`."""
        more = (*self.more, other.table, *other.more)
        return replace(self, more=more, document=lambda: self.document() | {key: other.document()})


def _to_json(document: Any) -> str:
    """NaN and infinity become null. An id of a type that JSON lacks becomes text."""
    try:
        return msgspec.json.format(msgspec.json.encode(document, enc_hook=str), indent=0).decode()
    except UnicodeEncodeError:
        return _to_json(_spelled_out(document))


def _spelled_out(node: Any) -> Any:
    """A file's name need not be Unicode, but JSON must."""
    if isinstance(node, dict):
        return {key: _spelled_out(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return list(map(_spelled_out, node))
    return node.encode(errors="backslashreplace").decode() if isinstance(node, str) else node


def columns_of(records: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for record in records for key in record)
    return {key: [record.get(key) for record in records] for key in keys}


class Tabular:
    """A result that prints as a table."""

    def view(self) -> View:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.view().render("table")

    def _repr_html_(self) -> str:
        return self.view().render("html")

    def to_markdown(self) -> str:
        """The table in Markdown."""
        return self.view().render("markdown")

    def to_latex(self) -> str:
        """A `tabular` for the booktabs package."""
        return self.view().render("latex")

    def to_frame(self) -> DataFrame:
        """A row for each budget, with counts of samples."""
        from pandas import DataFrame

        return DataFrame(self.view().columns)
