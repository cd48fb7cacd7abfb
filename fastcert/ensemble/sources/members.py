"""The kinds of member that `fastcert train` offers, for each kind of source."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from fastcert.ensemble.bagging import Bagging
from fastcert.ensemble.classifier import CertifiedBaggingClassifier
from fastcert.ensemble.learners import LinearLearner
from fastcert.ensemble.regressor import CertifiedBaggingRegressor, ridge
from fastcert.ensemble.sources.source import Source
from fastcert.ensemble.tables.encoder import TableEncoder, classifier

_TEXT_WEIGHT = 4.0
"""A text's features have unit length, as one column has. With this they weigh as much as sixteen."""


def default_model(source: Source, *, balance: bool = False) -> str:
    """It depends on the kind of source, which no row can change. `auto` is a centroid or a ridge."""
    embedded = source.raw == "text" or source.encoder is not None
    if source.regression:
        return "ridge" if embedded else "forest"
    if embedded:
        return "logistic" if source.columns else "auto"
    return "logistic" if balance and source.columns else "forest"


def ensemble_for(
    source: Source, model: str, *, balance: bool = False, aggregation: str = "plurality", **settings: Any
) -> Bagging:
    """The classifier or the regressor, with such members and the estimator's other `settings`."""
    member = member_for(source, model, balance=balance)
    if source.regression:
        return CertifiedBaggingRegressor(member, **settings)
    return CertifiedBaggingClassifier(
        member, classes=source.schema.classes, aggregation=aggregation, **settings
    )


def member_for(source: Source, model: str, *, balance: bool = False) -> Any:
    """A member that reads the rows of `source`, and fits any scales or categories on its own rows."""
    if model in ("auto", "centroid", "ridge") and not (source.columns or source.regression):
        return LinearLearner(model, balance=balance)
    member = _regressor(model) if source.regression else classifier(model, balance=balance)
    if source.columns and source.raw is None:
        return make_pipeline(TableEncoder(), member)
    if source.columns:
        count = len(source.columns)
        parts = [("columns", TableEncoder(), slice(count)), ("text", "passthrough", slice(count, None))]
        return make_pipeline(ColumnTransformer(parts, transformer_weights={"text": _TEXT_WEIGHT}), member)
    return make_pipeline(StandardScaler(), member) if model in ("logistic", "ridge") else member


def _regressor(model: str) -> Any:
    return {"forest": RandomForestRegressor(50), "tree": DecisionTreeRegressor(), "ridge": ridge()}[model]
