"""Compare fastcert, in one run, with the paper's way: the binary program, whole and in blocks of 50 samples.

python -m bench.peers                                     # the ensemble that ships with fastcert
python -m bench.peers votes.npz:50,200 --plot peers.png   # any votes, at these budgets
"""

import math
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure
from tabulate import tabulate

import fastcert
from bench.solvers import PACKAGES, SOLVERS, Trace, formulate
from fastcert._runtime.chunks import chunks
from fastcert.cli.demo import VOTES
from fastcert.records.names import BLOCK_SIZE
from tests.ensembles import problem_of

LIMITS = (0.05, 0.1, 0.2, 0.4, 0.8)
"""Time limits at which fastcert is run besides its default, to find when it first matches a peer."""


def run_peer(votes: np.ndarray, r: int, solver: str, in_blocks: bool, seconds: float) -> Trace:
    """The certified count against the solver's time. Blocks share the time equally."""
    problem = problem_of(votes, r)[0]
    constraints, certified, spent, trace = problem.constraints, problem.safe, 0.0, []
    parts = chunks(constraints.n_samples, BLOCK_SIZE if in_blocks else constraints.n_samples)
    for place, part in enumerate(parts):
        block, gain = constraints.select_samples(np.arange(part.start, part.stop)), 0
        bounds = SOLVERS[solver](
            formulate(block, r), share := max(0.01, (seconds - spent) / (len(parts) - place))
        )
        for moment, bound in bounds:
            if bound < block.weight.sum():
                gain = max(gain, int(block.weight.sum()) - math.floor(bound + 1e-6))
                trace.append((spent + moment, certified + gain))
        certified, spent = certified + gain, spent + (bounds[-1][0] if bounds else share)
    return [(0.0, problem.safe), *trace, (spent, certified)]


def timed(votes: np.ndarray, r: int, time_limit: float | None) -> tuple[float, fastcert.Certificate]:
    began = time.perf_counter()
    certificate = fastcert.lower_bound(votes, r, time_limit=time_limit)
    return time.perf_counter() - began, certificate


def draw(panels: dict, path: Path) -> None:
    columns = min(3, len(panels))
    n_constraints = -(-len(panels) // columns)
    figure = Figure((4 * columns, 3 * n_constraints + 0.5), layout="constrained")
    for place, (title, (traces, best)) in enumerate(panels.items()):
        axes = figure.add_subplot(
            n_constraints, columns, place + 1, title=title, xscale="log", xlabel="seconds"
        )
        for name, trace in traces.items():
            colour = "k" if name == "fastcert" else f"C{list(SOLVERS).index(name.split()[0])}"
            seconds, counts = np.array(sorted(trace)).T
            style = "--" if name.endswith("blocks") else "-"
            axes.step(
                seconds.clip(0.04),
                np.maximum.accumulate(counts),
                style,
                where="post",
                color=colour,
                label=name,
            )
        axes.axhline(best.upper, color="0.6", linestyle=":", label="best attack")
        axes.set_ylabel("certified predictions")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2 * columns + 2, frameon=False
    )
    figure.savefig(path, dpi=110)


@click.command(help=__doc__)
@click.argument("cases", nargs=-1)
@click.option("--seconds", default=60.0, show_default=True, help="For each peer.")
@click.option(
    "--solver", "solvers", multiple=True, type=click.Choice(list(SOLVERS)), help="Default: all installed."
)
@click.option("--blocks/--no-blocks", default=True, show_default=True)
@click.option("--long", default=0.0, help="Also give fastcert this many seconds.")
@click.option("--jobs", default=2, show_default=True, help="Peers run at a time.")
@click.option("--plot", type=click.Path(path_type=Path))
def main(cases, seconds, solvers, blocks, long, jobs, plot):
    solvers = solvers or [name for name, package in PACKAGES.items() if find_spec(package)]
    peers = {
        f"{name}{' in blocks' * split}": (name, split)
        for name in solvers
        for split in (False, True)[: 1 + blocks]
    }
    tasks = {}
    # A process for each: HiGHS and OR-Tools cannot be loaded together.
    with ProcessPoolExecutor(jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        for case in cases or [f"{VOTES}:10"]:
            path, _, budgets = case.rpartition(":")
            votes = np.load(path)["votes"]
            for r in map(int, budgets.split(",")):
                futures = {
                    name: pool.submit(run_peer, votes, r, *peer, seconds) for name, peer in peers.items()
                }
                tasks[f"{Path(path).stem}, r = {r}"] = votes, r, futures

    fastcert.certify(np.load(VOTES)["votes"], [3, 15])  # load the kernels
    table, panels = [], {}
    for title, (votes, r, futures) in tasks.items():
        traces = {name: future.result() for name, future in futures.items()}
        runs = [timed(votes, r, limit) for limit in (None, *LIMITS, *([long / 4, long] if long else []))]
        (took, default), best = runs[0], min((run[1] for run in runs), key=lambda c: c.upper - c.lower)
        gains = [trace[-1][1] - default.samplewise for trace in traces.values()]
        matched = min((t for t, c in runs if c.lower - c.samplewise >= max(gains)), default=math.inf)
        own = [c.lower - c.samplewise for c in (default, best)]
        table.append([title, best.upper - best.samplewise, *gains, own[0], took, own[1], matched])
        panels[title] = (
            {"fastcert": [(0.0, default.samplewise), *((t, c.lower) for t, c in runs)], **traces},
            best,
        )
    print(f"Predictions certified past sample-wise. Each peer had {seconds:g} s on one thread.\n")
    headers = ["case", "gap", *peers, "fastcert", "in seconds", "at best", "seconds to match the best peer"]
    print(tabulate(table, headers, "github", floatfmt=".2f"))
    if plot:
        draw(panels, plot)


if __name__ == "__main__":
    main()
