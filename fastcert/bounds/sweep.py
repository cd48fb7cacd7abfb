"""Certify many budgets: share out the threads and the time, and let the budgets tighten one another."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from fastcert._runtime.effort import Effort
from fastcert.bounds import Interval, Problem, tighten
from fastcert.problem.reach import Reach
from fastcert.problem.rules import Election

_WORTH_ANOTHER_PASS = 0.2
"""Seconds."""


@dataclass
class _Slot:
    """The tightest interval for one number of edits. Updated in place, so Ctrl-C loses nothing."""

    interval: Interval
    started: bool = False


@dataclass(frozen=True)
class Sweep:
    """The `samples` to certify, each with its sample-wise radius in edits."""

    election: Election
    reach: Reach
    samples: np.ndarray
    safe_edits: np.ndarray
    method: str
    block_size: int
    progress: bool

    @cached_property
    def _slots(self) -> dict[int, _Slot]:
        return {}

    def samplewise(self, edits: int) -> int:
        return int(np.count_nonzero(self.safe_edits >= edits))

    def intervals(self) -> dict[int, Interval]:
        """What is known so far. A proof holds for fewer edits too, and an attack for more."""
        known = {edits: slot.interval for edits, slot in sorted(self._slots.items())}
        for fewer, more in pairwise(known):
            known[more] &= replace(known[fewer], lower=0)
        for more, fewer in pairwise(reversed(known)):
            known[fewer] &= replace(known[more], upper=len(self.samples))
        return known

    def add(self, budgets: Iterable[int]) -> None:
        """Give each new number of edits its sample-wise bound and a blind attack."""
        for edits in set(budgets) - set(self._slots):
            self._slots[edits] = _Slot(self._problem(edits).attacked(self.reach.blind_attack(edits)))

    def solve(self, effort: Effort) -> None:
        """Run the method on the budgets that have not had it."""
        self._run([edits for edits, slot in self._slots.items() if not slot.started], effort, again=False)

    def refine(self, effort: Effort) -> None:
        """Spend what is left of a time limit on the open intervals."""
        if self.method == "auto" and effort.timed and effort.seconds_left > _WORTH_ANOTHER_PASS:
            self._run(self._slots, effort, again=True)

    def _problem(self, edits: int) -> Problem:
        contested = self.samples[self.safe_edits < edits]
        n_safe = len(self.samples) - len(contested)
        return Problem(self.election, self.reach, edits, n_safe, contested, block_size=self.block_size)

    def _run(self, budgets: Iterable[int], effort: Effort, *, again: bool) -> None:
        # Larger budgets have more rows. Starting with them leaves short tasks for the end.
        budgets = sorted((edits for edits in budgets if not self._slots[edits].interval.closed), reverse=True)
        if not budgets:
            return
        workers = min(effort.jobs, len(budgets))
        # The fixed work of `auto` ends by itself, so a budget may take more than its share of the time.
        leeway = 1.25 if self.method == "auto" and not again else 1
        tasks = []
        for place, edits in enumerate(budgets):
            slot, waiting = self._slots[edits], len(budgets) - place // workers * workers
            slot.started = True
            own = effort.on(effort.jobs // min(workers, waiting))
            share = min(1, leeway / -(-waiting // workers))
            tasks.append(delayed(_tighten)(self, edits, slot, own, share, again))
        n_jobs = effort.jobs if len(budgets) > 1 else 1
        pool = Parallel(n_jobs, prefer="threads", batch_size=1, return_as="generator_unordered")
        with _stopping(effort), threadpool_limits(1, "blas"):
            done = tqdm(pool(tasks), "budgets", len(tasks), leave=False, disable=not self.progress)
            for edits, interval in done:
                self._slots[edits].interval = interval


def _tighten(
    sweep: Sweep, edits: int, slot: _Slot, effort: Effort, share: float, again: bool
) -> tuple[int, Interval]:
    """Run one budget for a `share` of the time left when it starts. On a cluster, `slot` is a copy."""
    problem = sweep._problem(edits)
    for interval in tighten(problem, slot.interval, sweep.method, effort.share(share), again=again):
        slot.interval &= interval
    return edits, slot.interval


@contextmanager
def _stopping(effort: Effort) -> Iterator[None]:
    """On Ctrl-C or an error, stop the threads that are still at work."""
    try:
        yield
    except BaseException:
        effort.stop()
        raise
