"""Saved results of version 1, in the form of version 2. Only the proofs differ."""

from typing import Any

_RENAMED = {
    "rows": "constraints",
    "twins": "duplicates",
    "share": "blend",
    "tie": "correlation",
    "boost": "on_flip",
    "cushion": "off_flip",
}
_RLT = ("level", "starts", "columns", "on_flip", "off_flip")


def proof_from_version_1(proof: Any) -> Any:
    """Whatever is malformed stays so, for the decoder to refuse."""
    if not isinstance(proof, dict):
        return proof
    if not isinstance(proof.get("leaves"), list):
        return proof | {"kind": "search"}
    return _renamed(proof) | {"kind": "moment", "leaves": [_leaf(leaf) for leaf in proof["leaves"]]}


def _leaf(leaf: Any) -> Any:
    if not isinstance(leaf, dict):
        return leaf
    rest = _renamed(leaf)
    lost, rlt = rest.pop("lost", None), {key: rest.pop(key) for key in _RLT if key in rest}
    return {"lost": lost, "multipliers": (rest | {"rlt": rlt} if rlt else rest) or None}


def _renamed(node: dict[str, Any]) -> dict[str, Any]:
    return {
        key if _RENAMED.get(key) in node else _RENAMED.get(key, key): value for key, value in node.items()
    }
