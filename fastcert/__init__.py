"""Collective certificates against data poisoning for bagged ensembles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastcert.api import certify, intervals, lower_bound, radii
    from fastcert.baselines.sampled import sampled_bagging
    from fastcert.ensemble.classifier import CertifiedBaggingClassifier
    from fastcert.ensemble.encoders import Encoder
    from fastcert.ensemble.fitted import MajorityVote
    from fastcert.ensemble.isolation import check_isolation
    from fastcert.ensemble.neighbors import CertifiedNeighborsClassifier
    from fastcert.ensemble.regressor import CertifiedBaggingRegressor
    from fastcert.ensemble.saving.model import load_model
    from fastcert.ensemble.sizing import choose_size
    from fastcert.ensemble.tables import TableEncoder
    from fastcert.ensemble.voting import certified_scorer
    from fastcert.results import Certificate, Curve, compare

__version__ = "0.2.0"

# Loaded on first use, so that `fastcert --help` imports no numerical library.
_HOMES = {
    "Certificate": "results",
    "CertifiedBaggingClassifier": "ensemble.classifier",
    "CertifiedBaggingRegressor": "ensemble.regressor",
    "CertifiedNeighborsClassifier": "ensemble.neighbors",
    "Curve": "results",
    "Encoder": "ensemble.encoders",
    "MajorityVote": "ensemble.fitted",
    "TableEncoder": "ensemble.tables",
    "certified_scorer": "ensemble.voting",
    "certify": "api",
    "check_isolation": "ensemble.isolation",
    "choose_size": "ensemble.sizing",
    "compare": "results",
    "intervals": "api",
    "load_model": "ensemble.saving.model",
    "lower_bound": "api",
    "radii": "api",
    "sampled_bagging": "baselines.sampled",
}
__all__ = [
    "Certificate",
    "CertifiedBaggingClassifier",
    "CertifiedBaggingRegressor",
    "CertifiedNeighborsClassifier",
    "Curve",
    "Encoder",
    "MajorityVote",
    "TableEncoder",
    "certified_scorer",
    "certify",
    "check_isolation",
    "choose_size",
    "compare",
    "intervals",
    "load_model",
    "lower_bound",
    "radii",
    "sampled_bagging",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastcert' has no attribute {name!r}")
    return getattr(import_module(f"fastcert.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
