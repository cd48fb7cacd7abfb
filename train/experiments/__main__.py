"""Train the paper's ensembles, certify them, and write the page of results.

Votes and certificates are kept in the work folder, so the same command goes on after a stop.
"""

from pathlib import Path

import click

from fastcert.cli.cluster import cluster
from train import recipes
from train.experiments import ensembles
from train.experiments.measure import Lab
from train.experiments.page import Page
from train.experiments.sections import SECTIONS

_COPY = click.Path(exists=True, path_type=Path)
_IMAGES = "A local .npz, IDX folder or image folder. Without it, torchvision fetches the data."


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--bank", type=_COPY, required=True, help="bank-full.csv, from UCI's Bank Marketing.")
@click.option("--mnist", type=_COPY, help=_IMAGES)
@click.option("--fashion-mnist", type=_COPY, help=_IMAGES)
@click.option("--cifar10", type=_COPY, help=_IMAGES)
@click.option("--network", type=click.Choice(["nin", "small"]), default="small", help="Use nin on a GPU.")
@click.option("--device", default="cpu", help="cpu, cuda or cuda:INDEX.")
@click.option(
    "--jobs", type=click.IntRange(1), help="Processes that train. By default, all cores, or 1 on a GPU."
)
@click.option("--scheduler", metavar="ADDRESS", help="Train on the Dask cluster at this address.")
@click.option(
    "--work", type=click.Path(file_okay=False, path_type=Path), default="runs", help="The work folder."
)
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results.md", help="The page.")
def main(
    network: str,
    device: str,
    jobs: int | None,
    scheduler: str | None,
    work: Path,
    output: Path,
    **copies: Path | None,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    sources = {name.replace("_", "-"): source for name, source in copies.items()}
    store = ensembles.Store(work, sources, network, device, jobs or recipes.default_jobs(device, scheduler))
    with cluster(scheduler):
        for ensemble in ensembles.ALL:
            click.echo(store.votes(ensemble), err=True)
    page, lab = Page(output, store), Lab(store)
    for section in SECTIONS:
        click.echo(f"certifying: {section.__name__}", err=True)
        section(page, lab)
    page.write()


if __name__ == "__main__":
    main()
