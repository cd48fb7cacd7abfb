"""Time whole processes against the number of members, beside another install of fastcert.

python -m bench.scale --plot scale.png                            # generated ensembles
python -m bench.scale a.npz:300 b.npz:800 --other OLD/bin/fastcert   # any votes, at these budgets
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from matplotlib.figure import Figure
from tabulate import tabulate

from tests.ensembles import lifelike_votes

THIS = [sys.executable, "-c", "from fastcert.cli import main; main()"]


class Run(NamedTuple):
    install: str
    members: int
    r: int
    gain: int
    """Certified past sample-wise."""
    gap: int
    """From sample-wise to this install's own attack."""
    seconds: float
    gigabytes: float
    proof_megabytes: float
    check_seconds: float


def timed(command: list[str], **options) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a process, which must succeed."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise click.ClickException(f"{' '.join(command)} exited with {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def run(install: str, votes: Path, r: int, options: list[str], folder: Path) -> Run:
    saved, command, where = folder / "result.json", THIS, {}
    if install != "this":
        # The other install must not import this checkout.
        command, where = [install], {"cwd": folder, "env": os.environ | {"PYTHONPATH": ""}}
    seconds, gigabytes = timed(
        [*command, "bound", str(votes), "--r", str(r), "-o", str(saved), *options], **where
    )
    result = json.loads(saved.read_text())
    (found,) = result["results"]
    check_seconds, _ = timed([*command, "verify", str(saved), str(votes)], **where)
    gain, gap = (found[end] - found["samplewise"] for end in ("lower", "upper"))
    return Run(
        install,
        result["n_members"],
        r,
        gain,
        gap,
        seconds,
        gigabytes,
        saved.stat().st_size / 1e6,
        check_seconds,
    )


def generated(sizes: list[int], folder: Path) -> Iterator[tuple[Path, int]]:
    """5,000 samples of five classes, at a budget of a tenth of the members."""
    for n_members in sizes:
        np.savez(path := folder / f"{n_members}.npz", votes=lifelike_votes(0, 5000, n_members, 5)[0])
        yield path, n_members // 10


def plot(runs: list[Run], path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    times, gains = figure.subplots(1, 2, sharex=True)
    for install in dict.fromkeys(run.install for run in runs):
        own = sorted((run for run in runs if run.install == install), key=lambda run: run.members)
        members, label = (
            [run.members for run in own],
            "this version" if install == "this" else "the other install",
        )
        times.loglog(members, [run.seconds for run in own], "o-", label=label)
        gains.plot(members, [run.gain for run in own], "o-")
    times.set(xlabel="Members", ylabel="Seconds, whole process")
    gains.set(xlabel="Members", ylabel="Certified past sample-wise")
    times.legend()
    figure.savefig(path, dpi=120)


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, metavar="[FILE:R]...")
@click.option(
    "--members", default="1250,2500,5000,10000,20000", help="The sizes to generate if no file is given."
)
@click.option("--other", type=click.Path(exists=True, resolve_path=True), help="Another `fastcert` program.")
@click.option("--time-limit", help="Passed on to both.")
@click.option("--plot", "figure", type=click.Path(path_type=Path))
def main(
    cases: tuple[str, ...], members: str, other: str | None, time_limit: str | None, figure: Path | None
) -> None:
    options, runs = ["--time-limit", time_limit] if time_limit else [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        given = [(Path(file).resolve(), int(r)) for file, r in (case.rsplit(":", 1) for case in cases)]
        for votes, r in given or generated([int(size) for size in members.split(",")], folder):
            runs += [run(install, votes, r, options, folder) for install in filter(None, ("this", other))]
    click.echo(tabulate(runs, [name.replace("_", " ") for name in Run._fields], "github", floatfmt=".1f"))
    if figure:
        plot(runs, figure)


if __name__ == "__main__":
    main()
