"""Counts and lists in messages."""

from collections.abc import Sequence

_MOST_LISTED = 30


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Sequence[str]) -> str:
    """Short, and with nothing that a terminal would act on."""
    shown = [name if name.isprintable() else repr(name) for name in (n[:60] for n in names[:_MOST_LISTED])]
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else "")
