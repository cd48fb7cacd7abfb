"""The flags that describe a vote file, and the one function that loads it for every command."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastcert.records.names import AGGREGATIONS, DESIGNS, THREATS

if TYPE_CHECKING:
    from fastcert.files.reader import VoteFile
    from fastcert.votes import Ballots

PATH = click.Path(path_type=Path)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several of click's decorators as one."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


vote_options = options(
    click.argument("file", metavar="VOTES", type=PATH),
    click.option("--labels", type=PATH, metavar="FILE", help="True classes, if VOTES does not hold them."),
    click.option("--classes", metavar="A,B,...", help="Every class, in tie order: the earlier wins."),
    click.option(
        "--abstain", metavar="VALUE", help="The vote that stands for no vote: -1, a name, nan or ''."
    ),
    click.option(
        "--transpose/--no-transpose",
        default=None,
        help="VOTES is (members, samples), or is not, however it looks.",
    ),
)
metric_option = click.option(
    "--metric",
    type=click.Choice(["accuracy", "robustness"]),
    show_default="accuracy if there are labels",
    help="Count predictions that stay correct, or that stay the same.",
)
overlap_options = options(
    click.option("--groups", type=PATH, metavar="FILE", help="Hash bagging: a group number for each member."),
    click.option("--membership", type=PATH, metavar="FILE", help="Rows or buckets by members, boolean."),
)
setting_options = options(
    metric_option,
    overlap_options,
    click.option(
        "--design",
        type=click.Choice(DESIGNS),
        show_default="from VOTES, groups or membership",
        help="How training rows were assigned to members.",
    ),
    click.option(
        "--threat",
        type=click.Choice(THREATS),
        show_default="insert-delete; modify for bootstrap",
        help="What r counts.",
    ),
    click.option(
        "--aggregation",
        type=click.Choice(AGGREGATIONS),
        show_default="from VOTES, or plurality",
        help="How the members' ballots give a prediction. Run-off needs scores.",
    ),
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), metavar="N", show_default="all cores", help="Threads to use."
)


@dataclass(frozen=True, eq=False)
class Inputs:
    ballots: Ballots
    setting: dict[str, Any]
    """The keywords of `certify` that describe the ensemble and the threat."""
    paths: list[Path]
    """The files that were read."""
    notes: list[str]
    """What the user should know about how they were read."""

    def digest(self) -> str:
        from fastcert.report.digest import digest

        return digest(self.ballots, self.setting["groups"], self.setting["membership"])


def load(
    file: Path,
    *,
    labels: Path | None = None,
    classes: str | list[str] | None = None,
    transpose: bool | None = None,
    metric: str | None = None,
    groups: Path | None = None,
    membership: Path | None = None,
    design: str | None = None,
    threat: str | None = None,
    aggregation: str | None = None,
    abstain: str | None = None,
) -> Inputs:
    """Read and validate what the flags name. A file given by a flag stands in for that part of `file`."""
    from fastcert.files import reader

    ranked = aggregation == "runoff"
    held = reader.read_votes(file, scores=ranked, transpose=bool(transpose))
    if aggregation and held.aggregation not in (None, aggregation):
        raise ValueError(f"{file} records the aggregation {held.aggregation!r}, not {aggregation!r}")
    aggregation = aggregation or held.aggregation or "plurality"
    ranked = aggregation == "runoff"
    held = held if abstain is None else replace(held, abstain=abstain)
    if labels is not None:
        held = replace(
            held, labels=reader.read_vector(labels, "labels", len(held.votes) if held.votes.ndim else 0)
        )
    if metric == "accuracy" and held.labels is None:
        raise ValueError(f"{file} has no labels, which accuracy needs; give --labels FILE")
    if design and held.design and design != held.design:
        raise ValueError(f"{file} records the design {held.design!r}, not {design!r}")

    # Groups or a membership that fit the members show which axis is which.
    oriented = transpose is not None or held.versioned
    oriented |= any(part is not None for part in (groups, membership, held.groups, held.membership))
    with reader.naming(file):
        ballots = _validate(held, classes, ranked, oriented)
    notes = (
        [f"left out, as neither members nor labels: {', '.join(map(repr, held.ignored))}"]
        if held.ignored
        else []
    )
    if not oriented and ballots.labels is None and ballots.n_members > ballots.n_samples:
        notes.append(
            "there are more members than samples; if the file is (members, samples), pass --transpose"
        )

    if held.overlap is not None:
        raise ValueError(f"{file} records an overlap, which cannot be certified yet")
    setting = {
        "groups": reader.read_vector(groups, "groups", ballots.n_members) if groups else held.groups,
        "membership": reader.read_membership(membership) if membership else held.membership,
        "design": design or held.design,
        "threat": threat,
        "aggregation": aggregation,
    }
    return Inputs(
        replace(ballots, labels=None) if metric == "robustness" else ballots,
        setting,
        [path for path in (file, labels, groups, membership) if path],
        notes,
    )


def _validate(held: VoteFile, classes: str | list[str] | None, ranked: bool, oriented: bool) -> Ballots:
    from fastcert.votes import TransposedWarning, as_ballots

    with warnings.catch_warnings():
        warnings.simplefilter("error", TransposedWarning)
        try:
            ballots = as_ballots(
                held.votes,
                held.labels,
                classes=_classes(held, classes),
                abstain=held.abstain,
                keep_scores=ranked,
                oriented=oriented,
            )
        except TransposedWarning as warning:
            raise ValueError(f"{warning} (--transpose), or else pass --no-transpose") from warning
    if held.cast is not None and ballots.scores is not None:
        from fastcert.votes.ballots import from_scores
        from fastcert.votes.classes import Classes

        listed = Classes(ballots.classes)
        ballots = from_scores(ballots.scores, ballots.labels, listed, held.abstain, held.cast)
    ballots = replace(ballots, aggregation=held.aggregation, open_classes=held.open_classes, ids=held.ids)
    ballots = replace(ballots, provenance=held.provenance or ballots.provenance)
    if held.headerless and ballots.labels is not None:
        _check_no_label_column(ballots)
    return ballots


def _classes(held: VoteFile, flag: str | list[str] | None) -> Any:
    """`--classes 1,0` means the votes 1 and 0, in that order, and not new names for the votes 0 and 1."""
    if flag is None:
        return held.classes
    names = [name.strip() for name in flag.split(",")] if isinstance(flag, str) else flag
    if held.classes is not None:
        if names != held.classes.astype(str).tolist():
            raise ValueError("it records its own classes and their order, which --classes cannot change")
        return held.classes
    if "" in names:
        raise ValueError("--classes has an empty name")
    if all(re.fullmatch(r"[+-]?[0-9]{1,15}", name) for name in names) and held.votes.ndim == 2:
        return [int(name) for name in names]
    return names


def _check_no_label_column(ballots: Ballots) -> None:
    """A table without a header may hold its labels first or last, where they would pass for a member."""
    assert ballots.labels is not None
    mistakes = (ballots.votes != ballots.labels[:, None]).sum(axis=0)
    for column in (0, ballots.n_members - 1):
        if mistakes[column] == 0 and (mistakes >= 5).sum() == ballots.n_members - 1 > 0:
            raise ValueError(
                f"column {column + 1} equals the labels, so it may not be a member; "
                "add a header that calls it 'label', or names it like the members"
            )
