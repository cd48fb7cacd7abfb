"""`fastcert compare`: saved results side by side."""

from pathlib import Path

import click

from fastcert.cli import inputs, outputs


@click.command(short_help="Show saved results in one table and plot.")
@click.argument("results", nargs=-1, required=True, type=inputs.PATH)
@outputs.output_options()
@outputs.plot_option
def compare(results: tuple[Path, ...], form: str, output: tuple[Path, ...], plot: tuple[Path, ...]) -> None:
    """Show RESULTS, each saved by `fastcert bound -o NAME.json`, side by side under their file names."""
    from fastcert.report.saved import load
    from fastcert.report.views import comparison_view

    stems = [path.stem for path in results]
    curves = {path.stem if stems.count(path.stem) == 1 else str(path): load(path).curve for path in results}
    outputs.check_apart([*output, *plot], results)
    if plot:
        from fastcert.report.plot import save_plot

    writers = dict.fromkeys(outputs.PLOTS, lambda path: save_plot(path, curves))
    outputs.deliver(comparison_view(curves), form, [*output, *plot], writers)
