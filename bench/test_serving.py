"""A saved model's latency for one row and throughput for many, beside scikit-learn's own members."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline

import fastcert
from fastcert.ensemble.generators import borrowed_process
from fastcert.ensemble.tables.encoder import classifier

MEMBERS = 50


@pytest.fixture(scope="module", params=["forest", "logistic"])
def served(request, tmp_path_factory):
    X, y = make_classification(20_000, 16, n_informative=8, random_state=0)
    table = pd.DataFrame(X.round(2)).add_prefix("x")
    for name in table.columns[8:]:
        table[name] = np.array(list("abcdefgh"))[table[name].clip(-4, 3).astype(int) + 4]
    member = make_pipeline(fastcert.TableEncoder(), classifier(request.param))
    ensemble = fastcert.CertifiedBaggingClassifier(member, MEMBERS).fit(table[:10_000], y[:10_000])
    path = tmp_path_factory.mktemp("serving") / "model.fastcert"
    ensemble.save(path)
    return request.param, ensemble, fastcert.load_model(path), table[10_000:]


@pytest.mark.parametrize("n_rows", [1, 10_000])
@pytest.mark.parametrize("by", ["fastcert", "scikit-learn"])
def test_predict(benchmark, served, n_rows, by):
    kind, ensemble, model, table = served
    rows, benchmark.group = table[:n_rows], f"serving {n_rows:,} rows, {kind}"

    def one_by_one():
        with borrowed_process():
            return np.mean([member.predict(rows) for member in ensemble.estimators_], axis=0) > 0.5

    work = one_by_one if by == "scikit-learn" else lambda: model.predict_certified(rows).prediction
    found = benchmark.pedantic(work, rounds=5 if n_rows == 1 else 1, warmup_rounds=n_rows == 1)
    assert (found == model.predict(rows)).all()
