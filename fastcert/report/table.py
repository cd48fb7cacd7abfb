"""One table in every text format. Whatever a user named stays text in each of them."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "*": "{*}"}  # After the `\\` that ends a row, these would be read as its options.
)


@dataclass(frozen=True)
class _Rows(Sequence[Sequence[Any]]):
    """Columns that pass for rows, so that a million of them are never turned over."""

    columns: list[Sequence[Any]]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, index: Any) -> Any:
        return [column[index] for column in self.columns]


@dataclass(frozen=True)
class Table:
    """Rows for people to read, with a title above and notes below."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    notes: Sequence[str] = ()
    prose: bool = False
    """Whether the cells are words, set flush left, rather than figures."""

    @classmethod
    def by_column(cls, title: str, columns: Mapping[str, Sequence[Any]], notes: Sequence[str]) -> Self:
        return cls(title, list(columns), _Rows(list(columns.values())), notes)

    def text(self) -> str:
        notes = [textwrap.fill(_printable(note), 100, subsequent_indent="  ") for note in self.notes]
        grid = self._grid(str, "  ".join, lambda width: "-" * width)
        return "\n\n".join([_printable(self.title), grid, "\n".join(notes)]).rstrip()

    def markdown(self) -> str:
        notes = "\n".join(f"- {_markdown(_printable(note))}" for note in self.notes)
        title, rule = f"**{_markdown(_printable(self.title))}**", ":{}" if self.prose else "{}:"
        grid = self._grid(
            _markdown, lambda cells: f"| {' | '.join(cells)} |", lambda n: rule.format("-" * (n - 1))
        )
        return "\n\n".join([title, grid, notes]).rstrip()

    def latex(self) -> str:
        """A `tabular` for the booktabs package. The title and notes are comments, ready for a caption."""
        lines = [
            " & ".join(row) + r" \\"
            for row in zip(*self._cells(lambda cell: cell.translate(_LATEX)), strict=True)
        ]
        return "\n".join(
            [
                *(f"% {_printable(line)}" for line in (self.title, *self.notes)),
                rf"\begin{{tabular}}{{{'r' * len(self.columns)}}}",
                *(r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule"),
                r"\end{tabular}",
            ]
        )

    def html(self) -> str:
        title, *notes = (html.escape(_printable(line)) for line in (self.title, *self.notes))
        items = "".join(f"<li>{note}</li>" for note in notes)
        head, *body = zip(*self._cells(html.escape), strict=True)
        lines = "\n".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in body)
        names = "</th><th>".join(head)
        grid = f"<table><thead><tr><th>{names}</th></tr></thead><tbody>\n{lines}\n</tbody></table>"
        # These two classes stop Jupyter from reading a name between dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b>\n{grid}\n<ul>{items}</ul></div>'

    def _cells(self, escape: Callable[[str], str]) -> list[list[str]]:
        """Each column as text, its name first."""
        columns = self.rows.columns if isinstance(self.rows, _Rows) else list(zip(*self.rows, strict=True))
        return [
            [escape(_printable(name)), *map(str, _escaped(column, lambda text: escape(_printable(text))))]
            for name, column in zip(self.columns, columns, strict=True)
        ]

    def _grid(
        self, escape: Callable[[str], str], join: Callable[[list[str]], str], rule: Callable[[int], str]
    ) -> str:
        # One format string for all the lines: tabulate takes twenty times as long on a million of them.
        columns = self._cells(escape)
        widths = [max(len(column[0]) + 2, max(map(len, column))) for column in columns]
        line = join([f"%{'-' * self.prose}{width}s" for width in widths])
        lines = list(map(line.__mod__, zip(*columns, strict=True)))
        lines.insert(1, join(list(map(rule, widths))))
        return "\n".join(map(str.rstrip, lines))


def to_csv(columns: Mapping[str, Sequence[Any]]) -> str:
    """Text that a spreadsheet would run is given a leading apostrophe."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows(zip(*(_escaped(column, _inert) for column in columns.values()), strict=True))
    return out.getvalue().removesuffix("\n")


def _escaped(column: Sequence[Any], escape: Callable[[str], str]) -> Sequence[Any]:
    """The column, with each distinct text in it escaped once."""
    texts = (
        {cell: escape(cell) for cell in set(column) if isinstance(cell, str)}
        if str in map(type, column)
        else {}
    )
    return list(map(texts.get, column, column)) if texts else column


def _inert(text: str) -> str:
    text = _printable(text)
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[0-9]+", text)
    return f"'{text}" if formula else text


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)


def _printable(text: str) -> str:
    """Spell out line breaks and terminal control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
