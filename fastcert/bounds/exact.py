"""Enumeration: count the flips of every reachable controlled set, many sets at a time."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastcert._kernels.enumerate import BITS, RESERVED, Search
from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.bounds import costs
from fastcert.bounds.interval import Interval
from fastcert.bounds.layout import Layout, aligned, as_layout
from fastcert.bounds.problem import Problem
from fastcert.problem.constraints import Constraints, spans
from fastcert.problem.reach import Reach
from fastcert.records.proofs import SearchProof

_MOST_LISTED = 1 << 26
"""The entries of the list of heads, of the list of tails, or of the moves' gains."""
_CONSTRAINTS_A_CALL = 1 << 22
_CALLS_A_TASK = 32


class Order(NamedTuple):
    """The constraints in the order of counting: those of samples with several, then the rest."""

    columns: np.ndarray
    """(moves, constraints): the gain of each move."""
    rhs: np.ndarray
    entry: np.ndarray
    """Each constraint's vector in the table at level 1."""
    ends: np.ndarray
    """For the constraints of samples with several: 1 at the end of a clause, 2 at the end of the sample."""
    n_levels: int
    level_stride: int
    scratch: int
    """The first vector of the table past the levels."""
    again: np.ndarray
    """Picks that count again, for samples that weigh more than 1: once for each unit of each octal digit."""
    digit_starts: np.ndarray

    @property
    def n_picks(self) -> int:
        """Room for a vector number for each constraint, each sample with several, and one digit's repeats."""
        return 2 * len(self.rhs) + int(np.diff(self.digit_starts).max()) * 8 // 7 + 16


def bound(problem: Problem, known: Interval, effort: Effort, *, give_up: bool = False) -> Iterator[Interval]:
    """Close the interval. With `give_up`, return as soon as the time left will plainly not do."""
    constraints, reach, edits = problem.constraints, problem.reach, problem.edits
    if seconds(constraints, reach, edits) > costs.HOPELESS_SECONDS:
        if not effort.timed:
            raise ValueError(
                "there are too many controlled sets to enumerate at this budget; use method 'auto'"
            )
        return
    most_met, moves = maximise(constraints, reach, edits, known.moves, effort, give_up=give_up)
    known &= problem.attacked(moves)
    yield known if most_met is None else problem.proved(known, most_met, "exact", SearchProof(edits))


def seconds(constraints: Constraints, reach: Reach, edits: int) -> float:
    """The nominal time on one core, from sizes alone. Infinite if the sets are too many to list."""
    return _plan(constraints, reach, edits)[0]


def maximise(
    constraints: Constraints,
    reach: Reach,
    edits: int,
    start: np.ndarray,
    effort: Effort,
    *,
    give_up: bool = False,
) -> tuple[int | None, np.ndarray]:
    """The most weight that an attack meets, or None if the effort ran out, and the best moves found."""
    first, last = _ranges(reach, edits)
    split = _plan(constraints, reach, edits)[1]
    # A head goes with the tails that begin after it ends. In these orders, they are a prefix of the tails.
    heads = -_rising(-last[:split][::-1], -first[:split][::-1])[::-1, ::-1]
    tails = _rising(first[split:], last[split:])[::-1]
    head_ends = np.ascontiguousarray(heads[:, -1]) if split else np.array([-1], np.int32)
    n_tails = np.searchsorted(-tails[:, 0], -head_ends)

    layout = as_layout(constraints, reach.move_starts, reach.move_members)
    gain = reach.lift(layout.columns[:, : len(constraints.rhs)].T)
    order = _order(constraints, layout, gain, len(first) - split)
    columns = np.ascontiguousarray(gain.T, np.min_scalar_type(order.n_levels))
    to_beat = constraints.count_met(reach.members(start))
    heads_a_call = max(1, _CONSTRAINTS_A_CALL // (len(order.rhs) + len(order.again)))
    heads_a_call = max(1, heads_a_call // 256) if reach.overlaps else heads_a_call  # re-counts can be many
    tasks = [
        (block, part)
        for block in chunks(len(tails), BITS)
        for part in chunks(
            int(np.searchsorted(head_ends, tails[block.start, 0])),
            _CALLS_A_TASK * _CONSTRAINTS_A_CALL // len(order.rhs),
        )
    ]
    pace = _Pace(sum(costs.HEADS_A_TABLE + part.stop - part.start for _, part in tasks), effort, give_up)

    # Tasks share no incumbent, so that the witness does not depend on how the threads run.
    def run(task: tuple[slice, slice]) -> tuple[int, np.ndarray]:
        block, part = task
        if pace.stopped:
            return to_beat, start
        own_tails, own_heads = np.ascontiguousarray(tails[block]), np.ascontiguousarray(heads[part])
        counts = np.minimum(n_tails[part] - block.start, BITS)
        search = Search(layout, order, _table(order, columns, own_tails), own_tails, start, to_beat)
        pace.advance(costs.HEADS_A_TABLE)
        for call in chunks(len(counts), heads_a_call):
            if not pace.stopped:
                search.run(own_heads[call], counts[call])
                pace.advance(call.stop - call.start)
        return search.to_beat, np.array(search.best)

    best, moves = max(effort.map(run, tasks), key=lambda result: result[0])
    return best if pace.done == pace.total else None, moves


class _Pace:
    """Counts the work done, and tells when to stop."""

    def __init__(self, total: int, effort: Effort, give_up: bool) -> None:
        self.total, self.done, self.effort = total, 0, effort
        self._allowed = effort.seconds_left
        self._trial = effort.share(0.04) if give_up else effort
        self._lock, self._behind = threading.Lock(), False

    def advance(self, work: int) -> None:
        with self._lock:
            self.done += work
            # Falling behind means that a larger share of the time has gone than of the work.
            if self._trial.spent and not self.effort.spent:
                self._behind |= 1 - self.effort.seconds_left / self._allowed > 0.01 + self.done / self.total

    @property
    def stopped(self) -> bool:
        return self._behind or self.effort.spent


def _ranges(reach: Reach, edits: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last move that can stand at each place of a set in rising order."""
    quotas, sizes = reach.quotas(edits), reach.group_sizes
    first = np.arange(quotas.sum()) + np.repeat(np.cumsum(sizes - quotas) - (sizes - quotas), quotas)
    return first, first + np.repeat(sizes - quotas, quotas)


def _rising(first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Every rising sequence with its entries in these ranges, in lexicographic order."""
    sequences = np.zeros((1, 0), np.int32)
    for low, high in zip(first, last, strict=True):
        lows = np.maximum(sequences[:, -1] + 1, low) if sequences.size else np.array([low])
        counts = high + 1 - lows
        entries = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - high - 1, counts)
        sequences = np.column_stack([np.repeat(sequences, counts, axis=0), entries.astype(np.int32)])
    return sequences


def _plan(constraints: Constraints, reach: Reach, edits: int) -> tuple[float, int]:
    """The least nominal time, and the length of the heads that takes it."""
    quotas = reach.quotas(edits)
    spare = np.repeat(reach.group_sizes - quotas, quotas)
    place = np.concatenate([np.arange(1, quota + 1) for quota in quotas])
    # The sequences of each length, counted from the front and from the back.
    n_heads, n_tails = (
        np.exp(np.minimum(np.cumsum(np.log1p(ratio)), 500))
        for ratio in (np.append(0, spare / place), (spare / (np.repeat(quotas, quotas) + 1 - place))[::-1])
    )
    n_sets, n_heads, n_tails, split = n_heads[-1], n_heads[:-1], n_tails[::-1], np.arange(len(place))
    n_constraints, tail_length = len(constraints.rhs), len(place) - split
    listed = np.maximum(n_heads * split, n_tails * tail_length)
    seconds = costs.enumeration_seconds(
        vectors=(n_sets / BITS + n_heads) * (100 + n_constraints + _digits(constraints.weight - 1).sum()),
        head_length=split,
        table_entries=(n_tails + BITS) * n_constraints,
        tail_members=reach.widest * tail_length,
        recounted=n_sets * n_constraints * (reach.overlaps and len(place) > 1),
        listed=listed,
    )
    seconds[np.maximum(listed, n_constraints * reach.n_moves * reach.overlaps) > _MOST_LISTED] = np.inf
    return float(seconds.min()), int(seconds.argmin())


def _digits(weight: np.ndarray) -> np.ndarray:
    """(digits, samples): the weights in octal, the lowest digit first, with room for their sum."""
    n_digits = -(-int((weight + 1).sum()).bit_length() // 3)
    return weight >> 3 * np.arange(n_digits)[:, None] & 7


def _order(constraints: Constraints, layout: Layout, gain: np.ndarray, tail_length: int) -> Order:
    """Like shapes go together, which keeps branches predictable."""
    sizes = np.diff(constraints.starts)
    samples = np.argsort(-sizes, kind="stable")
    constraint = spans(constraints.starts, samples)
    ends = layout.opens[constraint + 1].astype(np.uint8)
    ends[np.cumsum(sizes[samples]) - 1] = 2
    # A sample with several constraints gets one pick, after those of all the constraints.
    pick = np.where(
        sizes[samples] > 1, len(constraint) + np.arange(len(samples)), np.cumsum(sizes[samples]) - 1
    )
    digits = _digits(constraints.weight[samples] - 1)
    n_levels = int(gain.max()) * tail_length
    return Order(
        columns=np.ascontiguousarray(gain[constraint].T, np.int32),
        rhs=layout.rhs[constraint],
        entry=(RESERVED + constraint).astype(np.int32),
        ends=ends[sizes[constraints.sample[constraint]] > 1],
        n_levels=n_levels,
        level_stride=len(gain),
        scratch=RESERVED + n_levels * len(gain),
        again=np.repeat(np.tile(pick, len(digits)), digits.ravel()).astype(np.int32),
        digit_starts=np.append(0, np.cumsum(digits.sum(axis=1))),
    )


def _table(order: Order, columns: np.ndarray, tails: np.ndarray) -> np.ndarray:
    sums = columns[tails[:, 0]]
    for moves in tails.T[1:]:
        sums += columns[moves]
    sums = np.ascontiguousarray(sums.T)
    table = aligned((order.scratch + len(order.rhs) // 2 + order.n_picks // 8 + 8, BITS // 64), np.uint64)
    levels = table[RESERVED : order.scratch].view(np.uint8).reshape(order.n_levels, len(sums), BITS // 8)
    for level, vectors in enumerate(levels):
        vectors[:, : -(-len(tails) // 8)] = np.packbits(sums > level, axis=1, bitorder="little")
    return table
