"""Which training rows count, and what is hashed for each."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastcert._runtime.arguments import check_choice
from fastcert.ensemble.data import Data
from fastcert.ensemble.encoders import Encoder
from fastcert.ensemble.failures import TrainingWarning
from fastcert.ensemble.hashing import hash_keys
from fastcert.ensemble.labels import NUMBERS, Classes, read_labels, read_targets
from fastcert.records.names import UNITS


@dataclass(eq=False)
class Rows:
    """A training set. A row that is set aside keeps its position, and that depends on the row alone."""

    X: Data
    labels: np.ndarray
    """Class indices, or `len(classes)` for a row that is set aside; but see `NUMBERS`."""
    classes: Classes
    keys: np.ndarray | None
    """What is hashed in place of each row's content."""
    facts: list[tuple[str, str]] = field(default_factory=list)
    """How many rows were set aside, and why."""

    def set_aside(self, faulty: np.ndarray, fault: str, detail: str = "") -> None:
        """Set aside the rows that "have `fault`", with a warning. Some must be left."""
        if not (faulty := faulty & self.classes.usable(self.labels)).any():
            return
        found = (
            f"{faulty.sum():,} of {len(faulty):,} rows have {fault}, such as row {faulty.argmax()}{detail}"
        )
        self.labels = self.classes.blanked(self.labels, faulty)
        if not self.classes.usable(self.labels).any():
            raise ValueError(f"{found}; none is left to learn from")
        self.facts.append((f"rows set aside for {fault}", str(faulty.sum())))
        warnings.warn(f"{found}; they are set aside", TrainingWarning, stacklevel=5)


def unit_of(keys: ArrayLike | None, unit: str | None, design: str) -> str:
    """What a budget counts."""
    unit = unit or ("row" if keys is None else "contributor")
    check_choice("unit", unit, UNITS)
    if unit == "contributor" and keys is None:
        raise ValueError("to count contributors, give each row's contributor as keys=")
    if unit == "contributor" and design == "bootstrap":
        raise ValueError("a bootstrap spreads a contributor's rows over all members; use another design")
    return unit


def read_rows(
    X: Any,
    y: ArrayLike,
    declared: ArrayLike | Classes | None,
    *,
    keys: ArrayLike | None = None,
    encoder: Encoder | None = None,
    progress: bool = False,
) -> Rows:
    """Check the labels and keys, and only then encode `X`, which is slow."""
    hashed, missing = (None, None) if keys is None else hash_keys(keys)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if hashed is not None and len(hashed) != n_rows:
        raise ValueError(f"there are {len(hashed):,} keys for {n_rows:,} rows")
    if isinstance(declared, Classes):
        rows = Rows(X, read_targets(y, n_rows, hashed), NUMBERS, hashed)
    else:
        rows = Rows(X, *read_labels(y, declared, n_rows, hashed), hashed)
    if aside := np.count_nonzero(~rows.classes.usable(rows.labels)):
        rows.facts.append(("rows set aside for their label", str(aside)))
    if missing is not None:
        # Were they one contributor, any other could write to it as well, and so count as two.
        rows.set_aside(missing, "no key")
    if encoder:
        encoded = encoder(X, progress=progress)
        rows.X = encoded.features
        if hashed is None:  # Never the features: another processor rounds them differently.
            rows.keys = hash_keys(encoded.keys)[0]
        usable = rows.classes.usable(rows.labels)
        if faults := [why for row, why in sorted(encoded.faults.items()) if usable[row]]:
            rows.set_aside(encoded.unreadable, "content that cannot be read", f" ({faults[0]})")
    return rows
