import numpy as np

def tally(votes: np.ndarray, counts: np.ndarray) -> None:
    """Add each row's votes to its row of `counts`, which must be five wider than the largest vote."""

def top_two(votes: np.ndarray, counts: np.ndarray, abstain: int, void_votes: int, out: np.ndarray) -> None:
    """In four lines: each winner, its votes, the runner-up and its votes. Ties go to the smaller class.

    The class `abstain` is passed over, and class 0 loses `void_votes`.
    `counts` is zeroed scratch space, five longer than the largest value of the votes' type.
    """
