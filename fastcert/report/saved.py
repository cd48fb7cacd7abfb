"""The result file that `-o result.json` writes, and that `verify` and `compare` read.

It holds claims and their evidence, and nothing that can be derived from them. The reader trusts none of it.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from fastcert.files.atomic import atomic_path
from fastcert.records import names
from fastcert.records.claims import Claim, Claims
from fastcert.records.setting import Setting
from fastcert.report.codec import Decoder, encode, require, unpacked_bytes
from fastcert.report.migration import proof_from_version_1

FORMAT = "fastcert-result"
VERSION = 2
MAX_FILE_BYTES = 1 << 30
MAX_PROOF_BYTES = 2 << 30
"""For all of a file's arrays together, once unpacked."""

_CHOICES = {
    "metric": names.METRICS,
    "aggregation": (*names.AGGREGATIONS, names.MEDIAN, names.NEIGHBORS),
    "design": (*names.DESIGNS, names.OVERLAP, names.NEIGHBORS),
    "threat": names.THREATS,
    "unit": names.UNITS,
}
_METHODS = (*names.METHODS, names.BOXES)
_LEFT_OUT = "A proof was too large to save."
_OPENS, _CLOSES = f'<template id="{FORMAT}">', "</template>"
_ROOM_FOR_A_PAGE = 1 << 26


class Saved(NamedTuple):
    curve: Claims[Claim]
    digest: str
    """Of the votes that the curve is about. See `fastcert.report.digest`."""


def save(curve: Claims[Any], path: str | os.PathLike[str], digest: str) -> None:
    """Write a file that `load` opens."""
    text = _as_text(curve, digest, MAX_FILE_BYTES)
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode())


def embedded(curve: Claims[Any], digest: str) -> str:
    """The same as an inert element of a web page, in which `load` finds it."""
    text = _as_text(curve, digest, MAX_FILE_BYTES - _ROOM_FOR_A_PAGE)
    return _OPENS + text.replace("<", r"\u003c").replace("&", r"\u0026") + _CLOSES


def _as_text(curve: Claims[Any], digest: str, most_bytes: int) -> str:
    """Past the limits, the largest proofs are left out, each with a note."""
    top = {"format": FORMAT, "version": VERSION, "digest": digest} | _encode_curve(curve)
    proofs = [(result, key) for result in _results(top) for key in ("proof", "checkable") if result[key]]
    proofs.sort(key=lambda place: unpacked_bytes(place[0][place[1]]))
    while unpacked_bytes(top) > MAX_PROOF_BYTES or len(text := json.dumps(top) + "\n") > most_bytes:
        require(proofs, f"the result is past the limit of {MAX_FILE_BYTES >> 30} GiB even without its proofs")
        result, key = proofs.pop()
        result |= {key: None, "notes": [*result["notes"], _LEFT_OUT]}
    return text


def load(path: str | os.PathLike[str]) -> Saved:
    """Read a saved result, raising ValueError if it is malformed. Whether it is true is for `verify`."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES or not path.is_file():
            raise ValueError(f"a saved result must be a file of at most {MAX_FILE_BYTES >> 30} GiB")
        return _read(json.loads(_out_of_a_page(path.read_bytes()), object_pairs_hook=_without_repeats))
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"{path}: it is not a saved result, or is cut short ({error})") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _out_of_a_page(text: bytes) -> bytes:
    if not text.startswith(b"<!DOCTYPE html>"):
        return text
    _, *results = text.split(_OPENS.encode(), 2)
    require(len(results) == 1, "it is not a page that `fastcert bound -o report.html` wrote")
    return results[0].partition(_CLOSES.encode())[0]


def _encode_curve(curve: Claims[Any]) -> dict[str, Any]:
    """The setting's fields lie beside the curve's own, and are not repeated in each result."""

    def own(record: Any, kind: type, *apart: str) -> dict[str, Any]:
        return {f.name: encode(getattr(record, f.name)) for f in fields(kind) if f.name not in apart}

    return {
        **own(curve, Claims, "certificates", "by_class"),
        **encode(curve.setting),
        "results": [own(claim, Claim, "setting") for claim in curve],
        "by_class": [_encode_curve(part) for part in curve.by_class],
    }


def _results(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for curve in (node, *node["by_class"]):
        yield from curve["results"]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key given twice could show a reader one bound and the checker another."""
    mapping = dict(pairs)
    require(len(mapping) == len(pairs), "a key appears twice")
    return mapping


def _read(top: Any) -> Saved:
    is_ours = isinstance(top, dict) and top.pop("format", None) == FORMAT
    require(is_ours, "it is not a saved result; write one with `fastcert bound -o result.json`")
    version, digest = top.pop("version", None), top.pop("digest", None)
    is_known = type(version) is int and 1 <= version <= VERSION
    require(is_known, f"it has version {version!r:.20}, and this fastcert reads 1 to {VERSION}")
    require(
        isinstance(digest, str) and re.fullmatch("sha256:[0-9a-f]{64}", digest), "its digest is malformed"
    )
    if version == 1 and isinstance(top.get("results"), list):
        for result in top["results"]:
            if isinstance(result, dict):
                result["proof"] = proof_from_version_1(result.get("proof"))
    return Saved(_read_curve(top, Decoder(MAX_PROOF_BYTES), "it"), digest)


def _read_curve(node: Any, decoder: Decoder, name: str) -> Claims[Claim]:
    require(isinstance(node, dict), f"{name} must be a JSON object")
    results, by_class = node.pop("results", None), node.pop("by_class", [])
    require(isinstance(results, list) and results, "results must be a list, and not empty")
    require(isinstance(by_class, list), "by_class must be a list")
    setting = decoder.record(
        Setting, {f.name: node.pop(f.name) for f in fields(Setting) if f.name in node}, name
    )
    certificates = tuple(decoder.record(Claim, result, "a result", setting=setting) for result in results)
    parts = tuple(_read_curve(part, decoder, "a class's curve") for part in by_class)
    curve = decoder.record(Claims, node, name, certificates=certificates, by_class=parts)
    _check_setting(setting)
    _check_counts(curve)
    return curve


def _check_setting(setting: Setting) -> None:
    """What any code that shows a result may take for granted."""
    for key, choices in _CHOICES.items():
        require(getattr(setting, key) in choices, f"{key} must be one of {', '.join(choices)}")
    for key in ("n_samples", "total", "draws"):
        require(1 <= getattr(setting, key) < 2**63, f"{key} is out of range")
    require((setting.design != names.NEIGHBORS) <= setting.n_members < 2**63, "n_members is out of range")
    low, high = setting.breaking_point or (0, 0)
    require(0 <= low <= high < 2**63, "breaking_point must be an interval")
    require(0 <= (setting.constant or 0) <= setting.total, "constant is out of range")
    require(setting.confidence is None or 0 < setting.confidence < 1, "confidence is out of range")
    require(setting.classes != (), "classes must not be empty")
    n_classes = len(setting.classes) if setting.classes else 2**63
    has_target = setting.target is not None and 0 <= setting.target < n_classes
    require(
        has_target if setting.metric == "recall" else setting.target is None, "target does not fit the metric"
    )
    has_overlap = (setting.overlap or 0) >= 1
    fits = has_overlap if setting.design == names.OVERLAP else setting.overlap is None
    require(fits, "overlap does not fit the design")


def _check_counts(curve: Claims[Claim]) -> None:
    total = curve.setting.total
    for part in curve.by_class:
        is_recall = part.setting.metric == "recall" and part.budgets == curve.budgets and not part.by_class
        require(is_recall, "by_class must hold recalls at the same budgets")
    require(all(a < b for a, b in pairwise([-1, *curve.budgets])), "its budgets do not rise from 0")
    require(
        all(0 <= r < 2**63 and 0 <= n <= total for r, n in curve.samplewise), "samplewise is out of range"
    )
    for claim in curve:
        in_order = 0 <= claim.samplewise <= claim.lower <= claim.upper <= total
        require(in_order, f"at r = {claim.r}, samplewise <= lower <= upper <= {total} does not hold")
        require(
            all(0 <= member < curve.setting.n_members for member in claim.attack), "attack is out of range"
        )
        require(claim.method in _METHODS, f"method must be one of {', '.join(_METHODS)}")
        n_classes = len(curve.setting.classes or ()) or 2**63
        require(all(-1 <= c < n_classes for c, _ in claim.inserted + claim.deleted), "attack is out of range")
