"""Re-evaluate the multipliers of a moment bound. docs/methods.md gives the argument."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastcert.checker.attacker import Attacker, most_gain
from fastcert.checker.poll import Poll

_FREE = -1


@dataclass(frozen=True)
class _Program:
    gain: np.ndarray
    need: np.ndarray
    owner: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    quotas: np.ndarray


def check_moment(proof: dict[str, Any], lower: int, poll: Poll, attacker: Attacker) -> None:
    """Raise ValueError unless the proof shows that `lower` predictions survive."""
    edits, names = proof["edits"], proof["rows"].astype(int)
    _require((np.diff(names[:, 0]) >= 0).all(), "the rows are out of order")
    gain, need = poll.rows(names)
    listed, owner = np.unique(names[:, 0], return_inverse=True)
    stand_in = np.full(len(poll.votes), -1)
    stand_in[listed] = np.arange(len(listed))
    stand_in[proof["twins"][:, 0]] = stand_in[proof["twins"][:, 1]]
    covered = (
        poll.eligible
        & (stand_in >= 0)
        & ~_can_flip_otherwise(poll, attacker, edits, stand_in, gain, need, owner)
    )
    most_flips = (covered | poll.safe(attacker, edits)).sum() - lower

    gain, groups, quotas = _variables(proof, attacker, gain)
    halve = ~np.bitwise_or.reduce(gain, axis=1) & 1
    weight = np.bincount(stand_in[covered], minlength=len(listed))
    program = _Program(gain >> halve[:, None], (need + halve) >> halve, owner, weight, groups, quotas)

    # The splits, in preorder, must cut the attacks into leaves with nothing left over.
    pending, leaves = [np.full(len(groups), _FREE)], list(proof["leaves"])[::-1]
    for variable in proof["splits"].tolist():
        fixed = pending.pop()
        left = quotas - np.bincount(groups, fixed == 1).astype(int)
        forced = (fixed == _FREE) & ((left == 0) | (left == np.bincount(groups, fixed == _FREE)))[groups]
        fixed[forced] = left[groups[forced]] > 0
        if variable == _FREE:
            _check_leaf(program, fixed, leaves.pop(), most_flips)
        else:
            _require(variable >= 0 and fixed[variable] == _FREE, "a split is on a fixed variable")
            pending += [np.where(np.arange(len(fixed)) == variable, value, fixed) for value in (1, 0)]
    _require(not pending, "the leaves do not cover every attack")


def _can_flip_otherwise(
    poll: Poll,
    attacker: Attacker,
    edits: int,
    stand_in: np.ndarray,
    gain: np.ndarray,
    need: np.ndarray,
    owner: np.ndarray,
) -> np.ndarray:
    """Whether each sample has a live clause that implies none of the rows listed for its stand-in."""
    names, clause = poll.live(attacker, edits)
    has_rows = stand_in[names[:, 0]] >= 0
    names, clause, controlled = names[has_rows], clause[has_rows], attacker.controlled(edits)
    first, stop = (np.searchsorted(owner, stand_in[names[:, 0]], side) for side in ("left", "right"))
    implied = np.zeros(len(names), bool)
    for part, own_gain, own_need in poll.rows_in_parts(names):
        for place in range((stop - first)[part].max()):
            (open_rows,) = np.nonzero(~implied[part] & (first[part] + place < stop[part]))
            a, b, target = (
                own_gain[open_rows],
                gain[first[part][open_rows] + place],
                first[part][open_rows] + place,
            )
            # Bound what the row can gain past the target: in all, member by member, and by its slack.
            excess, top = np.maximum(a, b) - b, a.max(axis=1, initial=0).astype(int)
            most = np.minimum(
                excess.sum(axis=1, dtype=np.int32), controlled * excess.max(axis=1, initial=0).astype(int)
            )
            within_deficit = (a + excess).max(axis=1, initial=0) <= top
            most = np.where(within_deficit, np.minimum(most, top * controlled - own_need[open_rows]), most)
            implied[part][open_rows] = own_need[open_rows] - most >= need[target]
    return np.isin(np.arange(len(stand_in)), names[~np.isin(clause, clause[implied]), 0])


def _variables(
    proof: dict[str, Any], attacker: Attacker, gain: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gains, groups and quotas of the binary variables: members, or under a cover perhaps its rows."""
    edits = proof["edits"]
    if attacker.membership is None or attacker.moves is None:
        order = np.argsort(attacker.groups, kind="stable")
        return gain.take(order, axis=1), attacker.groups[order], np.minimum(attacker.sizes, edits)
    if "moves" not in proof:
        return gain, attacker.groups, np.array([attacker.controlled(edits)])
    moves = attacker.membership[proof["moves"]]
    _require(
        {*map(bytes, attacker.moves)} <= {*map(bytes, moves)}, "the proof leaves out a row of the membership"
    )
    lifted = gain.astype(np.float32) @ moves.T.astype(np.float32)
    return lifted.astype(np.int32), np.zeros(len(moves), int), np.array([min(edits, len(moves))])


def _check_leaf(program: _Program, fixed: np.ndarray, leaf: dict[str, np.ndarray], most_flips: int) -> None:
    free, lost = fixed == _FREE, leaf["lost"].astype(bool)
    used = leaf["used"].astype(bool) if "used" in leaf else np.zeros(len(program.need), bool)
    gain, groups = program.gain.compress(free, axis=1), program.groups[free]
    need = program.need - program.gain.compress(fixed == 1, axis=1).sum(axis=1, dtype=int)
    left = program.quotas - np.bincount(program.groups, fixed == 1).astype(int)
    unused = ~used & ~lost[program.owner]
    _require(
        (most_gain(gain[unused], groups, left) < need[unused]).all(),
        "a row that can be met has no multiplier",
    )
    room = most_flips + 1 - program.weight[lost].sum()
    if not used.any():
        _require(room > 0, "the multipliers do not prove it")
        return

    samples, first, owner = np.unique(program.owner[used], return_index=True, return_inverse=True)
    share, offset, tie, diagonal = (leaf[key].astype(float) for key in ("share", "offset", "tie", "diagonal"))
    parent = np.arange(len(owner)) - leaf["back"].astype(int)
    is_first, pairs = np.isin(np.arange(len(owner)), first), np.zeros((len(groups),) * 2)
    pairs[~np.tri(len(groups), dtype=bool)] = leaf["pairs"]
    _require(
        len(share) == len(samples) and len(offset) == len(tie) == len(owner),
        "the multipliers do not fit the rows",
    )
    _require(((share >= 0) & (share <= 1)).all() and (pairs >= 0).all(), "a multiplier is out of range")
    _require(
        ((offset >= 1) & (np.abs(tie) < 1) & (~is_first | (tie == 0))).all(), "a multiplier is out of range"
    )
    _require(
        (is_first | ((parent >= first[owner]) & (parent < np.arange(len(owner))))).all(),
        "a parent is out of range",
    )

    # Work in v = (1, u), with x = fill + u. Then u sums to zero in each group, and |u|^2 is a constant.
    fill = left[groups] / np.bincount(groups)[groups]
    lines = np.empty((len(owner), len(fill) + 1))
    np.divide(gain[used], offset[:, None], out=lines[:, 1:])
    lines[:, 0] = 1 - need[used] / offset
    tilted, cushion = np.zeros(len(samples), bool), np.zeros((len(samples), 0))
    if "level" in leaf:
        tilted, base, cushion = _tilts(leaf, len(fill))
        lines += base[owner]
    lengths = (
        np.abs(lines[:, 0]) + 2 + np.abs(lines[:, 1:]) @ fill + np.sqrt(np.einsum("kg,kg->k", lines, lines))
    )
    lines[:, 0] += lines[:, 1:] @ fill
    root_offset = np.minimum(offset[first], 2.0**20)
    dip = ((root_offset - np.round(root_offset)) / root_offset) ** 2 * ~tilted
    weight = program.weight[samples] * share / (1 - dip)
    room -= program.weight[samples] @ (1 - share) - weight @ dip
    scale = np.sqrt(weight[owner] / (1 - tie**2))
    lines[~is_first] -= tie[~is_first, None] * lines[parent[~is_first]]
    lines *= scale[:, None]
    form = lines.T @ lines

    # Add the cushions, x'(pairs + pairs')x, which is not negative, and diagonal * (x - x^2), which is zero.
    linear = weight @ cushion if tilted.any() else np.zeros(len(fill) + 1)
    room -= linear[0]
    pairs += pairs.T - np.diag(diagonal)
    half = (linear[1:] + diagonal) / 2
    edge = pairs @ fill + half
    form += np.block([[fill @ (edge + half), edge], [edge[:, None], pairs]])
    magnitude = np.square(scale * (lengths + lengths[parent])).sum() + 2 * np.abs(pairs).sum() + abs(room)
    magnitude += (weight @ np.abs(cushion)).sum()
    room -= 8 * (len(lines) + 4 * len(fill) + 64) * 2.0**-53 * magnitude * (1 + fill @ (1 - fill))

    slack = -form
    slack[0, 0] += room
    for group in np.unique(groups):
        (inside,) = np.nonzero(np.append(False, groups == group))
        # Project out the group's sum, which is zero, and make that direction positive.
        slack[inside] -= slack[inside].mean(axis=0)
        slack[:, inside] -= slack[:, inside].mean(axis=1, keepdims=True)
        slack[np.ix_(inside, inside)] += 1 / len(inside)
    try:
        _require(np.isfinite(np.linalg.cholesky(slack)).all(), "a multiplier is not finite")
    except np.linalg.LinAlgError:
        raise ValueError("the multipliers do not prove it") from None


def _tilts(leaf: dict[str, np.ndarray], n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which samples are tilted and, as affine functions of x, their base less 1 and their cushion."""
    level = leaf["level"].astype(float)
    tilted, sample = level > 0, np.repeat(np.arange(len(level)), np.diff(leaf["starts"]))
    _require(tilted[sample].all(), "a sample without a level is tilted")
    boost, cushion = np.zeros((2, len(level), n + 1))
    for function, signed in ((boost, leaf["boost"]), (cushion, leaf["cushion"])):
        # A positive multiplier goes with x and a negative one with x - 1, so no term is below zero.
        function[:, 1:][sample, leaf["columns"]] = signed
        function[:, 0] = -np.minimum(function, 0).sum(axis=1)
    level[~tilted] = 1
    boost -= cushion
    boost[:, 0] += (1 - level) ** 2
    return tilted, boost / (2 * level[:, None]), cushion


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
