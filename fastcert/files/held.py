"""What a file or a table holds, before validation."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fastcert.records.provenance import Provenance


@dataclass(frozen=True, eq=False)
class Held:
    array: np.ndarray
    """Votes or scores, with the samples on the first axis."""
    labels: Any = None
    ids: np.ndarray | None = None
    votes: np.ndarray | None = None
    """The votes too, where `array` holds scores and the votes mark who abstains."""
    classes: np.ndarray | None = None
    open_classes: bool = False
    abstain: Any = None
    aggregation: str | None = None
    design: str | None = None
    groups: np.ndarray | None = None
    membership: Any = None
    overlap: int | None = None
    unit: str | None = None
    provenance: Provenance = field(default_factory=Provenance)
    reading: tuple[str, ...] = ()
    """Sentences that say what was read as what."""
    left_out: tuple[str, ...] = ()
    """The columns or keys that were not read."""
    certain: bool = False
    """Whether fastcert wrote it, or the user named its parts, so that its look is no ground for doubt."""
    headerless: bool = False
    """Whether it is a table whose columns have no names to tell what they are."""
    from_research: bool = False
    """Whether it is a PyTorch file, which the research code writes for several designs alike."""

    def with_labels(self, labels: Any, source: str) -> Self:
        reading = self.reading
        if self.labels is not None:
            kept = (sentence for sentence in reading if not sentence.startswith("The labels "))
            reading = (*kept, f"The labels are those {source}, not the ones beside the votes.")
        return replace(self, labels=labels, reading=reading)
