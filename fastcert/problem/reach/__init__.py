"""The reach of an edit, from the user's description of how the members' subsets overlap."""

from typing import Any

import numpy as np

from fastcert._runtime.arguments import check_choice
from fastcert.problem.reach.base import Reach
from fastcert.problem.reach.quotas import Quotas
from fastcert.records.names import DESIGNS, THREATS

__all__ = ["Reach", "as_reach", "as_threat"]


def as_reach(n_members: int, groups: Any, membership: Any, design: str | None) -> Reach:
    """Validate a design against the number of members that voted."""
    if design is not None:
        check_choice("design", design, DESIGNS)
    if groups is not None and membership is not None:
        raise ValueError("give groups or membership, not both")
    if membership is not None:
        if design in ("partition", "hash"):
            raise ValueError(f"design {design!r} takes no membership; that is for 'finite' and 'bootstrap'")
        return _as_cover(n_members, membership, design)
    if design in ("finite", "bootstrap"):
        raise ValueError(f"design {design!r} needs membership, a matrix of rows by members")
    if design == "hash" and groups is None:
        raise ValueError("design 'hash' needs groups, a group number for each member")
    reach = Quotas(np.zeros(n_members, int) if groups is None else _as_groups(n_members, groups))
    if design == "partition" and reach.design != design:
        raise ValueError(f"design 'partition' has one group, but groups names {len(reach.group_sizes)}")
    return reach


def as_threat(threat: str | None, design: str) -> tuple[str, int]:
    """The threat that is certified, and the edits that one unit of its budget amounts to."""
    if threat is not None:
        check_choice("threat", threat, THREATS)
    if design != "bootstrap":
        # Under a content hash, a modified row leaves one subset and enters another.
        return ("modify", 2) if threat == "modify" else ("insert-delete", 1)
    if threat == "insert-delete":
        raise ValueError(
            "a bootstrap ensemble has no deterministic certificate against insertions or deletions, because"
            " either one redraws every subset; certify modified rows (threat 'modify') or use hash bagging"
        )
    return "modify", 1


def _as_groups(n_members: int, groups: Any) -> np.ndarray:
    groups = np.asarray(groups)
    if groups.shape != (n_members,):
        raise ValueError(
            f"groups has shape {groups.shape}, but needs one entry for each of {n_members} members"
        )
    if (
        groups.dtype.kind not in "biuf"
        or not (np.isfinite(groups) & (groups >= 0)).all()
        or (groups % 1).any()
    ):
        raise ValueError("groups must hold whole numbers, none of them negative")
    return groups


def _as_cover(n_members: int, membership: Any, design: str | None) -> Reach:
    from scipy import sparse  # slow to import, and a partition does without it

    from fastcert.problem.reach.cover import Cover

    if not sparse.issparse(membership):
        membership = np.asarray(membership)
    if membership.ndim != 2 or membership.shape[1] != n_members:
        hint = "; is it transposed?" if membership.ndim == 2 and membership.shape[0] == n_members else ""
        raise ValueError(
            f"membership has shape {membership.shape}, "
            f"but needs a column for each of {n_members} members{hint}"
        )
    if membership.dtype.kind not in "biuf":
        raise ValueError(f"membership must be boolean, not {membership.dtype}")
    if membership.dtype.kind != "b":
        values = sparse.coo_array(membership).data if sparse.issparse(membership) else membership
        if not (np.isfinite(values) & (values >= 0)).all() or (values % 1).any():
            raise ValueError("membership must be boolean, or count how often each member drew each row")
    drawn = sparse.csr_array(membership.astype(bool))
    drawn.sum_duplicates()
    drawn.eliminate_zeros()
    if not drawn.nnz:
        raise ValueError("membership is empty: no member drew any row")
    # Every bucket of finite aggregation feeds the same number of members; bootstrap rows vary.
    regular = np.ptp(np.diff(drawn.indptr)) == 0
    return Cover(drawn, design or ("finite" if regular else "bootstrap"))
