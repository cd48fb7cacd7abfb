"""What users call, from Python and from the command line, on generated ensembles of many shapes."""

import json
import subprocess
import sys
import sysconfig
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fastcert
from fastcert.checker import verify
from fastcert.votes import as_ballots
from tests.ensembles import finite_membership, lifelike_scores, lifelike_votes

COMMAND = Path(sysconfig.get_path("scripts"), "fastcert.exe" if sys.platform == "win32" else "fastcert")
SHAPES = {
    "tiny": (100, 20, 3),
    "usual": (10_000, 100, 10),
    "two classes": (10_000, 100, 2),
    "100 classes": (10_000, 100, 100),
    "100,000 samples": (100_000, 100, 10),
    "1,000 members": (10_000, 1000, 10),
    "100,000 by 1,000": (100_000, 1000, 10),
    "3,000 members": (10_000, 3000, 10),
}


@pytest.fixture(scope="module", autouse=True)
def _imported():
    votes = lifelike_votes(0, 200, 40, 3)[0]
    fastcert.certify(votes, [2, 12])
    fastcert.certify(votes, [2, 8], membership=finite_membership(np.random.default_rng(0), 40, 2))


@pytest.fixture(scope="module", params=SHAPES)
def votes(request):
    return lifelike_votes(1, *SHAPES[request.param])[0]


def once(benchmark, function, *args, **options):
    return benchmark.pedantic(function, args, options, rounds=1)


def run(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def gap_closed(benchmark, certificates):
    """Record the mean share of the gap from sample-wise to the best attack that `lower` closes."""
    shares = [
        (c.lower - c.samplewise) / (c.upper - c.samplewise) for c in certificates if c.upper > c.samplewise
    ]
    benchmark.extra_info["gap closed"] = share = float(np.mean(shares))
    print(f"gap closed: {share:.0%}")
    return share


@pytest.mark.benchmark(group="radii against NumPy")
@pytest.mark.parametrize(
    "count",
    [fastcert.radii, lambda votes: [(votes == c).sum(1) for c in range(10)]],
    ids=["radii", "NumPy tally"],
)
def test_radii_against_numpy(benchmark, count):
    assert np.size(benchmark(count, lifelike_votes(1, *SHAPES["1,000 members"])[0])) >= 10_000


@pytest.mark.benchmark(group="radii")
def test_radii(benchmark, votes):
    assert benchmark(fastcert.radii, votes).min() >= 0


@pytest.mark.benchmark(group="lower_bound at r = G/5")
def test_lower_bound(benchmark, votes):
    assert gap_closed(benchmark, [once(benchmark, fastcert.lower_bound, votes, votes.shape[1] // 5)]) > 0


@pytest.mark.benchmark(group="fastcert bound at r = G/5")
def test_bound_command(benchmark, votes, tmp_path):
    np.save(tmp_path / "votes.npy", votes)
    output = once(
        benchmark, run, "bound", tmp_path / "votes.npy", "--r", votes.shape[1] // 5, "--format", "json"
    )
    assert json.loads(output)["n_samples"] == len(votes)


@pytest.mark.benchmark(group="verify at r = G/5")
def test_verify(benchmark, votes):
    curve = fastcert.certify(votes, [votes.shape[1] // 5])
    assert all(finding.status != "failed" for finding in once(benchmark, verify, curve, as_ballots(votes)))


@pytest.mark.benchmark(group="commands")
@pytest.mark.parametrize("argument", ["--help", "demo"])
def test_start(benchmark, argument):
    assert "certif" in benchmark.pedantic(run, [argument], rounds=3)


@pytest.mark.benchmark(group="commands, 100 members")
@pytest.mark.parametrize("n_samples", [10_000, 100_000])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("votes.csv", ["bound", "--r", 20]),
        ("scores.npy", ["bound", "--r", 20]),
        ("scores.npy", ["bound", "--r", 20, "--aggregation", "runoff"]),
        ("votes.npy", ["bound"]),
        ("votes.npy", ["radii", "--format", "csv"]),
        ("votes.npy", ["sbag", "--train-size", 60_000, "--subset-size", 600]),
    ],
    ids=["CSV", "scores", "run-off", "default grid", "radii", "sbag"],
)
def test_commands(benchmark, tmp_path, n_samples, name, arguments):
    scores = lifelike_scores(2, n_samples, 100, 10)[0]
    if name == "votes.csv":
        np.savetxt(tmp_path / name, scores.argmax(axis=2), "%d", ",")
    else:
        np.save(tmp_path / name, scores if name == "scores.npy" else scores.argmax(axis=2).astype(np.uint8))
    assert once(benchmark, run, *arguments, tmp_path / name)


@pytest.mark.benchmark(group="designs, 10,000 samples")
@pytest.mark.parametrize("design", ["partition", "hash", "finite", "bootstrap"])
def test_designs(benchmark, design):
    random = np.random.default_rng(0)
    n_members, budgets, reach = {
        "partition": (300, range(15, 150, 30), {}),
        "hash": (300, range(5, 50, 10), {"groups": np.arange(300) // 100}),
        "finite": (800, range(2, 21, 2), {"membership": finite_membership(random, 800, 16)}),
        "bootstrap": (50, range(1, 6), {"membership": random.random((60_000, 50)) < 0.02}),
    }[design]
    curve = once(benchmark, fastcert.certify, lifelike_votes(3, 10_000, n_members, 10)[0], budgets, **reach)
    assert gap_closed(benchmark, curve) >= 0.4


@pytest.mark.benchmark(group="designs, 10,000 samples")
def test_radii_of_finite_aggregation_with_38400_members(benchmark):
    random, size = np.random.default_rng(0), 1200 * 32
    votes = np.empty((10_000, size), np.uint8)
    base = lifelike_votes(4, 10_000, 1200, 10)[0]
    for start in range(0, size, 1200):
        votes[:, start : start + 1200] = base[:, random.permutation(1200)]
    members = (np.arange(size)[:, None] + random.choice(size, 32, replace=False)) % size
    membership = sparse.csr_array((np.ones(members.size, bool), members.ravel(), 32 * np.arange(size + 1)))
    tracemalloc.start()
    once(benchmark, fastcert.radii, votes, membership=membership)
    benchmark.extra_info["peak bytes"] = peak = votes.nbytes + tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"peak, with the votes: {peak / 1e9:.2f} GB")
    assert peak < 2e9


@pytest.mark.benchmark(group="aggregations, 10,000 samples")
@pytest.mark.parametrize("n_members", [50, 250])
@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
def test_aggregations(benchmark, n_members, aggregation):
    scores, budgets = lifelike_scores(5, 10_000, n_members, 10)[0], n_members * np.arange(1, 5) // 10
    assert (
        gap_closed(benchmark, once(benchmark, fastcert.certify, scores, budgets, aggregation=aggregation))
        >= 0.35
    )
