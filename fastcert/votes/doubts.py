"""Signs that an array is not what it was read as."""

import numpy as np

_PROBES = np.outer(np.sqrt([2, 3, 5, 7]), np.arange(1024)) % 1
"""Fixed, evenly scattered fractions, which pick the pairs of votes that show which axis is which."""


class TransposedWarning(UserWarning):
    """The votes look like (members, samples)."""


def looks_transposed(votes: np.ndarray) -> bool:
    """Whether very many columns outnumber the rows, or votes agree more down columns than along rows."""
    n_rows, n_columns = votes.shape
    if n_rows < 3 or n_columns < 100:
        return False
    if n_columns > max(1000, n_rows):
        return True
    row, column = (_PROBES[:2] * [[n_rows], [n_columns]]).astype(int)
    row_step, column_step = (1 + _PROBES[2:] * [[n_rows - 1], [n_columns - 1]]).astype(int)
    probed = votes[row, column]
    along = np.count_nonzero(probed != votes[row, (column + column_step) % n_columns])
    down = np.count_nonzero(probed != votes[(row + row_step) % n_rows, column])
    return bool(along > 1.25 * down and along - down > 5 * np.sqrt(along + down))
