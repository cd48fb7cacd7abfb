"""Budgets for a curve when the user names none."""

from collections.abc import Mapping

_MOST_STEPS = 12


def covering(end: int) -> list[int]:
    """Round budgets from 0 to `end` or just past it."""
    steps = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
    step = next(step for step in steps if step * _MOST_STEPS >= end)
    return list(range(0, end + step, step))


def toward_median(lower: Mapping[int, int], n_samples: int) -> list[int]:
    """The next budgets to try in search of the median certified radius; none once it is known.

    The bracket is cut where the chord crosses one half. Both neighbours of the cut are tried, so a good
    guess ends the search at once.
    """
    below = max((r for r, count in lower.items() if 2 * count >= n_samples), default=None)
    above = min((r for r, count in lower.items() if 2 * count < n_samples), default=None)
    if below is None or above is None:
        return []
    cut = below + (above - below) * (2 * lower[below] - n_samples) // (2 * (lower[below] - lower[above]))
    cut = min(max(cut, below + (above - below) // 8), above - 1 - (above - below) // 8)
    return [r for r in (cut, cut + 1) if below < r < above]
