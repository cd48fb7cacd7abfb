"""Members that fail on their rows. One edit can cause that, so it must not stop the run."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from fastcert.ensemble.generators import seeded

T = TypeVar("T")

_NEARLY_ALL = 0.9
_NOT_THE_ROWS = (MemoryError, OSError, ImportError, Warning)
# Native libraries report a lack of memory under their own exception types.
_NO_MEMORY = re.compile("out of memory|bad_alloc|bad allocation|n.t allocate memory", re.IGNORECASE)


class TrainingWarning(UserWarning):
    """Some members failed, or some rows were set aside. The certificate holds all the same."""


@dataclass(frozen=True)
class Failure:
    """Why a member could not fit or vote, in one line."""

    reason: str


def attempt(member: int, seed: int, work: Callable[[], T]) -> T | Failure:
    """`work()` under the member's seed, or its failure if that repeats, and so is a function of the rows."""
    first = _once(member, seed, work)
    if isinstance(first, Failure) and not isinstance(_once(member, seed, work), Failure):
        raise ValueError(
            f"member {member} is not repeatable: it failed, and then worked on the same rows ({first.reason})"
        )
    return first


def _once(member: int, seed: int, work: Callable[[], T]) -> T | Failure:
    try:
        return seeded(seed, work)
    except Exception as error:
        # A ValueError often quotes a cell, which the attacker writes.
        if isinstance(error, _NOT_THE_ROWS) or (
            not isinstance(error, ValueError | LookupError) and _NO_MEMORY.search(str(error))
        ):
            error.add_note(f"In member {member}.")
            raise
        return Failure(f"{type(error).__name__}: {' '.join(str(error).split())[:300]}")


def report_failures(reasons: Mapping[int, str], n_learners: int, n_members: int) -> None:
    """Warn of the failed members, or raise if they are nearly all of those with something to learn."""
    if not reasons:
        return
    reason, count = Counter(reasons[member] for member in sorted(reasons)).most_common(1)[0]
    failed = f"{len(reasons):,} of {n_members:,} members failed"
    cause = reason if count == len(reasons) else f"{count:,} of them with {reason}"
    if len(reasons) >= _NEARLY_ALL * n_learners and len(reasons) >= (1 - _NEARLY_ALL) * n_members:
        raise ValueError(f"{failed}, too many to go on: {cause}")
    warnings.warn(f"{failed}, and count as members with no rows: {cause}", TrainingWarning, stacklevel=4)
