"""Re-derive each claim of a result, with NumPy alone: no optimiser, and no code of the certifier."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcert.checker.attacker import Attacker
from fastcert.checker.moment import check_moment
from fastcert.checker.poll import Poll

if TYPE_CHECKING:
    from fastcert.results import Certificate, Curve, Setting
    from fastcert.votes import Ballots

__all__ = ["Finding", "verify"]

_SEARCHES = ("exact", "milp", "decomposition")
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Finding:
    r: int | None
    claim: str
    status: str
    """`checked`, `not checked` or `failed`."""
    detail: str


def verify(
    curve: Curve,
    ballots: Ballots,
    *,
    groups: Any = None,
    membership: Any = None,
    rerun: Callable[[Certificate], int] | None = None,
) -> list[Finding]:
    """Check a curve against the votes. `rerun` proves anew the lower bounds that rest on a search."""
    setting = curve.setting
    try:
        attacker = Attacker(setting, groups, membership)
        poll = Poll(setting, ballots)
        _check_breaking_point(setting, attacker)
    except _MALFORMED as error:
        return [Finding(None, "setting", "failed", str(error))]
    findings = [Finding(None, "setting", "checked", "it fits the votes and the design")]
    for certificate in curve:
        for claim, check in _checks(certificate, poll, attacker, rerun):
            try:
                findings.append(Finding(certificate.r, claim, *check()))
            except _MALFORMED as error:
                findings.append(Finding(certificate.r, claim, "failed", str(error) or type(error).__name__))
    return findings


def _checks(
    certificate: Certificate, poll: Poll, attacker: Attacker, rerun: Callable[[Certificate], int] | None
) -> Iterator[tuple[str, Callable[[], tuple[str, str]]]]:
    edits = attacker.edits(certificate.r)

    def upper() -> tuple[str, str]:
        attacker.check_witness(certificate.attack, certificate.attack_rows, edits)
        survivors = poll.survivors(np.array(certificate.attack, int))
        if survivors != certificate.upper:
            raise ValueError(f"the attack leaves {survivors}")
        return "checked", "the attack is within budget, and was re-counted"

    def samplewise() -> tuple[str, str]:
        n_safe = poll.safe(attacker, edits).sum()
        if n_safe < certificate.samplewise:
            raise ValueError(f"only {n_safe} samples are safe by their margins")
        return "checked", "the margins were re-counted"

    def lower() -> tuple[str, str]:
        if not certificate.samplewise <= certificate.lower <= certificate.upper:
            raise ValueError("the bounds are out of order")
        if certificate.lower <= poll.safe(attacker, edits).sum():
            return "checked", "the margins alone prove it"
        if certificate.method == "moment":
            if certificate.proof["edits"] < edits:
                raise ValueError("the proof is for a smaller budget")
            check_moment(certificate.proof, certificate.lower, poll, attacker)
            return "checked", "the multipliers were re-evaluated"
        if certificate.method not in _SEARCHES:
            raise ValueError("it is above the sample-wise count, and has no proof")
        if rerun is None:
            return "not checked", f"it rests on a search ({certificate.method}), which is re-run on request"
        if (proven := rerun(certificate)) < certificate.lower:
            raise ValueError(f"the search, re-run, proves only {proven}")
        return "checked", f"the search ({certificate.method}) was re-run"

    yield f"samplewise = {certificate.samplewise}", samplewise
    yield f"lower = {certificate.lower}", lower
    yield f"upper = {certificate.upper}", upper


def _check_breaking_point(setting: Setting, attacker: Attacker) -> None:
    """Fewer edits than its low end must not control a majority, and its high end must be able to."""

    def majority(r: int) -> bool:
        return 2 * attacker.controlled(attacker.edits(r)) > setting.n_members

    low, high = setting.breaking_point or (attacker.max_edits + 1, None)
    if low < 1 or majority(low - 1) or not (high is None or (low <= high and majority(high))):
        raise ValueError("the breaking point does not follow from the design")
