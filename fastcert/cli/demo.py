"""`fastcert demo`: `bound`, on votes that ship with the package."""

from pathlib import Path
from typing import Any

import click

from fastcert.cli.bound import bound, result_options
from fastcert.cli.budgets import budgets_option

VOTES = Path(__file__).parents[1] / "data" / "fmnist-cnn-50.npz"


@click.command(short_help="Certify a real ensemble that ships with fastcert.")
@budgets_option(default="0:25:5")
@result_options
@click.pass_context
def demo(ctx: click.Context, **options: Any) -> None:
    """Certify 50 small networks, trained on disjoint parts of Fashion-MNIST, on its 10,000 test images."""
    click.echo(f"50 networks on Fashion-MNIST, as `fastcert bound` reads them from {VOTES}\n", err=True)
    ctx.invoke(bound, file=VOTES, **options)
