import os
import signal
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

import fastcert
from fastcert.bounds import moment
from fastcert.records.names import METHODS
from tests.ensembles import lifelike_votes, tied_votes
from tests.oracle import Ensemble

VOTES, LABELS = lifelike_votes(0, 600, 60, 4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "votes",
    [
        [[0]],
        [[1], [0]],
        [[0, 1, 1, 2]],
        [[0, 0, 0]] * 2,
        [[3, 3, 3, 3]] * 2,
        [[300, 300, 0, 300, 299], [7, 7, 7, 7, 299]],
    ],
    ids=["one vote", "one member", "one sample", "only class 0", "only class 3", "300 classes"],
)
def test_degenerate_ensembles(votes, method):
    # Renumbering in order, with a class to spare below, keeps every tie and the oracle quick.
    classes = np.union1d(votes, [0])
    oracle = Ensemble(np.searchsorted(classes, votes))
    for certificate in fastcert.certify(votes, [0, 1, 2, 5, 10**30], method=method):
        assert certificate.lower <= oracle.collective(certificate.r) == certificate.upper
        assert certificate.exact or method in ("samplewise", "moment")


def test_more_than_255_members():
    votes = np.zeros((3, 700), int)
    votes[0, :349], votes[1, 351:], votes[2, :50] = 1, 1, 2
    assert fastcert.radii(votes).tolist() == [1, 1, 300]
    assert [(c.lower, c.upper) for c in fastcert.certify(votes, [1, 2, 300, 301])] == [
        (3, 3),
        (1, 1),
        (1, 1),
        (0, 0),
    ]


def test_nothing_correct_or_nothing_contested():
    assert [c.upper for c in fastcert.certify([[0, 0, 1]], [0, 1], [1])] == [0, 0]
    assert fastcert.radii([[0, 0, 1]], [1], groups=[0, 0, 1]).tolist() == [-1]
    assert fastcert.lower_bound(np.zeros((5, 9), int), 4).lower == 5


def test_the_answer_depends_on_neither_the_run_nor_the_threads():
    alone, together = (fastcert.certify(VOTES, [3, 12, 20], LABELS, n_jobs=jobs) for jobs in (1, 3))
    assert list(alone) == list(together)
    assert fastcert.lower_bound(VOTES, 12, LABELS, n_jobs=2) == alone.at(12)
    assert alone.at(12).samplewise < alone.at(12).lower < alone.at(12).upper


def test_more_time_is_never_worse_than_the_default():
    default, timed = (fastcert.lower_bound(VOTES, 15, time_limit=limit) for limit in (None, 5))
    assert default.lower <= timed.lower <= timed.upper <= default.upper


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("time_limit", [0, 0.02, 0.3])
def test_every_stop_leaves_a_sound_interval(method, time_limit):
    truth = fastcert.lower_bound(VOTES, 5, method="exact").lower
    stopped = fastcert.lower_bound(VOTES, 5, method=method, time_limit=time_limit)
    assert stopped.samplewise <= stopped.lower <= truth <= stopped.upper


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_keeps_what_was_proven(monkeypatch):
    proven, real = fastcert.lower_bound(VOTES, 15), moment.bound

    def interrupted_second_pass(*args, keep_going=True):
        if keep_going:
            os.kill(os.getpid(), signal.SIGINT)
        return real(*args, keep_going=keep_going)

    monkeypatch.setattr(moment, "bound", interrupted_second_pass)
    curve = fastcert.certify(VOTES, [15], time_limit=600, partial=True)
    assert curve.interrupted
    assert proven.lower <= curve[0].lower <= proven.upper
    with pytest.raises(KeyboardInterrupt):
        fastcert.certify(VOTES, [15], time_limit=600)


def test_curves_are_monotone():
    curve = fastcert.certify(VOTES[:200], range(10, 31), method="moment")
    assert all(a.lower >= b.lower and a.upper >= b.upper for a, b in pairwise(curve))


@pytest.mark.parametrize("seed", range(3))
def test_the_default_grid_covers_the_curve_and_finds_the_median(seed):
    votes, _ = lifelike_votes(seed, 60, 90, 3)
    curve = fastcert.certify(votes)
    assert (curve[0].r, curve[-1].upper) == (0, 0)
    assert 2 * curve.at(curve.mcr).lower >= 60 > 2 * curve.at(curve.mcr + 1).lower


@pytest.mark.parametrize("seed", range(4))
def test_the_ends_of_decomposition(seed):
    votes = tied_votes(np.random.default_rng(seed), 25, 9, 3)
    single, whole = (
        fastcert.lower_bound(votes, 2, method="decomposition", block_size=size) for size in (1, 25)
    )
    assert single.lower == single.samplewise
    assert whole.lower == Ensemble(votes).collective(2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"r": -1}, "r must be a whole number"),
        ({"r": 1.5}, "r must be a whole number"),
        ({"r": float("nan")}, "r must be a whole number"),
        ({"r": "3"}, "r must be a whole number"),
        ({"method": "gurobi"}, "method must be one of"),
        ({"time_limit": -1}, "time_limit"),
        ({"time_limit": float("nan")}, "time_limit"),
        ({"block_size": 0}, "block_size"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"threat": "flip"}, "threat must be one of"),
        ({"aggregation": "runoff"}, "bare votes"),
        ({"r": 25, "method": "exact"}, "too many controlled sets"),
    ],
)
def test_bad_arguments_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        fastcert.lower_bound(VOTES, **{"r": 1} | options)


def test_certifying_loads_no_framework():
    script = (
        "import sys, fastcert; fastcert.lower_bound([[1, 0, 0], [0, 1, 0], [0, 0, 1]], 1);"
        "print(*{'torch', 'sklearn', 'pandas', 'matplotlib', 'pyscipopt'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
