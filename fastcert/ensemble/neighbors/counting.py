"""Count near rows at the speed of a matrix product, with no count left to its rounding."""

import numpy as np

from fastcert._kernels.directions import count_near
from fastcert._runtime.chunks import chunks

_BLOCK_ROWS, _BLOCK_SAMPLES = 2048, 1024
# Twice what storing two unit vectors in float32 can take from their cosine, so that a row that lies exactly
# on the threshold is near.
_STORAGE = 2.0**-22


def count(
    rows: np.ndarray, labels: np.ndarray, n_classes: int, samples: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """(samples, classes) int32: how many rows have a cosine with each sample that reaches its threshold.

    `rows` and `samples` come from `directions`, and `labels` are int32.
    """
    counts = np.empty((len(samples), n_classes), np.int32)
    # Twice the largest error of a float32 product of unit vectors, summed in any order.
    doubt = (rows.shape[1] + 2) * 2.0**-23
    for block in chunks(len(samples), _BLOCK_SAMPLES):
        some, least = samples[block], thresholds[block] - _STORAGE
        low, high = (least - doubt).astype(np.float32), (least + doubt).astype(np.float32)
        found = np.zeros((n_classes, len(some)), np.int32)
        for part in chunks(len(rows), _BLOCK_ROWS):
            count_near(rows[part] @ some.T, rows[part], labels[part], some, least, low, high, found)
        counts[block] = found.T
    return counts
