"""The flags that describe a vote file, and the one function that loads it for every command."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastcert.cli import subsets
from fastcert.records.names import AGGREGATIONS, DESIGNS, MEDIAN, NEIGHBORS, THREATS

if TYPE_CHECKING:
    from fastcert.files.held import Held
    from fastcert.records.ballots import Ballots
    from fastcert.records.threat import ThreatModel
    from fastcert.votes.classes import Classes

PATH = click.Path(path_type=Path)
_COUNT = click.IntRange(min=1)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several of click's decorators as one."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _names_option(flag: str, metavar: str, meaning: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar=metavar, help=meaning, type=_split, default="")


def _split(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


vote_options = options(
    click.argument("file", metavar="VOTES", type=PATH),
    click.option("--labels", type=PATH, metavar="FILE", help="True classes, if VOTES does not hold them."),
    click.option("--classes", metavar="A,B,...", help="Every class, in tie order: the earlier wins."),
    click.option(
        "--abstain", metavar="VALUE", help="The vote that stands for no vote: -1, a name, nan or ''."
    ),
    _names_option("--columns", "A,B*,...", "A table's members, by name or pattern."),
    click.option("--label-column", metavar="NAME", help="A table's labels."),
    _names_option("--ignore", "A,B*,...", "Columns or keys to leave out."),
    _names_option("--long", "SAMPLE,MEMBER,VOTE", "The columns of a table that has a row for each vote."),
    click.option("--header/--no-header", default=None, help="A table's first row names its columns, or not."),
    _names_option("--axes", "A,B,...", "An array's axes: samples, members, and any classes and networks."),
    click.option(
        "--transpose/--no-transpose",
        default=None,
        help="VOTES is (members, samples), or is not, however it looks.",
    ),
)


def metric_option(*choices: str) -> Callable[[Any], Any]:
    return click.option(
        "--metric",
        type=click.Choice(choices),
        show_default="accuracy if there are labels",
        help="What to count. Under robustness, the predictions that stay the same, right or wrong.",
    )


_WIDTH: dict[str, Any] = {"type": click.FloatRange(min=0), "metavar": "X"}
tolerance_options = options(
    click.option("--tolerance", **_WIDTH, help="Regression: how far from the label a prediction may lie."),
    click.option("--relative-tolerance", **_WIDTH, help="The same as a share of the label, such as 0.1."),
)
overlap_options = options(
    click.option("--groups", type=PATH, metavar="FILE", help="Hash bagging: a group number for each member."),
    click.option("--membership", type=PATH, metavar="FILE", help="Rows or buckets by members, boolean."),
    click.option("--overlap", type=_COUNT, metavar="D", help="One edit controls any D members."),
    click.option("--finite", type=(_COUNT, _COUNT), metavar="K D", help="The published Finite Aggregation."),
    click.option(
        "--average",
        type=PATH,
        metavar="FILE",
        multiple=True,
        help="Boosted DPA: the scores of another network on each subset. Repeat it for more.",
    ),
    click.option("--in-order", is_flag=True, help="For --finite and --average: column i is member i."),
)
setting_options = options(
    overlap_options,
    click.option(
        "--design",
        type=click.Choice([*DESIGNS, NEIGHBORS]),
        show_default="from VOTES or the flags above",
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
    "--jobs", "-j", type=_COUNT, metavar="N", show_default="all cores", help="Threads to use."
)


@dataclass(frozen=True, eq=False)
class Inputs:
    ballots: Ballots
    """They always record their aggregation."""
    threat: ThreatModel
    paths: list[Path]
    """The files that were read."""
    notes: list[str]
    """What the user should know about how they were read."""


def load(
    file: Path,
    *,
    labels: Path | None = None,
    classes: str | Sequence[str] | None = None,
    abstain: str | None = None,
    metric: str | None = None,
    groups: Path | None = None,
    membership: Path | None = None,
    overlap: int | None = None,
    finite: tuple[int, int] | None = None,
    average: Sequence[Path] = (),
    in_order: bool = False,
    design: str | None = None,
    threat: str | None = None,
    aggregation: str | None = None,
    sampled: bool = False,
    real: bool = False,
    **layout_flags: Any,
) -> Inputs:
    """Read and validate what the flags name.

    With `sampled`, the design is a bootstrap whose membership need not be known. With `real`, the votes
    are a regression's outputs. `layout_flags` are the fields of a `Layout`.
    """
    from fastcert.files.layout import Layout
    from fastcert.files.names import quoted
    from fastcert.files.reader import read_vector, read_votes
    from fastcert.files.text import naming
    from fastcert.votes.classes import means_empty
    from fastcert.votes.research import averaged

    layout = Layout(**layout_flags, gaps=means_empty(abstain))
    aggregation = aggregation or (MEDIAN if real else NEIGHBORS if design == NEIGHBORS else None)
    held = read_votes(file, replace(layout, real=aggregation in (MEDIAN, NEIGHBORS)), aggregation)
    with naming(file):
        if average:
            held = averaged(held, ((path.name, read_votes(path, layout, aggregation)) for path in average))
        if labels is not None:
            held = held.with_labels(
                read_vector(labels, "labels", len(held.array), held.ids), f"in {labels.name}"
            )
        if metric not in (None, "robustness") and held.labels is None:
            raise ValueError(
                "it has no labels, which that metric needs; give --labels FILE or --label-column"
            )
        held = subsets.with_flags(held, "bootstrap" if sampled else design, groups, membership, overlap)
        held = subsets.with_research(held, finite, 1 + len(average), in_order)
        # Groups or a membership fit only one axis, unless both are as long.
        fitted = finite or held.groups is not None or held.membership is not None
        oriented = layout.transpose is not None or held.certain or held.aggregation == NEIGHBORS
        oriented |= bool(fitted) and len(held.array) != held.array.shape[1]
        ballots = _ballots(held, _classes(held, classes), abstain, oriented)

    notes = [f"left out, as neither members nor labels: {quoted(held.left_out)}"] if held.left_out else []
    if not oriented and ballots.labels is None and ballots.n_members > ballots.n_samples:
        notes.append(
            "there are more members than samples; if the file is (members, samples), pass --transpose"
        )
    return Inputs(
        replace(ballots, labels=None) if metric == "robustness" else ballots,
        subsets.threat_model(held, threat, sampled),
        [path for path in (file, labels, groups, membership, *average) if path],
        notes,
    )


def _ballots(held: Held, classes: Classes | None, abstain: str | None, oriented: bool) -> Ballots:
    from fastcert.votes.ballots import build
    from fastcert.votes.classes import value_of
    from fastcert.votes.doubts import looks_transposed

    if abstain is not None and held.abstain is not None and value_of(abstain) != value_of(held.abstain):
        raise ValueError(f"it records that {held.abstain!r} is an abstention, not {abstain!r}")
    held = replace(
        held,
        abstain=held.abstain if abstain is None else abstain,
        aggregation=held.aggregation or "plurality",
    )
    ballots = build(held, classes, keep_scores=held.aggregation == "runoff")
    if not oriented and held.aggregation != MEDIAN and looks_transposed(ballots):
        raise ValueError(
            f"the votes were read as {ballots.n_samples:,} samples by {ballots.n_members:,} members, but "
            "look like (members, samples); pass --transpose if they are, or else --no-transpose"
        )
    return ballots


def _classes(held: Held, flag: str | Sequence[str] | None) -> Classes | None:
    """`--classes 1,0` means the votes 1 and 0, in that order, and not new names for the votes 0 and 1."""
    from fastcert.votes.classes import Classes

    recorded = None if held.classes is None else Classes.listed(held.classes)
    if flag is None:
        return recorded
    if isinstance(flag, str) and "" in (flag := _split(flag)):
        raise ValueError("--classes has an empty name")
    if recorded and recorded.names != Classes.listed(flag).names:
        raise ValueError("it records its own classes and their order, which --classes cannot change")
    return recorded or Classes.listed(flag, typed=False)
