"""`fastcert bound`: the certified curve."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from fastcert.cli import INTERRUPTED, inputs, outputs
from fastcert.cli.budgets import budgets_option
from fastcert.cli.cluster import cluster
from fastcert.records.names import BLOCK_SIZE, METHODS

result_options = inputs.options(
    outputs.output_options("A .json file holds the proofs, for verify and compare."), outputs.plot_option
)


@click.command(short_help="Certify how many predictions survive r edits.")
@budgets_option()
@inputs.vote_options
@inputs.setting_options
@click.option(
    "--method", type=click.Choice(METHODS), default="auto", show_default=True, help="How to prove it."
)
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Keep tightening for this long, in all. By default the work is fixed, and so is the answer.",
)
@click.option(
    "--block-size",
    type=click.IntRange(min=1),
    default=BLOCK_SIZE,
    show_default=True,
    metavar="N",
    help="Samples in a block of the decomposition.",
)
@inputs.jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Share the budgets out over this Dask cluster.")
@click.option("--progress/--no-progress", default=None, show_default="in a terminal", help="A bar on stderr.")
@result_options
def bound(
    budgets: list[int] | None,
    method: str,
    time_limit: float | None,
    block_size: int,
    jobs: int | None,
    scheduler: str | None,
    progress: bool | None,
    form: str,
    output: tuple[Path, ...],
    plot: tuple[Path, ...],
    **source: Any,
) -> None:
    """Certify how many of the predictions in VOTES survive any r edits of the training set.

    VOTES is an .npz, .npy, .pth, CSV or TSV file of (samples, members) votes, or of (samples, members,
    classes) scores. The truth lies between `certified`, which is proven, and what survives the `best attack`.
    Ctrl-C stops early, with intervals that still hold.
    """
    start = time.monotonic()
    from fastcert.api import certify

    if plot:
        from fastcert.report.plot import save_plot  # Slow to import, so it counts against the time limit.

    given = inputs.load(**source)
    outputs.check_apart([*output, *plot], given.paths)
    with cluster(scheduler):
        curve = certify(
            given.ballots,
            budgets,
            method=method,
            time_limit=None if time_limit is None else max(time_limit - (time.monotonic() - start), 1e-3),
            block_size=block_size,
            n_jobs=jobs,
            progress=sys.stderr.isatty() if progress is None else progress,
            partial=True,
            threat=given.threat,
        )

    writers = dict.fromkeys(outputs.PLOTS, lambda path: save_plot(path, {"": curve})) | {".json": curve.save}
    outputs.deliver(
        curve.view(), form, [*output, *plot], writers, notes=given.notes, interrupted=curve.interrupted
    )
    if curve.interrupted:
        sys.exit(INTERRUPTED)
