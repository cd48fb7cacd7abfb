"""Build the constraints of one budget, and make them fewer without changing the answer."""

from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise

import numpy as np

from fastcert._runtime.effort import Effort
from fastcert.problem.constraints import Constraints, all_even
from fastcert.problem.reach import Reach
from fastcert.problem.rules import Clauses, VotingRule


@dataclass(frozen=True)
class Presolved:
    """What is left to decide at one budget."""

    constraints: Constraints
    lost: np.ndarray
    """The samples that every attack flips."""
    left_out: np.ndarray
    """The samples for which there was no room or no time. A bound takes them to be lost."""
    duplicates: np.ndarray
    """Pairs (sample, the identical sample that stands for it in `constraints`)."""


def presolve(
    rule: VotingRule,
    reach: Reach,
    contested: np.ndarray,
    weight: np.ndarray,
    edits: int,
    most_cells: float,
    effort: Effort,
) -> Presolved:
    """Take the `contested` samples a batch at a time, the sturdiest first, while there is room and time."""
    order = contested[np.argsort(-rule.fewest_members[contested], kind="stable")]
    parts, gains, lost, done = [], [], [], 0
    for batch in rule.batches(order):
        clauses, gain, sure = _prune(rule, reach, np.sort(batch), edits, effort)
        parts.append(clauses)
        gains.append(gain)
        lost.append(sure)
        done, most_cells = done + len(batch), most_cells - gain.size
        if most_cells <= 0 or effort.spent:
            break

    names, rhs, opens = (
        np.concatenate([getattr(p, key) for p in parts]) for key in ("names", "rhs", "opens")
    )
    by_sample = np.argsort(names[:, 0], kind="stable")
    gain, places = np.empty((len(rhs), reach.n_members), np.uint8), np.argsort(by_sample)
    while gains:  # one at a time, since together they can take a gigabyte
        part = gains.pop()
        gain[places[len(places) - len(part) :]], places = part, places[: len(places) - len(part)]
    clauses = Clauses(names[by_sample], rhs[by_sample], opens[by_sample])
    constraints, duplicates = _merge(Constraints(clauses, gain, weight[np.unique(names[:, 0])]))
    return Presolved(constraints, np.concatenate(lost), order[done:], duplicates)


def _prune(
    rule: VotingRule, reach: Reach, samples: np.ndarray, edits: int, effort: Effort
) -> tuple[Clauses, np.ndarray, np.ndarray]:
    """The clauses that are in doubt, their gains, and the samples that every attack flips."""
    controlled = int(reach.most_controlled(edits))
    clauses = rule.clauses(samples, np.full(len(samples), controlled))
    gain, starts = rule.gains(clauses.names), clauses.clause_starts[:-1]
    rhs = (clauses.rhs + (clauses.rhs & all_even(gain))).astype(np.int32)
    always = reach.least_gain(gain, edits) >= rhs
    lost = np.unique(clauses.sample[starts][np.logical_and.reduceat(always, starts)])
    undecided = ~always & ~np.isin(clauses.sample, lost)

    never = np.zeros(len(rhs), bool)
    never[undecided] = reach.safe_edits(gain[undecided], rhs[undecided], effort) >= edits
    kept = np.flatnonzero(undecided & ~np.logical_or.reduceat(never, starts)[clauses.clause])
    clauses = Clauses(clauses.names, rhs, clauses.opens).select(kept)
    constraints = Constraints(clauses, gain[kept], np.ones(len(np.unique(clauses.sample)), np.int64))
    constraints = constraints.select(np.flatnonzero(~constraints.dominated(controlled)))
    return constraints.clauses, constraints.gain, lost


def _merge(constraints: Constraints) -> tuple[Constraints, np.ndarray]:
    """Keep the first of each set of identical samples, with the weight of them all."""
    heads = np.column_stack([constraints.rhs, constraints.clauses.opens])
    seen: dict[bytes, int] = {}
    first = np.empty(constraints.n_samples, int)
    for sample, (start, stop) in enumerate(pairwise(constraints.starts.tolist())):
        content = sha256(heads[start:stop].data)
        content.update(constraints.gain[start:stop].data)
        first[sample] = seen.setdefault(content.digest(), sample)
    kept, weight = np.unique(first), np.zeros(len(first), np.int64)
    np.add.at(weight, first, constraints.weight)
    samples = constraints.clauses.sample[constraints.starts[:-1]]
    duplicates = np.column_stack([samples, samples[first]])[first != np.arange(len(first))]
    merged = constraints.select_samples(kept) if len(duplicates) else constraints
    return Constraints(merged.clauses, merged.gain, weight[kept]), duplicates
