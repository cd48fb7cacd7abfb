"""What a curve proves between its budgets. A bound holds for any smaller r, an attack for any larger."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from fastcert.records.claims import Claim, Claims


class Staircase:
    """The collective or the sample-wise certificate of a curve, at any r."""

    def __init__(self, curve: Claims[Claim], *, samplewise: bool = False) -> None:
        self.curve, self.total, self._budgets = curve, curve.setting.total, curve.budgets
        self._whole = samplewise and bool(curve.samplewise)
        steps = sorted([*curve.samplewise, *((c.r, c.samplewise if samplewise else c.lower) for c in curve)])
        self.corners = [r for r, _ in steps]
        """The budgets after which it may fall."""
        self._counts = [*accumulate((count for _, count in reversed(steps)), max, initial=0)][::-1]

    def proven(self, r: int) -> int:
        return self._counts[bisect_left(self.corners, r)]

    def attacked(self, r: int) -> int:
        """What the best attack of at most r edits leaves."""
        place = bisect_right(self._budgets, r)
        return self.curve[place - 1].upper if place else self.total

    def settled(self, r: int) -> bool:
        """Whether certifying r itself would give the same figure."""
        return self._whole or r in self._budgets or self.proven(r) == self.attacked(r)

    @property
    def mcr(self) -> int | None:
        return max((r for r in self.corners if 2 * self.proven(r) >= self.total), default=None)

    @property
    def mcr_exact(self) -> bool:
        return self.settled(0 if self.mcr is None else self.mcr + 1)
