"""Decomposition: let each block of samples face its own attack, and add up the blocks' maxima."""

from collections.abc import Iterator

import numpy as np

from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.bounds import costs, exact, milp
from fastcert.bounds.interval import Interval
from fastcert.bounds.problem import Problem
from fastcert.records.proofs import SearchProof


def bound(problem: Problem, known: Interval, effort: Effort) -> Iterator[Interval]:
    """Solve every block to optimality, or each for its share of the time."""
    constraints, reach, edits = problem.constraints, problem.reach, problem.edits
    # Samples that a good attack barely flips, or misses, are the ones that get in each other's way.
    order = np.argsort(constraints.sample_slack(constraints.slack(reach.members(known.moves))), kind="stable")
    blocks = [np.sort(order[part]) for part in chunks(len(order), problem.block_size)]

    def solve(place: int) -> tuple[int, np.ndarray]:
        whole = int(constraints.weight[blocks[place]].sum())
        if effort.spent:
            return whole, known.moves
        block = constraints.select_samples(blocks[place])
        if block.count_met(reach.members(known.moves)) == whole:
            return whole, known.moves
        solver = exact if exact.seconds(block, reach, edits) < costs.BLOCK_ENUMERATION_SECONDS else milp
        share = effort.share(min(1, 2 * effort.jobs / (len(blocks) - place))).on(effort.jobs // len(blocks))
        most, moves = solver.maximise(block, reach, edits, known.moves, share)
        return whole if most is None else min(most, whole), moves

    maxima, attacks = zip(*effort.map(solve, range(len(blocks))), strict=True)
    if len(blocks) == 1:
        known &= problem.attacked(attacks[0])
    yield problem.proved(known, sum(maxima), "decomposition", SearchProof(edits, problem.block_size))
