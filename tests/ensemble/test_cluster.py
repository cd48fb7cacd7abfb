"""Training and certifying on a real Dask cluster, on loopback."""

import os
import signal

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

distributed = pytest.importorskip("distributed")
X, Y = load_digits(return_X_y=True)


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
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
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    local, before = train("local.npz", "--jobs", "1"), tasks_done()
    assert np.array_equal(train("remote.npz", "--scheduler", client.scheduler.address), local)
    assert tasks_done() > before
