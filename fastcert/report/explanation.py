"""A diagnosis in words and tables."""

from dataclasses import asdict, dataclass

from fastcert.records.names import MEDIAN
from fastcert.report.diagnosis import Diagnosis, Loss, diagnose
from fastcert.report.evidence import Evidence
from fastcert.report.table import Table
from fastcert.report.view import Tabular, View, columns_of
from fastcert.report.wording import counted, share

_LIMITS = {
    "accuracy": "the members' accuracy",
    "agreement": "the members' agreement",
    "size": "the number of members",
    "bound": "the bound",
}
_LIMITS_OF_NEIGHBORS = {
    "accuracy": "the neighbours' accuracy",
    "agreement": "the neighbours' agreement",
    "size": "the number of near rows",
}
_NO_PROOF = "No proof from these votes can win that back."
_ADVICE = {
    "accuracy": f"{_NO_PROOF} Use a better model or better features, or fewer members, so that each learns "
    "from more rows.",
    "agreement": f"{_NO_PROOF} Widen the margins with more members, or with steadier ones: a simpler model, "
    "more regularisation, a frozen encoder.",
    "size": "That many edits control half of the members, whatever they vote. Train more members, on subsets "
    "that do not overlap.",
    "bound": "A longer search may prove some of it, or find a stronger attack: give a time limit, with the "
    "method auto.",
}
_ADVICE_FOR_NEIGHBORS = {
    "accuracy": f"{_NO_PROOF} Use a better encoder, or another similarity.",
    "agreement": f"{_NO_PROOF} Widen the leads with more training rows, or a better encoder.",
    "size": "Most samples have no more near rows than r. Lower the similarity, or add training rows.",
}


@dataclass(frozen=True, repr=False)
class Explanation(Tabular, Diagnosis):
    """Why a certificate is no higher. It prints as tables; its fields hold the same for a program."""

    @property
    def verdict(self) -> str:
        """The main limit at `r`, and what to do about it."""
        if self.limit == "none":
            return f"At r = {self.r}, everything is certified."
        loss, near = next(loss for loss in self.losses if loss.r == self.r), not self.setting.n_members
        wrong, flipped, undecided, _ = self._shares(loss)
        cause = {
            "accuracy": f"{wrong} is wrong with no attack at all",
            "bound": f"{undecided} is neither proven nor flipped",
        }.get(self.limit, f"the best attack flips {flipped}")
        limit = (_LIMITS | _LIMITS_OF_NEIGHBORS if near else _LIMITS)[self.limit]
        advice = (_ADVICE | _ADVICE_FOR_NEIGHBORS if near else _ADVICE)[self.limit]
        return f"At r = {self.r}, the main limit is {limit}: {cause}. {advice}"

    def tables(self) -> list[Table]:
        """The losses, and then whatever there is to single out."""
        return [
            table
            for table in (self._losses(), self._choices(), self._classes(), self._samples())
            if table.rows
        ]

    def view(self) -> View:
        first, *more = self.tables()
        document = {key: value for key, value in asdict(self).items() if key != "setting"}
        columns = columns_of(document["losses"]) | {"total": [self.setting.total] * len(self.losses)}
        return View(first, columns, lambda: {"verdict": self.verdict} | document, tuple(more))

    def _shares(self, loss: Loss) -> list[str]:
        lost = [f"{part / self.setting.total:.2%}" for part in (loss.wrong, loss.flipped, loss.open)]
        return [*lost, share(loss.certified, self.setting.total)]

    def _losses(self) -> Table:
        rows = [[loss.r, *self._shares(loss)] for loss in self.losses]
        votes = f"A {self._right}prediction has {self.agreement:.1%} of the votes, on average."
        if self.member_accuracy is not None and self._right:
            votes = f"A member alone scores {self.member_accuracy:.1%}. {votes}"
        columns = ["r", "wrong unattacked", "flipped by the attack", "undecided", "certified"]
        return Table("What limits the certificate", columns, rows, [self.verdict, votes])

    def _choices(self) -> Table:
        if not self.setting.n_members:
            note = f"The rows are summed over {counted(self.n_attacks, 'attack')}."
            return Table(
                "The edits that the attacks keep making",
                ["edit", "class", "rows"],
                self.edits,
                [note],
                n_flush_left=2,
            )
        rows = [[m.member, f"{m.attacks} of {self.n_attacks}", f"{m.accuracy:.1%}"] for m in self.members]
        notes = ["Members count from 0. Dropping these would only send the attack to the next best."]
        if self.rows:
            edited = ", ".join(f"{row} ({n} of {self.n_attacks})" for row, n in self.rows)
            notes.append(f"The rows of the membership that are edited most: {edited}.")
        columns = ["member", "attacks", "scores alone" if self._right else "agrees"]
        return Table("The members that the attacks keep choosing", columns, rows, notes)

    def _classes(self) -> Table:
        rows = [
            [
                g.name,
                g.samples,
                share(g.clean, g.samples),
                share(g.samplewise, g.samples),
                share(g.after_attack, g.samples, up=True),
            ]
            for g in self.classes
        ]
        kind, kinds = ("value", "values") if self.setting.aggregation == MEDIAN else ("class", "classes")
        notes = []
        if kind == "class" and len(rows) > 1 and 2 * (worst := self.classes[0]).clean < worst.samples:
            notes.append(
                f"Most of class {worst.name} is wrong with no attack at all. If it is rare, weight the "
                "classes in training, and certify balanced accuracy."
            )
        columns = [
            kind if self._right else f"predicted {kind}",
            "samples",
            "unattacked",
            "sample-wise",
            "best attack",
        ]
        return Table(f"The {kinds} that fall first, at r = {self.r}", columns, rows, notes, n_flush_left=1)

    def _samples(self) -> Table:
        named = any(sample.id is not None for sample in self.samples)
        rows = [
            [
                s.sample,
                *[str(s.id)] * named,
                s.prediction if isinstance(s.prediction, str) else f"{s.prediction:.6g}",
                s.radius,
                f"{s.votes} to {s.rival_votes}",
                s.rival,
            ]
            for s in self.samples
        ]
        brittle = f"{counted(self.n_brittle, f'{self._right}prediction')} may fall at r = 1."
        columns = ["sample", *["id"] * named, "prediction", "radius", "votes", "rival"]
        return Table("The samples that fall first", columns, rows, [brittle] * bool(self.n_brittle))

    @property
    def _right(self) -> str:
        return "correct " * (self.setting.metric != "robustness")


def explain(evidence: Evidence, r: int | None = None) -> Explanation:
    return Explanation(**vars(diagnose(evidence, r)))
