import numpy as np

TILE_ROWS: int

def tally(votes: np.ndarray, scratch: np.ndarray, counts: np.ndarray) -> None:
    """Write each row's counts to its row of `counts`, which is zero and wider than the largest vote.

    `scratch` is zero, with `TILE_ROWS` columns and five more rows than the largest vote.
    """

def top_two(
    votes: np.ndarray, scratch: np.ndarray, abstain: int, void_votes: int, out: np.ndarray, start: int
) -> None:
    """From column `start` on, in four lines: each winner, its votes, the runner-up and its votes.

    Ties go to the smaller class. The class `abstain` is passed over, and class 0 loses `void_votes`.
    """
