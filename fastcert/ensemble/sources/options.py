"""What the user says about a source."""

from dataclasses import dataclass
from typing import Any, Self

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
    by_position: bool = False

    def __post_init__(self) -> None:
        if self.classes is not None and ("" in self.classes or len(set(self.classes)) < len(self.classes)):
            raise ValueError(f"--classes must name each class once, not {','.join(self.classes)}")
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

    def refuse_columns(self, *also: str) -> None:
        """For a source that is no table."""
        for name in ("target", "text", "drop", "keep", "decimal", "multiline", *also):
            if getattr(self, name) not in (None, ()):
                raise ValueError(f"it is not a table, so --{name} does not apply")
