"""What a user says about how the votes are laid out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

AXES = ("samples", "members", "networks", "classes")


@dataclass(frozen=True)
class Layout:
    """The options of `as_ballots` and of the commands. What is None or empty is left to the rules."""

    axes: Sequence[str] = ()
    transpose: bool | None = None
    columns: Sequence[str] = ()
    label_column: str | None = None
    ignore: Sequence[str] = ()
    long: Sequence[str] = ()
    header: bool | None = None
    gaps: bool = False
    """Whether an empty cell is a vote: an abstention."""
    real: bool = False
    """Whether the cells are amounts rather than classes, and so tell nothing of their columns."""

    def __post_init__(self) -> None:
        if self.axes and sorted(self.axes) not in map(sorted, (AXES[:2], [*AXES[:2], AXES[3]], AXES)):
            raise ValueError(
                "axes must list samples and members, with classes for scores and networks for boosted "
                f"scores, in the array's order; not {','.join(self.axes)!r}"
            )
        if self.axes and self.transpose is not None:
            raise ValueError("give --axes or --transpose, not both")
        if self.long and (len(set(self.long)) != 3 or len(self.long) != 3 or self.columns or self.turned):
            raise ValueError(
                "--long takes three columns, SAMPLE,MEMBER,VOTE, and no --columns or --transpose"
            )

    @property
    def turned(self) -> bool:
        """Whether the rows of a table are members."""
        return bool(self.transpose) or tuple(self.axes) == ("members", "samples")

    def arrange(self, array: np.ndarray) -> tuple[np.ndarray, str]:
        """The array with the samples first and any networks averaged, and words for how it was stored."""
        if self.columns or self.label_column or self.long or self.header is not None:
            raise ValueError("--columns, --label-column, --long and --header are for tables, not arrays")
        axes = list(self.axes) or ["samples", "members", "classes"][: array.ndim]
        if self.axes and len(axes) != array.ndim:
            raise ValueError(f"{len(axes)} axes are named, but the array has shape {array.shape}")
        if not 2 <= array.ndim <= len(axes):
            raise ValueError(
                "votes must have shape (samples, members), or (samples, members, classes) for scores, "
                f"not {array.shape}" + "; name the axes of boosted scores with --axes" * (array.ndim == 4)
            )
        if self.transpose:
            axes[:2] = axes[1::-1]
        words = " by ".join(f"{n:,} {axis}" for n, axis in zip(array.shape, axes, strict=True))
        order = [axes.index(axis) for axis in AXES if axis in axes]
        array = array if order == sorted(order) else array.transpose(order)
        if array.ndim < 4:
            return array, words
        if array.dtype.kind not in "biuf" or not array.size:
            raise ValueError("boosted scores must be real numbers, and not empty")
        return array.mean(axis=2, dtype=np.result_type(array, np.float32)), f"{words}, averaged over networks"
