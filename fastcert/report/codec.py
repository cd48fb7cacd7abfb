"""Records as JSON and back, by their fields' types. A new field with a default needs nothing here."""

import base64
import zlib
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from math import prod
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

_DTYPES = sorted({np.dtype(code).name for code in "?bBhHiIqQefd"})
_MOST_PACKING = 200
"""No array is more than this many times as large as its text, so a small file cannot fill the memory."""
_PLAIN = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_hints = cache(get_type_hints)


def require(holds: object, cause: str) -> None:
    if not holds:
        raise ValueError(cause)


def encode(value: Any) -> Any:
    """A tree that JSON can hold. A record with a `kind` is tagged with it."""
    if is_dataclass(value):
        tag = {"kind": value.kind} if hasattr(value, "kind") else {}
        return tag | {field.name: encode(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, np.ndarray):
        data = value.astype(value.dtype.newbyteorder("<")).tobytes()
        texts = (base64.b64encode(zlib.compress(data, level)).decode() for level in (1, 0))
        text = next(text for text in texts if len(data) <= _MOST_PACKING * len(text))
        return {"$array": text, "dtype": value.dtype.name, "shape": list(value.shape)}
    return value.item() if isinstance(value, np.generic) else value


def unpacked_bytes(node: Any) -> int:
    """The size of the arrays in what `encode` made."""
    if isinstance(node, dict) and "$array" in node:
        return prod(node["shape"]) * np.dtype(node["dtype"]).itemsize
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return sum(map(unpacked_bytes, children))


class Decoder:
    """Undoes `encode` on untrusted JSON, within one allowance of memory for all arrays."""

    def __init__(self, allowance: int) -> None:
        self.limit = self.allowance = allowance

    def record(self, kind: Any, node: Any, name: str, **given: Any) -> Any:
        """A dataclass, with the `given` fields as they are and the rest from `node`."""
        require(isinstance(node, dict), f"{name} must be a JSON object")
        wanted = {field.name: field for field in fields(kind) if field.name not in given}
        for key in node.keys() - wanted.keys():
            raise ValueError(f"{name} has an unknown field {key!r:.40}")
        for key in wanted.keys() - node.keys():
            has_default = wanted[key].default is not MISSING or wanted[key].default_factory is not MISSING
            require(has_default, f"{name} lacks the field {key!r}")
        return kind(**given, **{key: self.value(_hints(kind)[key], node[key], key) for key in node})

    def value(self, kind: Any, node: Any, name: str) -> Any:
        if isinstance(kind, UnionType):
            options = [option for option in get_args(kind) if option is not NoneType]
            if node is None and NoneType in get_args(kind):
                return None
            return (
                self.value(options[0], node, name) if len(options) == 1 else self._tagged(options, node, name)
            )
        if get_origin(kind) is tuple:
            require(isinstance(node, list), f"{name} must be a list")
            kinds = get_args(kind)[:1] * len(node) if ... in get_args(kind) else get_args(kind)
            require(len(node) == len(kinds), f"{name} must have {len(kinds)} entries")
            entry = f"each entry of {name}"
            return tuple(self.value(*pair, entry) for pair in zip(kinds, node, strict=True))
        if kind is np.ndarray:
            return self._array(node, name)
        if is_dataclass(kind):
            return (
                self._tagged([kind], node, name) if hasattr(kind, "kind") else self.record(kind, node, name)
            )
        if kind is float and type(node) is int and abs(node) < 2**1000:
            return float(node)
        require(type(node) is kind and node == node, f"{name} must be {_PLAIN[kind]}")
        return node

    def _tagged(self, options: list[Any], node: Any, name: str) -> Any:
        require(isinstance(node, dict), f"{name} must be a JSON object")
        for option in options:
            if node.get("kind") == option.kind:
                return self.record(option, {key: node[key] for key in node if key != "kind"}, name)
        raise ValueError(f"the kind of {name} must be one of {', '.join(option.kind for option in options)}")

    def _array(self, node: Any, name: str) -> np.ndarray:
        is_array = isinstance(node, dict) and node.keys() == {"$array", "dtype", "shape"}
        require(is_array and isinstance(node["$array"], str), f"{name} must be an array")
        require(node["dtype"] in _DTYPES, f"the dtype of {name} must be one of {', '.join(_DTYPES)}")
        dtype, shape = np.dtype(node["dtype"]), self.value(tuple[int, ...], node["shape"], "shape")
        require(
            len(shape) <= 2 and all(0 <= n <= self.limit for n in shape), f"{name} has an impossible shape"
        )
        size, misfit = prod(shape) * dtype.itemsize, f"{name} does not have its stated shape"
        require(size <= _MOST_PACKING * len(node["$array"]), misfit)
        self.allowance -= size
        require(self.allowance >= 0, f"its proofs are past the limit of {self.limit >> 30} GiB")
        stream = zlib.decompressobj()
        try:
            data = stream.decompress(base64.b64decode(node["$array"], validate=True), size + 1)
        except (ValueError, zlib.error) as error:
            raise ValueError(f"{name} is damaged") from error
        require(stream.eof and len(data) == size, misfit)
        require(dtype.kind != "b" or np.frombuffer(data, np.uint8).max(initial=0) <= 1, f"{name} is damaged")
        return np.frombuffer(data, dtype.newbyteorder("<")).reshape(shape)
