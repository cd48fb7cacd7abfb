"""Several results in one table: side by side, or as the main table of a paper."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from statistics import mean, stdev
from typing import Any, NamedTuple

from fastcert.records.setting import Setting
from fastcert.report import wording
from fastcert.report.methods import Methods, qualified_names
from fastcert.report.staircase import Staircase
from fastcert.report.table import Table
from fastcert.report.view import Tabular, View, columns_of
from fastcert.report.views import Curve, curve_document, curve_records

_MOST_COLUMNS, _MOST_COLUMNS_OF_SEEDS = 11, 6
"""The budgets that fit across a page."""
_CONSTANT = "best constant answer"


class _Figure(NamedTuple):
    """One figure for each seed."""

    values: Sequence[Fraction]
    settled: bool = True

    @property
    def spread(self) -> float | None:
        return stdev(map(float, self.values)) if len(self.values) > 1 else None

    def text(self, scale: int = 100, places: int = 2) -> str:
        """The mean is rounded down, so that it stays proven."""
        if not (self.settled or any(self.values)):
            return "-"
        shown = f"{mean(self.values) * scale * 10**places // 1 / 10**places:.{places}f}"
        spread = "" if self.spread is None else f" ± {self.spread * scale:.{places}f}"
        return ("" if self.settled else ">= ") + shown + spread


class _Line(NamedTuple):
    """One certificate of one method."""

    name: str
    certificate: str
    seeds: list[Staircase]

    def at(self, r: int) -> _Figure:
        shares = [Fraction(seed.proven(r), seed.total) for seed in self.seeds]
        return _Figure(shares, all(seed.settled(r) for seed in self.seeds))

    @property
    def mcr(self) -> _Figure | None:
        """None if a seed never certifies half."""
        radii = [Fraction(seed.mcr) for seed in self.seeds if seed.mcr is not None]
        return _Figure(radii, all(s.mcr_exact for s in self.seeds)) if len(radii) == len(self.seeds) else None

    def mcr_text(self) -> str:
        if self.mcr is None:
            return "none" if all(seed.mcr_exact for seed in self.seeds) else "-"
        return self.mcr.text(1, int(len(self.seeds) > 1))


@dataclass(frozen=True, repr=False)
class Compared(Tabular):
    """The tables of a comparison. `fastcert.results` adds its figure."""

    methods: Methods
    budgets: Sequence[int] | None = None
    paper: bool = False
    samplewise: bool = False

    @property
    def same_test_set(self) -> bool | None:
        """Whether all the results are about one test set. None if some do not record enough to tell."""
        if self.mismatch:
            return False
        prints = [setting.test_set for _, setting in self._settings()]
        return len(prints) == 1 or all(p.labels for p in prints) or all(p.ids for p in prints) or None

    @property
    def mismatch(self) -> str | None:
        """A sentence on the first two results that are not about the same test set."""
        for (name, ours), (other, theirs) in combinations(self._settings(), 2):
            causes = [
                f"their {what} differ, or are in another order"
                for what in ours.test_set.differences(theirs.test_set)
            ]
            if ours.n_samples != theirs.n_samples:
                causes = [f"they have {ours.n_samples:,} and {theirs.n_samples:,} samples"]
            if causes:
                who = f"The seeds of {name}" if name == other else f"{name} and {other}"
                return f"{who} are not about the same test set: {causes[0]}."
        return None

    def view(self) -> View:
        budgets, lines = self._budgets(), self._lines()
        summary = [_record(line, r) for line in lines for r in budgets]
        curves = [(name, curve) for name, seeds in self.methods.items() for curve in seeds]
        records = [
            {"name": name} | r for name, curve in curves for r in curve_records(curve) if r["r"] in budgets
        ]
        plain = len(curves) == len(self.methods) and not self.paper and self.budgets is None
        return View(
            (self._for_a_paper if self.paper else self._side_by_side)(budgets, lines),
            columns_of(records if plain else summary),
            lambda: {
                "same_test_set": self.same_test_set,
                "summary": summary,
                "curves": [{"name": name} | curve_document(curve) for name, curve in curves],
            },
        )

    def _settings(self) -> list[tuple[str, Setting]]:
        return [(name, curve.setting) for name, seeds in self.methods.items() for curve in seeds]

    def _budgets(self) -> list[int]:
        if self.budgets is not None:
            return list(self.budgets)
        grids = [set(curve.budgets) for seeds in self.methods.values() for curve in seeds]
        every, shared = sorted(set.union(*grids)), sorted(set.intersection(*grids))
        if not self.paper:
            return every
        chosen = shared if len(shared) > 1 else every
        most = _MOST_COLUMNS_OF_SEEDS if len(grids) > len(self.methods) else _MOST_COLUMNS
        return sorted({chosen[i * (len(chosen) - 1) // (most - 1)] for i in range(most)})

    def _lines(self) -> list[_Line]:
        return [
            _Line(name, kind, [Staircase(curve, samplewise=kind == "sample-wise") for curve in seeds])
            for name, seeds in self.methods.items()
            for kind in ["sample-wise"] * self.samplewise + ["collective"]
        ]

    def _constants(self) -> list[str]:
        def of(settings: list[Setting]) -> str:
            shares = [Fraction(s.constant, s.total) for s in settings if s.constant is not None]
            return _Figure([mean(shares)]).text() if shares else "-"

        return [of([curve.setting for curve in seeds]) for seeds in self.methods.values()]

    def _side_by_side(self, budgets: list[int], lines: list[_Line]) -> Table:
        def span(get: Callable[[Setting], Any]) -> Callable[[Sequence[Curve]], Any]:
            return lambda seeds: ", ".join(dict.fromkeys(str(get(curve.setting)) for curve in seeds))

        def acr(seeds: Sequence[Curve]) -> str:
            lower = _Figure([Fraction(curve.acr_lower) for curve in seeds], settled=False)
            return wording.acr(seeds[0]) if len(seeds) == 1 else lower.text(1)

        def aacr(seeds: Sequence[Curve]) -> str:
            if len(seeds) == 1:
                return wording.aacr(seeds[0])
            whole = all(curve[0].r == 0 == curve[-1].lower for curve in seeds)
            return _Figure([Fraction(curve.aacr) for curve in seeds]).text(1) if whole else "-"

        facts: dict[str, Callable[[Sequence[Curve]], Any]] = {
            "samples": span(lambda setting: setting.n_samples),
            "members": span(lambda setting: setting.n_members or "none"),
            **({"seeds": len} if len(self._settings()) > len(self.methods) else {}),
            "design": span(lambda setting: setting.design),
            "aggregation": span(lambda setting: setting.aggregation),
            "threat": span(lambda s: s.threat if s.unit == "row" else wording.edits(s)),
            "breaking point": span(lambda setting: wording.interval(setting.breaking_point)),
            "ACR": acr,
            "AACR": aacr,
        }
        rows = [[fact, *map(get, self.methods.values())] for fact, get in facts.items()]
        if set(constants := self._constants()) != {"-"}:
            rows.append([_CONSTANT, *map(_percent, constants)])
        for kind in dict.fromkeys(line.certificate for line in lines):
            prefix, chosen = (
                f"{kind}, " * self.samplewise,
                [line for line in lines if line.certificate == kind],
            )
            rows.append([f"{prefix}MCR", *(line.mcr_text() for line in chosen)])
            rows += [[f"{prefix}r = {r}", *(_percent(line.at(r).text()) for line in chosen)] for r in budgets]
        title = wording.metric(self._settings()[0][1])
        return Table(title, ["", *self.methods], rows, self._notes(rows), terms=self._terms(), n_flush_left=1)

    def _for_a_paper(self, budgets: list[int], lines: list[_Line]) -> Table:
        names = dict(zip(self.methods, qualified_names(self.methods), strict=True))
        heads = ["method", *["certificate"] * self.samplewise]
        rows = [
            [names[line.name], line.certificate][: len(heads)]
            + [line.at(r).text() for r in budgets]
            + [line.mcr_text()]
            for line in lines
        ]
        columns: list[list[_Figure | None]] = [[line.at(r) for line in lines] for r in budgets]
        bold = {
            (row, column)
            for column, figures in enumerate([*columns, [line.mcr for line in lines]], len(heads))
            for row in _best(figures)
        }
        for constant, who in _grouped(zip(self.methods, self._constants(), strict=True)).items():
            if constant != "-":
                name = _CONSTANT + f" ({', '.join(who)})" * (len(who) < len(self.methods))
                rows.append([name, ""][: len(heads)] + [constant] * len(budgets) + [""])
        return Table(
            f"{wording.metric(self._settings()[0][1])} (%)",
            [*heads, *(f"r = {r}" for r in budgets), "MCR"],
            rows,
            self._notes(rows) + ["The best in each column is marked."] * bool(bold),
            terms=self._terms(),
            n_flush_left=len(heads),
            bold=frozenset(bold),
        )

    def _notes(self, rows: list[list[Any]]) -> list[str]:
        cells, same = [str(cell) for row in rows for cell in row[1:]], self.same_test_set
        seeds = ", ".join(f"{len(s)} of {name}" for name, s in self.methods.items() if len(s) > 1)
        unknown = "Some results record no labels or ids, so only the sizes of the test sets were compared."
        notes = {
            self.mismatch or unknown: not same,
            f"± follows the mean over the seeds ({seeds}), and gives their standard deviation.": seeds,
            "A figure after >= is proven, but certifying more budgets might raise it.": any(
                c.startswith(">=") for c in cells
            ),
            "A dash stands for what was not certified, or is not on record.": "-" in cells,
        }
        return [note for note, applies in notes.items() if applies]

    def _terms(self) -> list[str]:
        said = _grouped(
            (name, sentence)
            for name, seeds in self.methods.items()
            for curve in seeds
            for sentence in wording.premises(curve.setting) + [wording.INTERRUPTED] * curve.interrupted
        )
        return [
            s if len(names) == len(self.methods) else f"{', '.join(names)}: {s}" for s, names in said.items()
        ]


def _record(line: _Line, r: int) -> dict[str, Any]:
    figure, mcr = line.at(r), line.mcr
    return {
        "name": line.name,
        "certificate": line.certificate,
        "seeds": len(line.seeds),
        "r": r,
        "mean": float(mean(figure.values)),
        "sd": figure.spread,
        "min": float(min(figure.values)),
        "max": float(max(figure.values)),
        "at_least": not figure.settled,
        "mcr": mcr and float(mean(mcr.values)),
        "mcr_sd": mcr and mcr.spread,
        "mcr_exact": all(seed.mcr_exact for seed in line.seeds),
    }


def _best(figures: Sequence[_Figure | None]) -> list[int]:
    """Nothing is best where there is no rival, or where nothing is certified."""
    means = [mean(figure.values) if figure else 0 for figure in figures]
    return [row for row, value in enumerate(means) if len(means) > 1 and 0 < value == max(means)]


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """For each text, the names that it goes with."""
    names: dict[str, list[str]] = {}
    for name, text in dict.fromkeys(pairs):
        names.setdefault(text, []).append(name)
    return names


def _percent(text: str) -> str:
    return text if text == "-" else f"{text}%"
