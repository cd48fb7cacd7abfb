"""Caps, threads and clusters: what must not stop a run, or outlast it."""

import threading

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastcert
from fastcert._runtime.cluster import broadcasting, listening
from fastcert._runtime.effort import Effort
from fastcert._runtime.threads import one_blas_thread
from fastcert.bounds import costs, grid
from fastcert.checker import verify
from fastcert.problem.rules import base
from tests.ensembles import lifelike_votes

VOTES, LABELS = lifelike_votes(0, 600, 24, 4)


@pytest.mark.parametrize("method", ["auto", "moment", "milp"])
def test_constraints_past_the_cap_give_a_weaker_answer_that_says_why(monkeypatch, method):
    whole = fastcert.lower_bound(VOTES, 5, LABELS)
    monkeypatch.setattr(costs, "MOST_CELLS", 600)
    monkeypatch.setattr(base, "_BATCH_CELLS", 4000)
    curve = fastcert.certify(VOTES, [5], LABELS, method=method)
    assert whole.samplewise < curve[0].lower < whole.lower <= curve[0].upper
    assert "left no room for the constraints" in " ".join(repr(curve).split())
    assert {finding.status for finding in verify(curve, curve.source.ballots)} == {"checked"}


def test_a_cover_with_no_time_for_a_closer_look_is_still_sound():
    membership = np.random.default_rng(0).random((20_000, 24)) < 0.04
    hurried, truth = (fastcert.lower_bound(VOTES, 1, membership=membership, time_limit=t) for t in (0, None))
    assert hurried.samplewise <= truth.samplewise
    assert hurried.lower <= truth.lower <= hurried.upper


def test_many_budgets_go_from_coarse_to_fine():
    levels = list(grid.coarse_to_fine(list(range(1, 501))))
    assert levels[0] == list(range(50, 501, 50))
    assert sorted(r for level in levels for r in level) == list(range(1, 501))


def test_overlapping_calls_leave_blas_as_it_was():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, first, second = counts(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() <= {1}
        second.__exit__(None, None, None)
        assert counts() == before


def test_stopping_here_stops_a_task_on_the_cluster():
    distributed = pytest.importorskip("distributed")

    def task(event, effort):
        with listening(event, effort):
            while not effort.spent:
                threading.Event().wait(0.01)
        return effort.stopped

    settings = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        effort = Effort().within(60)
        with joblib.parallel_config(backend="dask"), broadcasting(effort) as event:
            future = client.submit(task, event, Effort().within(60))
            effort.stop()
            assert future.result()
