"""Evaluate the multipliers of a moment proof, leaf by leaf. docs/methods.md gives the argument."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastcert.checker.margins import Margins
from fastcert.checker.program import Program, build_program, leaves
from fastcert.checker.verdicts import Unproven, require, require_array
from fastcert.records.proofs import Leaf, MomentProof, Multipliers, RltMultipliers

MOST_VARIABLES = 8192
"""A leaf takes a few dense matrices of this order."""
_ROUNDOFF = 2.0**-53
_TOO_WEAK = "the multipliers do not prove it"


def check_moment(proof: MomentProof, margins: Margins, weight: np.ndarray, lower: int) -> None:
    """Return only if a weight of `lower` survives `proof.edits`."""
    program = build_program(proof, margins, weight, lower)
    n_leaves = np.count_nonzero(proof.splits == -1)
    require(n_leaves == len(proof.leaves) > proof.splits.size // 2, "the tree has another number of leaves")
    for part, leaf in zip(leaves(program, proof.splits), proof.leaves, strict=True):
        check_leaf(part, leaf)


def check_leaf(program: Program, leaf: Leaf) -> None:
    """Return only if no choice of variables flips more than `program.spare`."""
    require_array("lost", leaf.lost, np.bool, program.weight.shape)
    used = np.zeros(len(program.owner), bool) if leaf.multipliers is None else leaf.multipliers.used
    require_array("used", used, np.bool, program.owner.shape)
    unused = np.flatnonzero(~used & ~leaf.lost[program.owner])
    require(program.out_of_reach(unused), "a constraint that can be met has no multiplier")
    # Flips are whole, so it is enough that the rest weigh less than this.
    room = program.spare + 1 - int(program.weight @ leaf.lost)
    require(room > 0, "the samples that it gives up are too many")
    if leaf.multipliers is not None and used.any():
        _check_multipliers(program, leaf.multipliers, room)


class _Rlt(NamedTuple):
    """For each sample in use, affine functions of x, as coefficients of (1, x)."""

    tilted: np.ndarray
    base: sparse.csr_array
    """What its lines start from, in place of 1."""
    off_flip: sparse.csr_array
    base_size: np.ndarray
    """A bound on all that was added up to make `base`, for the rounding allowance."""


def _check_multipliers(program: Program, multipliers: Multipliers, room: float) -> None:
    used, groups, n = np.flatnonzero(multipliers.used), program.groups, len(program.groups)
    samples, first, owner = np.unique(program.owner[used], return_index=True, return_inverse=True)
    parent = _validate(multipliers, first, owner, n)
    rlt = _rlt(multipliers.rlt, len(samples), n)
    if n > MOST_VARIABLES:
        raise Unproven(f"its proof has more than {MOST_VARIABLES:,} variables")
    blend, offset, correlation, diagonal = (
        array.astype(float)
        for array in (multipliers.blend, multipliers.offset, multipliers.correlation, multipliers.diagonal)
    )

    # Work in v = (1, u), with x = fill + u. Then u sums to zero in each group, and |u|^2 is a constant.
    fill = (program.quotas / np.bincount(groups))[groups]
    first_offset = np.minimum(offset[first], 2.0**20)
    integrality = ((first_offset - np.round(first_offset)) / first_offset) ** 2 * ~rlt.tilted
    weight = program.weight[samples] * blend / (1 - integrality)
    scale = np.sqrt(weight[owner] / ((1 - correlation) * (1 + correlation)))

    def lines(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """base + slack / offset for these constraints, as coefficients of v, and a bound on its terms."""
        gain, need = program.constraints(used[at])
        slopes, line = gain / offset[at, None], rlt.base[owner[at]].toarray()
        size = np.abs(need) / offset[at] + slopes @ fill + np.sqrt(np.einsum("kg,kg->k", slopes, slopes))
        line[:, 1:] += slopes
        line[:, 0] += line[:, 1:] @ fill - need / offset[at]
        return line, size + rlt.base_size[owner[at]]

    form, magnitude = np.zeros((n + 1, n + 1)), 0.0
    for part in np.array_split(np.arange(len(used)), 1 + len(used) * program.width // (1 << 24)):
        line, size = lines(part)
        linked = np.flatnonzero(correlation[part])
        parent_line, parent_size = lines(parent[part[linked]])
        line[linked] -= correlation[part[linked], None] * parent_line
        size[linked] += parent_size
        line *= scale[part, None]
        form += line.T @ line
        magnitude += np.square(scale[part] * size).sum()

    # Add the RLT terms and x'(pairs + pairs')x, which are not negative, and diagonal * (x - x^2), which is 0.
    pairs = np.zeros((n, n))
    pairs[~np.tri(n, dtype=bool)] = multipliers.pairs
    magnitude += 4 * pairs.sum() + 4 * np.abs(diagonal).sum() + 2 * (weight @ abs(rlt.off_flip)).sum()
    pairs += pairs.T
    np.fill_diagonal(pairs, -diagonal)
    linear = weight @ rlt.off_flip
    half = (linear[1:] + diagonal) / 2
    edge = pairs @ fill + half
    form[1:, 1:] += pairs
    form[0, 1:] += edge
    form[1:, 0] += edge
    form[0, 0] += fill @ (edge + half) + linear[0]
    form[0, 0] += program.weight[samples] @ (1 - blend) - weight @ integrality

    constants = room + program.weight[samples].sum()
    allowance = 8 * (len(used) + 4 * n + 64) * _ROUNDOFF * (magnitude * (1 + fill @ (1 - fill)) + constants)
    form[0, 0] -= room - allowance
    require(_is_negative(form, groups, magnitude + 1), _TOO_WEAK)


def _is_negative(form: np.ndarray, groups: np.ndarray, magnitude: float) -> bool:
    """Whether v' form v < 0 whenever u sums to zero in each group. It overwrites `form`."""
    sizes = np.bincount(groups)
    for stop, size in zip(1 + sizes.cumsum(), sizes, strict=True):
        # Project out the group's sum, and make that direction negative.
        inside = slice(stop - size, stop)
        form[inside] -= form[inside].mean(axis=0)
        form[:, inside] -= form[:, inside].mean(axis=1, keepdims=True)
        form[inside, inside] -= magnitude / len(groups) / size
    try:
        return bool(np.isfinite(np.linalg.cholesky(np.negative(form, out=form))).all())
    except np.linalg.LinAlgError:
        return False


def _validate(multipliers: Multipliers, first: np.ndarray, owner: np.ndarray, n: int) -> np.ndarray:
    """Check every shape and range, and return each constraint's parent."""
    require_array("blend", multipliers.blend, np.floating, first.shape, 0, np.nextafter(1, 2))
    require_array("offset", multipliers.offset, np.floating, owner.shape, 1)
    require_array("correlation", multipliers.correlation, np.floating, owner.shape, np.nextafter(-1, 0), 1)
    require_array("back", multipliers.back, np.integer, owner.shape, 0, len(owner))
    require_array("pairs", multipliers.pairs, np.floating, (n * (n - 1) // 2,), 0)
    require_array("diagonal", multipliers.diagonal, np.floating, (n,))
    parent = np.arange(len(owner)) - multipliers.back.astype(int)
    require((parent >= first[owner]).all(), "a constraint's parent belongs to another sample")
    require(not multipliers.correlation[multipliers.back == 0].any(), "a constraint is its own parent")
    return parent


def _rlt(rlt: RltMultipliers | None, n_samples: int, n: int) -> _Rlt:
    if rlt is None:
        none = np.zeros(0)
        rlt = RltMultipliers(np.zeros(n_samples), np.zeros(n_samples + 1, int), none.astype(int), none, none)
    require_array("level", rlt.level, np.floating, (n_samples,), 0)
    require_array("columns", rlt.columns, np.integer, (None,), 0, n)
    require_array("starts", rlt.starts, np.integer, (n_samples + 1,), 0, len(rlt.columns) + 1)
    require_array("on_flip", rlt.on_flip, np.floating, rlt.columns.shape)
    require_array("off_flip", rlt.off_flip, np.floating, rlt.columns.shape)
    starts, tilted = rlt.starts.astype(int), rlt.level > 0
    lengths = np.diff(starts)
    in_order = (lengths >= 0).all() and (lengths <= n).all() and lengths.sum() == len(rlt.columns)
    require(in_order, "`starts` does not divide the columns among the samples")
    require(not lengths[~tilted].any(), "a sample without a level has RLT multipliers")

    def affine(signed: np.ndarray, constant: np.ndarray | float = 0.0) -> sparse.csr_array:
        """A positive multiplier goes with x and a negative one with x - 1, so that no term is below zero."""
        slopes = sparse.csr_array((signed.astype(float), rlt.columns.astype(int), starts), (n_samples, n))
        at_zero = constant - slopes.minimum(0).sum(axis=1)
        return sparse.hstack([sparse.csr_array(at_zero[:, None]), slopes], format="csr")

    level = np.where(tilted, rlt.level.astype(float), 1)
    on_flip, off_flip = affine(rlt.on_flip, 1 + level**2), affine(rlt.off_flip)
    base = sparse.csr_array((on_flip - off_flip).multiply(1 / (2 * level[:, None])))
    constant, sizes = 1 + level**2, (abs(on_flip[:, 1:]) + abs(off_flip[:, 1:])).sum(axis=1)
    return _Rlt(tilted, base, off_flip, (constant + 3 * sizes) / (2 * level))
