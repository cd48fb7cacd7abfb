"""Sample-wise radii: the edits that each prediction survives when the attack is made for it alone."""

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.reach import Reach
from fastcert.problem.rules import VotingRule


def safe_edits(
    rule: VotingRule, reach: Reach, samples: np.ndarray, effort: Effort, enough: int | None = None
) -> np.ndarray:
    """For each of `samples`, a number of edits that cannot change its prediction.

    Counting the members that a flip takes gives a first answer. A closer look, at which members they are, is
    left out where that answer is `enough`, and once the effort is spent.
    """

    def among_clauses(batch: np.ndarray, controlled: np.ndarray) -> np.ndarray:
        clauses = rule.clauses(batch, controlled)
        each = reach.safe_edits(rule.gains(clauses.names), clauses.rhs, effort)
        starts = clauses.clause_starts[:-1]
        safe = np.full(len(batch), reach.max_edits)
        np.minimum.at(safe, np.searchsorted(batch, clauses.sample[starts]), np.maximum.reduceat(each, starts))
        return safe

    def of_batch(batch: np.ndarray) -> np.ndarray:
        if effort.spent:
            return np.zeros(len(batch), int)
        # The closest rivals give a radius. Only those that it leaves within reach can lower it.
        fewest = rule.fewest_members[batch]
        safe = among_clauses(batch, fewest)
        controlled = reach.most_controlled(safe)
        doubtful = controlled > fewest
        safe[doubtful] = among_clauses(batch[doubtful], controlled[doubtful])
        return safe

    safe = reach.fewest_edits(rule.fewest_members[samples]) - 1
    short = np.flatnonzero(safe < (reach.max_edits if enough is None else enough))
    safe[short] = np.maximum(safe[short], np.concatenate(effort.map(of_batch, rule.batches(samples[short]))))
    return safe
