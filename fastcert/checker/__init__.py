"""Derive each claim of a result again, from the votes. It uses no optimiser, and no code of the certifier."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastcert.checker.attacker import as_attacker
from fastcert.checker.elections import as_election
from fastcert.checker.enumeration import check_by_enumeration
from fastcert.checker.margins import Margins
from fastcert.checker.moment import check_moment
from fastcert.checker.neighbors import Counts, check_boxes
from fastcert.checker.setting import check_breaking_point, check_test_set, weigh
from fastcert.checker.verdicts import Failed, Unproven, require
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim, Claims
from fastcert.records.names import NEIGHBORS, SEARCHES
from fastcert.records.proofs import BoxProof, MomentProof, Proof, SearchProof
from fastcert.records.setting import Setting

__all__ = ["Finding", "verify"]

_PROOF_CHECKS: dict[tuple[type, type], Callable[[Any, Any, np.ndarray, int], None]] = {
    (MomentProof, Margins): check_moment,
    (BoxProof, Counts): check_boxes,
}
"""For each kind of proof that can be checked, a function that returns only if `lower` survives its edits."""


@dataclass(frozen=True)
class Finding:
    """The verdict on one claim."""

    r: int | None
    """The budget, or None for a claim about the whole curve."""
    claim: str
    status: str
    """`checked` if it is established, `failed` if it or its proof is false, and otherwise `not checked`."""
    detail: str
    proven: int | None = None
    """For a claim about `lower`, the weight of predictions that the checker did show to survive."""


def verify(
    curve: Claims[Any],
    ballots: Ballots,
    *,
    groups: Any = None,
    membership: Any = None,
    rerun: Callable[[Any], int] | None = None,
) -> list[Finding]:
    """Check every claim of a result against the votes. It is true if every finding is `checked`.

    Args:
        curve: The result. Nothing in it is trusted.
        ballots: The votes, from `fastcert.votes.as_ballots`.
        groups: For hash bagging, each member's group.
        membership: For finite aggregation or a bootstrap, the matrix of rows by members.
        rerun: Given a certificate that rests on a search too long for the checker, it searches again and
            returns the lower bound that it proves. Its answer is trusted.
    """
    setting = curve.setting
    # An overflow ends in a value that is not finite, which no check accepts.
    with np.errstate(all="ignore"):
        try:
            margins: Margins | Counts
            if NEIGHBORS in (setting.design, setting.aggregation, ballots.aggregation):
                margins, whole = Counts(setting, ballots), []
            else:
                margins = Margins(as_election(setting, ballots), as_attacker(setting, groups, membership))
                whole = [
                    _judge(None, "breaking point", partial(check_breaking_point, setting, margins.attacker))
                ]
            check_test_set(setting, ballots)
            audits = [_Audit(curve, setting, margins, ballots, rerun)]
            for part in curve.by_class:
                require(not part.by_class and setting.metric != "robustness", "it can have no recalls")
                own = {key: getattr(part.setting, key) for key in ("target", "total", "draws", "constant")}
                audits.append(_Audit(part, replace(setting, metric="recall", **own), margins, ballots, rerun))
        except Failed as error:
            return [Finding(None, "setting", "failed", str(error))]
        return [
            Finding(None, "setting", "checked", "it fits the votes and the design"),
            *whole,
            *audits[0].findings(),
            *(
                replace(finding, claim=f"class {audit.curve.setting.target}: {finding.claim}")
                for audit in audits[1:]
                for finding in audit.findings()
            ),
        ]


def _judge(r: int | None, claim: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(r, claim, "checked", check())
    except Unproven as reason:
        return Finding(r, claim, "not checked", str(reason))
    except Failed as reason:
        return Finding(r, claim, "failed", str(reason))


class _Audit:
    """The claims of one curve. Each check returns how it established its claim, or raises."""

    def __init__(
        self,
        curve: Claims[Claim],
        setting: Setting,
        margins: Margins | Counts,
        ballots: Ballots,
        rerun: Callable[[Any], int] | None,
    ) -> None:
        require(all(claim.setting == setting for claim in curve), "its certificates differ in their settings")
        require(curve[0].r >= 0 and curve.budgets == sorted(set(curve.budgets)), "its budgets do not rise")
        self.curve, self.margins, self.rerun = curve, margins, rerun
        self.weight = weigh(setting, ballots.labels) * margins.eligible
        self.proven = 0
        """The best lower bound so far. Budgets are taken from the largest down, so it goes on holding."""

    def findings(self) -> list[Finding]:
        by_budget = [list(self._findings(claim)) for claim in reversed(self.curve)]
        steps = [_judge(None, "sample-wise curve", self._steps)] if self.curve.samplewise else []
        return steps + [finding for findings in reversed(by_budget) for finding in findings]

    def _findings(self, claim: Claim) -> Iterator[Finding]:
        r = claim.r
        yield _judge(r, f"samplewise = {claim.samplewise}", partial(self._samplewise, r, claim.samplewise))
        if checkable := claim.checkable:
            check = partial(self._proof, checkable.proof, r, checkable.lower)
            yield _judge(r, f"checkable = {checkable.lower}", check)
        yield replace(_judge(r, f"lower = {claim.lower}", partial(self._lower, claim)), proven=self.proven)
        yield _judge(r, f"upper = {claim.upper}", partial(self._upper, claim))

    def _steps(self) -> str:
        for r, count in self.curve.samplewise:
            self._samplewise(r, count)
        return "the margins were counted again"

    def _samplewise(self, r: int, count: int) -> str:
        require(r >= 0 and count >= 0, "a number is negative")
        safe = self.margins.safe(self.weight, self.margins.edits(r), count)
        require(safe >= count, f"at r = {r}, the margins show only {safe}")
        return "the margins were counted again"

    def _upper(self, claim: Claim) -> str:
        left = self.margins.left_by(claim, self.weight)
        require(left == claim.upper, f"the attack leaves {left}")
        return "the attack is within budget, and was counted again"

    def _lower(self, claim: Claim) -> str:
        edits = self.margins.edits(claim.r)
        safe = self.margins.safe(self.weight, edits, claim.lower)
        self.proven = max(self.proven, safe)
        require(claim.samplewise <= claim.lower <= claim.upper, "the bounds are out of order")
        require(claim.lower <= int(self.weight.sum()), "it is more than survives with no attack")
        if claim.lower <= safe:
            return "the margins alone prove it"
        require(claim.method != "samplewise", f"the margins show only {safe}")
        if claim.proof is not None and not isinstance(claim.proof, SearchProof):
            return self._proof(claim.proof, claim.r, claim.lower)
        if claim.lower <= self.proven:
            return "it follows from another bound that was checked"
        how = self._search(claim, edits)
        self.proven = claim.lower
        return how

    def _proof(self, proof: Proof, r: int, lower: int) -> str:
        kind = type(proof), type(self.margins)
        require(kind in _PROOF_CHECKS, "its proof is not of a kind that can be checked")
        require(proof.edits >= self.margins.edits(r), "the proof is for a smaller budget")
        require(lower >= 0, "a number is negative")
        _PROOF_CHECKS[kind](proof, self.margins, self.weight, lower)
        self.proven = max(self.proven, lower)
        return "the proof was evaluated"

    def _search(self, claim: Claim, edits: int) -> str:
        if isinstance(self.margins, Counts):
            raise Unproven(f"at least {self.proven} are proven; it comes without its tree of boxes")
        try:
            check_by_enumeration(self.margins, self.weight, edits, claim.lower)
        except Unproven as reason:
            if self.rerun is None or claim.method not in SEARCHES:
                raise Unproven(f"at least {self.proven} are proven; {reason}") from None
            found = self.rerun(claim)
            require(found >= claim.lower, f"the search, run again, proves only {found}")
            return f"the search ({claim.method}) was run again"
        return "every attack was tried"
