"""Which fitted scikit-learn ensembles are known to have kept each row to the members that drew it.

Types are matched exactly, since a subclass may fit in any way.
"""

from typing import Any

import numpy as np
import sklearn
from sklearn import decomposition, discriminant_analysis, impute, linear_model, naive_bayes, neighbors, svm
from sklearn import preprocessing as scalers
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.validation import has_fit_parameter

ENSEMBLES = (BaggingClassifier, RandomForestClassifier, ExtraTreesClassifier)
TREES = (DecisionTreeClassifier, ExtraTreeClassifier)
# These draw from their `random_state` alone, and hold no other estimator.
_STEPS = (
    *TREES,
    decomposition.PCA,
    discriminant_analysis.LinearDiscriminantAnalysis,
    discriminant_analysis.QuadraticDiscriminantAnalysis,
    impute.SimpleImputer,
    linear_model.LogisticRegression,
    linear_model.RidgeClassifier,
    naive_bayes.GaussianNB,
    naive_bayes.MultinomialNB,
    neighbors.KNeighborsClassifier,
    neighbors.NearestCentroid,
    scalers.MaxAbsScaler,
    scalers.MinMaxScaler,
    scalers.Normalizer,
    scalers.RobustScaler,
    scalers.StandardScaler,
    svm.SVC,
    svm.LinearSVC,
)
# Before this release, a NaN in a row of weight zero changes how much a random splitter draws.
_RANDOM_SPLITS_ISOLATED = (1, 9)


def doubt_about_draws(ensemble: Any) -> str | None:
    """Why the recorded subsets may depend on the rows, or may not be those that were used."""
    if type(ensemble) not in ENSEMBLES:
        return f"{type(ensemble).__name__} is a subclass, which may give its members any rows"
    if ensemble.warm_start:
        return "with warm_start, the recorded subsets may not be the ones that were used"
    if getattr(ensemble, "class_weight", None) is not None:
        return "with class_weight, one flipped label can change every tree"
    if getattr(ensemble, "_sample_weight", None) is not None:
        return "it was fitted with sample_weight, which may depend on every row"
    return None


def doubt_about_member(member: Any, rows: np.ndarray) -> str | None:
    """Why `member` may depend on more than the `rows` that it drew."""
    name = type(member).__name__
    steps = [step for _, step in member.steps] if type(member) is Pipeline else [member]
    for step in steps:
        if hasattr(step, "_metadata_request"):
            return f"under metadata routing, scikit-learn may have shown each {name} every row"
        if isinstance(getattr(step, "class_weight", None), dict):
            return "its class_weight goes by places in the class list, which one edit can shift"
    if type(member) in TREES:
        return _doubt_about_tree(member, rows)
    if has_fit_parameter(member, "sample_weight"):
        return f"scikit-learn showed each {name} every row, with weight zero on those not drawn"
    for step in steps:
        if type(step) not in _STEPS or any(map(callable, step.get_params().values())):
            return f"this {type(step).__name__} is not known to depend on its own rows alone"
        if np.max(getattr(step, "n_samples_seen_", 0)) > len(rows):
            return f"each {type(step).__name__} saw rows that its member did not draw"
    return None


def _doubt_about_tree(tree: Any, rows: np.ndarray) -> str | None:
    """A tree is shown every row, weighted by its draws, and skips those of weight zero."""
    if tree.class_weight is not None or tree.monotonic_cst is not None:
        return "with class_weight or monotonic_cst, a tree depends on the labels of all rows"
    weights = tree.tree_.weighted_n_node_samples
    if weights[0] != len(rows) or tree.tree_.n_node_samples[0] != len(np.unique(rows)) or (weights % 1).any():
        return "its trees were not weighted by their draws alone, as happens with sample_weight"
    release = tuple(map(int, sklearn.__version__.split(".")[:2]))
    if tree.splitter != "best" and release < _RANDOM_SPLITS_ISOLATED:
        return f"in scikit-learn {sklearn.__version__}, a NaN in any row can change every random-split tree"
    return None
