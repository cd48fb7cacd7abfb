"""What the user says about a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from fastcert.ensemble.tables import columns
from fastcert.ensemble.tables.header import tidy


@dataclass(frozen=True)
class Options:
    """The options of `fastcert train` that concern its source.

    `by_position` is for a design that knows a row by its place in the source.
    """

    target: str | None = None
    text: str | None = None
    contributor: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    classes: tuple[str, ...] | None = None
    decimal: str | None = None
    multiline: bool | None = None
    encoder: str | None = None
    task: str | None = None
    by_position: bool = False

    def __post_init__(self) -> None:
        if self.classes is not None and ("" in self.classes or len(set(self.classes)) < len(self.classes)):
            raise ValueError(f"--classes must name each class once, not {','.join(self.classes)}")
        if self.classes is not None and self.task == "regression":
            raise ValueError("a regression has no --classes")
        if self.by_position and self.contributor is not None:
            raise ValueError("a bootstrap draws rows, so it cannot keep a contributor's together")

    @classmethod
    def tidied(cls, **given: Any) -> Self:
        """With names in the form in which a source's own are compared."""
        one = {n: tidy(given[n]) for n in ("target", "text", "contributor") if given.get(n) is not None}
        many = {
            n: tuple(map(tidy, given[n])) for n in ("drop", "keep", "classes") if given.get(n) is not None
        }
        given.update(one, **many)
        return cls(**given)

    def is_regression(self, name: str, labels: Sequence[str], *, codes: bool = False) -> bool:
        """What the user said, or else what the target shows beyond doubt. `codes` may well name classes."""
        if self.classes is not None or self.task == "regression":
            return self.classes is None
        if self.task is None and columns.is_measurement(name, labels, self.decimal):
            if self.contributor is not None:
                raise columns.unsaid_task(
                    f"{name!r} seems a quantity, but one contributor could make it seem so"
                )
            if codes:
                raise columns.unsaid_task(f"{name!r} holds many different integers")
            return True
        columns.refuse_unless_classes(name, labels)
        return False

    def refuse_columns(self, *also: str) -> None:
        """For a source that is no table."""
        for name in ("target", "text", "drop", "keep", "decimal", "multiline", *also):
            if getattr(self, name) not in (None, ()):
                raise ValueError(f"it is not a table, so --{name} does not apply")
