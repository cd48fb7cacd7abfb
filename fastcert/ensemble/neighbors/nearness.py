"""What it takes for a row to be near a sample. No training row has a say in it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score

from fastcert._runtime.chunks import chunks
from fastcert.ensemble.directions import directions, grid_scale, on_grid
from fastcert.ensemble.hashing import mix

_MOST_ROWS = 2000
_BLOCK_ROWS = 2048
_SAME = 0.999
# These were chosen on held-out training rows of CIFAR-10 and Banking77.
_SHARE_OF_A_CLASS = 0.9
_SHARPNESS = 8


@dataclass(frozen=True)
class Cosine:
    """A row is near if its cosine with the sample is at least `similarity`."""

    similarity: float

    def place(self, units: np.ndarray) -> np.ndarray:
        """The directions between which cosines are taken."""
        return units

    def thresholds(self, placed: np.ndarray) -> np.ndarray:
        """The cosine that a row must reach, for each sample."""
        return np.full(len(placed), self.similarity, np.float64)

    def __str__(self) -> str:
        return f"a cosine of at least {self.similarity:g}"


@dataclass(frozen=True, eq=False)
class Ranked:
    """A row is near if, seen from `centre`, it is as near as the sample's `rank`-th nearest reference row.

    So a neighbourhood holds about as much of the data wherever the sample lies, and whatever the encoder.
    """

    centre: np.ndarray
    """(width,) float32."""
    reference: np.ndarray
    """(rows, width) int16: trusted rows, placed and `on_grid`."""
    rank: int

    @classmethod
    def chosen_on(cls, units: np.ndarray, n_classes: int | None) -> Self:
        """The rule under which a neighbourhood is about one class. `units` are trusted and not blank."""
        centre = units.mean(axis=0, dtype=np.float64).astype(np.float32)
        placed = directions(units[np.argsort(mix(np.arange(len(units))))[:_MOST_ROWS]] - centre)
        rank = round(_SHARE_OF_A_CLASS * len(placed) / (n_classes or _clusters(placed)))
        return cls(centre, on_grid(placed).astype(np.int16), max(1, rank))

    def place(self, units: np.ndarray) -> np.ndarray:
        placed = np.empty_like(units)
        for block in chunks(len(units), _BLOCK_ROWS):
            placed[block] = directions(units[block] - self.centre)
        return placed

    def thresholds(self, placed: np.ndarray) -> np.ndarray:
        reference, one = self.reference.astype(np.float32), grid_scale(len(self.centre)) ** 2
        thresholds = np.empty(len(placed))
        for block in chunks(len(placed), _BLOCK_ROWS):
            products = on_grid(placed[block]) @ reference.T
            products[products >= _SAME * one] = -one  # A sample may be a reference row itself.
            products.partition(-self.rank, axis=1)
            thresholds[block] = products[:, -self.rank]
        return thresholds / one

    def __str__(self) -> str:
        return f"as near as the nearest {self.rank:,} of {len(self.reference):,} reference rows"


def _clusters(placed: np.ndarray) -> float:
    """About how many clusters there are: a mean of powers of two, weighted by the silhouette of each."""
    distances = np.clip(1 - placed @ placed.T, 0, 2)
    np.fill_diagonal(distances, 0)
    tree = linkage(squareform(distances, checks=False), "average")
    sizes, weights = [2], [1e-30]  # In case no cut is any good.
    for size in (2**power for power in range(1, 9) if 2**power <= len(placed) / 4):
        if (found := (clusters := fcluster(tree, size, "maxclust")).max()) > 1:
            sizes.append(found)
            weights.append(max(0, silhouette_score(distances, clusters, metric="precomputed")) ** _SHARPNESS)
    return float(np.exp(np.average(np.log(sizes), weights=weights)))
