"""The reach of an edit: which members it can control."""

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.reach.base import Reach
from fastcert.problem.reach.quotas import Quotas
from fastcert.records.threat import ThreatModel

__all__ = ["Reach", "as_reach"]


def as_reach(model: ThreatModel, n_members: int, effort: Effort) -> Reach:
    if model.membership is None:
        return Quotas(np.zeros(n_members, np.intp) if model.groups is None else model.groups)
    from fastcert.problem.reach.cover import Cover  # SciPy is slow to import

    return Cover(model.membership, model.design, effort)
