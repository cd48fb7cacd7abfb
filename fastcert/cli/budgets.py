"""`--r`: a number, a comma list, or start:stop:step with the stop included."""

import re
from typing import Any

import click

from fastcert.files.limits import MAX_BUDGET, MAX_BUDGETS


def parse_budgets(text: str) -> list[int]:
    """The distinct budgets, rising. A list may mix numbers and ranges, and a step may be left out."""
    budgets: set[int] = set()
    for part in text.split(","):
        fields = [field.strip() for field in part.split(":")]
        if len(fields) > 3 or not all(re.fullmatch("[0-9]+", field) for field in fields):
            raise ValueError(f"{part!r:.40} is not a whole number from 0, or start:stop:step")
        if any(len(field) > 20 or int(field) > MAX_BUDGET for field in fields):
            raise ValueError(f"{part!r:.40} is past the limit of {MAX_BUDGET:,}")
        numbers = [int(field) for field in fields]
        start, stop, step = (numbers * 2 if len(numbers) == 1 else numbers)[:2] + (numbers[2:] or [1])
        if stop < start or step == 0:
            raise ValueError(f"{part!r} is empty: the stop is before the start, or the step is 0")
        if re.fullmatch("0[0-9]{2}", fields[0]) and budgets:
            raise ValueError(f"{text!r:.40} has a thousands separator; a comma separates budgets")
        budgets.update(range(start, stop + 1, step)[: MAX_BUDGETS + 1])
        if len(budgets) > MAX_BUDGETS:
            raise ValueError(f"that is more than the limit of {MAX_BUDGETS:,} budgets")
    return sorted(budgets)


def _parse(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else parse_budgets(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def budgets_option(default: str | None = None, shown: str = "a grid that covers the curve") -> Any:
    return click.option(
        "--r",
        "-r",
        "budgets",
        metavar="BUDGETS",
        callback=_parse,
        default=default,
        show_default=default or shown,
        help="Numbers of edits: 5, or 1,2,5, or start:stop:step with the stop included.",
    )
