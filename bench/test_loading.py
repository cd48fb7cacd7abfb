"""Loading: each reader beside its library's own read, and the cost of ten times the samples.

pytest bench/test_loading.py --benchmark-only
"""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fastcert.cli.inputs import load
from fastcert.votes import as_ballots


def ensemble(n_samples, n_members):
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=n_samples, dtype=np.uint8)
    noise = rng.integers(40, size=(n_samples, n_members), dtype=np.uint8)
    return np.where(noise < 10, noise, labels[:, None]), labels


def write(path, n_samples, n_members):
    votes, labels = ensemble(n_samples, n_members)
    if path.suffix == ".npy":
        np.save(path, votes)
    elif path.suffix == ".npz":
        np.savez_compressed(path, votes=votes, labels=labels)
    elif path.suffix == ".pth":
        torch = pytest.importorskip("torch")
        scores = np.eye(10, dtype=np.float32)[votes]
        torch.save({"scores": torch.from_numpy(scores), "labels": torch.from_numpy(labels)}, path)
    else:
        names = np.array([f"class {c}" for c in "abcdefghij"]) if path.stem == "names" else np.arange(10)
        pd.DataFrame(names[votes]).add_prefix("m").assign(label=names[labels]).to_csv(path)
    return path


def ours(path):
    return load(path, design="partition").ballots.votes


def library(path):
    """The least that a script would do: read, take the best of any scores, and check nothing."""
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".npz":
        return dict(np.load(path))["votes"]
    if path.suffix == ".pth":
        import torch

        return torch.load(path, weights_only=True)["scores"].argmax(dim=2)
    return pd.read_csv(path, index_col=0).drop(columns="label").to_numpy()


MEMBERS = {"votes.npy": 1000, "votes.npz": 1000, "votes.csv": 1000, "names.csv": 250, "scores.pth": 250}


@pytest.fixture(scope="module", params=MEMBERS)
def path(request, tmp_path_factory):
    return write(tmp_path_factory.mktemp("loading") / request.param, 10_000, MEMBERS[request.param])


@pytest.mark.parametrize("read", [library, ours])
def test_loading(benchmark, path, read):
    benchmark.group = f"loading {path.name}"
    votes = benchmark.pedantic(read, (path,), rounds=5, warmup_rounds=1)
    assert votes.shape == (10_000, MEMBERS[path.name])


@pytest.mark.parametrize("n_samples", [10_000, 100_000])
@pytest.mark.parametrize("name", ["votes.npy", "votes.npz"])
def test_ten_times_the_samples(benchmark, tmp_path, name, n_samples):
    path = write(tmp_path / name, n_samples, 1000)
    tracemalloc.start()
    ours(path)
    benchmark.extra_info["peak MB"] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    benchmark.group = f"scaling {name}"
    assert len(benchmark.pedantic(ours, (path,), rounds=3)) == n_samples


@pytest.mark.parametrize("read", [np.max, as_ballots], ids=["one pass", "ours"])
def test_validating_wide_integers(benchmark, read):
    votes = ensemble(10_000, 1000)[0].astype(np.int64)
    benchmark.group = "validating int64 votes"
    benchmark(read, votes)
