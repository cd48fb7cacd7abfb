"""From scikit-learn's fitted models to a `Layout`, by their public attributes alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, svm, tree
from sklearn.compose import ColumnTransformer
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fastcert.ensemble.banks import Bank
from fastcert.ensemble.frozen.bank import FrozenBank
from fastcert.ensemble.frozen.layout import CATEGORY, CLIPPED, PLAIN, Layout
from fastcert.ensemble.labels import Classes, positions
from fastcert.ensemble.learners.balanced import BalancedLogistic
from fastcert.ensemble.learners.boosted import Averaged, Mean
from fastcert.ensemble.learners.models import Constant, ModelBank, Recoded
from fastcert.ensemble.tables.encoder import Numeric, TableEncoder

# Exact types, since a subclass may predict in its own way.
_TREES = (
    *(tree.DecisionTreeClassifier, tree.ExtraTreeClassifier),
    *(tree.DecisionTreeRegressor, tree.ExtraTreeRegressor),
)
_FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier),
    *(ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor),
)
_LINEAR = (
    *(linear_model.LogisticRegression, linear_model.LogisticRegressionCV, linear_model.SGDClassifier),
    *(linear_model.RidgeClassifier, linear_model.RidgeClassifierCV, svm.LinearSVC, NearestCentroid),
    *(linear_model.LinearRegression, linear_model.Ridge, linear_model.RidgeCV, linear_model.HuberRegressor),
    *(linear_model.Lasso, linear_model.ElasticNet, BalancedLogistic),
)
_TRANSFORMERS = (TableEncoder, StandardScaler)


def obstacle(model: Any) -> str | None:
    """The name of a part of a member, fitted or not, that cannot be frozen. No row has a say in it."""
    if isinstance(model, Averaged | Mean):
        head = _parts(model.models[0])[1]
        return (
            obstacle(model.models[0])
            if type(head) in _TREES + _FORESTS
            else f"averaged {type(head).__name__}"
        )
    transformer, head = _parts(model)
    if type(transformer) is ColumnTransformer:
        if not _is_table_and_text(transformer):
            return "ColumnTransformer"
    elif transformer is not None and type(transformer) not in _TRANSFORMERS:
        return type(transformer).__name__
    if type(head) is NearestCentroid and (head.metric, str(head.priors)) != ("euclidean", "uniform"):
        return repr(head)
    return None if type(head) in (Constant, *_TREES, *_FORESTS, *_LINEAR) else type(head).__name__


def freeze(banks: Sequence[Bank]) -> FrozenBank | None:
    """All the members in one bank, or None if they are of a kind that cannot be frozen."""
    if not all(isinstance(bank, ModelBank) for bank in banks):
        return None
    models, classes = [model for bank in banks for model in bank[:]], banks[0].classes
    if any(map(obstacle, models)):
        return None
    failed = {member: reason for bank in banks for member, reason in bank.failures().items()}
    return FrozenBank(Layout.join([_member(model, classes) for model in models]), classes, failed)


def _parts(model: Any) -> tuple[Any, Any]:
    """What makes a member's features, if anything, and what predicts from them."""
    model = model.model if isinstance(model, Recoded) else model
    if type(model) is not Pipeline:
        return None, model
    *first, last = (step for _, step in model.steps)
    return (model[:-1] if len(first) > 1 else next(iter(first), None)), last


def _is_table_and_text(joined: ColumnTransformer) -> bool:
    """Whether it encodes the first columns and passes the others on, as `fastcert train --text` does."""
    match joined.transformers:
        case [(name, table, slice(stop=int(count)) as first), (_, "passthrough", slice() as rest)]:
            plain = type(table) is TableEncoder and name not in (joined.transformer_weights or {})
            return plain and (first, rest) == (slice(count), slice(count, None))
    return False


def _member(model: Any, classes: Classes) -> Layout:
    labels = positions(model.classes_, classes.names) if len(classes) else np.zeros(1, int)
    # Averaged models have the same rows, so the same features, and their trees make one forest.
    models = model.models if isinstance(model, Averaged | Mean) else [model]
    transformer, head = _parts(models[0])
    if isinstance(head, Constant):
        labels = labels if len(labels) else np.array([len(classes)])
        offsets = np.zeros(1) if len(classes) else head.classes_
        return Layout(sizes=np.array([[0, 1, 0]]), labels=labels, offsets=offsets)
    width = models[0].n_features_in_
    if type(head) in _LINEAR:
        features, scoring = _features(transformer, width), _linear(head, len(labels))
    else:
        features = Layout() if transformer is None else _features(transformer, width)
        heads = [_parts(each)[1] for each in models]
        scoring = _trees([one for each in heads for one in getattr(each, "estimators_", [each])], len(labels))
    sizes = np.array([[len(features.kinds), len(labels), len(scoring.tree_sizes)]])
    return replace(Layout.join([features, scoring]), width=width, sizes=sizes, labels=labels)


def _features(transformer: Any, width: int) -> Layout:
    if type(transformer) is TableEncoder:
        return _table(transformer)
    if type(transformer) is ColumnTransformer:
        (_, table, _), (rest, _, _) = transformer.transformers_[:2]
        weight = (transformer.transformer_weights or {}).get(rest, 1)
        return Layout.join([_table(table), _plain(np.arange(table.n_features_in_, width), 0, 1 / weight)])
    centres = transformer.mean_ if transformer is not None and transformer.with_mean else 0
    spreads = transformer.scale_ if transformer is not None and transformer.with_std else 1
    return _plain(np.arange(width), centres, spreads)


def _plain(columns: np.ndarray, centres: Any, spreads: Any) -> Layout:
    _, kinds, centres, spreads = np.broadcast_arrays(columns, PLAIN, centres, spreads)
    return Layout(columns=columns, kinds=kinds, centres=centres, spreads=spreads)


def _table(encoder: TableEncoder) -> Layout:
    features, names = list[tuple[float, ...]](), list[str]()
    for index, column in enumerate(encoder.columns_):
        if isinstance(column, Numeric):
            features.append((index, CLIPPED, column.mean, column.deviation))
        else:
            features += [(index, CATEGORY, 0, 1)] * len(column.names)
            names.extend(column.names)
    columns, kinds, centres, spreads = np.transpose(features)
    return Layout(categories=tuple(names), columns=columns, kinds=kinds, centres=centres, spreads=spreads)


def _linear(head: Any, n_lines: int) -> Layout:
    if type(head) is NearestCentroid:
        centroids = head.centroids_.astype(np.float64)
        return Layout(weights=centroids.ravel(), offsets=-np.square(centroids).sum(axis=1) / 2)
    weights = np.atleast_2d(head.coef_)
    offsets = np.broadcast_to(head.intercept_, len(weights))
    if len(weights) < n_lines:  # Of two classes, the second wins where its score is above 0.
        weights, offsets = np.vstack([np.zeros_like(weights), weights]), np.append(0, offsets)
    return Layout(weights=weights.ravel(), offsets=offsets)


def _trees(models: Sequence[Any], n_lines: int) -> Layout:
    trees = [model.tree_ for model in models]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(each, name) for each in trees])

    sizes = np.array([each.node_count for each in trees])
    left, right, exact = joined("children_left"), joined("children_right"), joined("threshold")
    nodes = np.column_stack(
        [joined("feature"), left, right, np.where(joined("missing_go_to_left"), left, right)]
    )
    leaves = np.flatnonzero(left < 0)
    nodes[leaves, 0] = 0
    nodes[leaves, 1:] = (leaves - (sizes.cumsum() - sizes).repeat(sizes)[leaves])[:, None]
    # A tree reads float32, which compares with a threshold as with the float32 just below it.
    thresholds = exact.astype(np.float32)
    thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
    values = joined("value")[leaves, 0]
    held, lines = values.nonzero()
    return Layout(
        offsets=np.zeros(n_lines),
        tree_sizes=sizes,
        nodes=nodes,
        thresholds=thresholds,
        leaf_sizes=np.bincount(leaves[held], minlength=len(nodes)),
        leaf_lines=lines,
        leaf_values=values[held, lines],
    )
