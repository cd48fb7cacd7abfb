"""`fastcert bound`: the certified curve."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from fastcert.cli import INTERRUPTED, inputs, outputs
from fastcert.cli.budgets import budgets_option
from fastcert.cli.cluster import cluster
from fastcert.cli.verify import verify
from fastcert.records.names import BLOCK_SIZE, METHODS, METRICS

FALLS_SHORT = 4
_FEW_CLASSES = 3
"""Each class costs nearly as much as the whole curve, so for more of them a page's table is sample-wise."""
_AS_IN_PYTHON = (
    "target",
    "by_class",
    "confidence",
    "tolerance",
    "relative_tolerance",
    "method",
    "block_size",
)

result_options = inputs.options(
    click.option("--explain", is_flag=True, help="Say what limits the certificate, and what falls first."),
    outputs.output_options(
        "A .json file holds the proofs, for verify and compare. So does .html, a page for a reviewer.",
        ".html",
    ),
    outputs.plot_option,
)


@click.command(short_help="Certify how many predictions survive r edits.")
@budgets_option()
@inputs.vote_options
@inputs.metric_option(*METRICS)
@click.option("--class", "target", metavar="NAME", help="The class whose recall to certify.")
@click.option("--by-class", is_flag=True, help="Also certify the recall of every class.")
@click.option(
    "--confidence",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="LEVEL",
    help="Also bound the metric on future samples, at a level such as 0.95.",
)
@click.option(
    "--require",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help=f"Exit with status {FALLS_SHORT} if less than this is certified at any budget of --r.",
)
@inputs.tolerance_options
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
    require: float | None,
    time_limit: float | None,
    jobs: int | None,
    scheduler: str | None,
    progress: bool | None,
    explain: bool,
    form: str,
    output: tuple[Path, ...],
    plot: tuple[Path, ...],
    **source: Any,
) -> None:
    """Certify how many of the predictions in VOTES survive any r edits of the training set.

    VOTES is an .npz, .npy, .pth, Parquet, CSV or TSV file. It holds (samples, members) votes or real
    predictions, (samples, members, classes) scores, or the counts of radius neighbours. The truth lies
    between `certified`, which is proven, and what survives the `best attack`. Ctrl-C stops early, with
    intervals that still hold.
    """
    start = time.monotonic()
    from fastcert.api import certify
    from fastcert.report import wording
    from fastcert.report.evidence import has_classes
    from fastcert.results import save_page

    paged = any(path.suffix.lower() == ".html" for path in output)
    if plot or paged:
        from fastcert.report.plot import save_plot  # Slow to import, so it counts against the time limit.

    if require is not None and (budgets is None or require != require):
        raise click.UsageError("--require needs a share from 0 to 1, and --r, the budget at which to meet it")
    keywords = {name: source.pop(name) for name in _AS_IN_PYTHON}
    given = inputs.load(
        **source, real=(keywords["tolerance"], keywords["relative_tolerance"]) != (None, None)
    )
    outputs.check_apart([*output, *plot], given.paths)
    keywords["by_class"] |= paged and time_limit is None and has_classes(given.ballots, _FEW_CLASSES)
    with cluster(scheduler):
        curve = certify(
            given.ballots,
            budgets,
            time_limit=None if time_limit is None else max(time_limit - (time.monotonic() - start), 1e-3),
            n_jobs=jobs,
            progress=sys.stderr.isatty() if progress is None else progress,
            partial=True,
            threat=given.threat,
            metric=source["metric"],
            **keywords,
        )

    gate = None if require is None else curve[-1].r
    writers = dict.fromkeys(outputs.PLOTS, lambda path: save_plot(path, curve.plot)) | {
        ".json": curve.save,
        ".html": lambda path: save_page(path, curve, source["file"], _reading_flags(source), gate),
    }
    view, notes = curve.view(), given.notes
    if explain:
        explanation = curve.explain(gate)
        view = view.joined("explanation", explanation.view())
        notes = notes + [explanation.verdict] * (form == "csv")  # One table is all that CSV can hold.
    outputs.deliver(view, form, [*output, *plot], writers, notes=notes, interrupted=curve.interrupted)
    if curve.interrupted:
        sys.exit(INTERRUPTED)
    if require is not None and (weakest := curve[-1]).share < require:
        certified = wording.share(weakest.lower, weakest.setting.total)
        click.echo(f"At r = {weakest.r}, {certified} is certified, short of {100 * require:g}%.", err=True)
        sys.exit(FALLS_SHORT)


def _reading_flags(source: dict[str, Any]) -> list[str]:
    """Those of this run's flags that `verify` takes too, as they would be typed."""
    words = []
    for option in verify.params:
        value = source.get(option.name or "")
        if not isinstance(option, click.Option) or value in (None, ()):
            continue
        if option.is_flag:
            words += option.opts[:1] if value else option.secondary_opts
        elif option.nargs > 1:
            words += [option.opts[0], *map(str, value)]
        else:
            for each in value if option.multiple else [value]:
                words += [option.opts[0], ",".join(each) if isinstance(each, tuple) else str(each)]
    return words
