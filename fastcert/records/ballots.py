"""The members' ballots on a test set."""

from dataclasses import dataclass, field

import numpy as np

from fastcert.records.provenance import Provenance


@dataclass(frozen=True, eq=False)
class Ballots:
    """Validated votes. Build them with `as_ballots`. The arrays may be the caller's own, and read-only."""

    votes: np.ndarray
    """(samples, members) class indices: C-contiguous uint8 or uint16.
    Under the aggregation `median`, real outputs; under `neighbors`, (samples, classes) counts."""
    labels: np.ndarray | None = None
    """The true class index of each sample, int64, or in regression its true value."""
    classes: tuple[str, ...] | None = None
    """Class names in tie order. None where the votes are plain numbers."""
    scores: np.ndarray | None = None
    """(samples, members, classes), kept for aggregations that need rankings."""
    n_classes: int | None = None
    """How many classes there are, where names or scores tell."""
    aggregation: str | None = None
    """The voting rule of the ensemble that cast them, if it is on record."""
    abstain: int | None = None
    """The entry of `votes` that stands for no vote. It is larger than every class index, and at least 2.
    Where a member abstains, its scores are ignored."""
    open_classes: bool = False
    """Whether an edit may bring a new class, anywhere in the tie order. Scores then give 0 to each class
    that a member never saw, as they would to a new one, and more to every other."""
    ids: np.ndarray | None = None
    """The user's name for each sample."""
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def n_samples(self) -> int:
        return self.votes.shape[0]

    @property
    def n_members(self) -> int:
        return self.votes.shape[1]
