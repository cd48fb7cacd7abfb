import gzip
import struct

import numpy as np
import pytest
from PIL import Image

from train import datasets

RNG = np.random.default_rng(0)
GREY = [RNG.integers(256, size=(4, 6, 7), dtype=np.uint8), np.uint8([0, 0, 1, 2])]
GREY += [RNG.integers(256, size=(2, 6, 7), dtype=np.uint8), np.uint8([0, 2])]


def write_idx(folder, suffix=""):
    names = "train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1"
    for name, array in zip(names, GREY, strict=True):
        data = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()
        (folder / f"{name}-ubyte{suffix}").write_bytes(gzip.compress(data) if suffix else data)
    return folder


def write_npz(folder, arrays=GREY):
    np.savez(folder / "data.npz", **dict(zip(datasets.Split._fields, arrays, strict=False)))
    return folder / "data.npz"


def write_images(folder, arrays=GREY):
    for part, images, labels in [("train", *arrays[:2]), ("test", *arrays[2:])]:
        for index, (image, label) in enumerate(zip(images, labels, strict=True)):
            (folder / part / "abc"[label]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / part / "abc"[label] / f"{index}.png")
    (folder / "train/a/Thumbs.db").touch()
    return folder


def assert_is_grey(split):
    for read, written in zip(split, GREY, strict=True):
        assert np.array_equal(read, written[:, None] if written.ndim == 3 else written)


@pytest.mark.parametrize(
    "write", [write_idx, lambda folder: write_idx(folder, ".gz"), write_npz, write_images]
)
def test_every_local_form_gives_the_same_arrays(tmp_path, write):
    assert_is_grey(datasets.load("mnist", write(tmp_path)))


def test_torchvision_gives_the_same_arrays(tmp_path):
    pytest.importorskip("torchvision")
    (tmp_path / "MNIST/raw").mkdir(parents=True)
    write_idx(tmp_path / "MNIST/raw")
    assert_is_grey(datasets.load("mnist", downloads=tmp_path))


@pytest.mark.parametrize("write", [write_npz, write_images])
def test_colour_images_come_channels_first(tmp_path, write):
    colour = RNG.integers(256, size=(4, 6, 7, 3), dtype=np.uint8)
    split = datasets.load("cifar10", write(tmp_path, [colour, GREY[1]] * 2))
    assert np.array_equal(split.x_test, colour.transpose(0, 3, 1, 2))


def test_bad_copies_are_refused(tmp_path):
    with pytest.raises(ValueError, match="neither a train folder nor the IDX file"):
        datasets.load("mnist", tmp_path)
    with pytest.raises(ValueError, match="lacks x_test, y_test"):
        datasets.load("mnist", write_npz(tmp_path, GREY[:2]))
    with pytest.raises(ValueError, match="bytes"):
        datasets.load("mnist", write_npz(tmp_path, [array / 255 for array in GREY]))
    cut = write_idx(tmp_path) / "t10k-images-idx3-ubyte"
    cut.write_bytes(cut.read_bytes()[:-1])
    with pytest.raises(ValueError, match="cut short"):
        datasets.load("mnist", tmp_path)
