"""The scikit-learn estimator."""

import os
from collections.abc import Iterable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcert._runtime.effort import Effort
from fastcert.ensemble.data import Data, as_data
from fastcert.ensemble.directions import NO_DIRECTION, blank, directions, on_grid
from fastcert.ensemble.encoders import Encoder, as_encoder
from fastcert.ensemble.neighbors.counting import count
from fastcert.ensemble.neighbors.nearness import Cosine, Ranked
from fastcert.ensemble.predictions import Predictions
from fastcert.ensemble.rows import read_rows
from fastcert.ensemble.saving import parts
from fastcert.ensemble.serving import answer
from fastcert.ensemble.sources.source import Source
from fastcert.ensemble.voting import certify_at, checked_labels, merged
from fastcert.files.atomic import check_writable
from fastcert.files.npz import save_votes
from fastcert.records.ballots import Ballots
from fastcert.records.names import NEIGHBORS
from fastcert.records.provenance import OWN_REFERENCE, Provenance
from fastcert.results import Certificate, Curve

# A first batch may be small by accident, and would then spoil every later answer.
_FEWEST_GIVEN, _FEWEST_TAKEN = 3, 20
_REMEDY = "give similarity=, or trusted rows as fit(X, y, reference=...)"


class CertifiedNeighborsClassifier(ClassifierMixin, BaseEstimator):
    """Radius neighbours on embeddings, whose predictions can be certified against data poisoning.

    Each training row votes for its own label on every sample that it is near, and the largest count wins.
    A tie goes to the class that comes first in `classes_`, and so does a sample with no neighbours. One edit
    changes each sample's counts by at most one, in one class.

    Args:
        similarity: The cosine at which a row is near. It must not be chosen on the training rows. By default
            each sample gets its own from trusted reference rows, so that about one class's share of the data
            is near it. Those rows are `fit`'s `reference`, or else the first samples that the classifier is
            asked about. The rule then stays fixed until the next `fit`.
        encoder: A frozen Hugging Face model for texts or images: its name, its folder or an `Encoder`.
            Without one, `X` holds your own embeddings, of any scale or dtype.
        classes: As for `CertifiedBaggingClassifier`.
        verbose: Whether to show a progress bar while encoding.

    Attributes:
        classes_: The classes, in tie order.
        encoder_: The encoder at the exact revision that was used, or None.
        nearness_: The rule for what is near, or None until there are reference rows.
    """

    def __init__(
        self,
        similarity: float | None = None,
        *,
        encoder: Encoder | str | os.PathLike[str] | None = None,
        classes: ArrayLike | None = None,
        verbose: bool = False,
    ) -> None:
        self.similarity = similarity
        self.encoder = encoder
        self.classes = classes
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, *, reference: Any = None) -> Self:
        """Keep the rows. One that is zero, not finite or unreadable is set aside.

        Args:
            X: Embeddings or, with an encoder, texts or images.
            y: Their labels.
            reference: Unlabelled rows like `X` that the attacker cannot edit, best a few hundred or more.
                They are not used if there is a `similarity`.
        """
        self.__dict__.pop("_rows", None)
        similarity = self.similarity
        if similarity is not None and not (isinstance(similarity, Real) and -1 <= float(similarity) <= 1):
            raise ValueError(f"similarity must be a cosine, from -1 to 1, not {similarity!r}")
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        self.encoder_ = encoder = None if self.encoder is None else as_encoder(self.encoder)
        X = X if encoder else self._validate(X, reset=True)
        rows = read_rows(X, y, self.classes, encoder=encoder, progress=self.verbose)
        rows.set_aside(blank(rows.X), NO_DIRECTION)
        units, kept = directions(rows.X), rows.labels < len(rows.classes)
        units = units if kept.all() else units[kept]
        source = encoder.provenance if encoder else Provenance()
        self._provenance = Provenance(source.trusted, (*source.facts, *rows.facts))
        self._classes, self.classes_ = rows.classes, rows.classes.names
        self._labels = rows.labels[kept].astype(np.int32)
        self.nearness_: Cosine | Ranked | None = None if similarity is None else Cosine(float(similarity))
        if self.nearness_ is None and reference is not None:
            self._fix_nearness(units, self._directions(reference), _FEWEST_GIVEN)
        else:
            self._rows = units
        return self

    def counts(self, X: Any) -> np.ndarray:
        """How many training rows of each class are near each sample, of shape (samples, classes)."""
        return self._election(X).votes

    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest count."""
        winners = self.counts(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_certified(self, X: Any, **options: Any) -> Predictions:
        """Each sample's prediction, and its radius: a number of edits that cannot change it.

        `threat="modify"` counts rows changed in place.
        """
        return answer(self._election(X), self.classes_, Effort(), **options)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        source: Source | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        """Write a file for `load_model` and `fastcert predict`. It holds every training row's embedding.

        The keywords are as for `CertifiedBaggingClassifier.save`.
        """
        check_is_fitted(self, "_rows")
        if (nearness := self.nearness_) is None:
            raise ValueError(f"the threshold has not been chosen yet; {_REMEDY}")
        arrays, rule = {"rows": self._rows, "labels": self._labels}, dict(vars(nearness))
        if isinstance(nearness, Ranked):
            arrays |= {name: rule.pop(name) for name in ("centre", "reference")}
        header = {"voters": NEIGHBORS, "aggregation": NEIGHBORS, "source": source}
        parts.save(
            path,
            self,
            self._classes,
            arrays,
            provenance=merged(self._provenance, provenance),
            **header,
            **rule,
        )

    def certify(
        self, X: Any, y: ArrayLike | None = None, r: int | Iterable[int] | None = None, **options: Any
    ) -> Certificate | Curve:
        """Bound how many of `predict(X)` survive any `r` edits of the training set.

        With `y` they must stay correct, and without it unchanged. One budget gives a certificate; several,
        or none for a grid that covers them all, give a curve. `options` go to `fastcert.certify`.
        """
        return certify_at(self._election(X, y), r, **options)

    def save_votes(
        self,
        path: str | os.PathLike[str],
        X: Any,
        y: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        """Write the counts as an .npz for `fastcert bound`, with the samples' `ids` and any `provenance`."""
        check_writable(path)
        ballots = self._election(X, y)
        save_votes(
            path,
            counts=ballots.votes,
            labels=ballots.labels,
            classes=ballots.classes,
            open_classes=ballots.open_classes,
            ids=ids,
            provenance=merged(ballots.provenance, provenance),
        )

    def _election(self, X: Any, y: ArrayLike | None = None) -> Ballots:
        check_is_fitted(self, "_rows")
        units, n_classes = self._directions(X), len(self.classes_)
        labels = checked_labels(units, y, self.classes_)
        nearness = self.nearness_ or self._fix_nearness(self._rows, units, _FEWEST_TAKEN)
        samples = nearness.place(units)
        thresholds = np.where(units.any(axis=1), nearness.thresholds(samples), np.inf)
        trusted, facts = self._provenance.trusted, (*self._provenance.facts, ("near", str(nearness)))
        if isinstance(nearness, Ranked):
            trusted += ("the reference rows that set the threshold",)
            if _mostly_among(nearness.reference, on_grid(samples).astype(np.int16)):
                facts += (OWN_REFERENCE,)
        return Ballots(
            count(self._rows, self._labels, n_classes, samples, thresholds),
            labels,
            tuple(map(str, self.classes_)),
            n_classes=n_classes,
            aggregation=NEIGHBORS,
            open_classes=self._classes.open,
            provenance=Provenance(trusted, facts, self._provenance.reading),
        )

    def _fix_nearness(self, rows: np.ndarray, reference: np.ndarray, fewest: int) -> Ranked:
        reference = reference[reference.any(axis=1)]
        if (distinct := len(set(map(bytes, reference)))) < fewest:
            raise ValueError(f"{distinct} distinct samples are too few to choose a threshold on; {_REMEDY}")
        # Leaving such rows out would not do: inserting a copy of a sample would then move the threshold.
        if _mostly_among(reference, rows):
            raise ValueError(f"the threshold cannot be chosen on training rows; {_REMEDY}")
        # The length of an open class list is the attacker's to change.
        nearness = Ranked.chosen_on(reference, None if self._classes.open else len(self._classes))
        self._rows, self.nearness_ = nearness.place(rows), nearness
        return nearness

    def _directions(self, X: Any) -> np.ndarray:
        if self.encoder_:
            return directions(self.encoder_(X, progress=self.verbose).whole())
        return directions(self._validate(X, reset=False))

    def _validate(self, X: Any, *, reset: bool) -> Data:
        data = as_data(X)
        if data.ndim > 1:
            validate_data(self, data, reset=reset, skip_check_array=True)
        return data

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_rows")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.no_validation = True, self.encoder is not None
        return tags


def _mostly_among(some: np.ndarray, others: np.ndarray) -> bool:
    wanted = set(map(bytes, some))
    return 2 * len(wanted.intersection(map(bytes, others))) > len(wanted)
