"""The result file that `-o result.json` writes, and that `verify` and `compare` read.

It holds claims and their evidence, and nothing that can be derived from them. The reader trusts none of it.
"""

import base64
import json
import os
import re
import zlib
from dataclasses import asdict, fields
from itertools import pairwise
from math import isfinite, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastcert.files.atomic import atomic_path
from fastcert.files.limits import MAX_BUDGET, MAX_MEMBERS, MAX_SAMPLES
from fastcert.records.names import AGGREGATIONS, DESIGNS, METHODS, THREATS
from fastcert.report.wording import METRICS
from fastcert.records.claims import Claim as Certificate
from fastcert.records.claims import Claims as Curve
from fastcert.records.setting import Setting
from fastcert.votes import Ballots

FORMAT = "fastcert-result"
VERSION = 1
MAX_FILE_BYTES = 1 << 30
MAX_PROOF_BYTES = 2 << 30
"""For all of a file's arrays together, once unpacked."""

_CLAIMS = [field.name for field in fields(Certificate) if field.name != "setting"]
_SETTING = [field.name for field in fields(Setting)]
_DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}


class Saved(NamedTuple):
    curve: Curve
    digest: str
    """Of the votes that the curve is about. See `fastcert.report.digest`."""


def save(curve: Curve, path: str | os.PathLike[str], digest: str) -> None:
    head = {"format": FORMAT, "version": VERSION, "digest": digest, "interrupted": curve.interrupted}
    results = [{key: getattr(certificate, key) for key in _CLAIMS} for certificate in curve]
    text = json.dumps(_pack(head | asdict(curve.setting) | {"results": results}), allow_nan=False)
    with atomic_path(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def check_fit(setting: Setting, ballots: Ballots, groups: Any, membership: Any) -> None:
    """Name what is plainly different between a result's setting and the input given for it."""
    facts = {
        "samples": (setting.n_samples, ballots.n_samples),
        "members": (setting.n_members, ballots.n_members),
        "classes": (setting.classes or ballots.classes, ballots.classes),
    }
    for what, (certified, given) in facts.items():
        _require(certified == given, f"the result is for {what} = {certified}, but these votes have {given}")
    needs = {
        "labels": (setting.metric == "accuracy", ballots.labels),
        "groups": (setting.design == "hash", groups),
        "membership": (setting.design in ("finite", "bootstrap"), membership),
    }
    for what, (needed, array) in needs.items():
        _require(not needed or array is not None, f"the result was certified with {what}, so give that too")
    _require(
        setting.metric == "accuracy" or ballots.labels is None, "the result was certified without labels"
    )


def load(path: str | os.PathLike[str]) -> Saved:
    """Read a saved result, raising ValueError if it is malformed. Whether it is true is for `verify`."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES or not path.is_file():
            raise ValueError(f"a saved result must be a file of at most {MAX_FILE_BYTES >> 30} GiB")
        return _read(json.loads(path.read_bytes(), object_pairs_hook=_without_repeats))
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"{path}: it is not a saved result, or is cut short ({error})") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key given twice could show a reader one bound and the checker another."""
    mapping = dict(pairs)
    _require(len(mapping) == len(pairs), "a key appears twice")
    return mapping


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise ValueError(cause)


def _check_keys(node: Any, keys: list[str], what: str) -> None:
    _require(isinstance(node, dict), f"{what} must be a JSON object")
    for key in sorted(node.keys() ^ set(keys)):
        raise ValueError(f"{what} {'lacks the' if key in keys else 'has an unknown'} field {key!r:.40}")


def _whole(value: Any, what: str, least: int, most: int) -> int:
    _require(
        type(value) is int and least <= value <= most, f"{what} must be a whole number, {least} to {most}"
    )
    return value


def _wholes(values: Any, what: str, most: int) -> tuple[int, ...]:
    _require(isinstance(values, list), f"{what} must be a list")
    return tuple(_whole(value, f"each entry of {what}", 0, most) for value in values)


def _choice(node: dict[str, Any], key: str, choices: Any) -> str:
    _require(node[key] in tuple(choices), f"{key} must be one of {', '.join(choices)}")
    return node[key]


def _read(top: Any) -> Saved:
    is_ours = isinstance(top, dict) and top.get("format") == FORMAT
    _require(is_ours, "it is not a saved result; write one with `fastcert bound -o result.json`")
    version = top.get("version")
    _require(
        type(version) is int and version == VERSION,
        f"it has version {version!r:.20}, and this fastcert reads {VERSION}",
    )
    _check_keys(top, ["format", "version", "digest", "interrupted", *_SETTING, "results"], "it")
    _require(re.fullmatch("sha256:[0-9a-f]{64}", str(top["digest"])), "its digest is malformed")
    _require(isinstance(top["interrupted"], bool), "interrupted must be true or false")
    _require(isinstance(top["results"], list) and top["results"], "results must be a list, and not empty")

    setting, unpacker = _read_setting(top), _Unpacker()
    certificates = tuple(_read_certificate(node, setting, unpacker) for node in top["results"])
    _require(all(a.r < b.r for a, b in pairwise(certificates)), "its budgets do not rise")
    return Saved(Curve(certificates, top["interrupted"]), top["digest"])


def _read_setting(top: dict[str, Any]) -> Setting:
    ends, classes = top["breaking_point"], top["classes"]
    if ends is not None:
        ends = _wholes(ends, "breaking_point", MAX_BUDGET)
        _require(len(ends) == 2 and ends[0] <= ends[1], "breaking_point must be an interval")
    if classes is not None:
        named = isinstance(classes, list) and classes and all(isinstance(name, str) for name in classes)
        _require(named, "classes must be a list of names")
        classes = tuple(classes)
    return Setting(
        metric=_choice(top, "metric", METRICS),
        n_samples=_whole(top["n_samples"], "n_samples", 1, MAX_SAMPLES),
        n_members=_whole(top["n_members"], "n_members", 1, MAX_MEMBERS),
        aggregation=_choice(top, "aggregation", AGGREGATIONS),
        design=_choice(top, "design", DESIGNS),
        threat=_choice(top, "threat", THREATS),
        breaking_point=ends,
        classes=classes,
    )


def _read_certificate(node: Any, setting: Setting, unpacker: "_Unpacker") -> Certificate:
    _check_keys(node, _CLAIMS, "a result")
    r = _whole(node["r"], "r", 0, MAX_BUDGET)
    samplewise, lower, upper = (
        _whole(node[key], f"{key} at r = {r}", 0, setting.n_samples)
        for key in ("samplewise", "lower", "upper")
    )
    _require(samplewise <= lower <= upper, f"at r = {r}, samplewise <= lower <= upper does not hold")
    rows = node["attack_rows"]
    return Certificate(
        r=r,
        samplewise=samplewise,
        lower=lower,
        upper=upper,
        attack=_wholes(node["attack"], "attack", setting.n_members - 1),
        attack_rows=None if rows is None else _wholes(rows, "attack_rows", MAX_SAMPLES),
        method=_choice(node, "method", METHODS),
        setting=setting,
        proof=unpacker.unpack(node["proof"]),
    )


def _pack(node: Any) -> Any:
    """Make a tree fit for JSON. What JSON lacks goes under a $ key, and the tree's own $ keys get two."""
    if isinstance(node, np.ndarray):
        if node.dtype.name not in _DTYPES:
            raise TypeError(f"cannot save an array of {node.dtype}")
        data = zlib.compress(node.astype(node.dtype.newbyteorder("<")).tobytes(), level=1)
        return {"$array": base64.b64encode(data).decode(), "dtype": node.dtype.name, "shape": node.shape}
    if isinstance(node, np.generic):
        node = node.item()
    if isinstance(node, float) and not isfinite(node):
        return {"$float": str(node)}
    if isinstance(node, dict):
        return {"$" * key.startswith("$") + key: _pack(value) for key, value in node.items()}
    return [_pack(item) for item in node] if isinstance(node, list | tuple) else node


class _Unpacker:
    """Undoes `_pack`, within one allowance of memory for the whole file."""

    def __init__(self) -> None:
        self.allowance = MAX_PROOF_BYTES

    def unpack(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.unpack(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$array" in node:
            return self._array(node)
        if "$float" in node:
            return float(_choice(node, "$float", ("inf", "-inf", "nan")))
        return {key.removeprefix("$"): self.unpack(value) for key, value in node.items()}

    def _array(self, node: dict[str, Any]) -> np.ndarray:
        _check_keys(node, ["$array", "dtype", "shape"], "an array")
        dtype = np.dtype(_choice(node, "dtype", sorted(_DTYPES)))
        shape = _wholes(node["shape"], "shape", MAX_PROOF_BYTES)
        _require(len(shape) <= 32, "an array has too many axes")
        size = prod(shape) * dtype.itemsize
        self.allowance -= size
        _require(self.allowance >= 0, f"its proofs are past the limit of {MAX_PROOF_BYTES >> 30} GiB")
        stream = zlib.decompressobj()
        try:
            data = stream.decompress(base64.b64decode(node["$array"], validate=True), size + 1)
        except (TypeError, ValueError, zlib.error) as error:
            raise ValueError("an array in a proof is damaged") from error
        _require(stream.eof and len(data) == size, "an array in a proof does not have its stated shape")
        return np.frombuffer(data, dtype.newbyteorder("<")).astype(dtype).reshape(shape)
