"""Validation of the API's scalar arguments."""

import math
from collections.abc import Iterable
from functools import cache
from numbers import Integral, Real
from typing import Any

import joblib


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def as_whole(name: str, value: Any, least: int) -> int:
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if not whole or isinstance(value, bool) or value < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}")
    return int(value)


def as_budgets(budgets: Any) -> list[int]:
    values = budgets.tolist() if hasattr(budgets, "tolist") else budgets
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not listed:
        raise ValueError("budgets is empty")
    return [as_whole("r", r, least=0) for r in listed]


def as_seconds(time_limit: Any) -> float:
    if time_limit is not None and not (isinstance(time_limit, Real) and float(time_limit) >= 0):
        raise ValueError(f"time_limit must be a number of seconds, not {time_limit!r}")
    return math.inf if time_limit is None else float(time_limit)


def as_confidence(confidence: Any) -> float | None:
    if confidence is not None and not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise ValueError(f"confidence must lie strictly between 0 and 1, as 0.95 does, not {confidence!r}")
    return None if confidence is None else float(confidence)


def as_jobs(n_jobs: Any) -> int:
    """As in joblib, -1 is every core and -2 all but one. More than four to a core would only cost memory."""
    if n_jobs is None:
        return _cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for every core, not {n_jobs!r}")
    return min(int(n_jobs), 4 * _cores()) if int(n_jobs) > 0 else max(1, _cores() + 1 + int(n_jobs))


@cache
def _cores() -> int:
    return joblib.cpu_count()  # unlike the standard library's, it heeds a container's quota
