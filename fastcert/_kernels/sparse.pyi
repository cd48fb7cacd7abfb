import numpy as np

def choose_parents(gain: np.ndarray, starts: np.ndarray, spread: np.ndarray, back: np.ndarray) -> None:
    """Link each row to the earlier row of its sample that it correlates with most, `back` rows before it.

    `back` comes zeroed and stays 0 at a sample's first row. `spread` is scratch space.
    """

def count_entries(
    gain: np.ndarray, back: np.ndarray, top: np.ndarray, relative: np.ndarray, sizes: np.ndarray
) -> None:
    """Choose each row's sparser form: relative to its parent or to its top gain. Write its size."""

def fill_entries(
    gain: np.ndarray,
    back: np.ndarray,
    top: np.ndarray,
    relative: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write the non-zero entries that `count_entries` counted. Both outputs need one entry to spare."""
