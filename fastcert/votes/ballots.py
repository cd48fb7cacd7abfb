"""Validate what a file or a user holds, and build its ballots."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastcert.files.cells import as_array
from fastcert.files.held import Held
from fastcert.files.limits import MAX_CLASSES, MAX_MEMBERS, check_size
from fastcert.files.names import quoted
from fastcert.records.ballots import Ballots
from fastcert.records.names import MEDIAN, NEIGHBORS
from fastcert.votes.classes import Classes, name_of, value_of
from fastcert.votes.coding import Coded, encode, index_type
from fastcert.votes.counts import as_counts
from fastcert.votes.doubts import check_no_label_column, check_scores, check_votes
from fastcert.votes.outputs import as_outputs
from fastcert.votes.scores import abstentions, first_choices


def build(held: Held, classes: Classes | None, keep_scores: bool) -> Ballots:
    array = held.array
    _check_shape(array)
    if held.aggregation in (MEDIAN, NEIGHBORS) and held.abstain is not None:
        raise ValueError("only the members of a classifier can abstain")
    if held.aggregation == MEDIAN:
        ballots = as_outputs(array, held.labels)
    elif held.aggregation == NEIGHBORS:
        ballots = relabelled(as_counts(array, classes), held.labels, classes or Classes())
    elif array.ndim == 2:
        if not held.certain:
            check_votes(array)
        ballots = _from_votes(array, held.labels, classes, held.abstain)
    else:
        if not held.certain:
            check_scores(array)
        ballots = _from_scores(array, held.labels, classes, held.abstain, held.votes)
    check_ranked(ballots, keep_scores)
    if held.headerless:
        check_no_label_column(ballots)
    if held.ids is not None and held.ids.shape != (len(array),):
        raise ValueError(f"ids must name each of {len(array):,} samples, but have shape {held.ids.shape}")

    reading = [*held.provenance.reading, *held.reading]
    if held.left_out:
        reading.append(f"Left out, as neither members nor labels: {quoted(held.left_out)}.")
    if held.abstain is not None and not held.certain:
        reading.append(f"The vote {name_of(held.abstain)!r} is read as an abstention.")
    return replace(
        ballots,
        scores=ballots.scores if keep_scores else None,
        aggregation=held.aggregation,
        open_classes=held.open_classes,
        ids=held.ids,
        provenance=replace(held.provenance, reading=tuple(reading)),
    )


def check_ranked(ballots: Ballots, needed: bool) -> None:
    if needed and ballots.scores is None:
        raise ValueError(
            "run-off needs each member's ranking of the classes, which bare votes do not give; "
            "pass scores of shape (samples, members, classes)"
        )


def _from_votes(votes: np.ndarray, labels: Any, classes: Classes | None, abstain: Any) -> Ballots:
    if votes.dtype == np.uint8 and classes is None and abstain is None:
        # Every byte is a class number, and a pass to find out which would take as long as counting them.
        return relabelled(Ballots(np.ascontiguousarray(votes)), labels, Classes())
    coded, true = encode(votes, "votes"), _coded_labels(labels, votes.shape)
    classes = classes or Classes.seen(coded, true, abstain)
    table = classes.indices(coded, abstain)
    n_classes = len(classes.names) if classes.names else None
    ballots = Ballots(coded.recode([max(index, 0) for index in table]), None, classes.names, None, n_classes)
    if true is not None:
        classes.check_read_alike(coded, true)
        if abstain is not None:
            cause = "which stands for an abstention"
            true.refuse([cause if value_of(cell) == value_of(abstain) else None for cell in true.cells])
        ballots = _labelled(ballots, true, classes)
    return ballots if abstain is None else _silenced(ballots, np.less(table, 0)[coded.codes])


def _from_scores(
    scores: np.ndarray, labels: Any, classes: Classes | None, abstain: Any, votes: np.ndarray | None
) -> Ballots:
    """Abstentions are looked for in `votes`, if they are given too."""
    classes, n_classes = classes or Classes(), scores.shape[2]
    if classes.names and len(classes.names) != n_classes:
        raise ValueError(f"the scores have {n_classes} classes, but {len(classes.names)} are named")
    true, silent = _coded_labels(labels, scores.shape), None
    if abstain is not None and votes is not None:
        if votes.shape != scores.shape[:2]:
            raise ValueError(f"the votes have shape {votes.shape}, but the scores {scores.shape}")
        coded = encode(votes, "votes")
        silent = np.array([value_of(cell) == value_of(abstain) for cell in coded.cells])[coded.codes]
    elif abstain is not None:
        silent = abstentions(scores, abstain)
    ballots = Ballots(first_choices(scores, silent), None, classes.names, scores, n_classes)
    ballots = ballots if true is None else _labelled(ballots, true, classes)
    return ballots if silent is None else _silenced(ballots, silent)


def relabelled(ballots: Ballots, labels: Any, classes: Classes) -> Ballots:
    true = _coded_labels(labels, ballots.votes.shape)
    if true is None:
        return ballots
    ballots = _labelled(ballots, true, classes)
    if ballots.abstain is None or ballots.n_classes:
        return ballots
    # A new label may be the number that stood for no vote.
    silent = ballots.votes == ballots.abstain
    return _silenced(replace(ballots, votes=ballots.votes * ~silent), silent)


def _check_shape(array: np.ndarray) -> None:
    if array.size == 0:
        raise ValueError(f"the votes are empty: their shape is {array.shape}")
    check_size("votes", array.shape, array.itemsize)
    if array.shape[1] > MAX_MEMBERS:
        raise ValueError(
            f"{array.shape[1]:,} members are past the limit of {MAX_MEMBERS:,}; "
            "if the votes are (members, samples), transpose them (--transpose)"
        )
    if array.ndim == 3 and not 2 <= array.shape[2] <= MAX_CLASSES:
        raise ValueError(
            f"scores need 2 to {MAX_CLASSES:,} classes on their last axis, not {array.shape[2]:,}"
        )
    if array.ndim == 3 and array.dtype.kind not in "biuf":
        raise ValueError(f"scores must be real numbers, not {array.dtype}")


def _coded_labels(labels: Any, shape: tuple[int, ...]) -> Coded | None:
    if labels is None:
        return None
    vector = as_array(labels, "labels")
    if vector.ndim == 2 and 1 in vector.shape:
        vector = vector.ravel()
    if vector.ndim != 1:
        raise ValueError(f"labels must be one class for each sample, not an array of shape {vector.shape}")
    if len(vector) != shape[0]:
        hint = ", so the votes look like (members, samples); transpose them (--transpose)"
        raise ValueError(
            f"there are {len(vector):,} labels for {shape[0]:,} samples of {shape[1]:,} members"
            + hint * (len(vector) == shape[1])
        )
    return encode(vector, "labels")


def _labelled(ballots: Ballots, labels: Coded, classes: Classes) -> Ballots:
    table = classes.indices(labels)
    if n := ballots.n_classes:
        labels.refuse([f"but the scores have classes 0 to {n - 1}" if i >= n else None for i in table])
    return replace(ballots, labels=labels.recode(table).astype(np.int64))


def _silenced(ballots: Ballots, silent: np.ndarray) -> Ballots:
    """The ballots with the first number past every class in place of each vote that is marked."""
    used = [array.max() for array in (ballots.votes, ballots.labels) if array is not None]
    abstain = max(2, ballots.n_classes or int(max(used)) + 1)
    if abstain >= MAX_CLASSES:
        raise ValueError(f"with abstentions, the limit is {MAX_CLASSES - 1:,} classes")
    votes, scores = ballots.votes.astype(index_type(abstain + 1)), ballots.scores
    votes[silent] = abstain
    if scores is not None and np.isnan(scores[silent]).any():
        scores = np.where(silent[..., None], 0, scores)
    return replace(ballots, votes=votes, scores=scores, abstain=abstain)
