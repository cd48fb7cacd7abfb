"""Predictions to serve, each with its own certificate."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fastcert.problem.question import Question
from fastcert.report import wording
from fastcert.report.table import Table
from fastcert.report.view import Tabular, View


@dataclass(frozen=True, repr=False, eq=False)
class Predictions(Tabular):
    """One answer for each sample, which depends on no other sample. It prints as a table.

    Attributes:
        prediction: The class, or a regression's value.
        radius: A number of edits that cannot change the class, or move the value by more than the tolerance.
            It does not say that the prediction is right. None for a regression without a tolerance.
        r: For a regression, the budget that `low` and `high` are for.
        low: The value stays from `low` to `high` under any `r` edits.
        high: The upper end.
        ids: The rows' ids, if a saved model's table has them, or the images' names.
    """

    prediction: np.ndarray
    radius: np.ndarray | None
    _question: Question
    r: int | None = None
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    ids: np.ndarray | None = None
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.prediction)

    def view(self) -> View:
        given = {"id": self.ids} | {n: getattr(self, n) for n in ("prediction", "radius", "low", "high")}
        columns: dict[str, Any] = {"sample": range(len(self))}
        columns |= {name: column.tolist() for name, column in given.items() if column is not None}
        setting, notes = self._question.setting(self._question.objective()), []
        if self.radius is None:
            setting = replace(setting, tolerance=None, relative_tolerance=None)
        if self.radius is not None:
            stays = f"{wording.width(setting)} of its value" if self._question.tolerance else "the same"
            notes.append(f"A prediction stays {stays} for any r up to its radius, be it right or wrong.")
        if self.r is not None:
            notes.append(f"At r = {self.r:,}, a prediction cannot leave the interval from low to high.")
        terms = wording.terms(setting)
        title = f"Predictions for {wording.counts(len(self), setting.n_members)}"

        def document() -> dict[str, Any]:
            results = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
            return asdict(setting) | {"r": self.r, "terms": terms, "results": results}

        return View(Table.by_column(title, columns, [*notes, *terms]), columns, document)
