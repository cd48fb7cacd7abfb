"""Branching on variables, with the moment bound at each node."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds.moment.ascent import Ascent, Point
from fastcert.bounds.moment.dual import prove
from fastcert.bounds.moment.program import FREE, Program
from fastcert.records.proofs import Leaf, Multipliers, RltMultipliers

_ITERATIONS = 20
_MOST_BYTES = 1 << 28
"""Branching stops when the proofs and the warm starts of the tree take this much."""


@dataclass
class Node:
    """The attacks that agree with `fixed`, and the best bound on them so far."""

    whole: Program
    fixed: np.ndarray
    bound: float = math.inf
    leaf: Leaf | None = None
    n_bytes: int = 0
    point: Point | None = None
    variable: int = FREE
    """The variable to branch on."""
    children: tuple[Node, ...] = ()


class Solver:
    """Tightens one node."""

    def __init__(self, node: Node) -> None:
        self.node, self.part = node, node.whole.restrict(node.fixed)
        self.program = self.part.program
        self.lost = int(node.whole.weight[self.part.lost].sum())
        if not len(self.program.rhs):
            node.bound, node.leaf = self.lost, Leaf(self.part.lost)

    def certify(self, ascent: Ascent) -> bool:
        """Prove a bound from where the ascent stands. Return whether it is the node's best."""
        multipliers, node, part = ascent.multipliers(), self.node, self.part
        bound, diagonal = prove(self.program, multipliers)
        if not bound + self.lost < node.bound:
            return False
        # Samples with no share are given up, and need no multipliers.
        kept, lost = multipliers.share > 0, part.lost.copy()
        lost[part.samples[~kept]] = True
        constraints, used = kept[self.program.sample], np.zeros(len(node.whole.rhs), bool)
        used[part.constraints[constraints]] = True
        node.bound, node.point = bound + self.lost, ascent.point
        rlt = None
        if tilts := multipliers.tilts:
            starts = np.append(0, tilts.starts[1:][kept])
            rlt = RltMultipliers(tilts.level[kept], starts, tilts.columns, tilts.boost, tilts.cushion)
        arrays = (
            used,
            multipliers.share[kept],
            multipliers.offset[constraints],
            multipliers.tie[constraints],
            self.program.back[constraints],
            multipliers.pairs[~np.tri(len(diagonal), dtype=bool)],
            diagonal,
        )
        node.leaf = Leaf(lost, Multipliers(*arrays, rlt))
        node.n_bytes = sum(array.nbytes for array in (lost, *arrays, *(tilts or ())))
        means = ascent.x[:, 0]
        node.variable = int(np.flatnonzero(node.fixed == FREE)[np.argmax(diagonal * means * (1 - means))])
        return True


def branch(root: Node, effort: Effort) -> Iterator[float]:
    """Split the weakest leaf, again and again. Yield the bound on the whole tree."""
    order, size = count(), 0
    leaves = [(-root.bound, next(order), root)]
    while not effort.spent and size < _MOST_BYTES and leaves[0][2].point is not None:
        weakest: list[tuple[float, int, Node]] = []
        while leaves and leaves[0][2].point is not None and len(weakest) < 4 * effort.jobs:
            weakest.append(heapq.heappop(leaves))
        for (ceiling, _, _), children in zip(
            weakest, effort.map(lambda leaf: _split(leaf[2], effort), weakest), strict=True
        ):
            for child in children:
                heapq.heappush(leaves, (max(ceiling, -child.bound), next(order), child))
                size += 3 * child.n_bytes
        yield -leaves[0][0]


def export(root: Node, most: int) -> tuple[np.ndarray, tuple[Leaf, ...]]:
    """The smallest part of the tree that proves `most`: its variables in preorder, FREE at each leaf."""
    splits, leaves, stack = [], [], [root]
    while stack:
        node = stack.pop()
        if node.bound < most + 1:
            splits.append(FREE)
            assert node.leaf is not None
            leaves.append(node.leaf)
        else:
            splits.append(node.variable)
            stack += node.children[::-1]
    return np.array(splits, np.int32), tuple(leaves)


def _split(parent: Node, effort: Effort) -> tuple[Node, ...]:
    parent.children = _child(parent, 0, effort), _child(parent, 1, effort)
    parent.point = None
    return parent.children


def _child(parent: Node, value: int, effort: Effort) -> Node:
    assert parent.point is not None
    whole, fixed = parent.whole, parent.fixed.copy()
    fixed[parent.variable] = value
    node = Node(whole, whole.settle(fixed))
    if effort.spent:
        return node
    solver = Solver(node)
    if len(solver.program.rhs):
        was_free = parent.fixed == FREE
        still, groups = (node.fixed == FREE)[was_free], whole.groups[was_free]
        open_groups = np.isin(np.unique(groups), groups[still])
        start = parent.point
        ascent = Ascent(
            solver.program,
            Point(
                start.free[still], start.quota_prices[open_groups], start.pair_prices[np.ix_(still, still)]
            ),
        )
        ascent.climb(_ITERATIONS, effort)
        solver.certify(ascent)
        ascent.reprice()
    return node
