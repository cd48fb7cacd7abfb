import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

from fastcert.ensemble.learners.balanced import BalancedLogistic


@pytest.mark.parametrize("sizes", [(200, 12), (12, 200), (200, 60, 12)])
def test_a_rare_class_is_recalled_about_as_often_as_the_others(sizes):
    random = np.random.default_rng(0)

    def draw(sizes):
        y = np.repeat(np.arange(len(sizes)), sizes)
        return random.normal(size=(len(y), 30)) + 1.5 * np.eye(30)[y], y

    X_test, y_test = draw([300] * len(sizes))
    subsets = [draw(sizes) for _ in range(8)]

    def spread(kind):
        members = [kind(C=0.1, class_weight="balanced").fit(*subset) for subset in subsets]
        return np.ptp(
            np.mean([recall_score(y_test, m.predict(X_test), average=None) for m in members], axis=0)
        )

    assert spread(BalancedLogistic) < spread(LogisticRegression) / 2


def test_a_class_of_one_row_leaves_the_boundaries_as_they_are():
    X, y = np.arange(5.0)[:, None], list("aaaab")
    assert BalancedLogistic().fit(X, y).intercept_ == LogisticRegression().fit(X, y).intercept_
