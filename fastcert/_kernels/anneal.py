"""Simulated annealing over controlled sets."""

from typing import NamedTuple

import numpy as np

from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import lowest_bit, nonzero_bits, splat, store, where
from fastcert._kernels.layout import Layout, count_met, is_met, make_move, shift


class Walk(NamedTuple):
    """The state of one run."""

    slack: np.ndarray
    chosen: np.ndarray
    best: np.ndarray
    counts: np.ndarray
    """The flips of `chosen` and of `best`, from any common origin."""


class Workspace(NamedTuple):
    """What `swap_members` works with. Members are padded to a multiple of 32."""

    helpers: np.ndarray
    """Bit sets of members: set `top * k + j` gains more than j in constraint k. Scratch sets follow."""
    groups: np.ndarray
    open_to: np.ndarray
    """The group of a member that is free, and -1 for any other."""
    noise: np.ndarray
    """A table of Gumbel variates, shifted to be positive."""
    score: np.ndarray
    keys: np.ndarray
    close: np.ndarray
    near: np.ndarray
    """The samples with several constraints that one member might flip."""
    sets: np.ndarray
    weights: np.ndarray


@helper
def _join(layout: Layout, workspace: Workspace, slack: np.ndarray, sample: int, target: int) -> None:
    """Work out the members who would flip a sample with several constraints."""
    helpers, n = workspace.helpers, workspace.helpers.shape[1]
    for word in range(n):
        helpers[target, word] = 0
    fresh = alive = True
    for k in range(layout.starts[sample], layout.starts[sample + 1]):
        if layout.opens[k]:
            fresh = alive = True
        lack = -slack[k]
        alive &= lack <= layout.top
        if alive and lack > 0:
            for word in range(n):
                bits = helpers[layout.top * k + lack - 1, word]
                helpers[target + 1, word] = bits if fresh else bits & helpers[target + 1, word]
            fresh = False
        if alive and layout.opens[k + 1]:
            for word in range(n):
                helpers[target, word] |= helpers[target + 1, word]


@helper
def _score(layout: Layout, workspace: Workspace, slack: np.ndarray) -> None:
    """For each member, the weight of the samples that controlling it would flip."""
    low = np.int16(-layout.top)
    for k in range(len(slack)):
        workspace.close[k] = (slack[k] < 0) & (slack[k] >= low)
    n_sets, n_near, last = 0, 0, -1
    for word in range(len(slack) // 64):
        bits = nonzero_bits(workspace.close, word)
        while bits:
            k = 64 * word + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            sample = layout.sample[k]
            alone = layout.starts[sample + 1] - layout.starts[sample] == 1
            # Write to both lists and advance one, which spares an unpredictable branch.
            workspace.sets[n_sets], workspace.weights[n_sets] = (
                layout.top * k - slack[k] - 1,
                layout.weight[sample],
            )
            workspace.near[n_near] = sample
            n_sets, n_near, last = n_sets + alone, n_near + ((not alone) & (sample != last)), sample
    for j in range(n_near):
        if not is_met(layout, slack, workspace.near[j]):
            workspace.sets[n_sets], workspace.weights[n_sets] = (
                layout.top * len(slack) + j,
                layout.weight[workspace.near[j]],
            )
            _join(layout, workspace, slack, workspace.near[j], workspace.sets[n_sets])
            n_sets += 1
    for word in range(workspace.helpers.shape[1]):
        score = splat(0.0)
        for j in range(n_sets):
            score = score + where(workspace.helpers[workspace.sets[j], word], splat(workspace.weights[j]))
        store(workspace.score, word, score)


@helper
def _draw(workspace: Workspace, group: int, temperature: float, offset: int) -> int:
    """Draw a free member of the group from the Gibbs distribution: the highest score after Gumbel noise."""
    heat, highest, drawn = np.float32(temperature), np.int32(0), np.int32(0)
    for g in range(len(workspace.keys)):
        key = np.int32((workspace.score[g] + heat * workspace.noise[np.uint64(offset + g)]) * np.float32(64))
        workspace.keys[g] = key if workspace.open_to[g] == group else np.int32(-1)
        highest = max(highest, workspace.keys[g])
    for g in range(len(workspace.keys)):
        drawn = max(drawn, np.int32(g) if workspace.keys[g] == highest else np.int32(0))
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
    layout: Layout,
    walk: Walk,
    workspace: Workspace,
    temperature: float,
    slots: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Release the member in each of `slots` in turn and draw its successor, with noise from `offsets` on."""
    for step in range(len(slots)):
        old = walk.chosen[slots[step]]
        workspace.open_to[old] = workspace.groups[old]
        shift(layout, walk.slack, old, -1)
        _score(layout, workspace, walk.slack)
        new = _draw(workspace, workspace.groups[old], temperature, offsets[step])
        workspace.open_to[new], walk.chosen[slots[step]] = -1, new
        shift(layout, walk.slack, new, 1)
        _record(walk, int(workspace.score[new] - workspace.score[old]))


@kernel
def swap_moves(
    layout: Layout,
    walk: Walk,
    held: np.ndarray,
    slots: np.ndarray,
    proposals: np.ndarray,
    allowances: np.ndarray,
) -> None:
    """Put each proposed move in its slot, unless that loses more flips than its allowance."""
    count = count_met(layout, walk.slack)
    for step in range(len(slots)):
        old, new = walk.chosen[slots[step]], proposals[step]
        make_move(layout, walk.slack, held, new, 1)
        make_move(layout, walk.slack, held, old, -1)
        change = count_met(layout, walk.slack) - count
        if change + allowances[step] >= 0:
            walk.chosen[slots[step]] = new
            count += change
            _record(walk, change)
        else:
            make_move(layout, walk.slack, held, old, 1)
            make_move(layout, walk.slack, held, new, -1)
