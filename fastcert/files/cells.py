"""What the arrays and the single cells of users' data hold, whichever library made them."""

import re
from numbers import Real
from typing import Any

import numpy as np

_MISSING = re.compile(r"|na|n/a|nan|<na>|nat|null|#n/a|#\w+(/0)?[!?]", re.IGNORECASE)


def as_array(values: Any, what: str) -> np.ndarray:
    """View a list, array, Series or tensor as a NumPy array, copying only if it must."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        try:
            # NumPy has no bfloat16 or 8-bit floats. Widening them is exact.
            narrow = tensor.is_floating_point() and str(tensor.dtype).endswith(("bfloat16", "fn", "m2", "uz"))
            return (tensor.float() if narrow else tensor).numpy()
        except (TypeError, RuntimeError) as error:
            raise ValueError(f"{what} must be a dense tensor of real numbers") from error
    if getattr(values, "mask", None) is not None and isinstance(values, np.ndarray) and values.mask.any():  # type: ignore[attr-defined]
        raise ValueError(f"{what} have masked entries, which are missing values")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{what} are ragged: their rows differ in length") from error


def as_number(cell: Any) -> float | None:
    """The number that a cell holds or spells, if any. NaN is not one."""
    if not isinstance(cell, Real | str | bytes | np.bool_):
        return None
    try:
        number = float(cell)
    except (ValueError, OverflowError):
        return None
    return None if number != number else number


def is_missing(cell: Any) -> bool:
    """Whether a cell is empty, or holds a mark that pandas, R or Excel writes for no value."""
    return cell is None or bool(_MISSING.fullmatch(str(cell).strip()))
