"""Training rows and test rows from any source, with an account of how they were read."""

from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fastcert.ensemble.designs import Positions
from fastcert.ensemble.intake import SourceRows
from fastcert.ensemble.labels import as_targets
from fastcert.ensemble.sources.arrays import ArraySchema, has_test_rows, open_arrays
from fastcert.ensemble.sources.folders import folder_identity, open_folder
from fastcert.ensemble.sources.holdout import Holdout
from fastcert.ensemble.sources.options import Options
from fastcert.ensemble.sources.screening import refuse_if_misread, set_aside
from fastcert.ensemble.sources.source import Source
from fastcert.ensemble.sources.tables import open_table
from fastcert.ensemble.tables import Schema, columns
from fastcert.ensemble.tables.words import counted, listed
from fastcert.files.text import naming
from fastcert.records.provenance import Provenance


@dataclass(frozen=True)
class Split:
    """Rows to train on and rows to vote on, as members see them."""

    source: Source
    classes: tuple[str, ...]
    """In tie order: those declared, or else every label of the training and the test rows.
    A regression has none."""
    train: SourceRows
    test: Holdout
    notices: tuple[str, ...]
    """What the user should be told at once."""
    provenance: Provenance

    @property
    def labels(self) -> pd.Categorical | np.ndarray:
        """The training labels. They carry the tie order, but leave the list of classes open."""
        if self.source.regression:
            return as_targets(np.asarray(self.train.labels))
        return pd.Categorical(np.asarray(self.train.labels), self.classes, ordered=True)

    @property
    def keys(self) -> np.ndarray | None:
        """What chooses a training row's members, unless that is `train.X` itself."""
        return self.train.content if self.train.contributors is None else self.train.contributors

    @property
    def unit(self) -> str:
        """What a budget counts."""
        return "row" if self.train.contributors is None else "contributor"

    @property
    def positions(self) -> Positions:
        """Where the training rows stand in the source, so that a row that was set aside shifts no other."""
        return self.train.positions, self.train.n_positions


def load_split(
    path: Path, target: str | None = None, *, test: Path | None = None, progress: bool = False, **given: Any
) -> Split:
    """Read a table, a folder of images or an .npz so that one edit changes one training row, or refuse it.

    The keywords are those of `Options`.
    """
    options = Options.tidied(target=target, **given)
    with naming(path):
        opener = (
            open_folder if path.is_dir() else open_arrays if path.suffix.lower() == ".npz" else open_table
        )
        if test is None and opener is open_arrays and has_test_rows(path):
            test = path
        if options.by_position and test is None and opener is not open_folder:
            raise ValueError(
                "a bootstrap needs --test: a modified row could leave the training set and shift the rest"
            )
        schema, rows = opener(path, options)
    if test is not None and test.is_dir() != path.is_dir():
        raise ValueError(f"{test}: the test rows must be in a {'folder' if path.is_dir() else 'file'} too")
    if test is not None and test != path and test.resolve().is_relative_to(path.resolve()) and test.is_dir():
        raise ValueError(f"{test} lies inside {path}, where it would be a class; move it out")
    source = Source.of(schema, options.encoder)
    # The test rows go first, since a fault in them is an error and encoding may take hours.
    tested = None if test is None else source.read(test, progress=progress)
    with naming(path):
        rows = source.featurize(rows, progress=progress)
        refuse_if_misread(rows.bad, len(rows))
        rows, holdout = Holdout.cut_from(rows) if tested is None else (rows, Holdout.given(tested, rows))

    trained, asked = (
        set(() if part.labels is None or source.regression else part.labels) for part in (rows, holdout.rows)
    )
    notices = (
        *rows.notices,
        *set_aside(rows.bad),
        *(() if tested is None else tested.notices),
        *holdout.notices,
        *(() if options.classes else _unseen_labels(holdout.rows, trained, asked)),
    )
    classes = options.classes or columns.in_tie_order(trained | asked)
    return Split(
        source, classes, rows, holdout, notices, _provenance(source, options, rows, holdout, notices)
    )


def _unseen_labels(rows: SourceRows, trained: set[str], tested: set[str]) -> list[str]:
    """One deletion can remove a class's last row, so its test rows stay, and no member gets them right."""
    if rows.labels is None or tested <= trained:
        return []
    names = listed(columns.in_tie_order(tested - trained))
    if not tested & trained:
        raise ValueError(f"{rows.path}: no training row has any of the test rows' labels ({names})")
    wrong = counted(sum(label not in trained for label in rows.labels), "test row")
    return [f"{wrong} will be wrong, for a label that no training row has: {names}."]


def _provenance(
    source: Source, options: Options, rows: SourceRows, holdout: Holdout, notices: tuple[str, ...]
) -> Provenance:
    schema, name, test = source.schema, rows.path.name, holdout.rows.path
    kind, trusted, reading = "folder", ["the test rows"], [*source.description(), *notices]
    if isinstance(schema, Schema):
        kind, trusted = "table", [f"the header of {name}", *trusted]
    elif isinstance(schema, ArraySchema):
        kind, trusted = (
            "arrays",
            [f"the program that made each row of {name} from one example alone", *trusted],
        )
    if options.multiline:
        trusted.append(f"the program that quoted the cells of {name}")
    elif options.multiline is False:
        reading.append("Each line of the table counts as one row.")
    facts = [
        (f"training {kind}", _identity(rows.path)),
        ("training rows", f"{len(rows):,}"),
        ("rows set aside", f"{len(rows.bad):,}"),
        *([] if test == rows.path else [(f"test {kind}", _identity(test))]),
        ("test rows", f"{len(holdout.rows):,}, {holdout.origin}"),
    ]
    if rows.contributors is not None:
        trusted.append(f"the program that writes each row's contributor in {options.contributor!r}")
        sizes = np.unique_counts(rows.contributors).counts
        facts.append(("contributors", f"{len(sizes):,}, the largest with {counted(sizes.max(), 'row')}"))
    encoder = source.encoder.provenance if source.encoder else Provenance()
    return Provenance((*trusted, *encoder.trusted), (*facts, *encoder.facts), tuple(reading))


def _identity(path: Path) -> str:
    if path.is_dir():
        size, digest = folder_identity(path)
    else:
        with path.open("rb") as file:
            digest, size = file_digest(file, "sha256").hexdigest(), file.tell()
    return f"{path.absolute().name}, {size:,} bytes, SHA-256 {digest}"
