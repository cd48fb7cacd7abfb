"""Simulated annealing over controlled sets."""

from typing import NamedTuple

import numpy as np

from fastcert._kernels.board import Board, count_met, is_met, make_move, shift
from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import lowest_bit, nonzero_bits, splat, store, where


class Walk(NamedTuple):
    """The state of one run."""

    surplus: np.ndarray
    chosen: np.ndarray
    best: np.ndarray
    counts: np.ndarray
    """The flips of `chosen` and of `best`, from any common origin."""


class Desk(NamedTuple):
    """What `swap_members` works with. Members are padded to a multiple of 32."""

    helpers: np.ndarray
    """Bit sets of members: set `top * k + j` gains more than j in row k. Scratch sets follow."""
    groups: np.ndarray
    open_to: np.ndarray
    """The group of a member that is free, and -1 for any other."""
    noise: np.ndarray
    """A table of Gumbel variates, shifted to be positive."""
    score: np.ndarray
    keys: np.ndarray
    close: np.ndarray
    near: np.ndarray
    """The samples with several rows that one member might flip."""
    sets: np.ndarray
    weights: np.ndarray


@helper
def _join(board: Board, desk: Desk, surplus: np.ndarray, sample: int, target: int) -> None:
    """Work out the members who would flip a sample with several rows."""
    helpers, n = desk.helpers, desk.helpers.shape[1]
    for word in range(n):
        helpers[target, word] = 0
    fresh = alive = True
    for k in range(board.starts[sample], board.starts[sample + 1]):
        if board.opens[k]:
            fresh = alive = True
        lack = -surplus[k]
        alive &= lack <= board.top
        if alive and lack > 0:
            for word in range(n):
                bits = helpers[board.top * k + lack - 1, word]
                helpers[target + 1, word] = bits if fresh else bits & helpers[target + 1, word]
            fresh = False
        if alive and board.opens[k + 1]:
            for word in range(n):
                helpers[target, word] |= helpers[target + 1, word]


@helper
def _score(board: Board, desk: Desk, surplus: np.ndarray) -> None:
    """For each member, the weight of the samples that controlling it would flip."""
    low = np.int16(-board.top)
    for k in range(len(surplus)):
        desk.close[k] = (surplus[k] < 0) & (surplus[k] >= low)
    n_sets, n_near, last = 0, 0, -1
    for word in range(len(surplus) // 64):
        bits = nonzero_bits(desk.close, word)
        while bits:
            k = 64 * word + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            sample = board.sample[k]
            alone = board.starts[sample + 1] - board.starts[sample] == 1
            # Write to both lists and advance one, which spares an unpredictable branch.
            desk.sets[n_sets], desk.weights[n_sets] = board.top * k - surplus[k] - 1, board.weight[sample]
            desk.near[n_near] = sample
            n_sets, n_near, last = n_sets + alone, n_near + ((not alone) & (sample != last)), sample
    for j in range(n_near):
        if not is_met(board, surplus, desk.near[j]):
            desk.sets[n_sets], desk.weights[n_sets] = board.top * len(surplus) + j, board.weight[desk.near[j]]
            _join(board, desk, surplus, desk.near[j], desk.sets[n_sets])
            n_sets += 1
    for word in range(desk.helpers.shape[1]):
        score = splat(0.0)
        for j in range(n_sets):
            score = score + where(desk.helpers[desk.sets[j], word], splat(desk.weights[j]))
        store(desk.score, word, score)


@helper
def _draw(desk: Desk, group: int, temperature: float, offset: int) -> int:
    """Draw a free member of the group from the Gibbs distribution: the highest score after Gumbel noise."""
    heat, highest, drawn = np.float32(temperature), np.int32(0), np.int32(0)
    for g in range(len(desk.keys)):
        key = np.int32((desk.score[g] + heat * desk.noise[np.uint64(offset + g)]) * np.float32(64))
        desk.keys[g] = key if desk.open_to[g] == group else np.int32(-1)
        highest = max(highest, desk.keys[g])
    for g in range(len(desk.keys)):
        drawn = max(drawn, np.int32(g) if desk.keys[g] == highest else np.int32(0))
    return int(drawn)


@helper
def _record(walk: Walk, change: int) -> None:
    walk.counts[0] += change
    if walk.counts[0] > walk.counts[1]:
        walk.counts[1] = walk.counts[0]
        for slot in range(len(walk.chosen)):
            walk.best[slot] = walk.chosen[slot]


@kernel
def swap_members(
    board: Board, walk: Walk, desk: Desk, temperature: float, slots: np.ndarray, offsets: np.ndarray
) -> None:
    """Release the member in each of `slots` in turn and draw its successor, with noise from `offsets` on."""
    for step in range(len(slots)):
        old = walk.chosen[slots[step]]
        desk.open_to[old] = desk.groups[old]
        shift(board, walk.surplus, old, -1)
        _score(board, desk, walk.surplus)
        new = _draw(desk, desk.groups[old], temperature, offsets[step])
        desk.open_to[new], walk.chosen[slots[step]] = -1, new
        shift(board, walk.surplus, new, 1)
        _record(walk, int(desk.score[new] - desk.score[old]))


@kernel
def swap_moves(
    board: Board,
    walk: Walk,
    held: np.ndarray,
    slots: np.ndarray,
    proposals: np.ndarray,
    allowances: np.ndarray,
) -> None:
    """Put each proposed move in its slot, unless that loses more flips than its allowance."""
    count = count_met(board, walk.surplus)
    for step in range(len(slots)):
        old, new = walk.chosen[slots[step]], proposals[step]
        make_move(board, walk.surplus, held, new, 1)
        make_move(board, walk.surplus, held, old, -1)
        change = count_met(board, walk.surplus) - count
        if change + allowances[step] >= 0:
            walk.chosen[slots[step]] = new
            count += change
            _record(walk, change)
        else:
            make_move(board, walk.surplus, held, old, 1)
            make_move(board, walk.surplus, held, new, -1)
