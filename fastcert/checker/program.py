"""The binary program that a moment proof is about, and the parts that its tree cuts the program into.

The proof only names constraints. Their gains come from the ballots, and a sample is counted on only if each
of the checker's own clauses for it implies one of them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from fastcert.checker.attacker import Attacker, Cover, Quotas, lift
from fastcert.checker.counting import batches, by_group, levels
from fastcert.checker.elections import Clauses, Constraints, all_even
from fastcert.checker.margins import Margins
from fastcert.checker.verdicts import require, require_array
from fastcert.records.proofs import MomentProof

_FREE = -1


@dataclass(frozen=True)
class Program:
    """Take exactly `quotas[j]` binary variables of group j. A sample flips if a constraint of it is met."""

    constraints: Callable[[np.ndarray], Constraints]
    """The gains and needs of the constraints with these indices. Ask for `batches` of them at a time."""
    width: int
    """The cells that one constraint takes while it is built."""
    owner: np.ndarray
    """Each constraint's sample, in rising order."""
    weight: np.ndarray
    groups: np.ndarray
    """Each variable's group, in rising order."""
    quotas: np.ndarray
    spare: int
    """The claim holds if no more than this weight flips."""

    def batches(self, indices: np.ndarray) -> Iterator[np.ndarray]:
        return batches(indices, self.width)

    def out_of_reach(self, indices: np.ndarray) -> bool:
        """Whether no choice of variables meets any of these constraints."""
        for gain, need in map(self.constraints, self.batches(indices)):
            for part, quota in zip(by_group(gain, self.groups), self.quotas, strict=True):
                need = need - np.minimum(levels(part), quota).sum(axis=1)
            if (need <= 0).any():
                return False
        return True

    def restrict(self, fixed: np.ndarray) -> "Program":
        """The program in the variables that are still free."""
        free, taken = fixed == _FREE, fixed == 1
        if free.all():
            return self

        def constraints(indices: np.ndarray) -> Constraints:
            gain, need = self.constraints(indices)
            return gain.compress(free, axis=1), need - gain.compress(taken, axis=1).sum(axis=1, dtype=int)

        present, groups = np.unique(self.groups[free], return_inverse=True)
        quotas = (self.quotas - self._per_group(taken))[present]
        return Program(constraints, self.width, self.owner, self.weight, groups, quotas, self.spare)

    def settle(self, fixed: np.ndarray) -> np.ndarray:
        """Fill in the groups that have no choice left."""
        free, left = fixed == _FREE, self.quotas - self._per_group(fixed == 1)
        forced = free & ((left == 0) | (left == self._per_group(free)))[self.groups]
        return np.where(forced, left[self.groups] > 0, fixed)

    def _per_group(self, mask: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups[mask], minlength=len(self.quotas))


def build_program(proof: MomentProof, margins: Margins, weight: np.ndarray, lower: int) -> Program:
    election, n_samples = margins.election, len(weight)
    require_array("constraints", proof.constraints, np.signedinteger, (None, 4))
    require_array("duplicates", proof.duplicates, np.integer, (None, 2), 0, n_samples)
    for part in batches(proof.constraints, 4):
        require(election.is_name(part).all(), "`constraints` names something that is not a constraint")
    names = proof.constraints
    require((names[1:, 0] >= names[:-1, 0]).all(), "`constraints` is out of order")
    require(len(proof.duplicates) < n_samples, "`duplicates` is longer than the test set")

    listed, owner = np.unique(names[:, 0], return_inverse=True)
    stand_in = np.full(n_samples, -1)
    stand_in[listed] = np.arange(len(listed))
    stand_in[proof.duplicates[:, 0]] = stand_in[proof.duplicates[:, 1]]

    edits = min(proof.edits, margins.attacker.max_edits)
    safe = (weight > 0) & (margins.radii >= edits)
    covered = (weight > 0) & (stand_in >= 0)
    starts = np.searchsorted(owner, np.arange(len(listed) + 1))
    for samples in election.batches(np.flatnonzero(covered & ~safe)):
        escaping = _escaping(margins, edits, samples, names, starts[stand_in], starts[stand_in + 1])
        covered[escaping.names[:, 0]] = False
    merged = np.zeros(len(listed), int)
    np.add.at(merged, stand_in[covered], weight[covered])

    to_variables, groups, quotas = _variables(proof, margins.attacker, edits)

    def constraints(indices: np.ndarray) -> Constraints:
        gain, need = election.constraints(names[indices].astype(int))
        halve = all_even(gain := to_variables(gain))
        gain[halve] >>= 1
        return gain, (need + halve) >> halve

    width, spare = max(election.n_members, len(groups)), int(weight @ (safe | covered)) - lower
    return Program(constraints, width, owner, merged, groups, quotas, spare)


def leaves(program: Program, splits: np.ndarray) -> Iterator[Program]:
    """The part of the program at each leaf of a tree. Together they hold every attack."""
    require_array("splits", splits, np.integer, (None,), _FREE, len(program.groups))
    pending = [np.full(len(program.groups), _FREE, np.int8)]
    for variable in splits:
        require(pending, "the tree goes on past its last leaf")
        fixed = program.settle(pending.pop())
        if variable == _FREE:
            yield program.restrict(fixed)
        else:
            require(fixed[variable] == _FREE, "the tree splits on a fixed variable")
            pending += [np.where(np.arange(len(fixed)) == variable, value, fixed) for value in (1, 0)]
    require(not pending, "the leaves do not hold every attack")


def _escaping(
    margins: Margins, edits: int, samples: np.ndarray, listed: np.ndarray, first: np.ndarray, stop: np.ndarray
) -> Clauses:
    """The clauses of `samples` that may be met when none of `listed[first[sample]:stop[sample]]` is."""
    election, controlled = margins.election, int(margins.attacker.controlled[edits])
    clauses = election.clauses(samples, controlled)
    own = samples[listed[first[samples], 0] == samples]
    named = np.vstack([listed[:0], *(listed[first[sample] : stop[sample]] for sample in own)])
    clauses = clauses.without(np.isin(_as_keys(clauses.names), _as_keys(named)))
    names = (clauses := margins.within_reach(clauses, edits)).names
    implied = np.zeros(len(names), bool)
    for part in batches(np.arange(len(names)), election.n_members):
        gain, need = election.constraints(names[part])
        target, end = first[names[part, 0]], stop[names[part, 0]]
        while len(at := np.flatnonzero(~implied[part] & (target < end))):
            other = election.constraints(listed[target[at]].astype(int))
            implied[part[at]] = implies((gain[at], need[at]), other, controlled)
            target = target + 1
    return clauses.without(implied)


def implies(one: Constraints, other: Constraints, controlled: int) -> np.ndarray:
    """Whether `controlled` members or fewer are sure to meet `other` if they meet `one`."""
    (gain, need), (other_gain, other_need) = one, other
    # Bound what they gain on `one` past `other`: in all, member by member, and by the slack of `one`.
    excess, top = np.maximum(gain, other_gain) - other_gain, gain.max(axis=1).astype(int)
    most = np.minimum(excess.sum(axis=1, dtype=np.int32), controlled * excess.max(axis=1).astype(int))
    within_slack = (gain + excess).max(axis=1) <= top
    most = np.where(within_slack, np.minimum(most, top * controlled - need), most)
    return need - most >= other_need


def _as_keys(names: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(names, np.int64).view("V32").ravel()


def _variables(
    proof: MomentProof, attacker: Attacker, edits: int
) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray, np.ndarray]:
    """How the members' gains give those of the variables, and the variables' groups and quotas."""
    if isinstance(attacker, Quotas):
        require(proof.moves is None, "`moves` needs a membership")
        return attacker.by_move, attacker.groups, attacker.quotas(edits)
    assert isinstance(attacker, Cover)
    n_rows, n_members = attacker.membership.shape
    if proof.moves is None:
        return lambda gain: gain, np.zeros(n_members, int), attacker.controlled[[edits]]
    require_array("moves", proof.moves, np.integer, (None,), 0, n_rows)
    require(len(proof.moves) <= n_rows and len(np.unique(proof.moves)) == len(proof.moves), "`moves` repeats")
    moves = attacker.membership[proof.moves]
    require(_row_set(attacker.moves) <= _row_set(moves), "`moves` leaves out a row of the membership")
    quota = min(proof.edits, len(proof.moves))
    return lambda gain: lift(gain, moves), np.zeros(len(proof.moves), int), np.array([quota])


def _row_set(matrix: sparse.csr_array) -> set[frozenset[int]]:
    return {frozenset(matrix.indices[a:b].tolist()) for a, b in pairwise(matrix.indptr)}
