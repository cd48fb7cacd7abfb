"""The certificate for radius neighbours, with few classes and with many."""

import pytest

import fastcert
from fastcert.checker import verify
from tests.ensembles import lifelike_counts

CASES = [(10_000, 10, 3000, 100), (10_000, 10, 3000, 1000), (3000, 80, 60, 20), (50_000, 1000, 200, 10)]


@pytest.mark.benchmark(group="neighbours")
@pytest.mark.parametrize("threat", ["insert-delete", "modify"])
@pytest.mark.parametrize(("n_samples", "n_classes", "size", "r"), CASES)
def test_bound(benchmark, n_samples, n_classes, size, r, threat):
    counts, labels = lifelike_counts(0, n_samples, n_classes, size)
    options = {"design": "neighbors", "threat": threat}
    curve = benchmark.pedantic(fastcert.certify, (counts, [r], labels), options)
    (found,) = curve
    benchmark.extra_info["gap closed"] = (found.lower - found.samplewise) / (found.upper - found.samplewise)
    assert {finding.status for finding in verify(curve, curve.source.ballots)} == {"checked"}
