"""Turn votes, as users hold them, into validated class indices."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fastcert.files.cells import as_array
from fastcert.records.ballots import Ballots
from fastcert.votes.ballots import check_shape, from_scores, from_votes, relabelled
from fastcert.votes.classes import Classes
from fastcert.votes.doubts import TransposedWarning, looks_transposed


def as_ballots(
    votes: Any,
    labels: Any = None,
    *,
    classes: Iterable[Any] | None = None,
    abstain: Any = None,
    keep_scores: bool = False,
    oriented: bool = False,
) -> Ballots:
    """Validate votes and labels, raising ValueError with the cause.

    Args:
        votes: (samples, members) class numbers or names, or (samples, members, classes) scores, of which the
            first highest is the vote. A list, array, tensor or DataFrame. A DataFrame's label column gives
            the labels, and its id columns are left out.
        labels: The true class of each sample.
        classes: Every class, in tie order: the earlier wins. By default numbers rise and names are sorted.
            Given as strings, they name the class numbers 0, 1, ... as well as matching votes by name.
            Given as numbers, they match votes by value, so `[1, -1]` reads signs and gives ties to 1.
        abstain: The vote that stands for no vote, such as -1, a name or NaN.
        keep_scores: Require scores, and keep them.
        oriented: Something else settles which axis holds the samples, so do not warn of their look.
    """
    listed = classes if classes is None or isinstance(classes, Classes) else Classes.listed(classes)
    if isinstance(votes, Ballots):
        if listed is not None and listed.names != votes.classes:
            raise ValueError("these ballots already have their class order; give classes to as_ballots")
        ballots = relabelled(votes, labels, listed or Classes(votes.classes))
    else:
        if hasattr(votes, "columns"):
            from fastcert.files.columns import split_columns

            votes, own_labels, _ = split_columns(votes)
            labels = own_labels if labels is None else labels
        array = as_array(votes, "votes")
        check_shape(array)
        ballots = (from_scores if array.ndim == 3 else from_votes)(array, labels, listed, abstain)
        ballots = ballots if keep_scores else replace(ballots, scores=None)
        if (
            not oriented
            and (labels is None or len(array) == array.shape[1])
            and looks_transposed(ballots.votes)
        ):
            message = f"{len(array):,} samples by {array.shape[1]:,} members look transposed; transpose them if they are"
            warnings.warn(message, TransposedWarning, stacklevel=3)
    if keep_scores and ballots.scores is None:
        raise ValueError(
            "run-off needs each member's ranking of the classes, which bare votes do not give; "
            "pass scores of shape (samples, members, classes)"
        )
    return ballots
