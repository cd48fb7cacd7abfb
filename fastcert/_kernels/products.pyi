import numpy as np

TABLES: int
"""The bytes of a line that are looked up in one pass. Their tables fit the second-level cache."""

def encode(padded: np.ndarray, first: int, codes: np.ndarray, base: int, digits: int) -> None:
    """Write `codes[pass, line, table]` for some lines, from `first` on, which are padded to whole passes."""

def multiply(
    codes: np.ndarray,
    base: int,
    digits: int,
    lines: np.ndarray,
    x: np.ndarray,
    part: int,
    out: np.ndarray,
    tables: np.ndarray,
    transposed: bool = False,
) -> None:
    """`out[lines] = matrix[lines] @ x`, or `out = matrix[lines].T @ x[lines]`, for one `part` of the columns.

    `tables` is scratch space: a vector for each of the 256 codes of each table, and one for each line.
    """
