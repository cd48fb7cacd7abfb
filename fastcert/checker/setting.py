"""What a setting itself claims: the weights of its metric, its test set, and the breaking point."""

import math
from dataclasses import replace

import numpy as np

from fastcert.checker.attacker import Attacker
from fastcert.checker.verdicts import Failed, Unproven, require
from fastcert.records.ballots import Ballots
from fastcert.records.fingerprint import Fingerprint
from fastcert.records.names import MEDIAN, METRICS
from fastcert.records.setting import Setting

_MOST_WEIGHT = 1 << 40


def weigh(setting: Setting, labels: np.ndarray | None) -> np.ndarray:
    """Each sample's whole weight under the metric. Their total must be the setting's."""
    metric, weight = setting.metric, np.ones(setting.n_samples, int)
    require(metric in METRICS, "the metric is unknown")
    require((metric == "recall") == (setting.target is not None), "the target does not go with the metric")
    total, draws, constant = setting.n_samples, None, None
    if metric == "robustness" or setting.aggregation == MEDIAN:
        require(metric in ("robustness", "accuracy"), f"a regression has no {metric} metric")
        if metric == "accuracy" and labels is not None:
            width = (setting.tolerance or 0) + (setting.relative_tolerance or 0) * np.abs(labels)
            # Walk along the intervals' ends. Where two meet, one opens before the other closes.
            ends = np.argsort(np.append(labels - width, labels + width), kind="stable")
            constant = int(np.where(ends < len(labels), 1, -1).cumsum().max())
    elif metric == "recall":
        weight *= labels == setting.target
        total = int(weight.sum())
    else:
        _, label, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
        if metric == "balanced":
            a_class = min(math.lcm(*sizes.tolist()), _MOST_WEIGHT)
            weight, total = (a_class // sizes)[label], a_class * len(sizes)
            draws = int(sizes.min()) * len(sizes)
        constant = int((weight * sizes[label]).max())
    require(setting.total == total, f"the total is {total}")
    require(setting.draws == (draws or total), f"the metric is as steady as {draws or total} samples")
    require(setting.constant in (None, constant), f"the best constant answer scores {constant}")
    require(setting.confidence is None or 0 < setting.confidence < 1, "the confidence is out of range")
    return weight


def check_test_set(setting: Setting, ballots: Ballots) -> None:
    """Classes go by the result's names for them. Ids are compared where the votes have them."""
    found = Fingerprint.of(replace(ballots, classes=setting.classes))
    for what in setting.test_set.differences(found):
        raise Failed(f"it records other {what} for the test set")


def check_breaking_point(setting: Setting, attacker: Attacker) -> str:
    """Fewer edits than its low end must not control a majority, and its high end must."""
    half = setting.n_members // 2
    if setting.breaking_point is None:
        require(attacker.controlled[-1] <= half, "enough edits control a majority")
        return "no edits control a majority"
    low, high = setting.breaking_point
    require(1 <= low <= high, "it is not an interval")
    require(attacker.controlled[attacker.edits(low - 1)] <= half, f"r = {low - 1} may control a majority")
    require(attacker.controlled[attacker.edits(high)] > half, f"r = {high} cannot control a majority")
    if attacker.surely_controlled(attacker.edits(high)) <= half:
        raise Unproven(f"no attack was found that controls a majority at r = {high}")
    return "it follows from the design"
