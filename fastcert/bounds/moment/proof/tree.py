"""A tree that splits the attacks on variables, with the multipliers of a bound at each leaf."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.bounds.moment.proof.form import Form, build_form
from fastcert.bounds.moment.proof.program import FREE, Program
from fastcert.records.proofs import Leaf, Multipliers


class Node:
    """The attacks that agree with `fixed`. None of them flips more than the weight `most`."""

    def __init__(self, whole: Program, fixed: np.ndarray) -> None:
        self.whole, self.fixed = whole, whole.settle(fixed)
        self.most, self.leaf = int(whole.weight.sum()), Leaf(np.ones(len(whole.weight), bool))
        self.variable = FREE
        self.children: tuple[Node, ...] = ()

    def split(self, variable: int) -> tuple[Node, ...]:
        assert self.fixed[variable] == FREE
        self.variable, at = variable, np.arange(len(self.fixed)) == variable
        self.children = tuple(Node(self.whole, np.where(at, value, self.fixed)) for value in (0, 1))
        return self.children

    def export(self, most: int) -> tuple[np.ndarray, tuple[Leaf, ...]]:
        """The smallest part of the tree that proves `most`: its variables in preorder, FREE at each leaf."""
        splits, leaves, stack = [], [], [self]
        while stack:
            node = stack.pop()
            if node.most <= most:
                splits.append(FREE)
                leaves.append(node.leaf)
            elif node.children:
                splits.append(node.variable)
                stack += node.children[::-1]
            else:
                raise AssertionError("the tree does not prove this bound")
        return np.array(splits, np.int32), tuple(leaves)


class Prover:
    """Tightens one node, given multipliers for the `program` of what is in doubt there."""

    def __init__(self, node: Node) -> None:
        self.node, self.part = node, node.whole.restrict(node.fixed)
        self.program, self.lost = self.part.program, int(node.whole.weight[self.part.lost].sum())
        if not len(self.program.rhs):
            node.most, node.leaf = self.lost, Leaf(self.part.lost)

    def prove(
        self, multipliers: Multipliers, scales: Callable[[Form], Iterable[float]], effort: Effort
    ) -> bool:
        """Try the `scales` of the diagonal until one gives a bound. Return whether it is the node's best."""
        if not multipliers.used.any() or not (form := build_form(self.program, multipliers, effort)):
            return False
        for scale in scales(form):
            if (share := form.ceiling(scale)) < math.inf:
                flips = math.floor(share * int(self.program.weight.sum()))
                return self._offer(
                    self.lost + flips, replace(multipliers, diagonal=scale * multipliers.diagonal)
                )
            if effort.spent:
                break
        return False

    def _offer(self, most: int, multipliers: Multipliers) -> bool:
        node, part = self.node, self.part
        if most >= node.most:
            return False
        lost, used = part.lost.copy(), np.zeros(len(node.whole.rhs), bool)
        lost[part.samples[self.program.sample[~multipliers.used]]] = True
        used[part.constraints[multipliers.used]] = True
        node.most, node.leaf = most, Leaf(lost, replace(multipliers, used=used))
        return True
