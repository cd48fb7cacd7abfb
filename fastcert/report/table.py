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
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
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
    terms: Sequence[str] = ()
    """What the figures rest on, set apart below the notes."""
    n_flush_left: int = 0
    """How many of the first columns hold names."""
    bold: frozenset[tuple[int, int]] = frozenset()
    """Cells as (row, column). Plain text marks them with a star."""

    @classmethod
    def by_column(cls, title: str, columns: Mapping[str, Sequence[Any]], notes: Sequence[str]) -> Self:
        return cls(title, list(columns), _Rows(list(columns.values())), notes)

    def text(self) -> str:
        def paragraphs(texts: Sequence[str], mark: str) -> str:
            wrapper = textwrap.TextWrapper(100, mark, "  ", break_long_words=False, break_on_hyphens=False)
            return "\n".join(wrapper.fill(printable(text)) for text in texts)

        grid = self._grid(self._cells(str, "*{}"), "  ".join, lambda width, _: "-" * width)
        terms = f"Terms:\n{paragraphs(self.terms, '- ')}" if self.terms else ""
        return "\n\n".join(filter(None, [printable(self.title), grid, paragraphs(self.notes, ""), terms]))

    def markdown(self) -> str:
        notes = "\n".join(f"- {_markdown(printable(note))}" for note in (*self.notes, *self.terms))
        title = f"**{_markdown(printable(self.title))}**"
        grid = self._grid(
            self._cells(_markdown, "**{}**"),
            lambda cells: f"| {' | '.join(cells)} |",
            lambda n, left: (":{}" if left else "{}:").format("-" * (n - 1)),
        )
        return "\n\n".join([title, grid, notes]).rstrip()

    def latex(self) -> str:
        """A `tabular` for the booktabs package. The title and notes are comments, ready for a caption."""
        lines = [" & ".join(row) + r" \\" for row in zip(*self._cells(_latex, r"\textbf{{{}}}"), strict=True)]
        wide = len(self.columns) > 7
        return "\n".join(
            [
                *(f"% {printable(line)}" for line in (self.title, *self.notes, *self.terms)),
                *[r"\begingroup\setlength{\tabcolsep}{3pt}%"] * wide,
                rf"\begin{{tabular}}{{{''.join('l' if left else 'r' for left in self._flush_left)}}}",
                *(r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule"),
                r"\end{tabular}" + r"\endgroup" * wide,
            ]
        )

    def html(self) -> str:
        title, *notes = (html.escape(printable(line)) for line in (self.title, *self.notes, *self.terms))
        items = "".join(f"<li>{note}</li>" for note in notes)
        head, *body = zip(*self._cells(html.escape, "<b>{}</b>"), strict=True)
        lines = "\n".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in body)
        names = "</th><th>".join(head)
        grid = f"<table><thead><tr><th>{names}</th></tr></thead><tbody>\n{lines}\n</tbody></table>"
        # These two classes stop Jupyter from reading a name between dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b>\n{grid}\n<ul>{items}</ul></div>'

    @property
    def _flush_left(self) -> list[bool]:
        return [self.prose or column < self.n_flush_left for column in range(len(self.columns))]

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        """Each column as text, its name first."""
        columns = self.rows.columns if isinstance(self.rows, _Rows) else list(zip(*self.rows, strict=True))
        cells = [
            [escape(printable(name)), *map(str, _escaped(column, lambda text: escape(printable(text))))]
            for name, column in zip(self.columns, columns, strict=True)
        ]
        for row, column in self.bold:
            cells[column][row + 1] = bold.format(cells[column][row + 1])
        return cells

    def _grid(
        self, columns: list[list[str]], join: Callable[[list[str]], str], rule: Callable[[int, bool], str]
    ) -> str:
        # One format string for all the lines: tabulate takes twenty times as long on a million of them.
        widths = [max(len(column[0]) + 2, max(map(len, column))) for column in columns]
        line = join([f"%{'-' * left}{width}s" for width, left in zip(widths, self._flush_left, strict=True)])
        lines = list(map(line.__mod__, zip(*columns, strict=True)))
        lines.insert(1, join(list(map(rule, widths, self._flush_left))))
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
    text = printable(text)
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[0-9]+", text)
    return f"'{text}" if formula else text


def _latex(text: str) -> str:
    """Ligatures would turn two hyphens into a dash, and a backtick after ! or ? into a Spanish mark."""
    text = re.sub(r"-(?=-)|[!?](?=`)", r"\g<0>{}", text.translate(_LATEX)).replace(
        r"\textgreater{}= ", r"$\geq$\,"
    )
    text = re.sub(
        r" \$\\pm\$ ([0-9.]+)", r"{\\scriptsize$\\pm$\1}", text
    )  # At full size, few columns fit a page.
    return re.sub(r"^r = ([0-9]+)$", r"$r = \1$", text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)


def printable(text: str) -> str:
    """Spell out line breaks and terminal control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
