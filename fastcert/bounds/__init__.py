"""The methods. Each has the shape of `problem.Method`, and `auto` decides which to run."""

from collections.abc import Iterator

from fastcert._runtime.effort import Effort
from fastcert.bounds.problem import Interval, Problem

__all__ = ["Interval", "Problem", "tighten"]


def tighten(
    problem: Problem, known: Interval, method: str, effort: Effort, *, again: bool
) -> Iterator[Interval]:
    """Yield ever tighter intervals. `again` says that the method's fixed amount of work has been done."""
    if known.closed or effort.spent:
        return
    if not problem.rows.n_samples:
        yield known if method == "samplewise" else problem.proved(known, 0, "exact")
        return
    from fastcert.bounds.auto import plan  # loads Numba, which a trivial budget does without

    yield from plan(method, again=again)(problem, known, effort)
