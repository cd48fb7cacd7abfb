"""`fastcert verify`: check a saved result against the votes."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastcert.cli import inputs
from fastcert.records.names import BLOCK_SIZE

if TYPE_CHECKING:
    from fastcert.results import Certificate


@click.command(short_help="Check a saved result against the votes.")
@click.argument("result", type=inputs.PATH)
@inputs.vote_options
@inputs.overlap_options
@click.option("--rerun", is_flag=True, help="Repeat the searches that some claims rest on. This can be slow.")
def verify(result: Path, rerun: bool, classes: str | None, **source: Any) -> None:
    """Derive each claim in RESULT, saved by `fastcert bound -o`, again from VOTES.

    The checker uses NumPy alone, and no code that made the claims. A claim that rests on a search is listed
    as not checked, unless --rerun repeats it. The exit status is 1 if any claim fails.
    """
    from fastcert.checker import verify as check
    from fastcert.report import saved, wording
    from fastcert.report.table import Table

    curve, digest = saved.load(result)
    setting = curve.setting
    given = inputs.load(
        classes=classes or (list(setting.classes) if setting.classes else None),
        metric=setting.metric,
        design=setting.design,
        threat=setting.threat,
        aggregation=setting.aggregation,
        **source,
    )
    overlap = {key: given.setting[key] for key in ("groups", "membership")}
    saved.check_fit(setting, given.ballots, **overlap)
    if given.digest() != digest:
        raise ValueError(f"{result} is about other votes, labels or subsets than these: the digests differ")

    def search_again(certificate: Certificate) -> int:
        from fastcert.api import lower_bound

        proof = certificate.proof if isinstance(certificate.proof, dict) else {}
        options = {"method": certificate.method, "block_size": proof.get("block_size", BLOCK_SIZE)}
        return lower_bound(given.ballots, certificate.r, **options, **given.setting).lower

    findings = check(curve, given.ballots, **overlap, rerun=search_again if rerun else None)
    tally = Counter(finding.status for finding in findings)
    summary = f"{tally['checked']} checked, {tally['not checked']} not checked, {tally['failed']} failed."
    if tally["not checked"] and not rerun:
        summary += " Pass --rerun to repeat the searches."
    rows = [["" if f.r is None else f.r, f.claim, f.status, f.detail] for f in findings]
    notes = [*wording.terms(setting), summary]
    click.echo(
        Table(wording.title(setting), ["r", "claim", "status", "detail"], rows, notes, prose=True).text()
    )
    if tally["failed"]:
        raise ValueError(f"{result} does not hold: {tally['failed']} of its claims failed")
