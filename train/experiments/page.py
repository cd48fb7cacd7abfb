"""The page of results: its text, tables and figures, and the note on what made each table."""

import platform
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from joblib import cpu_count
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fastcert.files.atomic import atomic_path
from train.experiments.cells import NAMES
from train.experiments.ensembles import Ensemble, Store
from train.experiments.panels import legend_entries

NETWORKS = {"small": "small network", "nin": "Network-in-Network"}


class Page:
    def __init__(self, path: Path, store: Store) -> None:
        self.path, self.store = path, store
        self.blocks: list[str] = []

    def text(self, *paragraphs: str) -> None:
        """Add blocks of Markdown, wrapping those that are prose."""
        self.blocks += [
            text if text[0] in "#|`!" else textwrap.fill(text, 110, break_on_hyphens=False)
            for text in paragraphs
        ]

    def table(
        self, columns: Sequence[str], rows: Iterable[Sequence[Any]], ensembles: Iterable[Ensemble]
    ) -> None:
        lines = [columns, ["---"] + ["--:"] * (len(columns) - 1), *rows]
        made = "; ".join(dict.fromkeys(map(self._origin, ensembles)))
        self.text(
            "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), f"*{made}. {self._hardware()}.*"
        )

    @contextmanager
    def figure(self, name: str, caption: str, rows: int, columns: int) -> Iterator[list[Axes]]:
        """Yield the panels to draw in. They share the first one's legend, moved clear of the curves."""
        figure = Figure((3.4 * columns + 1.8, 3.0 * rows), layout="constrained")
        axes = list(figure.subplots(rows, columns, squeeze=False).flat)
        yield axes
        figure.legend(*legend_entries(axes[0]), loc="outside right center", frameon=False)
        for legend in filter(None, (ax.get_legend() for ax in axes)):
            legend.remove()
        target = self.path.parent / "figures" / f"results-{name}.png"
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(target) as path:
            figure.savefig(path, dpi=110)
        self.text(f"![{caption}](figures/{target.name})")

    def write(self) -> None:
        with atomic_path(self.path) as path:
            path.write_text("\n\n".join(self.blocks) + "\n", encoding="utf-8")

    def _origin(self, ensemble: Ensemble) -> str:
        name, source = ensemble.dataset, self.store.sources[ensemble.dataset]
        member = (
            "decision trees" if name == "bank" else NETWORKS["nin" if ensemble.trial else self.store.network]
        )
        return f"{NAMES[name]} ({_copy(source)}, digest {self.store.digests[name]}), {member}"

    def _hardware(self) -> str:
        info = Path("/proc/cpuinfo")
        models = (
            [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
        )
        processor = models[0].partition(":")[2].strip() if models else platform.machine()
        gpu = "no GPU" if self.store.device == "cpu" else torch.cuda.get_device_name(self.store.device)
        return f"{processor}, {cpu_count()} cores, {gpu}"


def _copy(source: Path | None) -> str:
    if source is None:
        return "torchvision's copy"
    if not source.is_dir():
        return f"local {source.suffix}"
    image = next(source.glob("train/*/*"), None)
    return "IDX files" if image is None else f"{image.suffix} files"
