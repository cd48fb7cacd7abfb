"""Mirror ascent on the chance that each move is made, against a count of flips that is ever less blurred."""

import math
from dataclasses import replace

import numpy as np

from fastcert._kernels.relaxed import add_lines
from fastcert._runtime.effort import Effort
from fastcert.bounds.attack.slack import UNIT, near, slack_of, spread
from fastcert.problem.constraints import Constraints
from fastcert.problem.reach import Reach

_FIRST_BLUR, _LAST_BLUR = 2.0, 0.5
"""In votes: the first is multiplied by the spread of a random attack's gain, the last by that of one move."""
_MOMENTUM = 0.7
_FORGETTING = 0.01
"""The odds decay, which keeps the moves that hardly matter in doubt."""
_REFRESH = 10
"""The steps between two looks at all the constraints."""


def log_odds(
    constraints: Constraints,
    reach: Reach,
    edits: int,
    steps: int,
    random: np.random.Generator,
    effort: Effort,
) -> np.ndarray:
    """For each move, how surely a good attack makes it. Short of time, it takes fewer and larger steps."""
    first = _FIRST_BLUR * math.sqrt(reach.widest) * spread(int(reach.most_controlled(edits)), reach.n_members)
    last, allowed = _LAST_BLUR * math.sqrt(reach.widest), effort.seconds_left
    odds, velocity = 0.3 * random.standard_normal(reach.n_moves), np.zeros(reach.n_moves)
    odds += np.log(reach.quotas(edits) / reach.group_sizes)[reach.move_groups]
    for step in range(steps):
        if effort.spent:
            break
        progress = max(step / steps, 1 - effort.seconds_left / allowed if effort.timed else 0)
        blur = last * max(1, first / last) ** (1 - progress)
        chances = _meet_quotas(odds, reach, edits)
        shares = reach.shares(chances)
        if step % _REFRESH == 0:
            tight = _Near(constraints, shares, blur)
        slope = reach.slope(chances, shares, tight.slope(shares, blur))
        doubt = chances * (1 - chances)
        slope -= (_by_group(slope * doubt, reach) / _by_group(doubt, reach))[reach.move_groups]
        velocity += (1 - _MOMENTUM) * (slope / (slope.std() + 1e-9) - velocity)
        odds += velocity - _FORGETTING * odds
    return odds


class _Near:
    """The constraints that may soon decide a sample."""

    def __init__(self, constraints: Constraints, shares: np.ndarray, blur: float) -> None:
        self.constraints = constraints
        self.lines = near(constraints, slack_of(constraints, shares), 6 * blur + 3, 2 * blur + 3)
        # Only the shape of the clauses is copied. The gains can take a gigabyte.
        self.shape = replace(constraints, gain=constraints.gain[:, :0]).select(self.lines)

    def slope(self, shares: np.ndarray, blur: float) -> np.ndarray:
        """The gradient, up to a factor, of the sum of a logistic function of each sample's slack."""
        slope = np.zeros(len(shares), np.int32)
        if len(self.lines):
            slack, sample = slack_of(self.constraints, shares, self.lines), self.shape.sample
            deciding = np.flatnonzero(slack == self.shape.sample_slack(slack)[sample])
            distance = np.clip((slack[deciding] + 0.5) / (2 * blur), -20, 20)
            pull = self.shape.weight[sample[deciding]] / np.cosh(distance) ** 2
            pull = np.rint(pull * (min(UNIT, 2**29 / len(pull)) / pull.max())).astype(np.int16)
            add_lines(self.constraints.gain, self.lines[deciding], pull, slope)
        return slope.astype(np.float64)


def _meet_quotas(odds: np.ndarray, reach: Reach, edits: int) -> np.ndarray:
    """Shift each group's odds by Newton's method until the chances add up to its quota, and return them."""
    quotas = reach.quotas(edits)
    for _ in range(8):
        chances = 1 / (1 + np.exp(np.clip(-odds, -12, 30)))
        excess = _by_group(chances, reach) - quotas
        if (np.abs(excess) < 0.05).all():
            break
        odds -= np.clip(excess / _by_group(chances * (1 - chances), reach), -1.5, 1.5)[reach.move_groups]
    return chances


def _by_group(values: np.ndarray, reach: Reach) -> np.ndarray:
    return np.add.reduceat(values, reach.group_starts)
