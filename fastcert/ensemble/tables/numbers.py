"""Numbers as people and spreadsheets write them, each judged by its own cell."""

import re
import unicodedata

from fastcert.ensemble.data import plain_cell

_LONGEST = 400
_PLAIN = re.compile(r"-?[0-9]+")
_DRESSED = re.compile(r"([-+(]?) ?[$€£¥]? ?(-?)([\d.,][\d.,' ]*?)([eE][-+]?\d+)? ?([$€£¥%]?)([-)]?)")
_DIGITS = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})(?:[{decimal}](\d*))?"
    )
    for decimal, group in (".,", ",.")
}
_LOOKALIKES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


def respell(cell: str, decimal: str | None) -> str | None:
    """A number in the form that `float` reads, and any other text as it is.

    Returns None for a number with a comma, such as `1,500`, while the decimal mark is not declared.
    """
    if len(cell) > _LONGEST or _PLAIN.fullmatch(cell):
        return cell
    dressed = _DRESSED.fullmatch(unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES))
    if not dressed:
        return cell
    before, minus, digits, exponent, unit, after = dressed.groups("")
    if (before == "(") != (after == ")") or (exponent and unit == "%") or not digits.strip(".,' "):
        return cell
    if decimal is None and "," in digits:
        return None if any(form.fullmatch(digits) for form in _DIGITS.values()) else cell
    if not (parts := _DIGITS[decimal or "."].fullmatch(digits)):
        return cell
    sign = "-" if before == "-" or minus or after else ""
    fraction = f".{parts[2]}" if parts[2] else ""
    return sign + re.sub(r"\D", "", parts[1]) + fraction + ("e-2" if unit == "%" else exponent)


def as_number(cell: str) -> float | None:
    """The number that a respelt cell holds, if any."""
    value = plain_cell(cell)
    return value if isinstance(value, float) and value == value else None
