"""A saved model, loaded."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from fastcert.ensemble.banks import Members
from fastcert.ensemble.classifier import CertifiedBaggingClassifier
from fastcert.ensemble.frozen.layout import require, within
from fastcert.ensemble.labels import Classes
from fastcert.ensemble.neighbors import CertifiedNeighborsClassifier
from fastcert.ensemble.neighbors.nearness import Cosine, Ranked
from fastcert.ensemble.predictions import Predictions
from fastcert.ensemble.regressor import CertifiedBaggingRegressor
from fastcert.ensemble.saving.archive import Archive, Header
from fastcert.ensemble.saving.inputs import read_samples
from fastcert.ensemble.saving.parts import read_bank, read_classes, read_reach
from fastcert.ensemble.sources.source import Source
from fastcert.files.text import naming
from fastcert.problem.threat import as_threat_model
from fastcert.records.names import MEDIAN, NEIGHBORS
from fastcert.results import Certificate, Curve


@dataclass(frozen=True, eq=False)
class Model:
    """A saved ensemble, from `load_model`. It may be shared by threads.

    Each method takes a path, which is read as `fastcert predict` reads it, or samples in memory. For a model
    that Python saved, those are what its estimator took. For one of `fastcert train`, they are a table's
    rows as a DataFrame, a dict or a list of dicts; or else a list of texts, image paths or arrays.

    Attributes:
        estimator: The fitted estimator, without its training settings or separate members.
        source: How `fastcert train` turned a file's rows into the estimator's input, or None.
    """

    estimator: Any
    source: Source | None = None

    def predict(self, X: Any) -> np.ndarray:
        """The certified vote's winner for each sample. The classes of `fastcert train` are text."""
        return self.estimator.predict(read_samples(X, self.source, self.estimator).X)

    def predict_certified(self, X: Any, **options: Any) -> Predictions:
        """Each sample's prediction and radius. The options are those of the estimator's method."""
        samples = read_samples(X, self.source, self.estimator)
        found = self.estimator.predict_certified(samples.X, **options)
        return replace(found, ids=samples.ids, notices=samples.notices)

    def certify(
        self, X: Any, y: ArrayLike | None = None, r: int | Iterable[int] | None = None, **options: Any
    ) -> Certificate | Curve:
        """Certify a batch collectively, as the estimator's method does."""
        if self.source and y is not None and hasattr(self.estimator, "classes_"):
            y = np.asarray(y).astype(str)
        return self.estimator.certify(read_samples(X, self.source, self.estimator).X, y, r, **options)


def load_model(
    path: str | os.PathLike[str], *, encoder: str | os.PathLike[str] | None = None, n_jobs: int | None = None
) -> Model:
    """Read what `fastcert train --save` or an estimator's `save` wrote. No code from the file is run.

    Args:
        path: The model file.
        encoder: Where the model's encoder is now, if it has moved. It must be the same revision.
        n_jobs: The threads that a large batch may use, as in joblib.

    Raises:
        ValueError: If the file is no model, is damaged, or comes from a later version.
    """
    with naming(Path(path)):
        archive = Archive.open(Path(path))
        header = archive.header if encoder is None else _with_encoder(archive.header, os.fspath(encoder))
        require((header.voters == NEIGHBORS) == (header.aggregation == NEIGHBORS), "voters")
        classes = read_classes(archive)
        estimator = _neighbors(archive, classes) if header.voters == NEIGHBORS else _bagging(archive, classes)
    estimator._classes, estimator._provenance = classes, header.provenance
    estimator.encoder = estimator.encoder_ = header.encoder
    if header.voters != NEIGHBORS:
        estimator.n_jobs = n_jobs
    if len(classes):
        estimator.classes_ = classes.names
    if header.n_features is not None:
        estimator.n_features_in_ = header.n_features
    if header.feature_names is not None:
        estimator.feature_names_in_ = np.array(header.feature_names, object)
    return Model(estimator, header.source)


def _with_encoder(header: Header, model: str) -> Header:
    if header.source and header.source.encoder:
        source = msgspec.structs.replace(header.source, encoder=replace(header.source.encoder, model=model))
        return msgspec.structs.replace(header, source=source)
    if header.encoder:
        return msgspec.structs.replace(header, encoder=replace(header.encoder, model=model))
    raise ValueError("the model has no encoder")


def _bagging(archive: Archive, classes: Classes) -> Any:
    bank, aggregation = read_bank(archive, classes), archive.header.aggregation
    estimator: Any = (
        CertifiedBaggingRegressor()
        if aggregation == MEDIAN
        else CertifiedBaggingClassifier(aggregation=aggregation)
    )
    estimator.n_estimators = estimator._n_learners = len(bank)
    estimator.estimators_, estimator.reach_ = Members([bank]), read_reach(archive, len(bank))
    as_threat_model(len(bank), **estimator.reach_)
    return estimator


def _neighbors(archive: Archive, classes: Classes) -> Any:
    header, estimator = archive.header, CertifiedNeighborsClassifier(archive.header.similarity)
    estimator._rows = rows = archive.array("rows", np.float32, None, None)
    estimator._labels = archive.array("labels", np.int32, len(rows))
    require(within(estimator._labels, len(classes)), "labels")
    if header.similarity is not None:
        estimator.nearness_ = Cosine(header.similarity)
        return estimator
    reference = archive.array("reference", np.int16, None, rows.shape[1])
    require(1 <= (rank := header.rank or 0) <= len(reference), "reference rows")
    estimator.nearness_ = Ranked(archive.array("centre", np.float32, rows.shape[1]), reference, rank)
    return estimator
