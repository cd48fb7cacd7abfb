"""Products by table look-ups, against NumPy's."""

import numpy as np
import pytest

from fastcert.bounds.moment.search.gains import Gains


@pytest.mark.parametrize("n_values", [2, 3, 4, 50])
@pytest.mark.parametrize("n_variables", [2, 40, 133])
def test_products_agree_with_numpy(n_values, n_variables):
    random, lines = np.random.default_rng(0), np.array([0, 3, 4, 8])
    gain = random.integers(0, n_values, (9, n_variables), np.uint8)
    x, y = (random.integers(-9, 9, (n, 64)).astype(np.float32) for n in (n_variables, 9))
    gains, forward, backward = Gains(gain), np.zeros_like(y), np.ones_like(x)
    for part in range(2):
        gains.multiply(lines, x, part, forward)
        for half in range(2):
            gains.multiply_transposed(lines, y, part, half, backward)
    assert np.array_equal(forward[lines], gain[lines] @ x)
    assert not np.delete(forward, lines, axis=0).any()
    assert np.array_equal(backward, gain[lines].T @ y[lines])
