"""A logistic regression that treats the classes alike on new samples, however few rows one of them has."""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

_FOLDS = 4


class BalancedLogistic(LogisticRegression):
    """Class weights alone fall short: a member overfits a rare class's few rows, and then misses its others.

    So each boundary is moved to lie midway between its two classes' median scores out of fold.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        labels = np.searchsorted(self.classes_, y)
        if (fewest := np.bincount(labels).min()) < 2:
            return self
        plain, folds = LogisticRegression(**self.get_params()), StratifiedKFold(min(_FOLDS, int(fewest)))
        scores = cross_val_predict(plain, X, labels, cv=folds, method="decision_function")
        scores = scores if scores.ndim == 2 else np.column_stack([-scores, scores]) / 2
        typical = np.array([np.median(scores[labels == label], axis=0) for label in range(scores.shape[1])])
        lead = typical.diagonal()[:, None] - typical
        # With more than two classes not every pair can be evened out, and this is the least-squares shift.
        shift = (lead.T - lead).mean(axis=1) / 2
        self.intercept_ += shift if len(shift) > 2 else shift[1] - shift[0]
        return self
