"""What the flags and the vote file say, between them, about the members' subsets."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fastcert.records.names import OVERLAP

if TYPE_CHECKING:
    from fastcert.files.held import Held
    from fastcert.records.threat import ThreatModel


def with_flags(
    held: Held, design: str | None, groups: Path | None, membership: Path | None, overlap: int | None
) -> Held:
    """A file given by a flag stands in for that part of the vote file. No flag can deny what it records."""
    from fastcert.files.reader import read_membership, read_vector

    # Whatever holds for any D members holds for a partition, and one hash group is a partition.
    one_group = held.design == "hash" and held.groups is not None and len(set(held.groups.flat)) == 1
    agreed = ("partition", OVERLAP) if held.design == "partition" else ("partition",) * one_group
    if design and held.design and design not in (held.design, *agreed):
        raise ValueError(f"it records the design {held.design!r}, not {design!r}")
    if overlap and held.overlap and overlap < min(held.overlap, held.array.shape[1]):
        raise ValueError(f"it records an overlap of {held.overlap}, more than {overlap}")
    return replace(
        held,
        design=design or (OVERLAP if overlap and held.design == "partition" else held.design),
        groups=read_vector(groups, "groups", held.array.shape[1]) if groups else held.groups,
        membership=read_membership(membership) if membership else held.membership,
        overlap=overlap or held.overlap,
    )


def _check_stated(held: Held) -> None:
    if held.from_research and all(
        p is None for p in (held.design, held.groups, held.membership, held.overlap)
    ):
        raise ValueError(
            "it records no design, and the research code's files look alike for all of them; "
            "pass --design partition for DPA, or --finite K D for Finite Aggregation"
        )


def with_research(held: Held, finite: tuple[int, int] | None, n_files: int, in_order: bool) -> Held:
    """The design of `--finite` and `--average`. Columns in an unknown order can be any of the members."""
    from fastcert.votes.research import finite_membership

    if finite is None:
        _check_stated(held)
        if n_files == 1 and in_order:
            raise ValueError("--in-order is for --finite or --average")
        if n_files == 1 or in_order:
            return held
    k, d = finite or (held.array.shape[1], 1)
    if k * d != held.array.shape[1]:
        raise ValueError(f"--finite {k} {d} has {k * d:,} members, but it holds {held.array.shape[1]:,}")
    allowed = (None, OVERLAP, "finite" if finite else "partition")
    if held.groups is not None or held.membership is not None or held.design not in allowed:
        raise ValueError("no other design goes with --finite, or with --average unless it is --in-order")
    if in_order:
        sentence = f"Column i is taken to be member i of the published Finite Aggregation, k = {k}, d = {d}."
        membership = finite_membership(k, d)
        return replace(held, design="finite", membership=membership, reading=(*held.reading, sentence))

    reach = min(d * n_files, k * d)
    if held.overlap is not None and held.overlap < reach:
        raise ValueError(f"without --in-order, one edit can control {reach} members, not {held.overlap}")
    sentence = f"The columns are not said to be in order (--in-order), so an edit may control any {reach}."
    return replace(held, design=OVERLAP, overlap=held.overlap or reach, reading=(*held.reading, sentence))


def threat_model(held: Held, threat: str | None, sampled: bool) -> ThreatModel:
    from fastcert.problem.threat import as_threat_model
    from fastcert.records.threat import ThreatModel

    parts = {part: getattr(held, part) for part in ("groups", "membership", "overlap", "unit")}
    if sampled and all(parts[part] is None for part in ("groups", "membership", "overlap")):
        return ThreatModel("bootstrap", "modify")
    return as_threat_model(held.array.shape[1], design=held.design, threat=threat, **parts)
