"""Results as the cells of a table. A certificate is rounded down, and an attack up."""

from fastcert.results import Certificate, Curve
from train.experiments.ensembles import Ensemble
from train.experiments.measure import Timed

NAMES = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST", "cifar10": "CIFAR-10", "bank": "Bank Marketing"}
BOUNDS = ["Sample-wise", "Collective", "Best attack"]


def title(ensemble: Ensemble) -> str:
    share = "" if ensemble.share is None else f", share {ensemble.share:.0%}"
    return f"{NAMES[ensemble.dataset]}, G = {ensemble.n_members:,}{share}"


def budget_columns(curve: Curve) -> list[str]:
    return ["r", *map(str, curve.budgets)]


def bound_rows(curve: Curve) -> list[list[str]]:
    return [list(row) for row in zip(BOUNDS, *map(bounds, curve), strict=True)]


def bounds(found: Certificate) -> list[str]:
    total = found.n_samples
    return [
        percent(found.samplewise, total),
        percent(found.lower, total),
        percent(found.upper, total, up=True),
    ]


def percent(count: int, total: int, *, up: bool = False) -> str:
    return f"{(10_000 * count + (total - 1) * up) // total / 100:.2f}"


def timed(run: Timed) -> str:
    return f"{run.seconds:.3f} s, {'=' * run.curve[0].exact}{bounds(run.curve[0])[1]}"


def span(ends: tuple[int, int] | None) -> str:
    return "none" if ends is None else " to ".join(map(str, sorted(set(ends))))
