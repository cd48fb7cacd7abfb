"""What to do about the training rows that could not be read."""

from fastcert.ensemble.intake import BadRow, Fault
from fastcert.ensemble.tables.words import counted

_FEW_BAD_ROWS = 10
_ORDINARY = (Fault.BREAK, Fault.COMMA, Fault.ENCODING)
"""Faults that honest rows have too."""


def _by_fault(bad: list[BadRow]) -> dict[Fault, list[BadRow]]:
    return {fault: rows for fault in Fault if (rows := [row for row in bad if row.fault is fault])}


def refuse_if_misread(bad: list[BadRow], n_good: int) -> None:
    """A few bad rows are outsiders'. Many with one fault mean that the source was misunderstood."""
    for fault, rows in _by_fault(bad).items():
        common = len(rows) > min(n_good, max(_FEW_BAD_ROWS, n_good // 9))
        if common and (fault is not Fault.UNLABELLED or not n_good):
            total = counted(len(bad) + n_good, "row")
            raise ValueError(f"{fault.words} in {len(rows):,} of its {total} ({rows[0]}); {fault.remedy}")
    if not n_good:
        raise ValueError("it has no rows")


def set_aside(bad: list[BadRow]) -> list[str]:
    """A line for each fault."""
    return [_set_aside(fault, rows) for fault, rows in _by_fault(bad).items()]


def _set_aside(fault: Fault, rows: list[BadRow]) -> str:
    where = f"first at {rows[0]}" if len(rows) > 1 else rows[0]
    remedy = f" To use such rows, {fault.remedy}." if fault in _ORDINARY else ""
    return f"Set aside {counted(len(rows), 'row')} with {fault.words} ({where}).{remedy}"
