"""Members' ballots on disk, so that a run that was killed goes on where it stopped.

A checkpoint is an .npz of `version`, `run` (the fingerprint) and `ballot`. It holds no model, so nothing is
ever unpickled.
"""

import io
import pickle
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib
import numpy as np
import sklearn

import fastcert
from fastcert.ensemble.data import Data
from fastcert.ensemble.training import Training
from fastcert.files.atomic import atomic_path
from fastcert.files.npz import read_npz

VERSION = 1


class Checkpoints:
    """The saved members of the run with fingerprint `run`. Those of any other run are never read."""

    def __init__(self, folder: str | Path, run: str) -> None:
        self.folder, self.run = Path(folder), run

    def save(self, member: int, ballot: np.ndarray) -> None:
        self.folder.mkdir(exist_ok=True)
        with atomic_path(self.folder / f"member-{member}-{self.run}.npz") as path:
            np.savez(path, version=VERSION, run=self.run, ballot=ballot)

    def load(self) -> dict[int, np.ndarray]:
        """Ballots by member. A damaged file is left out, so that its member is trained again."""
        ballots = {}
        for path in self.folder.glob(f"member-*-{self.run}.npz"):
            with suppress(ValueError):
                if read_npz(path, "version") == VERSION and read_npz(path, "run") == self.run:
                    ballots[int(path.name.split("-")[1])] = read_npz(path, "ballot")
        return ballots

    def clear(self) -> None:
        """Remove the checkpoints, stale and half-written ones too, and the folder if that empties it."""
        for path in [*self.folder.glob("member-*-*.npz"), *self.folder.glob(".partial-*.npz")]:
            path.unlink()
        with suppress(OSError):
            self.folder.rmdir()


def fingerprint(training: Training, X_test: Data, aggregation: str) -> str:
    """A digest of the data, the settings and the code that a run's ballots depend on."""
    settings = io.BytesIO()
    _SettingsPickler(settings).dump(training.learner)
    data = training.X, training.labels, training.classes, X_test
    code = fastcert.__version__, sklearn.__version__, training.probe()
    return joblib.hash((settings.getvalue(), training.design, aggregation, data, code), "sha1", True)


class _SettingsPickler(pickle.Pickler):
    """Takes lambdas and local classes, and describes a function by what it does as well as by its name."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True  # No memo: whether two equal strings are one object differs from run to run.

    def persistent_id(self, obj: Any) -> str | None:
        if isinstance(obj, FunctionType):
            literals = [value for value in obj.__code__.co_consts if isinstance(value, int | float | str)]
            return f"{obj.__qualname__} {obj.__code__.co_code.hex()} {obj.__code__.co_names} {literals}"
        return obj.__qualname__ if isinstance(obj, type) else None
