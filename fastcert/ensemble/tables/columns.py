"""What can only be told from a whole column, which the attacker helps to write.

So each judgement either just refuses, or has a wide band of refusal between its two answers: to get from one
to the other takes edits to a good part of the table.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from fastcert.ensemble.tables.numbers import as_number, respell
from fastcert.files.limits import MAX_CLASSES

_ID_NAME = re.compile(
    r"id|idx|index|level_\d|unnamed: [\d.]+|#|row[ _.]?(id|index|no\.?|nr|num|number)", re.I
)
_LONGEST_SERIAL = 100
_FEWEST_ROWS = 10
# Whole numbers drawn at random reach about 0.2 at the most, whatever their range.
_MOST_FOR_A_FEATURE, _LEAST_FOR_A_COUNT = 0.4, 0.65
_MOST_WHOLE_CLASSES, _FEW_CLASSES = 128, 20
_FEW_TEXTS = 20
# Three words, or a run in a script that puts no spaces between them.
_WORD = re.compile(r"[^\W\d_]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{6}")


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def counts_rows(name: str, cells: Sequence[str], decimal: str | None) -> bool:
    """Whether a column numbers the rows (7, 8, 9 or A10, A20, A30), in any order and with some exceptions.

    Of the numbers that occur once, the measure counts those that lie one common step above another, as a
    share of the rows. An insertion or a deletion moves that count by two at the most.
    """
    if len(cells) < _FEWEST_ROWS:
        return False
    once = [cell for cell, count in Counter(cells).items() if count == 1]
    if len(once) <= _MOST_FOR_A_FEATURE * len(cells):
        return False
    numbers = sorted({number for cell in once if (number := _serial(cell, decimal)) is not None})
    share = max(Counter(b - a for a, b in pairwise(numbers)).values(), default=0) / len(cells)
    if _MOST_FOR_A_FEATURE < share < _LEAST_FOR_A_COUNT:
        raise ValueError(
            f"column {name!r} may number the rows, and then one deletion would change many; "
            f"give --drop {name}, or --keep {name} if it never changes with other rows"
        )
    return share >= _LEAST_FOR_A_COUNT


def _serial(cell: str, decimal: str | None) -> int | None:
    """The whole number that a cell holds or, if it is text, the last one in it."""
    cell = cell.strip()[-_LONGEST_SERIAL:]
    cell = respell(cell, decimal) or cell.replace(",", "")
    if not cell.isdecimal() and (number := as_number(cell)) is not None:
        return int(number) if number.is_integer() else None
    return int(runs[-1]) if (runs := re.findall(r"\d+", cell)) else None


def refuse_free_text(name: str, cells: Sequence[str], *, alone: bool) -> None:
    """Refuse a column of mostly different sentences or, if it is the only one, of any text."""
    distinct, most = set(cells), max(_FEW_TEXTS, len(cells) // 4)
    if len(distinct) <= most:
        return
    texts = [cell for cell in distinct if as_number(cell) is None]
    if (len(texts) if alone else sum(map(_is_sentence, texts))) > most:
        raise ValueError(
            f"column {name!r} holds free text, which cannot be learnt as categories; "
            f"give --text {name}, --drop {name}, or --keep {name} to use its commonest values"
        )


def _is_sentence(cell: str) -> bool:
    return sum(bool(_WORD.search(word)) for word in cell.split(maxsplit=8)) >= 3 or bool(
        _UNSPACED.search(cell)
    )


def is_measurement(name: str, labels: Sequence[str], decimal: str | None) -> bool:
    """Whether a target is for regression. It is for classes if it holds few different numbers.

    The measure is how many rows would have to go for that, which one edit moves by one at the most.
    """
    counts, rows = Counter(labels), Counter[float]()
    for label, count in counts.items():
        # Only the count matters here, so a comma may be read either way.
        spelt = respell(label, decimal) or respell(label, ",") or label
        if (number := as_number(spelt.replace(",", ""))) is not None:
            rows[number] += count
    ranked = rows.most_common()
    fractions = [count for number, count in ranked if not number.is_integer()]
    excess = max(sum(count for _, count in ranked[_MOST_WHOLE_CLASSES:]), sum(fractions[_FEW_CLASSES:]))
    if 0 < excess < max(_FEW_CLASSES, len(labels) // 20):
        raise unsaid_task(
            f"{name!r} holds {len(rows):,} different numbers, many for classes but few for a quantity"
        )
    return excess > 0


def unsaid_task(doubt: str) -> ValueError:
    return ValueError(f"{doubt}; give --task regression or --task classification")


def refuse_unless_classes(name: str, labels: Sequence[str]) -> None:
    """Refuse a target that holds a different value in most rows."""
    if (distinct := len(set(labels))) > min(MAX_CLASSES, max(_FEW_CLASSES, len(labels) // 2)):
        raise ValueError(
            f"{name!r} has {distinct:,} distinct values, too many for classes; "
            "give --task regression if they are numbers"
        )


def in_tie_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, and then text. No third label can change the order of two."""

    def place(label: str) -> tuple[bool, float, str]:
        number = as_number(label)
        return number is None, number or 0.0, label

    return tuple(sorted(set(labels), key=place))
