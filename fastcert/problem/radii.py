"""Sample-wise radii: the edits that each prediction survives when the attack is made for it alone."""

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.reach import Reach
from fastcert.problem.rules import Election


def safe_edits(election: Election, reach: Reach, samples: np.ndarray, effort: Effort) -> np.ndarray:
    """For each of `samples`, a number of edits that cannot change its prediction."""
    if reach.design == "partition":
        return election.fewest_members[samples] - 1

    def among_clauses(batch: np.ndarray, controlled: np.ndarray) -> np.ndarray:
        conditions = election.conditions(batch, controlled)
        rows = reach.safe_edits(election.gains(conditions.names), conditions.need)
        starts = conditions.clause_starts[:-1]
        safe = np.full(len(batch), reach.max_edits)
        np.minimum.at(
            safe, np.searchsorted(batch, conditions.sample[starts]), np.maximum.reduceat(rows, starts)
        )
        return safe

    def of_batch(batch: np.ndarray) -> np.ndarray:
        # The closest rivals give a radius. Only those that it leaves within reach can lower it.
        fewest = election.fewest_members[batch]
        safe = among_clauses(batch, fewest)
        controlled = reach.most_controlled(safe)
        doubtful = controlled > fewest
        safe[doubtful] = among_clauses(batch[doubtful], controlled[doubtful])
        return safe

    by_count = reach.fewest_edits(election.fewest_members)
    return np.maximum(by_count[samples] - 1, np.concatenate(effort.map(of_batch, election.batches(samples))))
