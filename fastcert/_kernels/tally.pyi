import numpy as np

def tally(votes: np.ndarray, counts: np.ndarray) -> None:
    """Add each row's votes to its row of `counts`, which must be five wider than the largest vote."""

def top_two(votes: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    """In four lines: each winner, its votes, the runner-up and its votes. Ties go to the smaller class.

    `counts` is zeroed scratch space, five longer than the largest value of the votes' type.
    """
