import numpy as np

def vote_gains(votes: np.ndarray, names: np.ndarray, gain: np.ndarray) -> None:
    """Write each member's gain for the rows named (sample, leader, rival, ally).

    A vote for the leader gains 2, or 3 if there is an ally; one for the rival or the ally, 0; any other, 1.
    """

def mark_dominated(
    gain: np.ndarray,
    need: np.ndarray,
    clause_starts: np.ndarray,
    sample: np.ndarray,
    controlled: int,
    dominated: np.ndarray,
) -> None:
    """Mark the clauses that imply an earlier, unmarked, one-row clause of the same sample."""

def mark_maximal(starts: np.ndarray, members: np.ndarray, holders: np.ndarray, maximal: np.ndarray) -> None:
    """Mark the sets that lie in no other. They come distinct, in CSR form, the largest first.

    `holders` is zeroed scratch space, (words, members), with a bit for every set above the smallest size.
    """
