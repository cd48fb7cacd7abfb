"""What each sample survives on its own."""

from functools import cached_property

import numpy as np

from fastcert.checker.attacker import Attacker, Quotas
from fastcert.checker.counting import batches
from fastcert.checker.elections import Clauses, Election
from fastcert.checker.verdicts import require
from fastcert.records.claims import Claim


class Margins:
    """An election and its attacker. A radius here is a number of edits that cannot flip a sample."""

    def __init__(self, election: Election, attacker: Attacker) -> None:
        self.election, self.attacker = election, attacker
        self.eligible, self.edits = election.eligible, attacker.edits
        parts = election.batches(np.arange(len(election.votes)))
        self._fewest = np.concatenate([election.fewest(part) for part in parts])
        self.quick_radii = attacker.short_of(self._fewest)
        """From the counts alone."""

    @cached_property
    def radii(self) -> np.ndarray:
        """From who cast which vote, which under a partition makes no difference."""
        radii, controlled = self.quick_radii.copy(), self.attacker.controlled
        if isinstance(self.attacker, Quotas) and not self.attacker.groups.any():
            return radii
        for samples in self.election.batches(np.flatnonzero(self.election.eligible)):
            # The easiest clauses give a radius. Only those that it leaves within reach can lower it.
            radii[samples] = self._radii(samples, self._fewest[samples])
            again = samples[controlled[radii[samples]] > self._fewest[samples]]
            radii[again] = self._radii(again, controlled[radii[again]])
        return radii

    def safe(self, weight: np.ndarray, edits: int, enough: int) -> int:
        """A weight of samples that each survive `edits`. It takes the quick radii if they show `enough`."""
        quick = int(weight @ (self.quick_radii >= edits))
        return quick if quick >= enough else int(weight @ (self.radii >= edits))

    def left_by(self, claim: Claim, weight: np.ndarray) -> int:
        """The weight that survives the claim's attack, which must be within its budget."""
        members = set(claim.attack)
        known = all(0 <= member < claim.setting.n_members for member in members)
        require(known and len(members) == len(claim.attack), "the attack names a member twice, or no member")
        require(
            self.attacker.can_make(claim) and not (claim.inserted or claim.deleted),
            "the attack is over budget",
        )
        return self.survivors(weight, np.array(claim.attack, int))

    def survivors(self, weight: np.ndarray, members: np.ndarray) -> int:
        """The weight of the samples that no ballots from `members` can flip."""
        parts = self.election.batches(np.flatnonzero((weight > 0) & (self._fewest <= len(members))))
        flipped = (int(weight[part] @ self.election.flips(part, members)) for part in parts)
        return int(weight.sum()) - sum(flipped)

    def within_reach(self, clauses: Clauses, edits: int) -> Clauses:
        """The clauses in which `edits` might meet each constraint, taken alone."""
        return clauses.without(self._safe_edits(clauses.names) >= edits)

    def _radii(self, samples: np.ndarray, controlled: np.ndarray) -> np.ndarray:
        """The radii against the clauses that `controlled` members might meet."""
        names, clause, fewest = self.election.clauses(samples, controlled)
        by_clause = np.full(len(names), -1)
        np.maximum.at(by_clause, clause, np.maximum(self._safe_edits(names), self.attacker.short_of(fewest)))
        radii = np.full(len(samples), self.attacker.max_edits)
        np.minimum.at(radii, np.searchsorted(samples, names[:, 0]), by_clause[clause])
        return radii

    def _safe_edits(self, names: np.ndarray) -> np.ndarray:
        safe = np.empty(len(names), int)
        for part in batches(np.arange(len(names)), self.election.n_members):
            safe[part] = self.attacker.safe_edits(*self.election.constraints(names[part]))
        return safe
