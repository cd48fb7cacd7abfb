"""Establish a lower bound by trying every attack, where that takes seconds.

Attacks are built up a move at a time. One is abandoned when even the best moves for each constraint, taken
alone, could not finish it into an attack that flips too much. The rest are counted again from the ballots.
"""

import math

import numpy as np

from fastcert.checker.counting import batches, count, levels
from fastcert.checker.margins import Margins
from fastcert.checker.verdicts import Unproven, require

MOST_WORK = 4 * 10**11
"""In products of a matrix multiplication: some ten seconds of one core. A clock would make results vary."""
_MOST_SAVED = 300
"""Abandoning attacks early seldom divides the work by more."""
_MOST_CELLS = 1 << 26
_OVERHEAD = 32
_RECOUNT = 10**7
_TOO_MANY = "there are too many attacks to try"


class _Contest:
    """The constraints of the contested samples, sorted by sample and clause."""

    def __init__(self, margins: Margins, weight: np.ndarray, edits: int, most_cells: int) -> None:
        election, found, n_constraints = margins.election, [], 0
        for samples in election.batches(np.flatnonzero((weight > 0) & (margins.radii < edits))):
            clauses = election.clauses(samples, margins.attacker.controlled[edits])
            if (n_constraints := n_constraints + len(clauses.names)) * election.n_members > most_cells:
                raise Unproven(_TOO_MANY)
            found.append(np.column_stack(margins.within_reach(clauses, edits)[:2]))
        table = np.vstack(found)
        table = table[np.lexsort((table[:, 4], table[:, 0]))]
        gain, need = election.constraints(table[:, :4])
        opens = count(np.diff(table[:, [0, 4]], axis=0, prepend=-1) != 0) > 0
        kept = opens | (need > 0)
        self.gain, self.need, self.levels = gain[kept].astype(np.float32), need[kept], levels(gain[kept])
        self.clause_starts = np.flatnonzero(opens[kept])
        samples, self.sample_starts = np.unique(table[opens, 0], return_index=True)
        self.weight = weight[samples]

    def most_flipped(self, controlled: np.ndarray, n_more: int) -> np.ndarray:
        """For each column of `controlled`, the most weight that flips when `n_more` members are added."""
        need = self.need - np.minimum(self.levels, n_more).sum(axis=1)
        met = np.packbits(self.gain @ controlled >= need[:, None].astype(np.float32), axis=1)
        met = np.bitwise_and.reduceat(met.view(np.uint64), self.clause_starts)
        flips = np.unpackbits(np.bitwise_or.reduceat(met, self.sample_starts).view(np.uint8), axis=1)
        by_weight = [w * flips[self.weight == w].sum(axis=0, dtype=np.int32) for w in np.unique(self.weight)]
        return np.sum(by_weight, axis=0)


def check_by_enumeration(margins: Margins, weight: np.ndarray, edits: int, lower: int) -> None:
    """Return only if every attack leaves `lower`, which must be more than the margins prove."""
    attacker, n_members = margins.attacker, margins.election.n_members
    sizes, quotas = np.bincount(attacker.groups), attacker.quotas(edits)
    starts, width = attacker.moves.indptr, int(attacker.moves.indptr[1])
    log_attacks = sum(
        math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        for n, k in zip(sizes.tolist(), quotas.tolist(), strict=True)
    )
    most_cells = min(_MOST_CELLS, int(_MOST_SAVED * MOST_WORK * math.exp(-log_attacks)))
    if len(attacker.groups) * width > _MOST_CELLS:
        raise Unproven(_TOO_MANY)
    contest = _Contest(margins, weight, edits, most_cells)
    # Each move's members, with the last repeated to fill its line.
    members = attacker.moves.indices[np.minimum(starts[:-1, None] + np.arange(width), starts[1:, None] - 1)]
    # An attack is a rising sequence of moves, of which the i-th lies between first[i] and last[i].
    first = np.repeat(sizes.cumsum() - sizes - (quotas.cumsum() - quotas), quotas) + np.arange(quotas.sum())
    last = first + np.repeat(sizes - quotas, quotas)

    spare, work, pending = int(weight.sum()) - lower, 0, [np.zeros((1, 0), int)]
    while pending:
        attacks = pending.pop()
        n_moves = attacks.shape[1]
        controlled = np.zeros((n_members, -(-len(attacks) // 64) * 64), np.float32)
        controlled[members[attacks], np.arange(len(attacks))[:, None, None]] = 1
        flipped = contest.most_flipped(controlled, (len(first) - n_moves) * width)
        attacks = attacks[flipped[: len(attacks)] > spare]
        work += (len(contest.need) + _OVERHEAD) * (n_members + _OVERHEAD) * controlled.shape[1]
        work += _RECOUNT * (len(attacks) if n_moves == len(first) else 1)
        if n_moves == len(first):
            for attack in attacks:
                left = margins.survivors(weight, chosen := np.unique(members[attack]))
                require(left >= lower, f"controlling the members {chosen.tolist()} leaves {left}")
        elif len(attacks):
            longer = _extend(attacks, first[n_moves], last[n_moves])
            pending += batches(longer, max(len(contest.need), n_members, len(attacker.groups)))
        if pending and work > MOST_WORK:
            raise Unproven(_TOO_MANY)


def _extend(attacks: np.ndarray, first: int, last: int) -> np.ndarray:
    """Follow each attack by each later move from `first` to `last`."""
    parent, move = np.nonzero(attacks.max(axis=1, initial=-1)[:, None] < np.arange(first, last + 1))
    return np.column_stack([attacks[parent], first + move])
