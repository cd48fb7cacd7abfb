import numpy as np

def score_members(
    cells: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    kinds: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    tree_starts: np.ndarray,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    leaf_starts: np.ndarray,
    leaf_lines: np.ndarray,
    leaf_values: np.ndarray,
    features: np.ndarray,
    scores: np.ndarray,
) -> None: ...
