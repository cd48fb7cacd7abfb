"""`fastcert radii`: each sample's own certificate."""

from pathlib import Path
from typing import Any

import click

from fastcert.cli import inputs, outputs


@click.command(short_help="List each sample's certified radius.")
@inputs.vote_options
@inputs.setting_options
@inputs.jobs_option
@outputs.output_options()
def radii(jobs: int | None, form: str, output: Path | None, **source: Any) -> None:
    """List, for each sample in VOTES, how many edits its prediction is sure to survive.

    With labels, a wrong prediction has radius -1.
    """
    from fastcert import api
    from fastcert.report.views import radii_view

    given = inputs.load(**source)
    outputs.check_apart(output, given.paths)
    ballots = given.ballots
    view = radii_view(
        api.radii(ballots, n_jobs=jobs, **given.setting),
        api.predict(ballots, aggregation=given.setting["aggregation"]),
        ballots.labels,
        api.describe(ballots, **given.setting),
    )
    outputs.write(view, output)
    outputs.show(view, form, given.notes)
