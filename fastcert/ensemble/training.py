"""One ensemble's training, as independent tasks."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from fastcert.ensemble.banks import Bank, Learner, Subset
from fastcert.ensemble.data import Data, take_rows
from fastcert.ensemble.designs import Design, Positions
from fastcert.ensemble.generators import borrowed_process
from fastcert.ensemble.jobs import run_tasks
from fastcert.ensemble.labels import Classes

_TRIAL_ROWS = 64
# Among few members, a second fit of a large one would be much of the work, so a part of it is fitted twice.
_FEW_MEMBERS, _MANY_ROWS, _THINNING = 25, 2000, 8


@dataclass
class Training:
    learner: Learner
    design: Design
    X: Data
    labels: np.ndarray
    """As in `Rows`."""
    classes: Classes
    positions: Positions | None = None
    keys: np.ndarray | None = None
    member_seed: int | None = None
    """In place of the design's seed, for the members alone."""

    def __post_init__(self) -> None:
        self.learner.check(self.X, self.classes)
        # Rows are set aside after they are dealt, so that the others keep their positions in a bootstrap.
        usable = self.classes.usable(self.labels)
        dealt = self.design.subsets(self.X, self.labels, self.positions, self.keys)
        self.rows = [rows[usable[rows]] for rows in dealt]
        self.reach = self.design.reach(self.positions[1] if self.positions else len(self.labels))
        self.learners = [m for m, rows in enumerate(self.rows) if _varied(self.labels[rows])]
        """The members whose rows hold more than one label."""
        self._seeds = self.design.seeds(self.member_seed)
        self.stacks = self.learner.stacks(self.X, list(map(len, self.rows)))

    def subset(self, member: int) -> Subset:
        rows = self.rows[member]
        return Subset(member, self._seeds[member], take_rows(self.X, rows), self.labels[rows])

    def run(
        self,
        receive: Callable[[range, Any], Any],
        *,
        n_jobs: int | None,
        progress: bool,
        then: Callable[[Bank], Any] | None = None,
        done: Collection[range] = (),
    ) -> None:
        """Fit the stacks that are not `done`. Hand each to `receive`, with its bank or `then(bank)`.

        Raises:
            ValueError: If a member that is fitted twice comes out differently.
        """
        stacks = [stack for stack in self.stacks if stack not in done]
        learners = set() if self.learner.exact else set(self.learners)
        # Rows of all members, since a tree predicts its own rows alike however it was drawn.
        spread = np.concatenate(self.rows)
        sample = take_rows(self.X, spread[:: len(spread) // _TRIAL_ROWS + 1])
        tried = next((stack for stack in stacks if not learners.isdisjoint(stack)), None)
        checked, working = False, []

        def task(stack: range) -> Callable[[], Any]:
            subsets = [self.subset(member) for member in stack]
            check = partial(_check, sample, len(self.rows) < _FEW_MEMBERS) if stack == tried else None
            return partial(_fit, self.learner, subsets, self.classes, then, check)

        def finish(result: tuple[range, Any, Collection[int]]) -> None:
            nonlocal checked
            stack, product, failed = result
            if learners.intersection(stack).difference(failed):
                working.append(stack)
                checked |= stack == tried
            receive(stack, product)
            bar.update(len(stack))

        total, skipped = self.design.n_members, sum(map(len, done))
        with tqdm(desc="training", total=total, initial=skipped, unit="member", disable=not progress) as bar:
            run_tasks(map(task, stacks), n_jobs, finish, exact=self.learner.exact)
        if working and not checked:  # The member that was to be fitted twice failed.
            tried = working[0]
            with borrowed_process():
                task(tried)()


def _varied(labels: np.ndarray) -> bool:
    return bool((labels != labels[:1]).any())


def _fit(
    learner: Learner,
    subsets: Sequence[Subset],
    classes: Classes,
    then: Callable[[Bank], Any] | None,
    check: Callable[..., None] | None,
) -> tuple[range, Any, Collection[int]]:
    bank = learner.fit_stack(subsets, classes)
    if check:
        check(learner, subsets, classes, bank)
    return range(subsets[0].member, subsets[-1].member + 1), then(bank) if then else bank, bank.failures()


def _check(
    sample: Data, thin: bool, learner: Learner, subsets: Sequence[Subset], classes: Classes, bank: Bank
) -> None:
    quick, largest = learner.quick(), max(subsets, key=lambda subset: len(subset.labels))
    first = bank if quick is learner else quick.fit_stack(subsets, classes)
    if thin and len(largest.labels) >= _MANY_ROWS:
        rows = np.arange(0, len(largest.labels), _THINNING)
        part = largest._replace(X=take_rows(largest.X, rows), labels=largest.labels[rows])
        if _varied(part.labels) and not (small := quick.fit_stack([part], classes)).failures():
            first, subsets = small, [part]
    # Its own rows too, in case the member cannot read some other member's row.
    own = take_rows(largest.X, np.arange(min(len(largest.labels), _TRIAL_ROWS)))
    _compare(first, quick.fit_stack(subsets, classes), (sample, own), subsets[0].member)


def _compare(first: Bank, second: Bank, samples: Sequence[Data], member: int) -> None:
    for X in samples:
        once, again = first.digests(X), second.digests(X)
        if once != first.digests(X):
            what = "votes differently when it is asked twice"
        elif once != again:
            what = "comes out differently when it is fitted twice on the same rows"
        elif "failed" in once:
            continue
        else:
            return
        raise ValueError(
            f"member {member} is not repeatable, so it cannot be certified: it {what}. It draws on something "
            "besides its rows and its seed: a random generator of its own (seed it from a random_state "
            "parameter), state that members share, a clock, or racing threads"
        )
