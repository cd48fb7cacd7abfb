import numpy as np

TERM_BYTES: int
"""The scratch space for each constraint of a sample."""

def expected_flips(
    chosen: np.ndarray,
    slack: np.ndarray,
    gradient: np.ndarray,
    scratch: np.ndarray,
    starts: np.ndarray,
    weight: np.ndarray,
    back: np.ndarray,
    base: np.ndarray,
    has_rlt: np.ndarray,
    extra: np.ndarray,
    slope: np.ndarray,
    correlation: np.ndarray,
    blend: np.ndarray,
    response: np.ndarray,
    value: np.ndarray,
) -> float:
    """Bound the weight of the chosen samples that flips, given a vector of moments for each `slack` U.

    `gradient` gets the derivative in the slacks, for the samples that are not given up. The arrays after
    `scratch` are those of `bounds.moment.search.majorants`.
    """
