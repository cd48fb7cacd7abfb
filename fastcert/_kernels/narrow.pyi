import numpy as np

def narrow(values: np.ndarray, out: np.ndarray) -> bool:
    """Copy unsigned `values` to `out`, of uint8 or uint16. Stops and returns False if one does not fit."""
