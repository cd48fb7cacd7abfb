"""Counting flips for 1,024 controlled sets at once, one in each bit of a vector.

A set is a head of moves followed by a tail. A table holds, for each constraint and each level, the tails
that gain at least that level. A head leaves each constraint lacking some level, which picks one vector for
the constraint: the tails that complete it. Carry-save adders then sum those vectors, bit position by bit
position.
"""

from typing import Any, NamedTuple

import numpy as np

from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import WORDS, load, splat, store, total
from fastcert._kernels.layout import Layout, count_met, make_move

ALL, NONE, RESERVED = 0, 1, 2
"""The table begins with a full vector and an empty one."""


class Order(NamedTuple):
    """The constraints in the order of counting: those of samples with several, then the rest."""

    columns: np.ndarray
    """(moves, constraints): the gain of each move."""
    rhs: np.ndarray
    entry: np.ndarray
    """Each constraint's vector in the table at level 1."""
    ends: np.ndarray
    """For the constraints of samples with several: 1 at the end of a clause, 2 at the end of the sample."""
    n_levels: int
    level_stride: int
    scratch: int
    """The first vector of the table past the levels."""
    n_digits: int
    """The octal digits of a count."""
    again: np.ndarray
    """Picks that count again, for the samples that weigh more than 1: once for each unit of each digit."""
    digit_starts: np.ndarray
    prefixes: np.ndarray
    """Vector j has its first j bits set."""


class Workspace(NamedTuple):
    """What one thread writes to."""

    table: np.ndarray
    picks: np.ndarray
    """Space for a vector number for each constraint, and for each sample with several."""
    again: np.ndarray
    slack: np.ndarray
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
def _pick(order: Order, head: np.ndarray, picks: np.ndarray) -> None:
    """Choose each constraint's vector."""
    n, n_levels, stride = len(order.rhs), np.int32(order.n_levels), np.int32(order.level_stride)
    for k in range(n):
        picks[k] = order.rhs[k]
    for move in head:
        for k in range(n):
            picks[k] -= np.int32(order.columns[move, k])
    for k in range(n):
        lack = picks[k]
        level = np.int32(order.entry[k] + np.int32(np.int32(lack - 1) * stride))
        picks[k] = np.int32(ALL) if lack <= 0 else np.int32(NONE) if lack > n_levels else level


@helper
def _join(order: Order, table: np.ndarray, picks: np.ndarray) -> int:
    """List one vector for each sample with several constraints, after theirs. Return where the list ends."""
    met, clause, n = splat(0), splat(-1), 0
    for k in range(len(order.ends)):
        clause = clause & load(table, picks[k])
        if order.ends[k]:
            met, clause = met | clause, splat(-1)
            if order.ends[k] == 2:
                store(table, order.scratch + n, met)
                picks[len(order.rhs) + n] = order.scratch + n
                met, n = splat(0), n + 1
    return len(order.rhs) + n


@helper
def _beating(order: Order, workspace: Workspace, stop: int) -> Any:
    """The bits whose vectors weigh more than the count to beat: those whose counter overflows."""
    table, picks, again = workspace.table, workspace.picks, workspace.again
    start, counter = len(order.ends), (1 << 3 * order.n_digits) - 1 - workspace.tallies[0]
    carries = order.scratch + stop - len(order.rhs)
    for j in range(len(again)):
        again[j] = picks[order.again[j]]
    for digit in range(order.n_digits):
        for j in range(order.digit_starts[digit], order.digit_starts[digit + 1]):
            picks[stop] = again[j]
            stop += 1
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
    overflow = splat(0)
    for j in range(stop):
        overflow = overflow | load(table, carries + j)
    return overflow


@helper
def _recount(layout: Layout, workspace: Workspace) -> None:
    """Count `chosen` exactly: the table counts a member twice if two moves share it."""
    for k in range(len(workspace.slack)):
        workspace.slack[k] = -layout.rhs[k]
    for g in range(len(workspace.held)):
        workspace.held[g] = 0
    for move in workspace.chosen:
        make_move(layout, workspace.slack, workspace.held, move, 1)
    count = count_met(layout, workspace.slack)
    if count > workspace.tallies[0]:
        workspace.tallies[0] = count
        for j in range(len(workspace.chosen)):
            workspace.best[j] = workspace.chosen[j]


@kernel
def search(
    layout: Layout,
    order: Order,
    workspace: Workspace,
    heads: np.ndarray,
    tails: np.ndarray,
    n_tails: np.ndarray,
) -> None:
    """Try each head with its first `n_tails` tails, those of the table, and keep the best set."""
    table, split = workspace.table, heads.shape[1]
    for i in range(len(heads)):
        _pick(order, heads[i], workspace.picks)
        stop = _join(order, table, workspace.picks)
        better = _beating(order, workspace, stop) & load(order.prefixes, n_tails[i])
        if total(better):
            store(table, order.scratch, better)
            for j in range(split):
                workspace.chosen[j] = heads[i, j]
            for bit in range(64 * WORDS):
                if table[order.scratch, bit // 64] >> np.uint64(bit % 64) & np.uint64(1):
                    for j in range(tails.shape[1]):
                        workspace.chosen[split + j] = tails[bit, j]
                    _recount(layout, workspace)
