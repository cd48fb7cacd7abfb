"""Branch and bound: split the weakest leaf, and start each child from its parent's point."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.moment.proof.program import FREE
from fastcert.bounds.moment.proof.tree import Node, Prover
from fastcert.bounds.moment.search.ascent import Ascent, Point
from fastcert.bounds.moment.search.scale import scales

_AT_ONCE, _STEPS = 8, 20


@dataclass
class Branch:
    """A node of the tree, and where its search ended."""

    node: Node
    point: Point | None = None
    variable: int = FREE
    """The variable to split on."""
    n_bytes: int = 0

    def certify(self, prover: Prover, ascent: Ascent, effort: Effort) -> None:
        multipliers = ascent.multipliers()
        if prover.prove(multipliers, scales, effort) or self.point is None:
            means, free = ascent.x[:, 0], np.flatnonzero(self.node.fixed == FREE)
            self.point, self.variable = (
                ascent.point,
                int(free[np.argmax(multipliers.diagonal * means * (1 - means))]),
            )
            self.n_bytes = (
                8 * len(multipliers.used) + 4 * multipliers.pairs.nbytes + ascent.point.units.nbytes
            )


def branch(root: Branch, effort: Effort) -> Iterator[int]:
    """Yield the bound on the whole tree, as it grows."""
    order, size = count(), 0
    leaves = [(-root.node.most, next(order), root)]
    while not effort.spent and size < costs.MOST_TREE_BYTES and leaves[0][2].point is not None:
        weakest: list[tuple[int, int, Branch]] = []
        while leaves and leaves[0][2].point is not None and len(weakest) < _AT_ONCE:
            weakest.append(heapq.heappop(leaves))
        families = effort.map(lambda leaf: _split(leaf[2], effort.on(1)), weakest)
        for (ceiling, _, _), children in zip(weakest, families, strict=True):
            for child in children:
                heapq.heappush(leaves, (max(ceiling, -child.node.most), next(order), child))
                size += child.n_bytes
        yield -leaves[0][0]


def _split(parent: Branch, effort: Effort) -> list[Branch]:
    assert parent.point is not None
    children, was_free = (
        [Branch(node) for node in parent.node.split(parent.variable)],
        parent.node.fixed == FREE,
    )
    for child in children:
        if not effort.spent and len((prover := Prover(child.node)).program.rhs):
            start = parent.point.select(
                (child.node.fixed == FREE)[was_free], parent.node.whole.groups[was_free]
            )
            ascent = Ascent(prover.program, start)
            ascent.maximise(_STEPS, effort)
            ascent.update_multipliers()
            child.certify(prover, ascent, effort)
    return children
