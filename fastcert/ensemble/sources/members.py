"""The kinds of member that `fastcert train` offers, for each kind of source."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastcert.ensemble.learners import LinearLearner
from fastcert.ensemble.sources.source import Source
from fastcert.ensemble.tables.encoder import TableEncoder, classifier, table_member

_TEXT_WEIGHT = 4.0
"""A text's features have unit length, as one column has. With this they weigh as much as sixteen."""


def default_model(source: Source, *, balance: bool = False) -> str:
    """It depends on the kind of source, which no row can change. `auto` is a centroid or a ridge."""
    if source.raw == "text" or source.encoder is not None:
        return "logistic" if source.columns else "auto"
    return "logistic" if balance and source.columns else "forest"


def member_for(source: Source, model: str, *, balance: bool = False) -> Any:
    """A member that reads the rows of `source`, and fits any scales or categories on its own rows."""
    if source.columns and source.raw is None:
        return table_member(model, balance=balance)
    if source.columns:
        count = len(source.columns)
        parts = [("columns", TableEncoder(), slice(count)), ("text", "passthrough", slice(count, None))]
        joined = ColumnTransformer(parts, transformer_weights={"text": _TEXT_WEIGHT})
        return make_pipeline(joined, classifier(model, balance=balance))
    if model in ("auto", "centroid", "ridge"):
        return LinearLearner(model, balance=balance)
    member = classifier(model, balance=balance)
    return make_pipeline(StandardScaler(), member) if model == "logistic" else member
