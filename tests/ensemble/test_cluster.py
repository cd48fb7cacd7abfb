"""Training and certifying on a real Dask cluster, on loopback."""

import os
import signal
import time
from contextlib import ExitStack

import numpy as np
import pytest
from click.testing import CliRunner
from joblib import parallel_config
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from fastcert import CertifiedBaggingClassifier
from fastcert.cli import main
from fastcert.ensemble.jobs import run_tasks

distributed = pytest.importorskip("distributed")
X, Y = load_digits(return_X_y=True)
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, **LOOPBACK}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        yield client


def test_a_worker_killed_mid_run_changes_no_vote(client, tmp_path):
    log, killed, this_process = tmp_path / "calls", tmp_path / "killed", os.getpid()

    def die_once(X):
        if os.getpid() != this_process:
            with log.open("a") as file:
                file.write(".")
            if log.stat().st_size > 12:
                try:
                    killed.touch(exist_ok=False)
                except FileExistsError:
                    return X
                os.kill(os.getpid(), signal.SIGKILL)
        return X

    member = make_pipeline(FunctionTransformer(die_once), DecisionTreeClassifier())
    ensemble = CertifiedBaggingClassifier(member, 30)
    votes, curve = ensemble.fit(X, Y).votes(X), ensemble.certify(X[:200], Y[:200], r=[1, 2, 3])
    with parallel_config(backend="dask"):
        ensemble.set_params(n_jobs=-1).train_to_file(tmp_path / "votes.npz", X, Y, X)
        assert killed.exists()
        assert np.array_equal(np.load(tmp_path / "votes.npz")["votes"], votes)
        assert ensemble.fit(X, Y).certify(X[:200], Y[:200], r=[1, 2, 3]) == curve


def test_the_command_trains_on_the_scheduler_that_it_is_given(client, tmp_path):
    table = tmp_path / "digits.csv"
    np.savetxt(table, np.c_[X, Y], "%d", ",", header=",".join(f"c{i}" for i in range(65)), comments="")

    def train(name, *flags):
        arguments = [
            "train",
            table,
            "--target",
            "c64",
            "--model",
            "tree",
            "--members",
            6,
            "-o",
            tmp_path / name,
        ]
        assert CliRunner().invoke(main, [*map(str, arguments), *flags]).exit_code == 0
        return np.load(tmp_path / name)["votes"]

    def tasks_done():
        # Asked of the scheduler, since a worker that was killed may still be starting.
        prefixes = client.cluster.scheduler.task_prefixes.values()
        return sum(prefix.state_counts["memory"] for prefix in prefixes)

    local, before = train("local.npz", "--jobs", "1"), tasks_done()
    assert np.array_equal(train("remote.npz", "--scheduler", client.scheduler.address), local)
    assert tasks_done() > before


@pytest.fixture
def in_process():
    """Makes a cluster of one worker in this process, and sends joblib's work to it."""
    with ExitStack() as stack:

        def start(threads):
            settings = {"n_workers": 1, "processes": False, "protocol": "tcp://", **LOOPBACK}
            cluster = stack.enter_context(distributed.LocalCluster(threads_per_worker=threads, **settings))
            stack.enter_context(distributed.Client(cluster))
            stack.enter_context(parallel_config(backend="dask"))
            return cluster

        yield start


def test_a_cluster_that_is_down_to_one_thread_still_does_the_work(in_process):
    """As it is while a killed worker restarts. joblib would run the tasks in the caller."""
    in_process(1)
    results = []
    run_tasks([lambda: distributed.get_worker().address] * 3, -1, results.append)
    assert len(results) == 3


def test_the_threads_of_a_worker_share_no_generator(in_process):
    noisy = FunctionTransformer(lambda X: X + np.random.normal(size=X.shape))  # noqa: NPY002
    ensemble = CertifiedBaggingClassifier(make_pipeline(noisy, DecisionTreeClassifier()), 12)
    votes = ensemble.fit(X, Y).votes(X)
    in_process(3)
    assert np.array_equal(ensemble.fit(X, Y).votes(X), votes)


def test_an_interruption_cancels_the_tasks_that_wait(in_process, tmp_path):
    def task():
        with (tmp_path / "calls").open("a") as file:
            file.write(".")
        while (tmp_path / "calls").stat().st_size > 1 and not (tmp_path / "go").exists():
            time.sleep(0.01)

    def interrupt(result):
        raise KeyboardInterrupt

    cluster = in_process(1)
    with pytest.raises(KeyboardInterrupt) as held:  # The traceback keeps the futures alive.
        run_tasks([task] * 50, -1, interrupt)
    try:
        for _ in range(2000):
            if not cluster.scheduler.tasks:
                break
            time.sleep(0.01)
        assert not cluster.scheduler.tasks, held
    finally:
        (tmp_path / "go").touch()
