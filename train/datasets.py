"""Image data sets, through torchvision or from a local copy."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastcert.ensemble.images import read_image
from fastcert.ensemble.sources.folders import FolderSchema
from fastcert.files.arrays import npz_keys, read_npz
from fastcert.files.text import naming

TORCHVISION_NAMES = {"mnist": "MNIST", "fashion-mnist": "FashionMNIST", "cifar10": "CIFAR10"}
_IDX_FILES = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")


class Split(NamedTuple):
    """Images are bytes, of shape (samples, channels, height, width). Labels are class indices."""

    x_train: np.ndarray
    y_train: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def load(name: str, source: Path | None = None, downloads: Path = Path("runs/data")) -> Split:
    """Read `source`: an .npz, a folder of IDX files, or `train/CLASS/*` and `test/CLASS/*` images.

    Without a source, torchvision fetches the data set `name` into `downloads`.
    """
    if source is None:
        arrays = _through_torchvision(name, downloads)
    elif not source.is_dir():
        arrays = _from_npz(source)
    elif (source / "train").is_dir():
        arrays = _from_images(source)
    else:
        arrays = [_read_idx(source, stem) for stem in _IDX_FILES]
    x_train, y_train, x_test, y_test = arrays
    return Split(_channels_first(x_train), y_train.ravel(), _channels_first(x_test), y_test.ravel())


def _channels_first(images: np.ndarray) -> np.ndarray:
    if images.dtype != np.uint8 or images.ndim not in (3, 4):
        raise ValueError(
            f"images must be a stack of bytes (uint8), not {images.dtype} of shape {images.shape}"
        )
    if images.ndim == 3:
        return images[:, None]
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2) if images.shape[3] <= 4 else images)


def _through_torchvision(name: str, downloads: Path) -> list[np.ndarray]:
    try:
        from torchvision import datasets
    except ImportError as error:
        raise ValueError("give a local copy of the data, or install torchvision to fetch it") from error
    fetch = getattr(datasets, TORCHVISION_NAMES[name])
    parts = [fetch(downloads, train=train, download=True) for train in (True, False)]
    return [np.asarray(array) for part in parts for array in (part.data, part.targets)]


def _from_npz(path: Path) -> list[np.ndarray]:
    if missing := [key for key in Split._fields if key not in npz_keys(path)]:
        raise ValueError(f"{path} lacks {', '.join(missing)}")
    return [read_npz(path, key) for key in Split._fields]


def _read_idx(folder: Path, stem: str) -> np.ndarray:
    path = min(folder.glob(f"{stem.replace('-idx', '?idx')}-ubyte*"), default=None)
    if path is None:
        raise ValueError(f"{folder} has neither a train folder nor the IDX file {stem}-ubyte")
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
        return np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (EOFError, IndexError, ValueError) as error:
        raise ValueError(f"{path} is cut short, or not an IDX file of bytes") from error


def _from_images(folder: Path) -> list[np.ndarray]:
    """Classes are numbered by the sorted names of their folders."""
    parts = [FolderSchema().read(folder / name) for name in ("train", "test")]
    if any(part.labels is None for part in parts):
        raise ValueError(f"{folder} must hold train/CLASS/IMAGE and test/CLASS/IMAGE files")
    labels = [np.asarray(part.labels) for part in parts]
    classes = np.unique(np.concatenate(labels))
    images = [np.stack(list(map(_read_image, part.X))) for part in parts]
    if all((stack == stack[..., :1]).all() for stack in images):
        images = [stack[..., 0] for stack in images]
    return [array for x, y in zip(images, labels, strict=True) for array in (x, np.searchsorted(classes, y))]


def _read_image(path: str) -> np.ndarray:
    with naming(Path(path)):
        return np.asarray(read_image(path))
