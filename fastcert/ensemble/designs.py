"""Which rows each member trains on, and so which members one edit reaches."""

from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fastcert._runtime.arguments import check_choice
from fastcert.ensemble.data import Data
from fastcert.ensemble.hashing import content_order, mix, row_keys
from fastcert.problem.threat import as_threat_model
from fastcert.records.names import DESIGNS

# Each use of the design's seed draws from a stream of its own.
_GROUPS, _OFFSETS, _DRAWS, _SEEDS = range(4)

Positions: TypeAlias = tuple[np.ndarray, int]
"""Each row's position in a table from which some were set aside, and that table's length."""


@dataclass(frozen=True)
class Design:
    """A rule that gives each of `n_members` about `share` of the rows.

    - `partition`: a row's hash picks one member. The share is 1 / `n_members`.
    - `hash`: members form groups of floor(1 / `share`), each a partition under its own hash.
      The last group may be partial.
    - `finite`: a row's hash picks one of `n_members` buckets, and a bucket feeds `share` of the members.
    - `bootstrap`: each member draws row positions with replacement. A modified row keeps its position but
      not its hash, so this design alone depends on the order of the rows.

    Only features are hashed, so a flipped label stays with the same members.
    """

    name: str
    n_members: int
    share: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("design", self.name, DESIGNS)
        if not isinstance(self.n_members, Integral) or self.n_members < 1:
            raise ValueError(f"the number of members must be a whole number from 1, not {self.n_members!r}")
        _checked_seed(self.seed)
        if self.name == "partition":
            if self.share is not None:
                raise ValueError("a partition's share is set by its number of members; use the hash design")
        elif not isinstance(self.share, Real) or not 0 < self.share <= 1:
            raise ValueError(
                f"the {self.name} design needs the share of the rows that each member sees, "
                f"above 0 and at most 1, not {self.share!r}"
            )

    def subsets(
        self, X: Data, labels: np.ndarray, positions: Positions | None = None, keys: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """Each member's rows of `X`, ordered by content. `keys` stand in for the hashes of the rows."""
        keys = row_keys(X) if keys is None else keys
        order = content_order(X, keys, labels)
        if self.name == "bootstrap":
            held, n_rows = positions or (np.arange(len(keys)), len(keys))
            ranks = np.full(n_rows, -1)
            ranks[held] = np.argsort(order)
            drawn = (np.sort(ranks[draws]) for draws in self._draws(n_rows))
            return [order[each[each >= 0]] for each in drawn]
        if self.name == "finite":
            buckets = self._buckets(keys[order], 0, self._n_buckets())
            parts = ([np.empty(0, np.intp), *(buckets[b] for b in fed)] for fed in self._feeds())
            return [order[np.sort(np.concatenate(part))] for part in parts]
        size = self._group_size()
        return [
            order[bucket]
            for group, first in enumerate(range(0, self.n_members, size))
            for bucket in self._buckets(keys[order], group, size, self.n_members - first)
        ]

    def reach(self, n_rows: int) -> dict[str, Any]:
        """What one edit controls, as keywords for `fastcert.certify`."""
        if self.name == "partition":
            return {"design": self.name}
        if self.name == "hash":
            return {"design": self.name, "groups": np.arange(self.n_members) // self._group_size()}
        if self.name == "finite":
            return {"design": self.name, "membership": membership(self._feeds(), self._n_buckets())}
        return {"design": self.name, "membership": membership(self._draws(n_rows), n_rows)}

    def seeds(self, seed: int | None = None) -> list[int]:
        """Each member's seed, which depends on its index alone. `seed` stands in for the design's."""
        seed = self.seed if seed is None else _checked_seed(seed)
        return (mix(seed, _SEEDS, np.arange(self.n_members)) >> 33).tolist()

    def _group_size(self) -> int:
        # The tolerance is for shares such as 1 / 93, whose reciprocal rounds to just under 93.
        return int(self.n_members) if self.share is None else int(1 / self.share + 1e-9)

    def _share_of(self, count: int) -> int:
        assert self.share is not None
        return max(1, round(self.share * count))

    def _buckets(self, keys: np.ndarray, group: int, size: int, used: int | None = None) -> list[np.ndarray]:
        """The positions in `keys` that fall into each of the first `used` of `size` buckets, in order."""
        bucket = (mix(self.seed, _GROUPS, group, keys) % size).astype(np.min_scalar_type(size))
        by_bucket = np.argsort(bucket, kind="stable")
        ends = np.searchsorted(bucket[by_bucket], np.arange(min(size, used or size)), side="right")
        return np.split(by_bucket, ends)[:-1]

    def _n_buckets(self) -> int:
        return self.n_members

    def _feeds(self) -> list[np.ndarray]:
        """The buckets that feed each member: the same random offsets, shifted by the member's index."""
        members = np.arange(self.n_members)
        offsets = np.argsort(mix(self.seed, _OFFSETS, members))[: self._share_of(self.n_members)]
        return list((members[:, None] + offsets) % self.n_members)

    def _draws(self, n_rows: int) -> list[np.ndarray]:
        members, draws = np.arange(self.n_members), np.arange(self._share_of(n_rows))
        return list((mix(self.seed, _DRAWS, members[:, None], draws) % int(n_rows)).astype(np.intp))


@dataclass(frozen=True)
class Listed(Design):
    """A bootstrap or a finite aggregation whose subsets were chosen elsewhere."""

    held: tuple[np.ndarray, ...] = ()
    """Each member's row positions or buckets, with any repeats."""
    n_held: int = 0
    """How many positions or buckets there are."""

    def _n_buckets(self) -> int:
        return self.n_held

    def _feeds(self) -> list[np.ndarray]:
        return list(self.held)

    def _draws(self, n_rows: int) -> list[np.ndarray]:
        if n_rows != self.n_held:
            raise ValueError(
                f"the membership has {self.n_held:,} rows, but the training set has {n_rows:,}; "
                "if its rows are hash buckets, give the design 'finite'"
            )
        return list(self.held)


def as_design(name: str, n_members: int, share: float | None, seed: int, given: Any = None) -> Design:
    """One of the four rules, or the membership `given`: rows or buckets by members."""
    if given is None:
        return Design(name, n_members, share, seed)
    if name not in ("bootstrap", "finite"):
        raise ValueError(
            "a membership needs the design 'bootstrap' if its rows are the training rows, "
            "or 'finite' if they are hash buckets"
        )
    if share is not None:
        raise ValueError("a membership already says what share of the rows each member sees")
    shape = np.shape(given)
    if len(shape) != 2:
        raise ValueError(f"membership must be a matrix of rows or buckets by members, not of shape {shape}")
    drawn = as_threat_model(shape[1], design=name, membership=given).membership
    assert drawn is not None
    counts = sparse.csc_array(
        given if sparse.issparse(given) else np.asarray(given), dtype=np.intp, copy=True
    )
    counts.sum_duplicates()
    held = tuple(
        counts.indices[a:b].astype(np.intp).repeat(counts.data[a:b]) for a, b in pairwise(counts.indptr)
    )
    return Listed(name, shape[1], drawn.nnz / (shape[0] * shape[1]), seed, held, shape[0])


def _checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**64:
        raise ValueError(f"the seed must be a fixed whole number from 0, not {seed!r}")
    return seed


def membership(subsets: list[np.ndarray], n_rows: int) -> sparse.csr_array:
    """The boolean matrix, rows by members, of the rows that each member was given."""
    members = np.repeat(np.arange(len(subsets)), [len(subset) for subset in subsets])
    entries = np.ones(len(members), bool), (np.concatenate(subsets), members)
    return sparse.csr_array(entries, shape=(n_rows, len(subsets)))
