"""One ensemble's training, as independent tasks on whatever joblib backend is active."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from fastcert.ensemble.data import Data, take_rows
from fastcert.ensemble.designs import Design
from fastcert.ensemble.members import Learner, Subset, one_thread


@dataclass
class Training:
    learner: Learner
    design: Design
    X: Data
    labels: np.ndarray
    classes: np.ndarray

    def __post_init__(self) -> None:
        self._rows = self.design.subsets(self.X, self.labels)
        self._seeds = self.design.seeds()

    def subset(self, member: int) -> Subset:
        rows = self._rows[member]
        return Subset(member, self._seeds[member], take_rows(self.X, rows), self.labels[rows])

    def probe(self) -> Any:
        """The learner's trial fit on the largest subset."""
        with one_thread():
            return self.learner.probe(self.subset(int(np.argmax(list(map(len, self._rows))))), self.classes)

    def run(
        self,
        *,
        n_jobs: int | None,
        progress: bool,
        then: Callable[[Any], Any] | None = None,
        done: Collection[int] = (),
    ) -> Iterator[tuple[int, Any]]:
        """Yield each index with its member, or with `then(member)`, as they finish.

        Stacks are cut by index alone, and one is skipped only if all of it is `done`, so that a member is
        fitted in the same place of the same stack in every run.
        """
        members, size = range(self.design.n_members), self.learner.stack_size(self.X)
        stacks = [members[first : first + size] for first in members[::size]]
        stacks = [stack for stack in stacks if not all(member in done for member in stack)]
        # Data travels inside the task. Dask would scatter an argument, and lose it with a worker that dies.
        tasks = (
            delayed(partial(_fit, self.learner, [self.subset(m) for m in stack], self.classes, then))()
            for stack in stacks
        )
        skipped = len(members) - sum(map(len, stacks))
        bar = tqdm(desc="training", total=len(members), initial=skipped, unit="member", disable=not progress)
        with bar, one_thread():
            for results in Parallel(n_jobs, return_as="generator_unordered")(tasks):
                yield from results
                bar.update(len(results))


def _fit(
    learner: Learner, subsets: Sequence[Subset], classes: np.ndarray, then: Callable[[Any], Any] | None
) -> list[tuple[int, Any]]:
    with one_thread():
        members = learner.fit_stack(subsets, classes)
        return [(s.member, then(m) if then else m) for s, m in zip(subsets, members, strict=True)]
