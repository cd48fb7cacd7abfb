"""The checker's own account of radius neighbours and their proofs. docs/neighbors.md has the argument."""

from collections.abc import Iterator

import numpy as np

from fastcert.checker.counting import batches
from fastcert.checker.verdicts import Unproven, require, require_array
from fastcert.records.ballots import Ballots
from fastcert.records.claims import Claim
from fastcert.records.names import NEIGHBORS
from fastcert.records.proofs import BoxProof
from fastcert.records.setting import Setting

_NEVER = 1 << 40
_MOST_PAIRS = 1 << 23
_MOST_WORK = 1 << 31
"""Leaves times pairs and variables: about a minute."""


class Counts:
    """An attack x lists each class's insertions and then its deletions. A new class, if any, comes first."""

    def __init__(self, setting: Setting, ballots: Ballots) -> None:
        kinds = setting.design, setting.aggregation, ballots.aggregation
        require(kinds == (NEIGHBORS,) * 3 and setting.unit == "row", "it is not about these counts")
        require((setting.n_samples, setting.n_members) == (len(ballots.votes), 0), "its sizes are wrong")
        require(setting.open_classes == ballots.open_classes, "the counts say otherwise of new classes")
        require(setting.classes in (None, ballots.classes), "the counts have other classes")
        require(setting.breaking_point is None and setting.tolerance is None, "neighbours have no members")
        require(setting.metric == "robustness" or ballots.labels is not None, "the counts lack the labels")
        self.counts, self.new = ballots.votes, int(ballots.open_classes)
        self.n, self.pools = self.counts.shape[1] + self.new, 2 if setting.threat == "modify" else 1
        self.winner, everyone = self.counts.argmax(axis=1) + self.new, np.arange(setting.n_samples)
        self.eligible = (
            everyone >= 0 if setting.metric == "robustness" else self.winner - self.new == ballots.labels
        )
        self.fewest = np.concatenate([self.needs(part).min(axis=1) for part in batches(everyone, self.n)])

    def needs(self, samples: np.ndarray) -> np.ndarray:
        """For each rival, the insertions to it and deletions from the winner that it needs in all."""
        counts = np.hstack([np.zeros((len(samples), self.new), int), self.counts[samples]])
        winner, classes = self.winner[samples, None], np.arange(self.n)
        needs = np.take_along_axis(counts, winner, axis=1) - counts + (classes > winner)
        return np.where(classes == winner, _NEVER, np.maximum(needs, 1))

    def edits(self, r: int) -> int:
        """Once two classes can each be lifted past every count, more edits do no more."""
        return min(r, 2 * int(self.counts.max()) + 2)

    def safe(self, weight: np.ndarray, edits: int, enough: int = 0) -> int:
        return int(weight @ (self.fewest > self.pools * edits))

    def left_by(self, claim: Claim, weight: np.ndarray) -> int:
        """The weight that survives the claim's attack, which must be within its budget."""
        attack, spent = np.zeros((2, self.n), int), []
        for half, edited in zip(attack, (claim.inserted, claim.deleted), strict=True):
            for label, rows in edited:
                require(-self.new <= label < self.n - self.new, "the attack names no class")
                require(0 < rows < _NEVER, "the attack's rows are out of range")
                half[label + self.new] += rows
            spent.append(sum(rows for _, rows in edited))
        within = (max(spent) if self.pools == 2 else sum(spent)) <= claim.r
        require(within and not claim.attack and not claim.attack_rows, "the attack is over budget")
        left = 0
        for part in batches(np.flatnonzero(weight), self.n):
            deleted = np.minimum(attack[1, self.winner[part]], self.counts[part].max(axis=1))
            left += int(weight[part] @ ((self.needs(part) - attack[0]).min(axis=1) > deleted))
        return left


def check_boxes(proof: BoxProof, counts: Counts, weight: np.ndarray, lower: int) -> None:
    """Return only if `lower` survives `proof.edits` edits."""
    n_variables, r = 2 * counts.n, proof.edits
    require(0 <= r <= counts.edits(r), "the proof's budget is out of range")
    require_array("lost", proof.lost, np.integer, (None,), 0, len(weight))
    require_array("variables", proof.variables, np.signedinteger, (None,), -1, n_variables)
    require_array("middles", proof.middles, np.signedinteger, proof.variables.shape, 0, r + 1)
    n_leaves = int((proof.variables < 0).sum())
    require_array("leans", proof.leans, np.signedinteger, (n_leaves, n_variables), -128, 128)
    require_array("prices", proof.prices, np.floating, (n_leaves, 2), 0)

    weight = weight.copy()
    weight[proof.lost] = 0
    pairs = _pairs(counts, np.flatnonzero((weight > 0) & (counts.fewest <= counts.pools * r)), r)
    if n_leaves * (len(pairs) + n_variables) > _MOST_WORK:
        raise Unproven("its tree is too large to check")
    boxes = _leaves(proof, n_variables)
    for part in batches(np.arange(n_leaves), 4 * (len(pairs) + n_variables)):
        low, high = np.array([next(boxes) for _ in part]).swapaxes(0, 1)
        most = _most_flipped(pairs, weight, counts.pools, r, low, high, proof.leans[part], proof.prices[part])
        require((most <= int(weight.sum()) - lower).all(), "a box may hold an attack that leaves less")
    require(next(boxes, None) is None and n_leaves, "the boxes do not cover every attack")


def _pairs(counts: Counts, samples: np.ndarray, r: int) -> np.ndarray:
    """(sample, rival, own, need): the sample flips if x[rival] + x[own] >= need."""
    found = [np.zeros((0, 4), int)]
    for part in batches(samples, counts.n):
        needs = counts.needs(part)
        at, rival = np.nonzero(needs <= counts.pools * r)
        found.append(np.column_stack([part[at], rival, counts.n + counts.winner[part[at]], needs[at, rival]]))
        if sum(map(len, found)) > _MOST_PAIRS:
            raise Unproven("it has too many rivals to check")
    return np.vstack(found)


def _leaves(proof: BoxProof, n_variables: int) -> Iterator[np.ndarray]:
    """The low and high corner of each leaf. In preorder, a split's upper half comes before its lower."""
    pending = [np.array([[0], [proof.edits]]).repeat(n_variables, axis=1)]
    for variable, middle in zip(proof.variables.tolist(), proof.middles.tolist(), strict=True):
        require(0 < len(pending) <= 1000, "the tree is malformed")
        box = pending.pop()
        if variable < 0:
            yield box
        else:
            require(box[0, variable] <= middle < box[1, variable], "a split is outside its box")
            upper = box.copy()
            box[1, variable], upper[0, variable] = middle, middle + 1
            pending += [box, upper]
    yield from pending


def _most_flipped(
    pairs: np.ndarray,
    weight: np.ndarray,
    pools: int,
    r: int,
    low: np.ndarray,
    high: np.ndarray,
    leans: np.ndarray,
    prices: np.ndarray,
) -> np.ndarray:
    """For each box, a weight that no attack in it flips more than."""
    n_boxes, n_variables = low.shape
    pool, leans = np.arange(n_variables) * pools // n_variables, leans.astype(int)
    spare = r - low.reshape(n_boxes, pools, -1).sum(axis=2)
    require((spare >= 0).all(), "a box is over budget")
    width = np.minimum(high - low, spare[:, pool])

    # What each pair is short of at the low corner. A sample has flipped there, or is safe, or is in doubt.
    sample, rival, own, need = pairs.T
    short = need - low[:, rival] - low[:, own]
    starts = np.flatnonzero(np.diff(sample, prepend=-1))
    has_flipped = np.minimum.reduceat(short, starts, axis=1) <= 0
    flipped = has_flipped @ weight[sample[starts]]
    can_be_met = short <= np.minimum(width[:, rival] + width[:, own], spare.sum(axis=1, keepdims=True))
    box, j = np.nonzero(can_be_met & ~has_flipped.repeat(np.diff(starts, append=len(sample)), axis=1))
    short, sample, rival, own = short[box, j], sample[j], rival[j], own[j]
    is_first = (np.diff(sample, prepend=-1) != 0) | (np.diff(box, prepend=-1) != 0)
    first, in_doubt = np.flatnonzero(is_first), np.zeros(n_boxes, int)
    np.add.at(in_doubt, box[first], weight[sample[first]])

    # Pick any number of deletions for a sample. To flip it takes that many more, or else enough insertions
    # to a rival to make up the rest. Either way, one variable reaches a level at which the sample is charged.
    part = np.clip(32 + leans[box, rival] - leans[box, own], 2, 62)
    deletions = short + 1 - np.minimum(-(-part * short // 64), width[box, rival] + 1)
    deletions = np.minimum(np.minimum.reduceat(deletions, first), width[box, own][first] + 1)
    level = np.concatenate([deletions, short + 1 - deletions[np.cumsum(is_first) - 1]])
    slot = np.concatenate([(box * n_variables + own)[first], box * n_variables + rival])
    charge = weight[np.concatenate([sample[first], sample])]

    # At any price for an edit, the attacker gains at most the budget's worth and each variable's best profit.
    order = np.flatnonzero(level <= width.ravel()[slot])
    order = order[np.argsort(slot[order] * (r + 2) + level[order])]
    level, slot, total = level[order], slot[order], np.append(0, np.cumsum(charge[order]))
    gain = total[1:] - total[np.searchsorted(slot, slot)]  # exact even if the running total wraps round
    prices, profit = prices[:, :pools].astype(float), np.zeros(n_boxes * n_variables)
    np.maximum.at(profit, slot, gain * (1 + 1e-9) - prices[:, pool].ravel()[slot] * level)
    relaxed = ((prices * spare).sum(axis=1) + profit.reshape(n_boxes, -1).sum(axis=1)) * (1 + 1e-9)
    return flipped + np.where(relaxed < in_doubt, np.minimum(relaxed, 2.0**62).astype(int), in_doubt)
