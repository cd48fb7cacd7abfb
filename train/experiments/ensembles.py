"""Every ensemble that the experiments use, and the folder that keeps their votes between runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fastcert.ensemble.classifier import CertifiedBaggingClassifier
from fastcert.ensemble.hashing import row_keys
from fastcert.ensemble.pytorch import TorchLearner
from fastcert.ensemble.sources.holdout import held_out
from fastcert.ensemble.tables import Schema, table_member
from fastcert.ensemble.tables.lines import read_table
from train import datasets, recipes


@dataclass(frozen=True)
class Ensemble:
    dataset: str
    n_members: int
    design: str = "partition"
    share: float | None = None
    depth: int | None = None
    """The greatest depth of a tree, on Bank Marketing."""
    trial: bool = False
    """A short run of Network-in-Network, which votes on `TRIAL_SAMPLES` test samples only."""


TRIAL_STEPS, TRIAL_SAMPLES = 60, 1000
MEMBER_COUNTS = {"mnist": (250, 500, 1000), "cifar10": (50, 100, 200)}

RUNOFF = [Ensemble("fashion-mnist", size) for size in (50, 250)]
MAIN = {
    Ensemble(name, size): Ensemble(name, size, "bootstrap", 1 / size)
    for name, sizes in MEMBER_COUNTS.items()
    for size in sizes
}
"""Each partition, with the bootstrap of the same member count and subset size that SBag needs."""
OVERLAP = {
    Ensemble(name, size, "hash", share): Ensemble(name, size, "bootstrap", share)
    for name, size, share in [("bank", 60, 0.05), ("bank", 300, 0.01), ("fashion-mnist", 100, 0.02)]
}
SIZES = [Ensemble("fashion-mnist", size) for size in (20, 50, 100, 250, 500)]
DIVERSITY = [Ensemble("bank", 100, depth=depth) for depth in (1, 2, 4, None)]
TRIALS = [Ensemble(name, 3, "hash", 1 / sizes[0], trial=True) for name, sizes in MEMBER_COUNTS.items()]
ALL = list(
    dict.fromkeys([*RUNOFF, *MAIN, *MAIN.values(), *OVERLAP, *OVERLAP.values(), *SIZES, *DIVERSITY, *TRIALS])
)


def spread(total: int, count: int | None) -> slice:
    """`count` evenly spaced test samples, or all. Not the first few: some copies are sorted by class."""
    step = max(1, total // (count or total))
    return slice(0, (count or total) * step, step)


class Store:
    """Trains an ensemble the first time that it is asked for, under a name made of its data and settings."""

    def __init__(
        self, folder: Path, sources: Mapping[str, Path | None], network: str, device: str, n_jobs: int
    ) -> None:
        self.folder, self.sources, self.network, self.device = folder, sources, network, device
        self.n_jobs = n_jobs
        self.splits = {name: self._load(name, source) for name, source in sources.items()}
        self.digests = {name: joblib.hash(tuple(split))[:8] for name, split in self.splits.items()}

    def votes(self, ensemble: Ensemble) -> Path:
        member = self.member(ensemble)
        layers = repr(member.factory()) if isinstance(member, TorchLearner) else None
        ranked = ensemble in RUNOFF
        key = joblib.hash((repr(ensemble), member, layers, ranked, self.digests[ensemble.dataset]))[:8]
        path = self.folder / f"{ensemble.dataset}-{ensemble.design}-{ensemble.n_members}-{key}.npz"
        if not path.exists():
            X, y, X_test, y_test = self.splits[ensemble.dataset]
            tested = spread(len(y_test), TRIAL_SAMPLES if ensemble.trial else None)
            CertifiedBaggingClassifier(
                member,
                ensemble.n_members,
                design=ensemble.design,
                max_samples=ensemble.share,
                aggregation="runoff" if ranked else "plurality",
                n_jobs=self.n_jobs,
                verbose=True,
            ).train_to_file(path, X, y, X_test[tested], y_test[tested])
        return path

    def member(self, ensemble: Ensemble) -> Any:
        if ensemble.dataset == "bank":
            return table_member("tree").set_params(decisiontreeclassifier__max_depth=ensemble.depth)
        return recipes.learner(
            "nin" if ensemble.trial else self.network,
            ensemble.dataset,
            self.splits[ensemble.dataset][0].shape[1:],
            ensemble.share or 1 / ensemble.n_members,
            steps=TRIAL_STEPS if ensemble.trial else None,
            device=self.device,
        )

    def _load(self, name: str, source: Path | None) -> tuple[Any, np.ndarray, Any, np.ndarray]:
        if name != "bank":
            return datasets.load(name, source, self.folder)
        assert source is not None
        # In the file's order, on which the rows' keys and so the published figures depend.
        features = tuple(column for column in read_table(source, ["y"]).names if column != "y")
        rows = Schema(features, "y").read(source)
        X, y, test = rows.X, np.asarray(rows.labels, str), held_out(row_keys(rows.X))
        return X[~test], y[~test], X[test], y[test]
