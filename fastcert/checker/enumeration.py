"""Establish a lower bound by trying every attack, where that takes seconds.

An attack is a head of moves and a short tail. A constraint is met if, for some level, the head lacks no more
than that and the tail gains at least that. With a bit for each constraint, this tests 64 samples at a time.
It counts a member twice if both parts control it, so an attack that seems to flip too much is counted again.
"""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from fastcert.checker.counting import batches
from fastcert.checker.margins import Margins
from fastcert.checker.verdicts import Unproven, require

MOST_WORK = 3 * 10**10
"""In operations on words: some 15 seconds of one core. A clock would make the verdict vary."""
_MOST_CELLS = 1 << 26
_RECOUNT = 10**6
_LANES = 64
_MOST_MOVES = 64


class _Contest:
    """The constraints of the contested samples, in blocks of 64 samples that weigh the same.

    A block is an array of clauses by constraints by samples, filled up with constraints that change nothing.
    """

    def __init__(self, margins: Margins, weight: np.ndarray, edits: int) -> None:
        names, clause = _constraints_in_reach(margins, weight, edits)
        gain, need = margins.election.constraints(names)
        samples, first, owner, sizes = np.unique_all(names[:, 0])
        in_sample, in_clause = (
            clause - clause[first][owner],
            np.arange(len(need)) - np.searchsorted(clause, clause),
        )
        n_clauses = np.maximum.reduceat(in_sample, first) + 1

        always, never, blocks = len(need), len(need) + 1, []
        for each in np.unique(weight[samples]).tolist():
            alike = np.flatnonzero(weight[samples] == each)
            alike = alike[np.argsort(n_clauses[alike], kind="stable")]
            for start in range(0, len(alike), _LANES):
                lanes = np.sort(alike[start : start + _LANES])
                own = np.concatenate([np.arange(first[i], first[i] + sizes[i]) for i in lanes])
                block = np.full((in_sample[own].max() + 1, in_clause[own].max() + 1, _LANES), always)
                block[:, 0] = never
                block[in_sample[own], in_clause[own], np.searchsorted(lanes, owner[own])] = own
                blocks.append((each, block))
        order = np.concatenate([block.ravel() for _, block in blocks])
        _afford(len(order) * gain.shape[1], _MOST_CELLS)
        self.gain = np.pad(gain, ((0, 2), (0, 0)))[order].astype(np.float32)
        self.need = np.append(need, [0, np.inf])[order].astype(np.float32)
        forms = groupby((each, *block.shape[:2]) for each, block in blocks)
        self.runs = [(each, (len(list(run)), *shape)) for (each, *shape), run in forms]

    def gained(self, members: np.ndarray) -> np.ndarray:
        """What the members in each line gain on each constraint. The sums are small, and so exact."""
        controlled = np.zeros((len(members), self.gain.shape[1]), np.float32)
        np.put_along_axis(controlled, members.reshape(len(members), -1), 1, axis=1)
        return controlled @ self.gain.T

    def flipped(self, met: np.ndarray) -> np.ndarray:
        """The weight that flips, given the bits of the constraints that are met along the first axis."""
        total = np.zeros(met.shape[1:], int)
        for each, shape in self.runs:
            blocks, met = met[: math.prod(shape)].reshape(*shape, *total.shape), met[math.prod(shape) :]
            flips = np.bitwise_or.reduce(np.bitwise_and.reduce(blocks, axis=2), axis=1)
            total += each * np.bitwise_count(flips).sum(axis=0, dtype=int)
        return total


def check_by_enumeration(margins: Margins, weight: np.ndarray, edits: int, lower: int) -> None:
    """Return only if every attack leaves `lower`, which must be more than the margins prove."""
    moves, sizes, quotas = (
        margins.attacker.moves,
        np.bincount(margins.attacker.groups),
        margins.attacker.quotas(edits),
    )
    width, n_moves = int(moves.indptr[1]), int(quotas.sum())
    _afford(n_moves, _MOST_MOVES)
    _afford(moves.shape[0] * width, _MOST_CELLS)
    _afford(n_attacks := math.prod(map(math.comb, sizes.tolist(), quotas.tolist())), MOST_WORK)
    contest, spare = _Contest(margins, weight, edits), int(weight.sum()) - lower
    # Each move's members, with the last repeated to fill its line.
    members = moves.indices[
        np.minimum(moves.indptr[:-1, None] + np.arange(width), moves.indptr[1:, None] - 1)
    ]
    # An attack is a rising sequence of moves, with a range for each place in it.
    firsts = np.repeat((sizes - quotas).cumsum() - (sizes - quotas), quotas) + np.arange(n_moves)
    ranges = np.column_stack([firsts, firsts + np.repeat(sizes - quotas, quotas) + 1])

    n_tail, cells = min(3, max(1, n_moves // 2)) if width == 1 else 1, sum(contest.gain.shape)
    levels = range(int(contest.gain.max()) * width * n_tail + 1)
    a_test, a_count = len(contest.need) // _LANES * (2 * len(levels) + 4), contest.gain.size // 16
    work = n_attacks * a_test + n_attacks * n_moves // moves.shape[0] * a_count * (n_tail == 1)
    _afford(work, MOST_WORK)
    tails = np.vstack(list(_rising(ranges[-n_tail:], n_tail)))
    _afford(len(tails) * a_test, _MOST_CELLS)
    gains = (contest.gained(members[part]) for part in batches(tails, cells))
    reaches = np.concatenate([_bits(np.stack([gain >= level for level in levels])) for gain in gains], axis=2)

    for heads in _rising(ranges[:-n_tail], cells):
        lack = contest.need - contest.gained(members[heads])
        lacks = _bits(np.stack([lack <= level for level in levels]))
        for suspects in _suspects(contest, heads, lacks, tails, reaches, spare):
            met = _bits(contest.gained(members[suspects]) >= contest.need)
            for attack in suspects[contest.flipped(met) > spare]:
                left = margins.survivors(weight, controlled := np.unique(members[attack]))
                require(left >= lower, f"controlling the members {controlled.tolist()} leaves {left}")
                _afford(work := work + _RECOUNT, MOST_WORK)
            _afford(work := work + len(suspects) * a_count, MOST_WORK)


def _afford(cost: int, most: int) -> None:
    if cost > most:
        raise Unproven("there are too many attacks to try")


def _suspects(
    contest: _Contest,
    heads: np.ndarray,
    lacks: np.ndarray,
    tails: np.ndarray,
    reaches: np.ndarray,
    spare: int,
) -> Iterator[np.ndarray]:
    """Of the attacks with these heads, those that may flip more than `spare`."""
    ends = heads.max(axis=1, initial=-1)
    for end in np.unique(ends):
        later = np.searchsorted(tails[:, 0], end, "right")
        for part in batches(np.flatnonzero(ends == end), 16 * reaches[0, :, later:].size):
            met = np.zeros((reaches.shape[1], len(part), len(tails) - later), np.uint64)
            for lack, reach in zip(lacks[:, :, part], reaches[:, :, later:], strict=True):
                met |= lack[:, :, None] & reach[:, None]
            head, tail = np.nonzero(contest.flipped(met) > spare)
            yield from batches(np.hstack([heads[part[head]], tails[later + tail]]), sum(contest.gain.shape))


def _constraints_in_reach(margins: Margins, weight: np.ndarray, edits: int) -> tuple[np.ndarray, np.ndarray]:
    """Their names and the numbers of their clauses, both in rising order."""
    election, found, n_cells = margins.election, [], 0
    for samples in election.batches(np.flatnonzero((weight > 0) & (margins.radii < edits))):
        clauses = election.clauses(samples, margins.attacker.controlled[edits])
        _afford(n_cells := n_cells + len(clauses.names) * election.n_members, _MOST_CELLS)
        found.append(np.column_stack(margins.within_reach(clauses, edits)[:2]))
    table = np.vstack(found)
    clause = np.unique(table[:, [0, 4]], axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(clause, kind="stable")
    return table[order, :4], clause[order]


def _rising(ranges: np.ndarray, cells_each: int) -> Iterator[np.ndarray]:
    """In order and in batches, every rising sequence with an entry from each range."""
    pending = [np.zeros((1, 0), int)]
    while pending:
        if (n := (sequences := pending.pop()).shape[1]) == len(ranges):
            yield sequences
        else:
            entries = np.arange(*ranges[n])
            start, entry = np.nonzero(sequences.max(axis=1, initial=-1)[:, None] < entries)
            longer = np.column_stack([sequences[start], entries[entry]])
            pending += list(batches(longer, cells_each))[::-1]


def _bits(mask: np.ndarray) -> np.ndarray:
    """From (..., attacks, constraints) to (..., words, attacks)."""
    return np.ascontiguousarray(np.packbits(mask, axis=-1).view(np.uint64).swapaxes(-1, -2))
