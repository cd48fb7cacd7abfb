"""Read the named arrays of a vote file. A key that is not understood is never passed over."""

from dataclasses import replace
from math import prod
from typing import Any

from fastcert.files import npz
from fastcert.files.held import Held
from fastcert.files.layout import Layout
from fastcert.files.limits import MAX_CLASSES
from fastcert.files.names import matching, plain
from fastcert.files.sources import BARE, Arrays
from fastcert.records.names import DESIGNS, MEDIAN, NEIGHBORS, OVERLAP, UNITS
from fastcert.records.provenance import Provenance

RESERVED = npz.KEYS
"""Names under which an only array is not taken for whatever is wanted."""
SLACK = 1 << 20
"""Labels or groups may be this much too long, and still be read to give a better message."""
_REMARKS = ("accuracy", "comment", "dataset", "date", "description", "name", "note", "notes", "seed")
"""Keys that say nothing about the ballots or the subsets."""
_LONGEST_PROVENANCE = 1 << 24
_BALLOT_KEYS = {
    "plurality": ("votes", "scores"),
    "runoff": ("scores", "votes"),
    MEDIAN: ("predictions",),
    NEIGHBORS: ("counts",),
}


def read_keys(arrays: Arrays, layout: Layout, aggregation: str | None) -> Held:
    """`aggregation` is the user's, which must agree with any that the file records."""
    ignored = {arrays.keys[i] for i in matching(arrays.keys, layout.ignore)}
    ignored |= {key for key in arrays.keys if plain(key) in _REMARKS and len(arrays.keys) > 1}
    arrays = replace(arrays, keys=[key for key in arrays.keys if key not in ignored])
    version = _scalar(arrays, "version", "iu")
    if version is not None and not 1 <= version <= npz.VERSION:
        raise ValueError(f"it has format version {version}, and this fastcert reads up to {npz.VERSION}")

    design = _choice(arrays, "design", (*DESIGNS, OVERLAP, NEIGHBORS))
    recorded = _choice(arrays, "aggregation", tuple(_BALLOT_KEYS))
    recorded = recorded or (NEIGHBORS if design == NEIGHBORS else None)
    if aggregation and recorded not in (None, aggregation):
        raise ValueError(f"it records the aggregation {recorded!r}, not {aggregation!r}")
    aggregation = aggregation or recorded
    key = _ballot_key(arrays, aggregation)
    others = {name for names in _BALLOT_KEYS.values() for name in names} - {
        *_BALLOT_KEYS[aggregation or "plurality"]
    }
    for unknown in (
        other for other in arrays.keys if other != key and (other in others or other not in npz.KEYS)
    ):
        raise ValueError(
            f"it has an array named {unknown[:80]!r}, which could bear on the result; rename it to 'labels', "
            "'groups', 'membership' or another key of a vote file, or pass it over with --ignore"
        )
    array, shape = layout.arrange(arrays.get(key))
    shape = shape.replace("members", "classes") if aggregation == NEIGHBORS else shape
    # Only a run-off ensemble wrote rankings, which are unsigned.
    if version == 1 and aggregation is None and key == "scores" and array.dtype.kind == "u":
        raise ValueError(
            "it holds rankings, as a run-off ensemble saves them, but its version records no voting rule; "
            "pass --aggregation runoff or --aggregation plurality"
        )

    abstain, longest = _scalar(arrays, "abstain", "iufUS"), max(array.shape)
    marks = arrays.get("votes", prod(array.shape[:2])) if key == "scores" and abstain is not None else None
    return Held(
        array,
        labels=arrays.get("labels", longest + SLACK),
        ids=arrays.get("ids", longest),
        votes=marks.T if marks is not None and layout.turned else marks,
        classes=arrays.get("classes", MAX_CLASSES),
        open_classes=bool(_scalar(arrays, "open_classes", "b")),
        abstain=abstain,
        aggregation=aggregation,
        design=design or (NEIGHBORS if aggregation == NEIGHBORS else None),
        groups=arrays.get("groups", longest + SLACK),
        membership=stored_membership(arrays),
        overlap=_scalar(arrays, "overlap", "iu"),
        unit=_choice(arrays, "unit", UNITS),
        provenance=_provenance(arrays),
        reading=(f"The {'array' if key == BARE else f'key {key!r}'} is read as {shape}.",),
        left_out=tuple(sorted(ignored)),
        certain=version is not None or bool(layout.axes),
        from_research=arrays.is_torch,
    )


def _ballot_key(arrays: Arrays, aggregation: str | None) -> str:
    if aggregation is None and "counts" in arrays.keys:
        raise ValueError(
            "it holds counts, not members' votes; if they are of near rows, pass --design neighbors"
        )
    if aggregation is None and arrays.keys == ["predictions"]:
        return "predictions"  # an only array may have any name, and fractions will show if it is not of votes
    if aggregation is None and "predictions" in arrays.keys and {"votes", "scores"}.isdisjoint(arrays.keys):
        raise ValueError("it holds predictions; pass --tolerance for regression, or rename them to 'votes'")
    return arrays.pick(_BALLOT_KEYS[aggregation or "plurality"], RESERVED)


def stored_membership(arrays: Arrays) -> Any:
    if not set(npz.SPARSE_KEYS) & set(arrays.keys):
        return arrays.get("membership")
    if "membership" in arrays.keys:
        raise ValueError("it holds both a dense and a sparse membership")
    from fastcert.files.sparse import read_stored

    return read_stored(arrays.path)


def _scalar(arrays: Arrays, key: str, kinds: str) -> Any:
    if (array := arrays.get(key, 1)) is None:
        return None
    if array.size != 1 or array.dtype.kind not in kinds:
        raise ValueError(f"{key!r} cannot be {array.tolist()!r:.40}")
    return array.item().decode(errors="replace") if array.dtype.kind == "S" else array.item()


def _choice(arrays: Arrays, key: str, choices: tuple[str, ...]) -> str | None:
    if (value := _scalar(arrays, key, "US")) not in (None, *choices):
        raise ValueError(f"its {key} is {value!r:.40}, not one of {', '.join(choices)}")
    return value


def _provenance(arrays: Arrays) -> Provenance:
    if "provenance" not in arrays.keys:
        return Provenance()
    import msgspec

    try:
        return msgspec.json.decode(str(arrays.read("provenance", _LONGEST_PROVENANCE, 1)), type=Provenance)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"its provenance is damaged ({error})") from error
