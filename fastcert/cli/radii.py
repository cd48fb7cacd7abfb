"""`fastcert radii`: each sample's own certificate."""

from pathlib import Path
from typing import Any

import click

from fastcert.cli import inputs, outputs


@click.command(short_help="List each sample's certified radius.")
@inputs.vote_options
@inputs.metric_option("accuracy", "robustness")
@inputs.setting_options
@inputs.tolerance_options
@inputs.jobs_option
@outputs.output_options()
def radii(
    jobs: int | None,
    tolerance: float | None,
    relative_tolerance: float | None,
    form: str,
    output: tuple[Path, ...],
    **source: Any,
) -> None:
    """List, for each sample in VOTES, how many edits its prediction is sure to survive.

    With labels, a wrong prediction has radius -1.
    """
    from fastcert._runtime.arguments import as_jobs
    from fastcert._runtime.effort import Effort
    from fastcert.problem.pose import pose
    from fastcert.report.views import radii_view

    given = inputs.load(**source, real=tolerance is not None or relative_tolerance is not None)
    outputs.check_apart(output, given.paths)
    effort = Effort(as_jobs(jobs))
    question = pose(
        given.ballots,
        None,
        effort,
        threat=given.threat,
        tolerance=tolerance,
        relative_tolerance=relative_tolerance,
    )
    setting = question.setting(question.objective())
    view = radii_view(question.radii(effort), question.prediction, question.ballots, setting)
    outputs.deliver(view, form, output, notes=given.notes)
