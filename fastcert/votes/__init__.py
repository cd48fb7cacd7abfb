"""Turn votes, as users hold them, into validated class indices."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from fastcert.files.cells import as_array
from fastcert.files.held import Held
from fastcert.files.layout import Layout
from fastcert.records.ballots import Ballots
from fastcert.votes.ballots import build, check_ranked, relabelled
from fastcert.votes.classes import Classes, means_empty
from fastcert.votes.doubts import TransposedWarning, looks_transposed

__all__ = ["Ballots", "TransposedWarning", "as_ballots"]


def as_ballots(
    votes: Any,
    labels: Any = None,
    *,
    classes: Iterable[Any] | None = None,
    abstain: Any = None,
    keep_scores: bool = False,
    axes: Sequence[str] | str = (),
    columns: Sequence[Any] | str = (),
    label_column: Any = None,
    ignore: Sequence[Any] | str = (),
    long: Sequence[Any] = (),
    oriented: bool = False,
) -> Ballots:
    """Validate votes and labels. Every function that takes votes takes the result in their place.

    Args:
        votes: (samples, members) class numbers or names, or (samples, members, classes) scores, of which the
            first highest is the vote. A list, array, tensor or DataFrame. A DataFrame's columns are read as
            a table's are, and `provenance.reading` says how.
        labels: The true class of each sample.
        classes: Every class, in tie order: the earlier wins. By default numbers rise and names are sorted.
            Given as strings, they name the class numbers 0, 1, ... as well as matching votes by name.
            Given as numbers, they match votes by value, so `[1, -1]` reads signs and gives ties to 1.
        abstain: The vote that stands for no vote, such as -1, a name or NaN. With scores, a member abstains
            where all of its scores are this value.
        keep_scores: Require scores, and keep them.
        axes: The order of the array's axes, such as `("samples", "classes", "members")`. Scores are averaged
            over an axis called `"networks"`. The array's look is then no ground for doubt.
        columns: A DataFrame's members, as names or patterns such as `"m*"`.
        label_column: A DataFrame's labels.
        ignore: A DataFrame's columns to leave out, as names or patterns.
        long: The sample, member and vote columns of a DataFrame with a row for each vote.
        oriented: Groups or a membership show which axis holds the members, so do not warn of their look.

    Raises:
        ValueError: With the cause. An option that it names, such as `--label-column`, is a keyword here.
    """
    listed = None if classes is None else Classes.listed(classes)
    layout = Layout(
        axes=_names(axes),
        columns=_names(columns),
        label_column=None if label_column is None else str(label_column),
        ignore=_names(ignore),
        long=_names(long),
        gaps=means_empty(abstain),
    )
    if isinstance(votes, Ballots):
        if listed is not None and listed.names != votes.classes:
            raise ValueError("these ballots already have their class order; give classes to as_ballots")
        if layout != Layout() or abstain not in (None, votes.abstain):
            raise ValueError(
                "these ballots have been read already; give abstain and the layout to as_ballots"
            )
        check_ranked(votes, keep_scores)
        return relabelled(votes, labels, listed or Classes(votes.classes))

    if hasattr(votes, "columns"):
        from fastcert.files.columns import split_columns

        held = split_columns(votes, layout)
    else:
        array, shape = layout.arrange(as_array(votes, "votes"))
        held = Held(array, reading=(f"The array is read as {shape}.",) * bool(axes), certain=bool(axes))
    held = replace(held, abstain=abstain)
    if labels is not None:
        held = held.with_labels(labels, "given apart")
    ballots = build(held, listed, keep_scores)
    if not (oriented or held.certain) and looks_transposed(ballots):
        message = (
            f"the votes were read as {ballots.n_samples:,} samples by {ballots.n_members:,} members, "
            "but look like (members, samples); transpose them if they are, or give as_ballots their axes"
        )
        warnings.warn(message, TransposedWarning, stacklevel=3)
    return ballots


def _names(given: Sequence[Any] | str) -> tuple[str, ...]:
    return tuple(given.split(",") if isinstance(given, str) else map(str, given))
