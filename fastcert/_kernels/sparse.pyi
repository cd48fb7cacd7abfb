import numpy as np

def choose_parents(gain: np.ndarray, starts: np.ndarray, spread: np.ndarray, back: np.ndarray) -> None:
    """Link each constraint to the one of its sample, `back` before it, that it correlates with most.

    `back` comes zeroed and stays 0 at a sample's first constraint. `spread` is scratch space.
    """

def count_entries(
    gain: np.ndarray, back: np.ndarray, top: np.ndarray, relative: np.ndarray, sizes: np.ndarray
) -> None:
    """Choose each constraint's sparser form: relative to its parent or to its top gain. Write its size."""

def fill_entries(
    gain: np.ndarray,
    back: np.ndarray,
    top: np.ndarray,
    relative: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write the non-zero entries that `count_entries` counted. Both outputs need one entry to spare."""
