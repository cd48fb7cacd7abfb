"""The flags that say where a result goes, and the functions that put it there."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastcert.cli.inputs import PATH, options
from fastcert.files.atomic import atomic_path, check_writable

if TYPE_CHECKING:
    from fastcert.report.views import View

FORMATS = {".txt": "table", ".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex"}
PLOTS = (".pdf", ".png", ".svg")


def _target(suffixes: Iterable[str]) -> Any:
    """A check on an output path that runs before the work does."""

    def check(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
        if path is not None:
            if path.suffix.lower() not in suffixes:
                raise click.BadParameter(f"{path} must end in one of {', '.join(suffixes)}")
            check_writable(path)
        return path

    return check


def output_options(saves: str = "") -> Any:
    return options(
        click.option(
            "--format",
            "form",
            type=click.Choice(list(FORMATS.values())),
            default="table",
            show_default=True,
            help="What to print.",
        ),
        click.option(
            "--output",
            "-o",
            type=PATH,
            metavar="FILE",
            callback=_target(FORMATS),
            help=f"Also write a {', '.join(FORMATS)} file. {saves}",
        ),
    )


plot_option = click.option(
    "--plot", type=PATH, metavar="FILE", callback=_target(PLOTS), help=f"Draw a {', '.join(PLOTS)} figure."
)


def check_apart(output: Path | None, inputs: Iterable[Path]) -> None:
    if output and output.exists() and any(output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is an input; choose another output file")


def show(view: View, form: str, notes: Iterable[str] = ()) -> None:
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(view.render(form))


def write(view: View, output: Path | None) -> None:
    if output is not None:
        form = FORMATS[output.suffix.lower()]
        text = view.render(form) + "\n"
        # Without a byte-order mark, Excel garbles names that are not ASCII.
        encoding = "utf-8-sig" if form == "csv" and not text.isascii() else "utf-8"
        with atomic_path(output) as temporary:
            temporary.write_text(text, encoding=encoding)
