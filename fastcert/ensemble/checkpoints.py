"""Members' ballots on disk, so that a run that was killed goes on where it stopped.

A checkpoint is `member-FIRST-RUN.npz`. Version 2 holds one stack: `version`, `run` (the fingerprint), `trial`
(a digest of a trial fit's scores on the test rows), and `ballots` (samples by members, or ranks).
Version 1 holds one member: `version`, `run` and `ballot`. Neither holds a
model, so nothing is ever unpickled.
"""

import io
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib
import numpy as np
import sklearn
from filelock import FileLock, Timeout

from fastcert.ensemble.banks import Poll
from fastcert.ensemble.data import Data
from fastcert.ensemble.failures import attempt
from fastcert.ensemble.generators import borrowed_process
from fastcert.ensemble.learners.models import outputs
from fastcert.ensemble.training import Training
from fastcert.files.arrays import read_npz

VERSION = 2
# Part of every fingerprint. Change it only to disown all older checkpoints.
_FIRST_RELEASE = "0.1.0"


@contextmanager
def claim(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Keep other runs from writing `path`, and yield the folder for its checkpoints.

    The system releases the lock when a process dies, so a killed run blocks nothing.
    """
    folder = Path(f"{path}.partial")
    # Beside the file itself, so that two names for it share one lock.
    lock = Path(path).resolve().with_name(f".{Path(path).resolve().name}.lock")
    try:
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another run is writing {path}; wait for it, or choose another output") from None
    with held:
        try:
            yield folder
        finally:
            with suppress(OSError):
                lock.unlink()
            with suppress(OSError):
                folder.rmdir()


class Checkpoints:
    """The saved members of one run. Those of any other run are neither read nor removed."""

    def __init__(self, folder: Path, training: Training, X_test: Data, aggregation: str) -> None:
        self.folder, self.training, self.X_test = folder, training, X_test
        self.ranked = aggregation == "runoff"
        self._run_v1, self._trial = _fingerprints(training, X_test, aggregation)
        self._run = f"{self._run_v1}{'open' if training.classes.open else 'declared'}"

    def save(self, stack: range, poll: Poll) -> None:
        """Nothing is synced: the archive's checksums show a file that a crash cut short."""
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"member-{stack[0]}-{self._run}.npz"
        np.savez(path, version=VERSION, run=self._run, trial=self._trial, ballots=poll.ballots)

    def load(self) -> dict[range, Poll]:
        """The stacks that need no training. One is fitted again: if its votes changed, none is kept."""
        found = {}
        for stack in self.training.stacks if self.folder.is_dir() else ():
            for read in (self._read_v1, self._read):
                with suppress(ValueError, OSError):
                    found[stack] = read(stack)
        learners = set(self.training.learners)
        for stack in [stack for stack in found if not learners.isdisjoint(stack)][:1]:
            with borrowed_process():
                subsets = [self.training.subset(member) for member in stack]
                bank = self.training.learner.fit_stack(subsets, self.training.classes)
                same = np.array_equal(
                    bank.votes(self.X_test, ranked=self.ranked).ballots, found[stack].ballots, equal_nan=True
                )
            if not same:
                self.clear()
                return {}
        return found

    def clear(self) -> None:
        for run in (self._run, self._run_v1):
            for path in self.folder.glob(f"member-*-{run}.npz"):
                path.unlink()

    def _read(self, stack: range) -> Poll:
        path = self._checked(stack[0], self._run, VERSION)
        ballots = read_npz(path, "ballots")
        if read_npz(path, "trial") != self._trial or ballots.shape[1] != len(stack):
            raise ValueError("the member's code has changed")
        return Poll(ballots)

    def _read_v1(self, stack: range) -> Poll:
        """Version 1 took every class list for a declared one."""
        ballots, classes = [], self.training.classes
        for member in stack:
            ballot = read_npz(self._checked(member, self._run_v1, 1), "ballot")
            if classes.open:
                seen = np.unique(self.training.labels[self.training.rows[member]])
                if self.ranked:
                    order = ballot[:, seen].argsort(axis=1).argsort(axis=1)
                    ballot = np.zeros(ballot.shape, classes.dtype)
                    ballot[:, seen] = order + 1
                else:
                    ballot = np.where(np.isin(ballot, seen), ballot.astype(classes.dtype), len(classes))
            ballots.append(ballot)
        return Poll(np.stack(ballots, axis=1))

    def _checked(self, member: int, run: str, version: int) -> Path:
        path = self.folder / f"member-{member}-{run}.npz"
        if not path.exists() or read_npz(path, "version") != version or read_npz(path, "run") != run:
            raise ValueError("there is no such checkpoint")
        return path


def _fingerprints(training: Training, X_test: Data, aggregation: str) -> tuple[str, str]:
    """Digests of what a run's ballots depend on, and of how a trial fit scores the test rows."""
    learner, settings = training.learner, io.BytesIO()
    _SettingsPickler(settings).dump(learner.settings())
    largest = training.subset(int(np.argmax(list(map(len, training.rows)))))
    with borrowed_process():
        bank = learner.quick().fit_stack([largest], training.classes)
        trial = attempt(largest.member, largest.seed, lambda: outputs(bank[0], largest.X))
        (on_test,) = bank.digests(X_test)
    data: tuple[Any, ...] = training.X, training.labels, training.classes.names, X_test
    if training.keys is not None:  # Without keys, the fingerprint stays what it was in older checkpoints.
        data += (training.keys,)
    if training.member_seed is not None:
        data += (int(training.member_seed),)
    code = _FIRST_RELEASE, sklearn.__version__, learner.stamp(trial)
    return joblib.hash((settings.getvalue(), training.design, aggregation, data, code), "sha1", True), on_test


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
