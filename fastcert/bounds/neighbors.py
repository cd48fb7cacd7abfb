"""Radius neighbours as the subject of a sweep, bounded by a tree of boxes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastcert._kernels.boxes import Search
from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.interval import Interval
from fastcert.bounds.subject import Subject
from fastcert.problem.neighbors import Neighbourhoods
from fastcert.records.claims import Claim
from fastcert.records.names import BOXES
from fastcert.records.proofs import BoxProof

_SUBSPACES, _NEW_VARIABLES = 30, 3


@dataclass(frozen=True)
class Neighbors(Subject):
    vote: Neighbourhoods

    def __post_init__(self) -> None:
        if self.method not in ("auto", "samplewise", "exact"):
            raise ValueError(
                f"the method {self.method!r} is for ensembles; neighbours take auto, exact or samplewise"
            )

    def covering(self) -> list[int]:
        # The class that gets the insertions keeps its samples long after every radius has run out.
        return [*super().covering(), self.max_edits]

    def with_attack(self, claim: Claim, moves: np.ndarray) -> Claim:
        inserted, deleted = (
            tuple((c - self.vote.shift, rows) for c, rows in enumerate(half) if rows)
            for half in moves.reshape(2, -1).tolist()
        )
        return replace(claim, inserted=inserted, deleted=deleted)

    def tighten(self, edits: int, known: Interval, effort: Effort, *, again: bool) -> Iterator[Interval]:
        contested, vote = self.samples[self.safe_edits < edits], self.vote
        if known.closed:
            return
        pairs, lost = vote.pairs(contested, edits, costs.MOST_PAIRS)
        at_stake = self.samplewise(0) - int(self.weight[lost].sum())
        if len(lost):
            known = known.noting(f"{len(lost):,} samples had too many rivals for the cap, and count as lost")
        unlimited = again or self.method == "exact"
        most_nodes = costs.most_boxes(len(pairs), vote.n_classes, unlimited)
        search = Search(pairs, self.weight, vote.n_classes, edits, vote.modify, most_nodes)
        most_work = 2**62 if unlimited else costs.BOX_WORK

        def attacked(attack: np.ndarray) -> Interval:
            flipped = self.weight[contested[vote.flips(contested, attack)]].sum()
            return replace(known, upper=self.samplewise(0) - int(flipped), moves=np.array(attack))

        target = search.root_bound()
        for attack in _plain_attacks(np.array(search.attack), edits):
            yield (known := known & attacked(attack))
        if self.method == "samplewise":
            return
        history: list[tuple[int, int]] = []
        whole = np.full(2 * vote.n_classes, edits)
        while not known.closed:
            before = search.work
            tree = search.prove(target, most_work - search.work, lambda: effort.spent, whole)
            if tree:
                history.append((search.top, search.work - before))
                proof = BoxProof(edits, lost, *tree)
                known &= replace(known, lower=at_stake - search.top, method=BOXES, proof=proof)
            if len(history) == 1 and search.top > search.best:
                _search_subspaces(search, pairs, edits, effort)
            yield (known := known & attacked(np.array(search.attack)))
            left = min(most_work - search.work, effort.seconds_left * costs.BOX_WORK_A_SECOND)
            if not tree or (target := _next_target(history, search.best, left)) >= search.top:
                return


def _plain_attacks(found: np.ndarray, edits: int) -> Iterator[np.ndarray]:
    """The search's attack, and then insertions alone, for which no count can run out."""
    yield found
    yield np.pad([edits - edits // 2, edits // 2], (0, len(found) - 2))


def _search_subspaces(search: Search, pairs: np.ndarray, edits: int, effort: Effort) -> None:
    """Improve the attack: find the best on its own variables and a few more, again and again."""
    random, top = np.random.default_rng(0), search.top
    odds = np.bincount(pairs[:, 1:3].ravel(), 1 / pairs[:, 3].repeat(2), len(search.attack)) ** 2
    until = search.work + costs.BOX_WORK // 8
    for _ in range(_SUBSPACES):
        if effort.spent or search.work > until:
            break
        free = np.array(search.attack) > 0
        free[random.choice(len(odds), _NEW_VARIABLES, p=odds / odds.sum())] = True
        search.prove(0, costs.BOX_WORK // 100, lambda: effort.spent, free * edits)
    search.top = top


def _next_target(history: list[tuple[int, int]], best: int, work_left: float) -> int:
    """The lowest that the work left should prove, if trees go on growing as the last two did."""
    top, work = history[-1]
    if len(history) < 2 or work < work_left / 1000:
        return top - math.ceil((top - best) / 3)
    earlier, less = history[-2]
    growth = math.log(max(work / less, 1.2)) / (earlier - top)
    # A tree that is not finished proves nothing, so a step is kept short enough for its cost to be foreseen.
    affordable = work_left / work / 1.3
    return max(best, top - math.ceil(math.log(max(1, affordable if affordable < 4 else 2.5)) / growth))
