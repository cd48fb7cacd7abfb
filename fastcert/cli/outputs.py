"""The flags that say where a result goes, and the functions that put it there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastcert.cli.inputs import PATH, options
from fastcert.files.atomic import atomic_path, check_writable

if TYPE_CHECKING:
    from fastcert.report.view import View

FORMATS = {".txt": "table", ".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex"}
PLOTS = (".pdf", ".png", ".svg")

Writers = Mapping[str, Callable[[Path], None]]
"""By suffix, the ways to write the files that are more than a view."""


def _files_option(*names: str, suffixes: Iterable[str], meaning: str) -> Any:
    def check(ctx: click.Context, param: click.Parameter, paths: Sequence[Path]) -> Sequence[Path]:
        for path in paths:
            if path.suffix.lower() not in suffixes:
                raise click.BadParameter(f"{path} must end in one of {', '.join(suffixes)}")
            check_writable(path)
        return paths

    described = f"{meaning.format(', '.join(suffixes))} May be repeated."
    return click.option(*names, type=PATH, metavar="FILE", multiple=True, callback=check, help=described)


def output_options(saves: str = "", *more: str) -> Any:
    """`saves` describes the files that are more than a view, and `more` are their further suffixes."""
    return options(
        click.option(
            "--format",
            "form",
            type=click.Choice(list(FORMATS.values())),
            default="table",
            show_default=True,
            help="What to print.",
        ),
        _files_option(
            "--output", "-o", suffixes=(*FORMATS, *more), meaning=f"Also write a {{}} file. {saves}".strip()
        ),
    )


plot_option = _files_option("--plot", suffixes=PLOTS, meaning="Draw a {} figure.")


def check_apart(outputs: Iterable[Path], inputs: Sequence[Path]) -> None:
    for output in outputs:
        if output.exists() and any(output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is an input; choose another output file")


def deliver(
    view: View,
    form: str,
    paths: Iterable[Path],
    writers: Writers | None = None,
    *,
    notes: Iterable[str] = (),
    interrupted: bool = False,
) -> None:
    """Write every file and print the view. That one of them fails does not cost the user the others."""
    notes, failures = list(notes), []
    for path in paths:
        if interrupted and path.exists():
            spares = (path.with_stem(f"{path.stem}-interrupted{f'-{n}' * (n > 1)}") for n in count(1))
            kept, path = path, next(spare for spare in spares if not spare.exists())
            notes.append(f"{kept} is kept as it was, and this interrupted result is in {path}")
        try:
            (writers or {}).get(path.suffix.lower(), lambda path: _write(view, path))(path)
        except (OSError, ValueError) as error:
            failures.append(error)
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(view.render(form))
    if failures:
        raise failures[0]


def _write(view: View, path: Path) -> None:
    form = FORMATS[path.suffix.lower()]
    text = view.render(form) + "\n"
    # Without a byte-order mark, Excel garbles names that are not ASCII.
    encoding = "utf-8-sig" if form == "csv" and not text.isascii() else "utf-8"
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding=encoding)
