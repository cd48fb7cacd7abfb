"""Signs that an array is not what it was read as. They may refuse it, but never change how it is read."""

import numpy as np

from fastcert.files.long import check_wide
from fastcert.records.ballots import Ballots

_PROBED = 128
"""How many samples and members are looked at, so that the cost does not grow with the input."""


class TransposedWarning(UserWarning):
    """The votes look like (members, samples)."""


def check_votes(votes: np.ndarray) -> None:
    """Refuse a long table, or a matrix of vote counts: one whose rows all have the same sum."""
    if votes.shape[1] <= 8:
        check_wide(list(votes.T))
    if votes.dtype.kind not in "iuf" or len(votes) < 2 or votes[0].sum() != votes[-1].sum():
        return
    rows = np.sort(_spread(votes), axis=1).astype(float)
    total, top = rows[0].sum(), rows.max()
    if rows.min() < 0 or top < 2 or (rows.sum(axis=1) != total).any():
        return
    # Votes made up for an example also share a sum, when each row shuffles the same ones.
    unlike_votes = (rows != rows[0]).any() or top == total > votes.shape[1]
    if unlike_votes and (len(rows) - 1) * np.log2(top + 1) >= 16:
        raise ValueError(
            f"every row sums to {total:g}, so these look like counts of votes for each class, which do not "
            "say who cast them; give each member's vote, or pass --axes samples,members if these are votes"
        )


def check_scores(scores: np.ndarray) -> None:
    """Refuse scores that make far more sense with the classes on the middle axis."""
    probed = _spread(scores, int(np.clip((1 << 19) // scores[0].size, 16, _PROBED))).astype(np.float32)
    if scores.shape[1] < 2 or not np.isfinite(probed).all():
        return
    by_middle, by_last = (np.allclose(probed.sum(axis), 1, atol=0.01) for axis in (1, 2))
    gain = _consensus(probed.swapaxes(1, 2)) - _consensus(probed)
    agree = len(gain) >= 8 and gain.mean() > max(0.1, 6 * max(gain.std(), 0.2) / np.sqrt(len(gain)))
    if not by_last and (agree or (by_middle and probed[:, 0].size >= 16)):
        raise ValueError(
            f"the scores have shape {scores.shape}, and look as if the classes were on the middle axis; "
            "pass --axes samples,classes,members if they are, or --axes samples,members,classes"
        )


def looks_transposed(ballots: Ballots) -> bool:
    """Whether the labels fit the columns better than the rows or, with none, the votes agree down columns."""
    n_rows, n_columns = ballots.votes.shape
    if ballots.labels is not None and n_rows != n_columns:
        return False
    rows, columns = _scattered(n_rows), _scattered(n_columns)
    votes = ballots.votes[rows].take(columns, axis=1)
    if ballots.labels is not None:
        by_row, by_column = (votes == ballots.labels[rows, None]), (votes == ballots.labels[columns])
        return n_rows >= 20 and bool(by_column.mean() > by_row.mean() + 0.25)
    if n_rows < 3 or n_columns < 100:
        return False
    chance = _mean_agreement(votes.reshape(1, -1))
    along, down = _mean_agreement(votes) - chance, _mean_agreement(votes.T) - chance
    # Members that each saw a few classes agree with themselves too. They come in thousands, on more samples.
    return bool(down > max(0.1 * (1 - chance), 0.02, along * (2 if n_columns > n_rows else 12)))


def check_no_label_column(ballots: Ballots) -> None:
    """A table without a header may hold its labels first or last, where they would pass for a member."""
    if ballots.labels is not None:
        mistakes = (ballots.votes != ballots.labels[:, None]).sum(axis=0)
        for column in (0, ballots.n_members - 1):
            if np.flatnonzero(mistakes == 0).tolist() == [column] and np.median(mistakes) >= 5:
                raise ValueError(
                    f"member {column} equals the labels, so it may not be one; "
                    "give its column to --ignore, or name the members with --columns"
                )


def _spread(array: np.ndarray, n: int = _PROBED) -> np.ndarray:
    return array[_scattered(len(array), n)]


def _scattered(length: int, n: int = _PROBED) -> np.ndarray:
    """At most `n` places, which follow no period in the data."""
    return (
        np.arange(length) if length <= n else np.unique((np.arange(n) * np.sqrt(2) % 1 * length).astype(int))
    )


def _mean_agreement(votes: np.ndarray) -> float:
    """The mean of `_agreement`, without its sort, which would take longer than counting ten million votes."""
    counts = np.bincount(np.add(votes, np.arange(len(votes))[:, None] * (int(votes.max()) + 1)).ravel("K"))
    return float(counts @ counts - votes.size) / (votes.size * (votes.shape[1] - 1))


def _agreement(votes: np.ndarray) -> np.ndarray:
    """For each row, the share of its pairs of entries that are equal."""
    ordered, places = np.sort(votes, axis=1), np.arange(votes.shape[1])
    starts = np.maximum.accumulate(places * (ordered != np.roll(ordered, 1, axis=1)), axis=1)
    return (places - starts).sum(axis=1) / max(1, places.sum())


def _consensus(scores: np.ndarray) -> np.ndarray:
    """For each sample, how much more its votes agree than those of all samples. A tie agrees with none."""
    tied = (scores == scores.max(axis=2, keepdims=True)).sum(axis=2) > 1
    votes = np.where(tied, -1 - np.arange(tied.size).reshape(tied.shape), scores.argmax(axis=2))
    return _agreement(votes) - _agreement(votes.reshape(1, -1))
