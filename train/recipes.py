"""Train an ensemble on an image data set, and save its votes on the test set for `fastcert bound`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from fastcert.cli.cluster import cluster
from fastcert.cli.train import ensemble_options
from fastcert.ensemble.classifier import CertifiedBaggingClassifier
from fastcert.ensemble.pytorch import TorchLearner
from train import datasets
from train.networks import Shape, network_in_network, small_network

N_CLASSES = 10
# By network and data set. Shifts make up for the small network's lack of pooling, but blur aligned clothes.
_AUGMENTATION: dict[tuple[str, str], dict[str, Any]] = {
    ("nin", "cifar10"): {"margin": 4, "flip": True},
    ("small", "cifar10"): {"margin": 2, "flip": True},
    ("small", "mnist"): {"margin": 2},
}


def learner(
    network: str, dataset: str, shape: Shape, share: float, *, steps: int | None = None, device: str = "cpu"
) -> TorchLearner:
    """The recipe for members that each see `share` of `dataset`.

    The steps follow from the share, never from a count of rows, which one insertion would change for all.
    """
    make = network_in_network if network == "nin" else small_network
    factory = partial(make, shape, N_CLASSES, **_AUGMENTATION.get((network, dataset), {}))
    if network == "nin":  # About 200 passes over the subset.
        steps = steps or max(200, round(200_000 * share))
        return TorchLearner(factory, steps, 64, 0.1, weight_decay=5e-4, optimizer="sgd", device=device)
    return TorchLearner(factory, steps or max(150, round(75_000 * share)), 16, 0.007, device=device)


def default_jobs(device: str, scheduler: str | None) -> int:
    """Every core or worker, but one process for a local GPU, which the members of a stack already share."""
    return -1 if device == "cpu" or scheduler else 1


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("dataset", type=click.Choice(list(datasets.TORCHVISION_NAMES)))
@click.option("--network", type=click.Choice(["nin", "small"]), default="nin", help="Use small on a CPU.")
@click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    help="A local .npz, IDX folder or image folder. Without it, torchvision fetches the data.",
)
@click.option("--steps", type=click.IntRange(1), help="Gradient steps for each member, if not the recipe's.")
@click.option("--device", default="cpu", help="cpu, cuda or cuda:INDEX.")
@ensemble_options
def main(
    dataset: str,
    network: str,
    data: Path | None,
    steps: int | None,
    device: str,
    output: Path,
    scheduler: str | None,
    **settings: Any,
) -> None:
    try:
        split = datasets.load(dataset, data)
        share = settings["max_samples"] or 1 / settings["n_estimators"]
        member = learner(network, dataset, split.x_train.shape[1:], share, steps=steps, device=device)
        if settings["n_jobs"] == -1:
            settings["n_jobs"] = default_jobs(device, scheduler)
        ensemble = CertifiedBaggingClassifier(member, classes=range(N_CLASSES), **settings)
        with cluster(scheduler):
            ensemble.train_to_file(output, *split)
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(
        f"Saved the votes of {ensemble.n_estimators:,} members on {len(split.y_test):,} images to {output}"
    )


if __name__ == "__main__":
    main()
