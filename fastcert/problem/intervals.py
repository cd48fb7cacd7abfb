"""How far some edits can move each median."""

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.question import MembersQuestion
from fastcert.problem.reach import Reach


def median_range(question: MembersQuestion, r: int, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value that each prediction can take. NaN counts as plus infinity."""
    votes, reach = question.ballots.votes, question.reach
    edits, middle = min(r * question.edits_per_r, reach.max_edits), (reach.n_members - 1) // 2

    def of_batch(samples: np.ndarray) -> np.ndarray:
        outputs = votes[samples].astype(np.float64, copy=False)
        outputs[np.isnan(outputs)] = np.inf
        low = -_highest(-outputs, reach.n_members - 1 - middle, reach, edits, effort)
        return np.stack([low, _highest(outputs, middle, reach, edits, effort)])

    low, high = np.hstack(effort.map(of_batch, question.rule.batches(np.arange(len(votes)))))
    return low, high


def _highest(outputs: np.ndarray, place: int, reach: Reach, edits: int, effort: Effort) -> np.ndarray:
    """A value that the output at `place` in sorted order cannot be pushed above.

    It stays at or below the one at `place + k` unless over k of the members up to there are controlled.
    """
    n_samples, n_members = outputs.shape
    rising = np.pad(np.sort(outputs, axis=1), ((0, 0), (0, 1)), constant_values=np.inf)
    safe = np.full(n_samples, min(place + int(reach.most_controlled(edits)), n_members))
    unsafe = safe - 1 if reach.design == "partition" else np.full(n_samples, place - 1)
    while len(unsettled := np.flatnonzero(safe - unsafe > 1)):
        tried = (safe + unsafe)[unsettled] // 2
        below = outputs[unsettled] <= rising[unsettled, tried, None]
        holds = reach.safe_edits(below.view(np.uint8), below.sum(axis=1) - place, effort) >= edits
        safe[unsettled[holds]], unsafe[unsettled[~holds]] = tried[holds], tried[~holds]
    return rising[np.arange(n_samples), safe]
