"""Find the parts of a member that were fitted before it was, wherever they are kept."""

import dis
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def fitted_parts(estimator: Any) -> list[str]:
    """The types of the fitted estimators that a clone can reach, through parameters or the user's code."""
    found, waiting = set(), [estimator]
    visited: dict[int, Any] = {}  # It keeps the objects alive, so that no id is used twice.
    while waiting:
        part = waiting.pop()
        if isinstance(part, str | bytes | int | float | ModuleType) or id(part) in visited:
            continue
        visited[id(part)] = part
        if isinstance(part, FrozenEstimator):
            found.add(type(part.estimator).__name__)
        elif _is_fitted(part):
            found.add(type(part).__name__)
        else:
            waiting.extend(_within(part))
    return sorted(found)


def trusted_parts(parts: list[str], trusted: bool) -> tuple[str, ...]:
    """The fitted `parts` in the words of a certificate's terms, if the user has vouched for them."""
    if parts and not trusted:
        raise ValueError(
            f"each member holds a part that is already fitted ({', '.join(parts)}), through which one row "
            "could reach them all; let the members fit it, or pass trusted=True if it learnt from nothing "
            "that the attacker can edit"
        )
    return tuple(f"the already fitted {part}" for part in parts)


def _is_fitted(part: Any) -> bool:
    if isinstance(part, type) or not hasattr(type(part), "fit") or not _looks_fitted(part):
        return False
    # Stateless steps always look fitted, and so do those whose constructor sets a name such as `history_`.
    with suppress(Exception):
        return not _looks_fitted(type(part)(**part.get_params(deep=False)))
    return True


def _looks_fitted(part: Any) -> bool:
    if hasattr(part, "is_fitted") and callable(part.is_fitted):  # CatBoost
        return bool(part.is_fitted())
    with suppress(Exception):
        check_is_fitted(part)
        return True
    return any(name.endswith("_") and not name.startswith("__") for name in getattr(part, "__dict__", ()))


def _within(part: Any) -> Iterator[Any]:
    if isinstance(part, dict):
        yield from part.values()
    elif isinstance(part, list | tuple | set | frozenset):
        yield from part
    elif isinstance(part, partial):
        yield from (part.func, part.args, part.keywords)
    elif isinstance(part, MethodType):
        yield from (part.__self__, part.__func__)
    elif isinstance(part, FunctionType):
        yield from (part.__defaults__, part.__kwdefaults__)
        for cell in part.__closure__ or ():
            with suppress(ValueError):  # The variable is not set yet.
                yield cell.cell_contents
        if not part.__code__.co_filename.startswith((*_INSTALLED, "<frozen")):
            yield from (part.__globals__.get(name) for name in _globals_read(part.__code__))
    elif isinstance(part, type):
        yield from (value for base in part.__mro__ for value in vars(base).values())
    elif hasattr(part, "__dict__"):
        yield from (vars(part), type(part))


def _globals_read(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_read(inner)
