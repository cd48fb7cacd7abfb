"""Training, each case beside the plain way to do the same. The data is random, in a real set's shape."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid, RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.tree import DecisionTreeClassifier

from fastcert import CertifiedBaggingClassifier, CertifiedNeighborsClassifier
from fastcert.ensemble.designs import Design

N_NETWORKS, STEPS = 250, 100
MEMBERS = {
    "tree": DecisionTreeClassifier(),
    "pipeline": make_pipeline(StandardScaler(), LogisticRegression()),
}


@pytest.fixture(scope="module")
def images():
    """70,000 images with a fifth of their pixels lit."""
    rng = np.random.default_rng(0)
    pixels = rng.integers(1, 256, (70_000, 1, 28, 28), np.uint8)
    pixels *= rng.integers(5, size=pixels.shape, dtype=np.uint8) == 0
    return pixels[:60_000], rng.integers(10, size=60_000), pixels[60_000:]


@pytest.mark.benchmark(group="assign 60,000 images")
@pytest.mark.parametrize(
    "design",
    [
        Design("partition", 1000),
        Design("hash", 300, 0.01),
        Design("finite", 800, 0.02),
        Design("bootstrap", 50, 0.02),
    ],
    ids=lambda design: design.name,
)
def test_assign(benchmark, images, design):
    assert len(benchmark.pedantic(design.subsets, images[:2], rounds=3)) == design.n_members


@pytest.mark.parametrize("way", ["fastcert", "scikit-learn"])
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("member", MEMBERS)
def test_fit(benchmark, member, n_jobs, way):
    benchmark.group = f"fit 100 {member} members on 60,000 rows of 50 columns, n_jobs={n_jobs}"
    data = make_classification(60_000, 50, n_informative=20, n_classes=10, random_state=0)
    if way == "fastcert":
        ensemble = CertifiedBaggingClassifier(MEMBERS[member], 100, n_jobs=n_jobs)
    else:
        ensemble = BaggingClassifier(MEMBERS[member], 100, max_samples=0.01, n_jobs=n_jobs, random_state=0)
    assert len(benchmark.pedantic(ensemble.fit, data, rounds=3, warmup_rounds=1).estimators_) == 100


@pytest.fixture(scope="module")
def embeddings():
    """50,000 rows and 10,000 samples of 384 features. A cosine of 0.36 takes in about a tenth of the rows."""
    X, y = make_blobs(60_000, 384, centers=10, cluster_std=6, random_state=0)
    X = normalize(X).astype(np.float32)
    return X[:50_000], y[:50_000], X[50_000:]


@pytest.mark.benchmark(group="fit 5,000 members on embeddings and vote on 10,000")
@pytest.mark.parametrize("kind", ["centroid", "ridge"])
def test_linear(benchmark, embeddings, kind):
    X, y, X_test = embeddings
    model = CertifiedBaggingClassifier(kind, 5000)
    assert benchmark.pedantic(lambda: model.fit(X, y).votes(X_test), rounds=2).shape == (10_000, 5000)


@pytest.mark.benchmark(group="fit 5,000 members on embeddings and vote on 10,000")
@pytest.mark.filterwarnings("ignore")
def test_linear_a_tenth_of_a_loop(benchmark, embeddings):
    X, y, X_test = embeddings
    subsets = np.split(np.arange(len(X)), 5000)[:500]
    votes = benchmark.pedantic(lambda: [NearestCentroid().fit(X[s], y[s]).predict(X_test) for s in subsets])
    assert len(votes) == 500


@pytest.mark.benchmark(group="count 50,000 rows against 10,000 samples")
@pytest.mark.parametrize(
    "model",
    [
        pytest.param(CertifiedNeighborsClassifier(0.36), id="fastcert"),
        pytest.param(CertifiedNeighborsClassifier(), id="fastcert, default"),
        pytest.param(RadiusNeighborsClassifier(0.64, metric="cosine", outlier_label=0), id="cosine"),
        pytest.param(RadiusNeighborsClassifier(1.28**0.5, outlier_label=0), id="euclidean"),
    ],
)
def test_neighbors(benchmark, embeddings, model):
    X, y, X_test = embeddings
    assert len(benchmark.pedantic(lambda: model.fit(X, y).predict(X_test))) == 10_000


def plain_loop(learner, X, y, X_test):
    """One member at a time, with PyTorch's default threads and optimiser, and no DataLoader to slow it."""
    import torch

    X, y, X_test = (torch.tensor(array, device=learner.device) for array in (X, y, X_test))
    votes = []
    for rows in torch.arange(len(X), device=learner.device).chunk(N_NETWORKS):
        network = learner.factory().to(learner.device)
        optimizer = torch.optim.AdamW(network.parameters(), learner.learning_rate)
        for batch in rows[torch.randint(len(rows), (learner.steps, learner.batch_size))]:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(X[batch].float()), y[batch]).backward()
            optimizer.step()
        with torch.no_grad():
            votes.append(torch.cat([network.eval()(part.float()).argmax(1) for part in X_test.split(256)]))
    return torch.stack(votes, 1).cpu().numpy()


def with_fastcert(learner, X, y, X_test):
    n_jobs = -1 if learner.device == "cpu" else 1
    return CertifiedBaggingClassifier(learner, N_NETWORKS, n_jobs=n_jobs).fit(X, y).votes(X_test)


@pytest.mark.parametrize("way", [with_fastcert, plain_loop])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_networks(benchmark, images, device, way):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    from train.recipes import learner

    benchmark.group = (
        f"train {N_NETWORKS} small networks for {STEPS} steps and vote on 10,000 images, {device}"
    )
    recipe = learner("small", "fashion-mnist", (1, 28, 28), 1 / N_NETWORKS, steps=STEPS, device=device)
    # Start the workers and load PyTorch before the clock does.
    way(
        learner("small", "fashion-mnist", (1, 28, 28), 1, steps=2, device=device),
        *images[:2],
        images[2][:256],
    )
    assert benchmark.pedantic(way, (recipe, *images)).shape == (10_000, N_NETWORKS)
