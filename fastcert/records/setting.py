"""What a result is about."""

from dataclasses import dataclass, field

from fastcert.records.fingerprint import Fingerprint
from fastcert.records.provenance import Provenance


@dataclass(frozen=True)
class Setting:
    """What was certified, and against whom."""

    metric: str
    """`accuracy` counts predictions that stay correct, and `robustness` those that stay unchanged. `recall`
    is accuracy on the class `target`, and `balanced` is the mean of the classes' recalls."""
    n_samples: int
    n_members: int
    """0 for radius neighbours."""
    aggregation: str
    design: str
    threat: str
    breaking_point: tuple[int, int] | None
    """An interval for the least r that controls a majority of the members. None if no r does."""
    classes: tuple[str, ...] | None = None
    """Class names in tie order, where the votes were given by name."""
    total: int = 0
    """What `lower` is out of: the number of samples, or under `recall` those of the class. Under `balanced`
    it is C * S for the C classes among the labels. A sample of a class with n samples then weighs S // n,
    where S is the least common multiple of the classes' sizes, or 2^40 if that is smaller."""
    draws: int = 0
    """The independent samples that the metric is as steady as: `total`, or under `balanced` C times the size
    of the smallest class."""
    target: int | None = None
    """The index of the class whose recall is certified."""
    constant: int | None = None
    """What the best constant answer scores, out of `total`. None where there is none to compare with."""
    overlap: int | None = None
    """For the design `overlap`, the most members that one edit controls."""
    unit: str = "row"
    """What r counts: each `row`, or each `contributor`."""
    open_classes: bool = False
    """Whether edits that bring new classes are covered."""
    abstentions: bool = False
    """Whether members may abstain."""
    tolerance: float | None = None
    """In regression, how far a prediction may lie from the label, or else from the clean prediction."""
    relative_tolerance: float | None = None
    """In regression, a share of that centre's size, which is added to `tolerance`."""
    confidence: float | None = None
    """The confidence of each certificate's `future`."""
    provenance: Provenance = field(default_factory=Provenance, compare=False)
    test_set: Fingerprint = field(default_factory=Fingerprint, compare=False)
    """What tells this test set from another."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "total", self.total or self.n_samples)
        object.__setattr__(self, "draws", self.draws or self.total)
