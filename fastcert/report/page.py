"""The page for a reviewer: one HTML file that loads nothing, runs nothing, and holds its own proofs."""

import base64
import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from fastcert import __version__
from fastcert._runtime.chunks import chunks
from fastcert.files.atomic import atomic_path
from fastcert.records.claims import Claim, Claims
from fastcert.records.names import SEARCHES
from fastcert.report import plot, saved, wording
from fastcert.report.diagnosis import telling
from fastcert.report.explanation import Explanation
from fastcert.report.table import Table, printable
from fastcert.report.views import class_table, curve_view

_BUDGETS_ACROSS = 8
_SURVIVES = {"robustness": "unchanged", "accuracy": "correct", "recall": "correct"}


def write_page(
    path: str | os.PathLike[str],
    curve: Claims[Claim],
    digest: str,
    explanation: Explanation | None,
    votes: Path,
    flags: Sequence[str] = (),
) -> None:
    """`votes` is the file that `fastcert verify` is to read, and `flags` say how."""
    setting, table = curve.setting, curve_view(curve).table
    claim = curve.at(explanation.r) if explanation else telling(curve, curve[0].upper)
    rerun = any(c.method in SEARCHES for part in (curve, *curve.by_class) for c in part)
    files = [f"./{file}" if file.startswith("-") else file for file in (os.fspath(path), str(votes))]
    pages = Environment(
        loader=PackageLoader("fastcert.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    text = pages.get_template("page.html.jinja").render(
        heading=wording.metric(setting),
        title=wording.title(setting),
        claim=sentence(claim),
        context=_context(claim),
        terms=wording.terms(setting, reading=False),
        provenance=setting.provenance,
        figure=base64.b64encode(plot.svg(curve)).decode(),
        table=table,
        classes=_narrow(class_table(curve)) if curve.by_class else None,
        explanation=explanation and explanation.tables(),
        command=" ".join(map(_quoted, ["fastcert", "verify", *files, *flags, *["--rerun"] * rerun])),
        rerun=rerun,
        digests={"votes": digest, "labels": setting.test_set.labels, "ids": setting.test_set.ids},
        version=__version__,
        result=saved.embedded(curve, digest),
    )
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode())


def sentence(claim: Claim) -> str:
    """The claim in plain words."""
    setting, r, share = claim.setting, claim.r, wording.share(claim.lower, claim.setting.total)
    verb = "inserts or deletes" if setting.threat == "insert-delete" else "modifies"
    if not r:
        attack = "With no attack"
    elif setting.unit == "contributor":
        attack = f"Whatever any {wording.counted(r, 'contributor')} may do to their own training rows"
    else:
        attack = f"If an attacker {verb} up to {wording.counted(r, 'training row')}"
    if setting.metric == "balanced":
        return (
            f"{attack}, balanced accuracy on the {setting.n_samples:,} test samples stays at least {share}."
        )
    whose = f" for class {wording.target(setting)}" * (setting.metric == "recall")
    outcome = _SURVIVES[setting.metric]
    if width := wording.width(setting):
        outcome = f"{width} of {'their clean values' if setting.metric == 'robustness' else 'their labels'}"
    survivors = f"{claim.lower:,} of the {setting.total:,} test predictions{whose}"
    return f"{attack}, at least {survivors} ({share}) stay {outcome}."


def _context(claim: Claim) -> list[tuple[str, bool]]:
    """What keeps the claim from being misread, each with whether it is a warning."""
    setting = claim.setting
    left = wording.share(claim.upper, setting.total, up=True)
    attack = f"The strongest attack found leaves {'exactly that' if claim.exact else left}."
    said = [(attack, False)] * bool(claim.r)
    if setting.constant is not None:
        beaten = claim.lower <= setting.constant
        baseline = f"Always giving the same answer scores {wording.share(setting.constant, setting.total)}"
        said.append((f"{baseline}{', so this certificate is no better than that' * beaten}.", beaten))
    return said


def _narrow(table: Table) -> list[Table]:
    """A table by class, in parts that fit the width of a printed page."""
    n_budgets = len(table.columns) - 2
    size = -(-n_budgets // -(-n_budgets // _BUDGETS_ACROSS))
    cut = [
        [[*row[:2], *row[2:][part]] for row in (table.columns, *table.rows)]
        for part in chunks(n_budgets, size)
    ]
    return [replace(table, columns=columns, rows=rows) for columns, *rows in cut]


def _quoted(word: str) -> str:
    """What cannot be shown on a page is spelt in bytes, as bash and zsh read them."""
    return (
        shlex.quote(word)
        if word.isprintable()
        else "$'" + "".join(f"\\x{b:02x}" for b in os.fsencode(word)) + "'"
    )
