import numpy as np

def gains_of(gain: np.ndarray, lines: np.ndarray, shares: np.ndarray, out: np.ndarray) -> None:
    """`out = gain[lines] @ shares`, in int32."""

def add_lines(gain: np.ndarray, lines: np.ndarray, pulls: np.ndarray, out: np.ndarray) -> None:
    """`out += pulls @ gain[lines]`. The sum of any four terms must fit in int16."""
