"""What a certificate adds up: a whole weight for each sample."""

import math
from dataclasses import dataclass

import numpy as np

from fastcert.problem.rules.base import Tolerance
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN

_MOST_A_CLASS = 2**40
"""Where the classes' sizes have no smaller common multiple, weights are rounded down to parts of this."""


@dataclass(frozen=True, eq=False)
class Objective:
    """The metric's value is the weight that survives, over `total`. `Setting` explains the other fields."""

    metric: str
    weight: np.ndarray
    total: int
    draws: int
    constant: int | None = None
    target: int | None = None

    def of(self, samples: np.ndarray) -> int:
        return int(self.weight[samples].sum())


def counting(metric: str, n_samples: int, constant: int | None = None) -> Objective:
    return Objective(metric, np.broadcast_to(np.int64(1), n_samples), n_samples, n_samples, constant)


def within(labels: np.ndarray, tolerance: Tolerance) -> Objective:
    """Accuracy in regression. The best constant is the point that lies in the most labels' intervals."""
    width = tolerance.absolute + tolerance.relative * np.abs(labels)
    lows, highs = np.sort(labels - width), np.sort(labels + width)
    return counting(
        "accuracy", len(labels), int((np.arange(1, len(lows) + 1) - np.searchsorted(highs, lows)).max())
    )


def by_labels(metric: str, labels: np.ndarray, target: int | None) -> Objective:
    """Accuracy, the recall of class `target`, or balanced accuracy."""
    sizes = np.bincount(labels)
    if metric == "accuracy":
        return counting(metric, len(labels), int(sizes.max()))
    if metric == "recall":
        chosen = labels == target
        if not chosen.any():
            raise ValueError("no test sample has that class, so it has no recall")
        return Objective(metric, chosen.view(np.uint8), int(chosen.sum()), int(chosen.sum()), target=target)
    present = sizes[sizes > 0].tolist()
    each = min(math.lcm(*present), _MOST_A_CLASS)
    constant = max(each // size * size for size in present)
    return Objective(
        metric, each // sizes[labels], each * len(present), min(present) * len(present), constant
    )


def each_class(ballots: Ballots) -> list[Objective]:
    """The recall of each class among the labels."""
    if ballots.labels is None or ballots.aggregation == MEDIAN:
        raise ValueError("a table by class needs labels that are classes")
    return [by_labels("recall", ballots.labels, target) for target in np.unique(ballots.labels).tolist()]
