"""From the user's description of the design and the attacker to a validated threat model."""

from typing import Any

import numpy as np

from fastcert._runtime.arguments import as_whole, check_choice
from fastcert.records.names import DESIGNS, NEIGHBORS, OVERLAP, THREATS, UNITS
from fastcert.records.threat import ThreatModel

_NEEDS = {
    "hash": ("groups", "a group number for each member"),
    "finite": ("membership", "a matrix of buckets by members"),
    "bootstrap": ("membership", "a matrix of rows by members"),
    OVERLAP: ("overlap", "the most members that one edit controls"),
}
# A membership says nothing of where a new row would go, so by itself it covers changes to its own rows alone.
_IMPLIES = {"groups": "hash", "membership": "bootstrap", "overlap": OVERLAP}


def as_threat_model(
    n_members: int,
    *,
    design: str | None = None,
    threat: str | ThreatModel | None = None,
    groups: Any = None,
    membership: Any = None,
    overlap: int | None = None,
    unit: str | None = None,
) -> ThreatModel:
    """Validate the keywords of `fastcert.certify` against the number of members that voted."""
    parts = {"groups": groups, "membership": membership, "overlap": overlap}
    given = [name for name, part in parts.items() if part is not None]
    if isinstance(threat, ThreatModel):
        if given or design or unit:
            raise ValueError("a ThreatModel already says what the design is")
        return as_threat_model(n_members, **vars(threat))
    if len(given) > 1:
        raise ValueError(f"give {given[0]} or {given[1]}, not both")
    design = design or (_IMPLIES[given[0]] if given else "partition")
    check_choice("design", design, (*DESIGNS, OVERLAP, NEIGHBORS))
    check_choice("unit", unit or "row", UNITS)
    threat = threat or ("modify" if design == "bootstrap" else "insert-delete")
    check_choice("threat", threat, THREATS)

    needed, meaning = _NEEDS.get(design, ("groups", None))
    if design == NEIGHBORS and unit == "contributor":
        raise ValueError(
            "neighbours cannot count contributors, since each of their rows has a vote; use bagging"
        )
    if given not in ([], [needed]) or (given and design == NEIGHBORS):
        raise ValueError(f"design {design!r} takes no {given[0]}")
    if meaning and not given:
        raise ValueError(f"design {design!r} needs {needed}, {meaning}")
    if design == "bootstrap" and threat != "modify":
        raise ValueError(
            "a bootstrap has no deterministic certificate against insertions or deletions, because either "
            "one redraws every subset; if the membership's rows are hash buckets, give the design 'finite'"
        )
    if groups is not None:
        groups = _as_groups(n_members, groups)
        if design == "partition" and np.ptp(groups):
            raise ValueError(f"design 'partition' has one group, but groups names {len(np.unique(groups))}")
        design = "hash" if np.ptp(groups) else "partition"
    return ThreatModel(
        design,
        threat,
        groups,
        None if membership is None else _as_membership(n_members, membership),
        None if overlap is None else min(as_whole("overlap", overlap, least=1), n_members),
        unit or "row",
    )


def edits_per_r(model: ThreatModel) -> int:
    """What one unit of the budget amounts to, in edits that each make one move of the design's reach."""
    # Under a content hash, a modified row leaves one subset and enters another.
    rehashed = model.threat == "modify" and model.design != "bootstrap" and model.unit == "row"
    return (2 if rehashed else 1) * (model.overlap or 1)


def _whole(values: np.ndarray) -> bool:
    return (
        values.dtype.kind in "biuf" and (np.isfinite(values) & (values >= 0)).all() and not (values % 1).any()
    )


def _as_groups(n_members: int, groups: Any) -> np.ndarray:
    groups = np.asarray(groups)
    if groups.shape != (n_members,):
        raise ValueError(
            f"groups has shape {groups.shape}, but needs one entry for each of {n_members} members"
        )
    if not _whole(groups):
        raise ValueError("groups must hold whole numbers, none of them negative")
    return np.unique(groups, return_inverse=True)[1]


def _as_membership(n_members: int, membership: Any) -> Any:
    from scipy import sparse  # slow to import, and a partition does without it

    if not sparse.issparse(membership):
        membership = np.asarray(membership)
    if membership.ndim != 2 or membership.shape[1] != n_members:
        hint = "; is it transposed?" if membership.ndim == 2 and membership.shape[0] == n_members else ""
        raise ValueError(
            f"membership has shape {membership.shape}, "
            f"but needs a column for each of {n_members} members{hint}"
        )
    if membership.dtype.kind != "b" and not _whole(
        sparse.coo_array(membership).data if sparse.issparse(membership) else membership
    ):
        raise ValueError("membership must be boolean, or count how often each member drew each row")
    drawn = sparse.csr_array(membership.astype(bool))
    drawn.sum_duplicates()
    drawn.eliminate_zeros()
    if not drawn.nnz:
        raise ValueError("membership is empty: no member drew any row")
    return drawn
