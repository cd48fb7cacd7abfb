"""Whether the first row of a vote table names its columns."""

from itertools import pairwise

from fastcert.files.cells import as_number
from fastcert.files.names import plain, role
from fastcert.files.strays import LONG_RUN


def is_header(first: list[str], below: list[list[str]]) -> bool:
    """A header's names differ from each other and from the votes below. Raises ValueError if in doubt."""
    seen = {cell for row in below for cell in row}
    words = [cell for cell in first if as_number(cell) is None]
    numbers = [number for cell in first if (number := as_number(cell)) is not None]
    rising = all(a < b for a, b in pairwise(numbers))
    if not words:
        return rising and len(first) > 1 and _numbers_columns(first, numbers, seen)
    if words == [""]:  # An index has no name, and a vote may be missing.
        return rising and not first[0] and len({row[0] for row in below}) == len(below)
    # "Y" and "True" are likelier to be classes, if other cells of the row are.
    if any(role(word) == "label" and plain(word) not in ("y", "true") and word not in seen for word in words):
        return True
    if len(set(first)) < len(first) and first.count("") < 2:
        return False
    # A row of class numbers may start with a name, its id, or hold an abstention.
    if numbers and len(set(words)) == 1 and role(words[0]) is None:
        return False
    return rising and any(words) and seen.isdisjoint(filter(None, words))


def _numbers_columns(first: list[str], numbers: list[float], seen: set[str]) -> bool:
    """pandas names columns 0, 1, 2, ..., and people name them by seeds. A short row of votes can rise too."""
    counts = any(first == [str(i + start) for i in range(len(first))] for start in (0, 1))
    if counts and (len(first) >= LONG_RUN or len(set(first) - seen) >= 2):
        return True
    values = [number for cell in seen if (number := as_number(cell)) is not None]
    beyond = sum(number > max(values) for number in numbers) if values else len(numbers) * bool(seen)
    if counts or beyond >= 2:
        raise ValueError(
            f"its first row ({', '.join(first[:LONG_RUN])}) could be column numbers or votes; "
            "pass --header or --no-header"
        )
    return False
