"""A bank of models in scikit-learn's style, each asked for its ballot in turn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np

from fastcert.ensemble.banks import Bank, Poll, Subset
from fastcert.ensemble.data import Data
from fastcert.ensemble.failures import Failure, attempt
from fastcert.ensemble.labels import Classes, positions


@dataclass(frozen=True, eq=False)
class Constant:
    """A member with nothing to learn from. It predicts its one label or, having none, abstains with None."""

    classes_: np.ndarray
    failure: str | None = None

    def predict(self, X: Data) -> np.ndarray:
        return self.classes_.repeat(X.shape[0]) if len(self.classes_) else np.full(X.shape[0], None)


def vacant(member: int, classes: Classes, failure: str | None = None) -> Constant:
    """A member with no rows, or that failed.

    Such members take declared classes in turn, so as to favour none. A place in an open list would move with
    every new class, so there they abstain.
    """
    return Constant(classes.names[:0] if classes.open else classes.names[[member % len(classes)]], failure)


@dataclass(eq=False)
class Recoded:
    """A model that was fitted on the labels 0, 1, ..., which stand for `names`."""

    model: Any
    names: np.ndarray

    @property
    def classes_(self) -> np.ndarray:
        return self.names[np.asarray(self.model.classes_, int)]

    def predict(self, X: Data) -> np.ndarray:
        return self.names[np.asarray(self.model.predict(X)).astype(int)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        return getattr(self.model, name)


class Member(NamedTuple):
    number: int
    seed: int
    seen: np.ndarray
    """The indices of the classes in its rows, rising."""
    model: Any


def member_of(subset: Subset, classes: Classes, fit: Callable[[np.ndarray], Any]) -> Member:
    """The member whose model is `fit(seen)`, unless that is a `Failure` or there is nothing to learn."""
    seen = np.unique(subset.labels)
    if len(seen) < 2:
        model = Constant(classes.names[seen]) if len(seen) else vacant(subset.member, classes)
    elif isinstance(model := fit(seen), Failure):
        model = vacant(subset.member, classes, model.reason)
    return Member(subset.member, subset.seed, seen, model)


@dataclass(eq=False)
class ModelBank(Bank):
    members: list[Member]
    classes: Classes

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: Any) -> Any:
        return [member.model for member in self.members][index]

    def failures(self) -> dict[int, str]:
        fixed = [member for member in self.members if isinstance(member.model, Constant)]
        return {member.number: member.model.failure for member in fixed if member.model.failure}

    def votes(self, X: Data, *, ranked: bool = False) -> Poll:
        ballots, failures = [], self.failures()
        for member in self.members:
            ballot = _ask(member, partial(self._ballot, member, X, ranked))
            if isinstance(ballot, Failure):
                failures[member.number] = ballot.reason
                ballot = self._ballot(member._replace(model=self._vacant(member.number)), X, ranked)
            ballots.append(ballot)
        return Poll(np.stack(ballots, axis=1), failures)

    def digests(self, X: Data) -> list[str]:
        def digest(member: Member) -> str:
            model = member.model
            # By value, since the type of the labels follows from the whole class list.
            names = [float(v) if isinstance(v, int) else v for v in np.ravel(model.predict(X)).tolist()]
            return str(joblib.hash((repr(names), next(_scores(model, X), None))))

        found = [_ask(member, partial(digest, member)) for member in self.members]
        return ["failed" if isinstance(each, Failure) else each for each in found]

    def _vacant(self, member: int) -> Constant:
        return vacant(member, self.classes)

    def _predicted(self, member: Member, X: Data) -> np.ndarray:
        predicted = np.asarray(member.model.predict(X))
        if predicted.shape not in ((X.shape[0],), (X.shape[0], 1)):
            raise ValueError(f"predict gave shape {predicted.shape} for {X.shape[0]:,} samples")
        return predicted.ravel()

    def _ballot(self, member: Member, X: Data, ranked: bool) -> np.ndarray:
        classes, model, n_classes = self.classes, member.model, len(self.classes)
        predicted = self._predicted(member, X)
        votes = positions(predicted, classes.names)
        known = np.zeros(n_classes + 1, bool)
        known[member.seen if classes.open else slice(n_classes)] = True
        if not (valid := known[votes]).all():
            numbered = classes.open and predicted.dtype.kind in "iu" and classes.names.dtype.kind in "iuf"
            if not (numbered or isinstance(model, Constant)):
                raise ValueError(f"predict gave {predicted[~valid][0]}, which is not a class")
            # A network may pick an output that its rows never had. Other rows decide if that is a class.
            votes[~valid] = n_classes
        if not ranked:
            return votes.astype(classes.dtype)

        scores = np.full((len(votes), n_classes + 1), -np.inf)
        if (preferred := preferences(model, X)) is not None:
            scores[:, positions(model.classes_, classes.names)] = np.nan_to_num(preferred, nan=-np.inf)
        scores[np.arange(len(votes)), votes] = np.inf
        ranks = np.zeros((len(votes), n_classes), classes.dtype)
        places = np.argsort(-scores[:, known], axis=1, kind="stable").argsort(axis=1)
        ranks[:, known[:-1]] = known.sum() - places - (not classes.open)
        ranks[~valid] = 0
        return ranks


def _ask(member: Member, question: Callable[[], Any]) -> Any:
    # Not the seed of the fit, or a member that samples would replay the draws that it learnt from.
    return attempt(member.number, member.seed + 2**31, question)


def outputs(model: Any, X: Data) -> tuple[Any, np.ndarray | None]:
    """A model's predictions, and its scores if it gives any."""
    return model.predict(X), preferences(model, X)


def preferences(model: Any, X: Data) -> np.ndarray | None:
    """A score for each of the model's classes, if it gives one."""
    shape = (len(getattr(model, "classes_", ())),)
    return next((scores for scores in _scores(model, X) if scores.shape[1:] == shape), None)


def _scores(model: Any, X: Data) -> Iterator[np.ndarray]:
    """Margins come first: they do not saturate."""
    for method in ("decision_function", "predict_proba"):
        if hasattr(model, method):
            yield np.asarray(getattr(model, method)(X), np.float64)
