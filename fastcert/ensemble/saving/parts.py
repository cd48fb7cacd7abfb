"""An ensemble's classes, members and design as arrays, and back.

Native code indexes by these arrays with no bounds check, so every index is checked here on the way in.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastcert.ensemble.banks import Bank
from fastcert.ensemble.frozen.bank import FrozenBank
from fastcert.ensemble.frozen.freezing import obstacle
from fastcert.ensemble.frozen.layout import Layout, require, within
from fastcert.ensemble.labels import NUMBERS, Classes
from fastcert.ensemble.learners.weights import LinearBank
from fastcert.ensemble.saving.archive import Archive, Header, write
from fastcert.files.arrays import read_npz
from fastcert.files.limits import MAX_CLASSES, MAX_MEMBERS
from fastcert.records.names import MEDIAN


def unsavable(part: str) -> ValueError:
    return ValueError(
        f"a member with a {part.lstrip('_')} cannot be saved as plain arrays; trees, forests and linear "
        "models can, alone or behind a TableEncoder or a StandardScaler, and so can a LinearLearner"
    )


def save(
    path: str | os.PathLike[str],
    estimator: Any,
    classes: Classes,
    arrays: dict[str, np.ndarray],
    **header: Any,
) -> None:
    """Write `arrays` and `header`, with what every estimator records of its input and its classes."""
    names = np.array(classes.names.tolist()) if classes.names.dtype == object else classes.names
    if names.dtype.kind not in "biufU" or names.tolist() != classes.names.tolist():
        raise ValueError("the classes of a saved model must be all text or all numbers")
    columns = getattr(estimator, "feature_names_in_", None)
    whole = Header(
        open_classes=classes.open,
        encoder=getattr(estimator, "encoder_", None),
        n_features=getattr(estimator, "n_features_in_", None),
        feature_names=None if columns is None else tuple(columns),
        **header,
    )
    write(path, whole, {"classes": names, **arrays})


def read_classes(archive: Archive) -> Classes:
    if archive.header.aggregation == MEDIAN:
        return NUMBERS
    names = read_npz(archive.path, "classes", max_entries=MAX_CLASSES)
    require(names.ndim == 1 and names.dtype.kind in "biufU" and len(set(names)) == len(names) > 1, "classes")
    return Classes(names, archive.header.open_classes)


def bank_parts(banks: Sequence[Bank]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the header's fields, for banks that were frozen if they could be."""
    if isinstance(bank := banks[0], FrozenBank):
        layout, failures = bank.layout, tuple(bank.failed.items())
        header = {"width": int(layout.width), "categories": layout.categories, "failures": failures}
        return layout.arrays(), {"voters": "frozen", **header}
    if not (linear := [bank for bank in banks if isinstance(bank, LinearBank)]):
        raise unsavable(
            next(filter(None, (obstacle(model) for each in banks for model in each)), "custom bank")
        )
    arrays = {n: np.concatenate([getattr(b, n) for b in linear]) for n in ("weights", "offsets", "labels")}
    return arrays | {"sizes": np.concatenate([np.diff(bank.starts) for bank in linear])}, {"voters": "linear"}


def read_bank(archive: Archive, classes: Classes) -> Bank:
    header = archive.header
    bank = _frozen(archive, classes) if header.voters == "frozen" else _linear(archive, classes)
    require(0 < len(bank) <= MAX_MEMBERS, "members")
    return bank


def _frozen(archive: Archive, classes: Classes) -> FrozenBank:
    header, likes = archive.header, Layout().arrays()
    arrays = {name: archive.array(name, like.dtype, None, *like.shape[1:]) for name, like in likes.items()}
    layout = Layout(header.width, header.categories, **arrays)
    layout.check()
    require(within(layout.labels, len(classes) + 1), "labels")
    return FrozenBank(layout, classes, dict(header.failures))


def _linear(archive: Archive, classes: Classes) -> LinearBank:
    weights, sizes = archive.array("weights", np.int16, None, None), archive.array("sizes", np.int64, None)
    offsets = archive.array("offsets", np.float32, len(weights))
    labels = archive.array("labels", np.int32, len(weights))
    require(within(sizes, len(classes) + 2) and sizes.sum() == len(weights), "sizes")
    require(len(classes) and within(labels, len(classes) + 1), "labels")
    return LinearBank(weights, offsets, labels, np.append(0, sizes.cumsum()), classes)


def reach_parts(reach: dict[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the header's fields for what one edit controls."""
    arrays = {}
    if "groups" in reach:
        arrays["groups"] = np.asarray(reach["groups"], np.int64)
    if "membership" in reach:
        matrix = sparse.csr_array(reach["membership"])
        arrays["membership_sizes"] = np.diff(matrix.indptr).astype(np.int32)
        arrays["membership_members"] = matrix.indices.astype(np.int32)
    return arrays, {name: value for name, value in reach.items() if name not in ("groups", "membership")}


def read_reach(archive: Archive, n_members: int) -> dict[str, Any]:
    reach: dict[str, Any] = {"design": archive.header.design, "unit": archive.header.unit}
    if "groups" in archive.keys:
        reach["groups"] = archive.array("groups", np.int64, n_members)
    if "membership_sizes" in archive.keys:
        sizes = archive.array("membership_sizes", np.int32, None).astype(np.int64)
        members = archive.array("membership_members", np.int32, int(sizes.sum()))
        require(within(sizes, n_members + 1) and within(members, n_members), "subsets")
        entries = np.ones(len(members), bool), members, np.append(0, sizes.cumsum())
        reach["membership"] = sparse.csr_array(entries, shape=(len(sizes), n_members))
    return reach
