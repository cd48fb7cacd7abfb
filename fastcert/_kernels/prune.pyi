import numpy as np

def vote_gains(votes: np.ndarray, names: np.ndarray, gain: np.ndarray) -> None:
    """Write each member's gain for the constraints named (sample, leader, rival, ally).

    A vote for the leader gains 2, or 3 if there is an ally; one for the rival or the ally, 0; any other, 1.
    """

def mark_dominated(
    gain: np.ndarray,
    rhs: np.ndarray,
    clause_starts: np.ndarray,
    sample: np.ndarray,
    controlled: int,
    dominated: np.ndarray,
) -> None:
    """Mark the clauses that imply an earlier, unmarked, one-constraint clause of the same sample."""

def mark_maximal(
    starts: np.ndarray, members: np.ndarray, holders: np.ndarray, n_kept: int, maximal: np.ndarray
) -> int:
    """Mark the sets that lie in no earlier one. They come in CSR form, the largest first.

    `holders` has, for each member, a multiple of 16 words with a bit for each of the `n_kept` sets marked by
    earlier calls. Sets past its room are marked but not remembered. Return how many are remembered now.
    """

def choose_parents(gain: np.ndarray, starts: np.ndarray, spread: np.ndarray, back: np.ndarray) -> None:
    """Write how far back each constraint's parent is: the one of its sample that it most resembles."""
