"""`fastcert verify`: check a saved result against the votes."""

from __future__ import annotations

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastcert.cli import inputs
from fastcert.records.names import BLOCK_SIZE, NEIGHBORS

if TYPE_CHECKING:
    from fastcert.records.claims import Claim
    from fastcert.records.setting import Setting

UNPROVEN = 3


@click.command(short_help="Check a saved result against the votes.")
@click.argument("result", type=inputs.PATH)
@inputs.vote_options
@inputs.overlap_options
@click.option(
    "--rerun",
    is_flag=True,
    help="Repeat the searches that are too long for the checker, with the code that made the claims.",
)
def verify(result: Path, rerun: bool, **source: Any) -> None:
    """Derive each claim in RESULT, saved by `fastcert bound -o`, again from VOTES.

    Give the flags with which `bound` read VOTES. The checker shares no code with the certifier. The exit
    status is 0 if it established every claim, 1 if a claim or a proof is false, and 3 if some claims are left
    unproven.
    """
    from fastcert import checker
    from fastcert.report import saved, wording
    from fastcert.report.digest import digest
    from fastcert.report.table import Table

    curve, saved_digest = saved.load(result)
    setting = curve.setting
    given = _load(setting, source)
    if digest(given.ballots, given.threat) != saved_digest:
        raise ValueError(f"{result} is about other votes, labels or subsets than these: the digests differ")

    findings = checker.verify(
        curve,
        given.ballots,
        groups=given.threat.groups,
        membership=given.threat.membership,
        rerun=partial(_search_again, given) if rerun else None,
    )
    tally = Counter(finding.status for finding in findings)
    summary = f"{tally['checked']} checked, {tally['not checked']} not checked, {tally['failed']} failed."
    if tally["not checked"] and not rerun:
        summary += " Pass --rerun to repeat the searches."
    rows = [["" if f.r is None else f.r, f.claim, f.status, f.detail] for f in findings]
    click.echo(
        Table(
            wording.title(setting),
            ["r", "claim", "status", "detail"],
            rows,
            [summary],
            terms=wording.terms(setting),
            prose=True,
        ).text()
    )
    if tally["failed"]:
        raise ValueError(f"{result} does not hold: {tally['failed']} of its claims failed")
    if tally["not checked"]:
        click.echo(
            f"{result} is not established: {tally['not checked']} of its claims are unproven", err=True
        )
        raise SystemExit(UNPROVEN)


def _load(setting: Setting, source: dict[str, Any]) -> inputs.Inputs:
    """Read the votes as the result describes them. It may not deny what their file or a flag says."""
    from_result = {key: source[key] or getattr(setting, key) for key in ("classes", "overlap")}
    given = inputs.load(
        metric="robustness" if setting.metric == "robustness" else None,
        design=setting.design,
        threat=setting.threat,
        aggregation=setting.aggregation,
        **source | from_result,
    )
    ballots, threat = given.ballots, given.threat
    if setting.metric != "robustness" and ballots.labels is None:
        raise ValueError("the result was certified with labels, so give --labels FILE or --label-column")
    if setting.abstentions and ballots.abstain is None:
        raise ValueError("the result was certified with abstentions, so give --abstain VALUE")
    facts = {
        "samples": (setting.n_samples, ballots.n_samples),
        "members": (setting.n_members, 0 if threat.design == NEIGHBORS else ballots.n_members),
        "overlap": (setting.overlap, threat.overlap),
        "unit": (setting.unit, threat.unit),
    }
    for what, (certified, found) in facts.items():
        if certified != found:
            raise ValueError(f"the result is for {what} = {certified}, but these votes have {found}")
    return given


def _search_again(given: inputs.Inputs, claim: Claim) -> int:
    from fastcert.api import lower_bound
    from fastcert.checker.verdicts import Unproven
    from fastcert.report import wording

    setting = claim.setting
    search = partial(
        lower_bound,
        given.ballots,
        claim.r,
        block_size=getattr(claim.proof, "block_size", None) or BLOCK_SIZE,
        metric=setting.metric,
        target=wording.target(setting),
        threat=given.threat,
        aggregation=setting.aggregation,
        tolerance=setting.tolerance,
        relative_tolerance=setting.relative_tolerance,
    )
    # Most claims come from `auto`, whose short searches start from an attack that the named method lacks.
    if (found := search().lower) >= claim.lower:
        return found
    try:
        return search(method=claim.method).lower
    except ValueError as error:
        raise Unproven(f"at least {found} are proven, and the search is too long to repeat") from error
