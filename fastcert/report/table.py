"""One table in every text format. Whatever a user named stays text in each of them."""

import csv
import html
import io
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "*": "{*}"}  # After the `\\` that ends a row, these would be read as its options.
)


@dataclass(frozen=True)
class Table:
    """Rows for people to read, with a title above and notes below."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    notes: Sequence[str] = ()
    prose: bool = False
    """Whether the cells are words, set flush left, rather than figures."""

    def text(self) -> str:
        notes = [textwrap.fill(_printable(note), 100, subsequent_indent="  ") for note in self.notes]
        return "\n\n".join([_printable(self.title), self._grid("simple", str), "\n".join(notes)]).rstrip()

    def markdown(self) -> str:
        notes = "\n".join(f"- {_markdown(_printable(note))}" for note in self.notes)
        title = f"**{_markdown(_printable(self.title))}**"
        return "\n\n".join([title, self._grid("pipe", _markdown), notes]).rstrip()

    def latex(self) -> str:
        """A `tabular` for the booktabs package. The title and notes are comments, ready for a caption."""
        lines = [" & ".join(row) + r" \\" for row in self._cells(lambda cell: cell.translate(_LATEX))]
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
        grid = self._grid("unsafehtml", html.escape)
        # These two classes stop Jupyter from reading a name between dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b>\n{grid}\n<ul>{items}</ul></div>'

    def _cells(self, escape: Any) -> list[list[str]]:
        return [[escape(_printable(str(cell))) for cell in row] for row in (self.columns, *self.rows)]

    def _grid(self, style: str, escape: Any) -> str:
        from tabulate import tabulate

        header, *rows = self._cells(escape)
        align = "left" if self.prose else "right"
        return str(tabulate(rows, header, tablefmt=style, stralign=align, disable_numparse=True))


def to_csv(records: Sequence[dict[str, Any]]) -> str:
    """Records with the same keys, as CSV. Text that a spreadsheet would run is given a leading apostrophe."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(records[0])
    writer.writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in r.values()] for r in records
    )
    return out.getvalue().removesuffix("\n")


def _inert(text: str) -> str:
    text = _printable(text)
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[0-9]+", text)
    return f"'{text}" if formula else text


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)


def _printable(text: str) -> str:
    """Spell out line breaks and terminal control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
