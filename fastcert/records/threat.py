"""What the attacker can do."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class ThreatModel:
    """What r counts, and what one edit controls. Build it with `fastcert.problem.threat.as_threat_model`."""

    design: str = "partition"
    threat: str = "insert-delete"
    groups: np.ndarray | None = None
    """For hash bagging, each member's group."""
    membership: Any = None
    """For finite aggregation or a bootstrap, buckets or rows by members, as a boolean SciPy CSR array."""
    overlap: int | None = None
    """For the design `overlap`, the most members that one edit controls."""
    unit: str = "row"
    """A `contributor` is hashed in place of its rows, so all that it does to them is one edit."""
