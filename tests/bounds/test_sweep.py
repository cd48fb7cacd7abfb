"""What a sweep does for any subject, shown on one whose bounds are made up."""

import threading
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.subject import Subject
from fastcert.bounds.sweep import Sweep

END = 300


def gain(edits):
    return max(0, min(edits, 40, 2 * (END - 30 - edits)))


@dataclass(frozen=True)
class MadeUp(Subject):
    cost: float = 1.0
    threads: dict = field(default_factory=dict)

    def tighten(self, edits, known, effort, *, again):
        self.threads[edits] = threading.get_ident()
        yield replace(known, lower=self.samplewise(edits) + gain(edits))

    def with_attack(self, claim, moves):
        return claim

    def seconds(self, edits):
        return self.cost

    def n_bytes(self, edits):
        return edits


def swept(effort, cost=1.0):
    samples = np.arange(3 * END)
    subject = MadeUp(None, samples, samples // 3, np.ones(3 * END, int), 1, END, "auto", cost)
    sweep = Sweep(subject, progress=False)
    sweep.add(range(END + 1))
    sweep.solve(effort)
    return subject, sweep.intervals()


def test_a_long_sweep_solves_only_as_many_budgets_as_keep_a_gain():
    subject, intervals = swept(Effort(2))
    assert len(subject.threads) < END / 5
    assert subject.threads.keys() == swept(Effort(1))[0].threads.keys()
    for edits, interval in intervals.items():
        assert (interval.lower > subject.samplewise(edits)) == (gain(edits) > 0)
        assert bool(interval.notes) == (edits not in {0, *subject.threads})


@pytest.mark.parametrize(("effort", "cost"), [(Effort(), 0.1), (Effort().within(1e6), 1.0)])
def test_a_cheap_sweep_or_a_timed_one_solves_every_budget(effort, cost):
    subject, intervals = swept(effort, cost)
    assert len(subject.threads) == END
    assert not any(interval.notes for interval in intervals.values())


def test_budgets_that_would_pass_the_cap_on_memory_run_one_at_a_time(monkeypatch):
    monkeypatch.setattr(costs, "MOST_BYTES", 1)
    assert set(swept(Effort(4))[0].threads.values()) == {threading.get_ident()}
