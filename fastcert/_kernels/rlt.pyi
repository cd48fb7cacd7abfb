import numpy as np

def expand(
    joint: np.ndarray,
    flips: np.ndarray,
    means: np.ndarray,
    strength: np.ndarray,
    off_flip: np.ndarray,
    at_zero: np.ndarray,
) -> None:
    """From the `joint` mean of each sample's flip and each variable, make the functions a(x) and b(x).

    `joint` is overwritten with the slopes of a - b. `off_flip` gets those of b, and `at_zero` a(0) and b(0).
    """
