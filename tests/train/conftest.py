import numpy as np
import pytest


@pytest.fixture
def images(tmp_path):
    """An .npz of ten classes that are easy to learn: each is a shade of grey, with noise."""
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=660)
    pixels = (rng.integers(20, size=(660, 12, 12)) + 25 * labels[:, None, None]).astype(np.uint8)
    path = tmp_path / "images.npz"
    np.savez(path, x_train=pixels[:600], y_train=labels[:600], x_test=pixels[600:], y_test=labels[600:])
    return path
