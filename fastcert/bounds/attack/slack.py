"""How far an attack is from meeting each constraint, and which constraints are worth a look."""

import math

import numpy as np

from fastcert._kernels.relaxed import gains_of
from fastcert.problem.constraints import Constraints

UNIT = 2048
"""The kernels' fixed point. Four gains of 3, times this, fit in int16."""


def slack_of(constraints: Constraints, shares: np.ndarray, lines: np.ndarray | None = None) -> np.ndarray:
    """The slack of some constraints, or all, if each member is controlled to the extent of its share."""
    lines = np.arange(len(constraints.rhs)) if lines is None else lines
    gained = np.empty(len(lines), np.int32)
    gains_of(constraints.gain, lines, np.rint(shares * UNIT).astype(np.int16), gained)
    return gained / UNIT - constraints.rhs[lines]


def near(constraints: Constraints, slack: np.ndarray, window: float, behind: float) -> np.ndarray:
    """The constraints of the samples within `window` of flipping, less any clause far `behind` the best."""
    clauses, best = constraints.clauses, constraints.sample_slack(slack)[constraints.sample]
    own = np.minimum.reduceat(slack, clauses.clause_starts[:-1])[clauses.clause]
    return np.flatnonzero((np.abs(best + 0.5) <= window) & (own >= np.minimum(best, 0) - behind))


def spread(n_controlled: int, n_members: int) -> float:
    """About the standard deviation of a constraint's gain under a random attack."""
    return math.sqrt(n_controlled * (1 - n_controlled / n_members))
