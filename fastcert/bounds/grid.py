"""Which budgets to certify, and in what order."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

_MOST_STEPS = 12
_MOST_AT_ONCE = 32
_STEPS = [digit * 10**power for power in range(19) for digit in (1, 2, 5)]


def covering(end: int) -> list[int]:
    """Round budgets from 0 to `end` or just past it."""
    step = next(step for step in _STEPS if step * _MOST_STEPS >= end)
    return list(range(0, end + step, step))


def coarse_to_fine(budgets: list[int]) -> Iterator[list[int]]:
    """Many budgets in levels, each with the last budget up to every multiple of a smaller round step."""
    if len(budgets) <= _MOST_AT_ONCE:
        yield budgets
        return
    left = set(budgets)
    for step in reversed(_STEPS):
        last = {-(-r // step): r for r in sorted(budgets)}
        if len(last) > _MOST_STEPS // 2 and (level := sorted(left.intersection(last.values()))):
            left.difference_update(level)
            yield level


def losing_their_gain(
    waiting: list[int], lower: Mapping[int, int], samplewise: Callable[[int], int], kept: float
) -> list[int]:
    """One budget to solve next in each gap between those that have a `lower`; none once no gap needs any.

    A budget inherits the bound of the next larger one. That will do while it keeps a share `kept` of that
    one's gain over sample-wise. Below a budget without any gain, the gap is halved in search of one.
    """
    gains, chosen = {r: count - samplewise(r) for r, count in lower.items()}, []
    for below, above in pairwise(sorted({0, *lower})):
        inside = sorted(r for r in waiting if below < r < above)
        if gains[above]:
            chosen += [r for r in inside if lower[above] - samplewise(r) < kept * gains[above]][-1:]
        elif inside and (gains.get(below) or not below):
            chosen.append(inside[len(inside) // 2])
    return chosen


def toward_median(lower: Mapping[int, int], total: int) -> list[int]:
    """The next budgets to try in search of the median certified radius; none once it is known.

    The bracket is cut where the chord crosses one half. Both neighbours of the cut are tried, so a good
    guess ends the search at once.
    """
    below = max((r for r, count in lower.items() if 2 * count >= total), default=None)
    above = min((r for r, count in lower.items() if 2 * count < total), default=None)
    if below is None or above is None:
        return []
    cut = below + (above - below) * (2 * lower[below] - total) // (2 * (lower[below] - lower[above]))
    cut = min(max(cut, below + (above - below) // 8), above - 1 - (above - below) // 8)
    return [r for r in (cut, cut + 1) if below < r < above]
