"""Certify many budgets: share out the threads and the time, and let the budgets tighten one another."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise

from joblib import Parallel, delayed
from tqdm import tqdm

from fastcert._runtime.cluster import broadcasting, listening
from fastcert._runtime.effort import Effort
from fastcert._runtime.threads import one_blas_thread
from fastcert.bounds import costs, grid
from fastcert.bounds.interval import Interval
from fastcert.bounds.subject import Subject

_SKIPPED = "among so many budgets, this one has its neighbours' bounds; ask for fewer, or give a time limit"


@dataclass
class _Slot:
    """The tightest interval for one number of edits. Updated in place, so Ctrl-C loses nothing."""

    interval: Interval
    started: bool = False
    skipped: bool = False
    """Whether it was one of so many budgets that it only inherits from its neighbours."""


@dataclass(frozen=True)
class Sweep:
    subject: Subject
    progress: bool
    _slots: dict[int, _Slot] = field(default_factory=dict)

    def intervals(self) -> dict[int, Interval]:
        """What is known so far. A proof holds for fewer edits too, and an attack for more."""
        known = {edits: slot.interval for edits, slot in sorted(self._slots.items())}
        for fewer, more in pairwise(known):
            if known[fewer].upper < known[more].upper:
                known[more] = replace(known[more], upper=known[fewer].upper, moves=known[fewer].moves)
        for more, fewer in pairwise(reversed(known)):
            known[fewer] &= replace(known[more], upper=known[fewer].upper, notes=())
        return {
            edits: found.noting(_SKIPPED) if self._slots[edits].skipped else found
            for edits, found in known.items()
        }

    def add(self, budgets: Iterable[int]) -> None:
        for edits in set(budgets) - set(self._slots):
            self._slots[edits] = _Slot(self.subject.untried(edits))

    def solve(self, effort: Effort) -> None:
        """Run the method on the budgets that have not had it: many of them, from coarse to fine."""
        waiting = [edits for edits, slot in self._slots.items() if not (slot.started or slot.skipped)]
        levels = list(grid.coarse_to_fine(waiting))
        if (
            len(levels) > 1
            and not effort.timed
            and sum(map(self.subject.seconds, waiting)) > costs.SWEEP_SECONDS
        ):
            self._solve_enough(waiting, levels[0], effort)
            return
        for depth, level in enumerate(levels):
            self._run(level, effort, again=False, crowded=depth > 0)

    def _solve_enough(self, waiting: list[int], level: list[int], effort: Effort) -> None:
        """Solve as few of the budgets as keep a gain at all of them."""
        self._run(level, effort, again=False)
        while level and not effort.spent:
            lower = {
                edits: found.lower for edits, found in self.intervals().items() if self._slots[edits].started
            }
            level = grid.losing_their_gain(waiting, lower, self.subject.samplewise, costs.KEPT_GAIN)
            self._run(level, effort, again=False, crowded=True)
        for edits in waiting:
            self._slots[edits].skipped = bool(edits) and not (self._slots[edits].started or effort.spent)

    def refine(self, effort: Effort) -> None:
        """Spend what is left of a time limit on the open intervals."""
        if (
            self.subject.method == "auto"
            and effort.timed
            and effort.seconds_left > costs.ANOTHER_PASS_SECONDS
        ):
            self._run(
                [edits for edits, slot in self._slots.items() if not slot.interval.closed], effort, again=True
            )

    def _run(self, budgets: list[int], effort: Effort, *, again: bool, crowded: bool = False) -> None:
        # Larger budgets have more constraints. Starting with them leaves short tasks for the end.
        budgets = sorted((edits for edits in budgets if edits), reverse=True)
        if not budgets or (crowded and effort.spent):
            return
        if crowded:
            for edits, interval in self.intervals().items():
                self._slots[edits].interval = interval
        # The fixed work of `auto` ends by itself, so a budget may take more than its share of the time.
        # Among many budgets, it is better to finish some than to begin them all.
        leeway = 1 if self.subject.method != "auto" or again else len(budgets) if crowded else 1.25
        with broadcasting(effort) as event, _stopping(effort), one_blas_thread():
            # A cluster's workers have memory of their own.
            room = (
                len(budgets) if event else max(1, costs.MOST_BYTES // (self.subject.n_bytes(budgets[0]) + 1))
            )
            workers, tasks = min(effort.jobs, len(budgets), room), []
            pool = Parallel(workers, prefer="threads", batch_size=1, return_as="generator_unordered")
            for place, edits in enumerate(budgets):
                slot, waiting = self._slots[edits], len(budgets) - place // workers * workers
                slot.started = True
                own = effort.on(effort.jobs // min(workers, waiting))
                share = min(1, leeway / -(-waiting // workers))
                tasks.append(delayed(_tighten)(self.subject, edits, slot, own, share, again, event))
            for edits, interval in tqdm(
                pool(tasks), "budgets", len(tasks), leave=False, disable=not self.progress
            ):
                self._slots[edits].interval = interval


def _tighten(
    subject: Subject, edits: int, slot: _Slot, effort: Effort, share: float, again: bool, event: str | None
) -> tuple[int, Interval]:
    """Run one budget for a `share` of the time left when it starts. On a cluster, `slot` is a copy."""
    if not effort.spent:
        with listening(event, effort):
            for found in subject.tighten(edits, slot.interval, effort.share(share), again=again):
                # Of two attacks that do equal harm, the newer may use more of the budget.
                fuller = found.upper <= slot.interval.upper and len(found.moves) > len(slot.interval.moves)
                slot.interval = (
                    replace(slot.interval & found, moves=found.moves) if fuller else slot.interval & found
                )
    return edits, slot.interval


@contextmanager
def _stopping(effort: Effort) -> Iterator[None]:
    """On Ctrl-C or an error, stop the threads that are still at work."""
    try:
        yield
    except BaseException:
        effort.stop()
        raise
