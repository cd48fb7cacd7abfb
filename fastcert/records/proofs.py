"""The evidence that a lower bound rests on. docs/methods.md and docs/moment-bound.md have the arguments.

To add a kind of proof, give its record a `kind`, which tags it in a saved result, and `edits`. Add it to
`Proof`, and its check to `fastcert.checker`.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True, eq=False)
class SearchProof:
    """A search that ran to its end. It leaves nothing to check but by searching again."""

    kind: ClassVar[str] = "search"
    edits: int
    """The budget that it was made for, which may be larger than the certificate's own."""
    block_size: int | None = None


@dataclass(frozen=True, eq=False)
class RltMultipliers:
    """For each sample in use, sparse multipliers of 0 <= x <= 1 on a flip and off it."""

    level: np.ndarray
    """0 marks a sample without any."""
    starts: np.ndarray
    columns: np.ndarray
    on_flip: np.ndarray
    off_flip: np.ndarray


@dataclass(frozen=True, eq=False)
class RltFactors:
    """Dense multipliers of 0 <= x <= 1 on a flip and off it, as a function of short vectors."""

    level: np.ndarray
    """For each sample in use. 0 marks one without any."""
    strength: np.ndarray
    flips: np.ndarray
    """A vector for each sample in use."""
    vectors: np.ndarray
    """One for each free variable."""


@dataclass(frozen=True, eq=False)
class Multipliers:
    """A quadratic above the flips of the samples in use."""

    used: np.ndarray
    """Which constraints have multipliers."""
    blend: np.ndarray
    """For each sample in use, the weight of its quadratic against the trivial bound, 1."""
    offset: np.ndarray
    correlation: np.ndarray
    back: np.ndarray
    """For each constraint in use, the distance back to its parent."""
    pairs: np.ndarray
    """For the products of the clusters' sums, the upper triangle, line by line, in units of `pair_unit`."""
    diagonal: np.ndarray
    rlt: RltMultipliers | None = None
    rlt_factors: RltFactors | None = None
    """In place of `rlt`."""
    clusters: np.ndarray | None = None
    """Each free variable's cluster, numbered in the order of the groups. By default each is its own."""
    pair_unit: float = 1.0


@dataclass(frozen=True, eq=False)
class Leaf:
    lost: np.ndarray
    """Which samples are given up."""
    multipliers: Multipliers | None = None


@dataclass(frozen=True, eq=False)
class MomentProof:
    """A tree that splits the attacks, with multipliers at each leaf."""

    kind: ClassVar[str] = "moment"
    edits: int
    constraints: np.ndarray
    """(sample, leader, rival, ally) for each constraint."""
    duplicates: np.ndarray
    """Pairs of a sample and the identical one whose constraints stand for it."""
    splits: np.ndarray
    """The tree in preorder: the variable that a node splits on, 0 before 1, or -1 at a leaf."""
    leaves: tuple[Leaf, ...]
    moves: np.ndarray | None = None
    """If the variables are rows of the membership, those rows. Otherwise they are the members, by group."""


@dataclass(frozen=True, eq=False)
class BoxProof:
    """For radius neighbours, a tree that splits the attacks into boxes, with multipliers at each leaf."""

    kind: ClassVar[str] = "boxes"
    edits: int
    lost: np.ndarray
    """The samples that are given up."""
    variables: np.ndarray
    """In preorder, upper halves first: the variable that a node splits, or -1 at a leaf."""
    middles: np.ndarray
    """For each node, the largest value in its lower half."""
    leans: np.ndarray
    """(leaves, variables): which of a pair of variables is charged more of a shortfall."""
    prices: np.ndarray
    """(leaves, 2): the Lagrange multipliers of the budgets."""


Proof = SearchProof | MomentProof | BoxProof


@dataclass(frozen=True, eq=False)
class Checkable:
    """A weaker bound than a search's, whose proof is quick to check."""

    lower: int
    proof: MomentProof | BoxProof
