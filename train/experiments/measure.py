"""Certify the stored ensembles. Each answer is kept on disk, with the time that it took."""

import time
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import joblib
import numpy as np

import fastcert
from fastcert.files.atomic import atomic_path
from fastcert.records.ballots import Ballots
from fastcert.results import Curve
from fastcert.votes import as_ballots
from train.experiments.ensembles import Ensemble, Store, spread


class Timed(NamedTuple):
    curve: Curve
    seconds: float


class Lab:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.folder = store.folder / f"certificates-{fastcert.__version__}"
        self.folder.mkdir(exist_ok=True)
        self._path = cache(store.votes)

    def arrays(self, ensemble: Ensemble) -> dict[str, np.ndarray]:
        with np.load(self._path(ensemble)) as file:
            arrays = dict(file)
        if "votes" not in arrays:
            arrays["votes"] = arrays["scores"].argmax(axis=2).astype(arrays["scores"].dtype)
        return arrays

    def certify(
        self,
        ensemble: Ensemble,
        budgets: Iterable[int],
        *,
        samples: int | None = None,
        labelled: bool = True,
        **options: Any,
    ) -> Timed:
        """Certified accuracy or, unless `labelled`, robustness, on all test samples or `samples` of them."""
        budgets = sorted(set(budgets))
        key = joblib.hash((budgets, samples, labelled, options))[:12]
        result = self.folder / f"{self._path(ensemble).stem}-{key}.json"
        clock = result.with_suffix(".seconds")
        if not clock.exists():
            arrays, ranked = self.arrays(ensemble), options.get("aggregation") == "runoff"
            chosen = spread(len(arrays["labels"]), samples)
            votes = ballots(arrays["scores" if ranked else "votes"][chosen])
            labels = arrays["labels"][chosen] if labelled else None
            reach: dict[str, Any] = {part: arrays.get(part) for part in ("groups", "membership")}
            start = time.perf_counter()
            curve = fastcert.certify(votes, budgets, labels, design=ensemble.design, **reach, **options)
            seconds = time.perf_counter() - start
            curve.save(result)
            with atomic_path(clock) as path:
                path.write_text(f"{seconds}\n")
        return Timed(Curve.load(result), float(clock.read_text()))

    def warm_up(self, ensemble: Ensemble, method: str) -> None:
        """Import what `method` needs, before any clock starts."""
        votes = ballots(self.arrays(ensemble)["votes"][:500])
        fastcert.certify(votes, grid(ensemble.n_members / 4, steps=2), method=method, time_limit=1)

    def samplewise(self, ensemble: Ensemble) -> np.ndarray:
        """A partition's radii."""
        arrays = self.arrays(ensemble)
        return fastcert.radii(ballots(arrays["votes"]), arrays["labels"])

    def mcr(self, ensemble: Ensemble, curve: Curve) -> int | None:
        """The median certified radius itself, by bisection between the budgets of `curve`."""
        if curve.mcr is None:
            return None
        low, high = curve.mcr, min((r for r in curve.budgets if r > curve.mcr), default=curve.mcr)
        while high - low > 1:
            middle = (low + high) // 2
            holds = self.certify(ensemble, [middle]).curve.mcr is not None
            low, high = (middle, high) if holds else (low, middle)
        return low


def grid(end: float, steps: int = 10) -> list[int]:
    """Zero, and `steps` budgets up to `end`."""
    return sorted({int(end * step / steps) for step in range(steps + 1)})


def ballots(votes: np.ndarray) -> Ballots:
    """The axes are named, since a few samples or barely trained members would look like a mistake."""
    return as_ballots(
        votes, axes=("samples", "members", "classes")[: votes.ndim], keep_scores=votes.ndim == 3
    )


def proven_acr(curve: Curve, radii: np.ndarray) -> float:
    """At each r, the better of the sample-wise count and the bound at the curve's next budget, summed."""
    budgets = np.arange(1, curve[-1].r + 1)
    collective = np.array([found.lower for found in curve])[np.searchsorted(curve.budgets, budgets)]
    return np.maximum(collective, (radii >= budgets[:, None]).sum(axis=1)).sum() / len(radii)


def median_radius(radii: np.ndarray) -> int | None:
    radius = int(np.sort(radii)[len(radii) // 2])
    return radius if radius >= 0 else None


def disagreement(votes: np.ndarray) -> float:
    return 1 - sum(((votes == vote).mean(axis=1) ** 2).mean() for vote in np.unique(votes))
