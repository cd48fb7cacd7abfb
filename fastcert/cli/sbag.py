"""`fastcert sbag`: the probabilistic baseline."""

from pathlib import Path
from typing import Any

import click

from fastcert.cli import inputs, outputs
from fastcert.cli.budgets import budgets_option

_SIZE: dict[str, Any] = {"type": click.IntRange(min=1), "required": True, "metavar": "ROWS"}


@click.command(short_help="Give the probabilistic sampled-bagging baseline.")
@click.option("--train-size", **_SIZE, help="Rows in the training set.")
@click.option("--subset-size", **_SIZE, help="Rows that each member drew, with replacement.")
@click.option("--alpha", default=0.001, show_default=True, help="The chance that any certificate is wrong.")
@budgets_option()
@inputs.vote_options
@inputs.metric_option("accuracy", "robustness")
@outputs.output_options()
def sbag(
    train_size: int,
    subset_size: int,
    alpha: float,
    budgets: list[int] | None,
    form: str,
    output: tuple[Path, ...],
    **source: Any,
) -> None:
    """Certify VOTES sample by sample, with confidence 1 - alpha, by the method of Jia, Cao and Gong.

    It holds only for members trained on rows drawn uniformly with replacement.
    """
    from fastcert.baselines.sampled import sampled_bagging

    given = inputs.load(**source, aggregation="plurality", sampled=True)
    outputs.check_apart(output, given.paths)
    if given.threat.membership is not None:
        drawn = int(given.threat.membership.sum(axis=0).max())
        if drawn > subset_size:
            raise ValueError(f"a member drew {drawn:,} rows, more than the --subset-size of {subset_size:,}")
    curve = sampled_bagging(
        given.ballots, budgets, train_size=train_size, subset_size=subset_size, alpha=alpha
    )
    outputs.deliver(curve.view(), form, output, notes=given.notes)
