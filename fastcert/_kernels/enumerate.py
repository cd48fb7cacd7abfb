"""Counting flips for 1,024 controlled sets at once, one in each bit of a vector.

A set is a head of moves followed by a tail. A table holds, for each row and each level, the tails that gain
at least that level. A head leaves each row lacking some level, which picks one vector for the row: the tails
that complete it. Carry-save adders then sum those vectors, bit position by bit position.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcert._kernels.board import Board, count_met, make_move
from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import WORDS, load, splat, store, total

ALL, NONE, RESERVED = 0, 1, 2
"""The table begins with a full vector and an empty one."""


class Layout(NamedTuple):
    """The rows in the order of counting: those of samples with several, then the rest."""

    columns: np.ndarray
    """(moves, rows): the gain of each move."""
    need: np.ndarray
    entry: np.ndarray
    """Each row's vector in the table at level 1."""
    ends: np.ndarray
    """For the rows of samples with several: 1 at the end of a clause, 2 at the end of the sample."""
    n_levels: int
    level_stride: int
    scratch: int
    """The first vector of the table past the levels."""
    n_digits: int
    """The octal digits of a count."""
    prefixes: np.ndarray
    """Vector j has its first j bits set."""


class Desk(NamedTuple):
    """What one thread writes to."""

    table: np.ndarray
    picks: np.ndarray
    """Space for a vector number for each row, and for each sample with several."""
    surplus: np.ndarray
    held: np.ndarray
    chosen: np.ndarray
    best: np.ndarray
    tallies: np.ndarray
    """The count to beat, which is that of `best` once it has risen."""


@helper
def _add(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """A full adder on every bit: the sum and the carry."""
    return a ^ b ^ c, (a & b) | (c & (a | b))


@helper
def _add_four(table: np.ndarray, picks: np.ndarray, at: int, ones: Any, twos: Any) -> tuple[Any, Any, Any]:
    ones, first = _add(ones, load(table, picks[at]), load(table, picks[at + 1]))
    ones, second = _add(ones, load(table, picks[at + 2]), load(table, picks[at + 3]))
    twos, fours = _add(twos, first, second)
    return ones, twos, fours


@helper
def _pick(layout: Layout, head: np.ndarray, picks: np.ndarray) -> None:
    """Choose each row's vector."""
    n, n_levels, stride = len(layout.need), np.int32(layout.n_levels), np.int32(layout.level_stride)
    for k in range(n):
        picks[k] = layout.need[k]
    for move in head:
        for k in range(n):
            picks[k] -= np.int32(layout.columns[move, k])
    for k in range(n):
        lack = picks[k]
        level = np.int32(layout.entry[k] + np.int32(np.int32(lack - 1) * stride))
        picks[k] = np.int32(ALL) if lack <= 0 else np.int32(NONE) if lack > n_levels else level


@helper
def _join(layout: Layout, table: np.ndarray, picks: np.ndarray) -> int:
    """Give each sample with several rows one vector, listed after the rows. Return where the list ends."""
    met, clause, n = splat(0), splat(-1), 0
    for k in range(len(layout.ends)):
        clause = clause & load(table, picks[k])
        if layout.ends[k]:
            met, clause = met | clause, splat(-1)
            if layout.ends[k] == 2:
                store(table, layout.scratch + n, met)
                picks[len(layout.need) + n] = layout.scratch + n
                met, n = splat(0), n + 1
    return len(layout.need) + n


@helper
def _beating(layout: Layout, table: np.ndarray, picks: np.ndarray, stop: int, best: int) -> Any:
    """The bits that are set in more than `best` of the vectors: those whose counter overflows."""
    start, counter = len(layout.ends), (1 << 3 * layout.n_digits) - 1 - best
    carries = layout.scratch + stop - len(layout.need)
    for _ in range(layout.n_digits):
        for k in range(stop, stop + 8):
            picks[k] = NONE
        ones, twos, fours = splat(-(counter & 1)), splat(-(counter >> 1 & 1)), splat(-(counter >> 2 & 1))
        n = (stop - start + 7) // 8
        for j in range(n):
            ones, twos, first = _add_four(table, picks, start + 8 * j, ones, twos)
            ones, twos, second = _add_four(table, picks, start + 8 * j + 4, ones, twos)
            fours, eights = _add(fours, first, second)
            store(table, carries + j, eights)
        for j in range(n):
            picks[j] = carries + j
        start, stop, counter = 0, n, counter >> 3
    return load(table, carries)


@helper
def _recount(board: Board, desk: Desk) -> None:
    """Count `chosen` exactly: the table counts a member twice if two moves share it."""
    for k in range(len(desk.surplus)):
        desk.surplus[k] = -board.need[k]
    for g in range(len(desk.held)):
        desk.held[g] = 0
    for move in desk.chosen:
        make_move(board, desk.surplus, desk.held, move, 1)
    count = count_met(board, desk.surplus)
    if count > desk.tallies[0]:
        desk.tallies[0] = count
        for j in range(len(desk.chosen)):
            desk.best[j] = desk.chosen[j]


@kernel
def search(
    board: Board, layout: Layout, desk: Desk, heads: np.ndarray, tails: np.ndarray, n_tails: np.ndarray
) -> None:
    """Try each head with its first `n_tails` tails, those of the table, and keep the best set."""
    table, split = desk.table, heads.shape[1]
    for i in range(len(heads)):
        _pick(layout, heads[i], desk.picks)
        stop = _join(layout, table, desk.picks)
        better = _beating(layout, table, desk.picks, stop, desk.tallies[0]) & load(
            layout.prefixes, n_tails[i]
        )
        if total(better):
            store(table, layout.scratch, better)
            for j in range(split):
                desk.chosen[j] = heads[i, j]
            for bit in range(64 * WORDS):
                if table[layout.scratch, bit // 64] >> np.uint64(bit % 64) & np.uint64(1):
                    for j in range(tails.shape[1]):
                        desk.chosen[split + j] = tails[bit, j]
                    _recount(board, desk)
