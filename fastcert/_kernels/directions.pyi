import numpy as np

def unit_rows(rows: np.ndarray, out: np.ndarray) -> None: ...
def best_labels(
    scores: np.ndarray,
    offsets: np.ndarray,
    labels: np.ndarray,
    starts: np.ndarray,
    best: np.ndarray,
    winners: np.ndarray,
) -> None: ...
def count_near(
    rough: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    samples: np.ndarray,
    thresholds: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    counts: np.ndarray,
) -> None: ...
