import os
import signal
import subprocess
import sys
import time

import joblib
import pytest

from fastcert.ensemble.jobs import job_count, run_tasks

psutil = pytest.importorskip("psutil")
ENDLESS = """
import os, pathlib, time
from fastcert.ensemble.jobs import run_tasks

def endless():
    pathlib.Path(f"{os.getpid()}.worker").touch()
    time.sleep(100)

run_tasks([endless] * 9, 2, print)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_no_worker(tmp_path, how):
    heed_ctrl_c = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen(
        [sys.executable, "-c", heed_ctrl_c + ENDLESS], cwd=tmp_path, stderr=subprocess.PIPE
    ) as run:
        while len(marks := list(tmp_path.glob("*.worker"))) < 2:
            assert run.poll() is None
            time.sleep(0.05)
        workers = [psutil.Process(int(mark.stem)) for mark in marks]
        run.send_signal(how)
        assert b"KeyboardInterrupt" in run.communicate(timeout=60)[1]
    assert not psutil.wait_procs(workers, timeout=20)[1]


def test_the_usual_handler_comes_back():
    usual = signal.getsignal(signal.SIGTERM)
    run_tasks([int], 1, str)
    assert signal.getsignal(signal.SIGTERM) == usual


def test_a_huge_number_of_jobs_is_held_to_the_cores():
    cores = max(2, joblib.cpu_count())
    assert job_count(100_000) == cores
    with joblib.parallel_config(n_jobs=100_000):
        assert job_count(None) == cores


def test_a_backend_that_returns_no_generator():
    results = []
    with joblib.parallel_config("multiprocessing"):
        run_tasks([os.getpid] * 3, 2, results.append)
    assert len(results) == 3
    assert os.getpid() not in results
