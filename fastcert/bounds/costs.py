"""Every estimate of time and every cap on memory that decides what runs.

Decisions go by sizes and never by a clock, so that without a time limit a rerun gives the same answer. A
wrong estimate costs time or tightness, never soundness. Seconds are nominal: those of one core of an AMD
EPYC (Zen 5).
"""

import numpy as np

from fastcert.problem.reach import Reach

# Constraints.

MOST_CELLS = 1 << 30
"""Constraints times members for one budget, at a byte each. The methods' copies take a few times as much."""
CELLS_A_SECOND = 6e7
"""Under a time limit. A method's longest step that cannot be stopped, laying the constraints out, then takes
about a tenth of the limit (10,000 samples, 5,000 members and 1,000 classes at r = 2,300)."""

# The attack.

GLANCE_SECONDS = 0.02
"""A first attack, which closes the easy cases before any bound is tried.

Up to 1,000 members, it flipped at most 16 fewer samples than the default attack."""
GLANCE_CELLS = 1 << 16
"""The sample-wise method anneals only up to this many contested votes, so that it costs what the radii do."""


def attack_seconds(mirror_step: float, reach: Reach) -> float:
    """The default attack: enough to match or beat the benchmarks' reference, from 50 to 20,000 members.

    Annealing gains the most in a cover, and where it can swap every member.
    """
    return (0.2 if reach.overlaps or reach.n_members <= 256 else 0.04) + 200 * mirror_step


def mirror_step_seconds(n_constraints: int, reach: Reach) -> float:
    """With the next, within a factor of two of `test_attack` in bench/test_kernels.py, on AVX2."""
    by_moves = 4e-8 * reach.n_moves + 3e-9 * len(reach.move_members)
    return 2e-4 + by_moves + n_constraints * (1e-8 + 2e-11 * reach.n_members)


def annealing_step_seconds(n_constraints: int, n_moves: int, width: int) -> float:
    """`width` is the members in a move of a cover, and 0 under quotas."""
    if width:
        return 1e-7 + n_constraints * (1.5e-9 + 3e-10 * width)
    return 2e-7 + 1e-9 * (n_moves + n_constraints)


# Enumeration.

ENUMERATION_SECONDS = 2.5
"""What `auto` spends on an exact answer by default: about as long as the bounds that it saves."""
ENUMERATION_SETS = 200_000
"""Up to this many sets, which covers twenty members, are enumerated however many samples there are."""
BLOCK_ENUMERATION_SECONDS = 5.0
"""Past this, a block of the decomposition goes to SCIP."""
HOPELESS_SECONDS = 1e5
"""A day. An enumeration that would take longer is refused."""
HEADS_A_TABLE = 2500
"""Building a table takes about as long as trying this many heads on it."""
RECHECKABLE = 2e8
"""Sets times constraints that the checker's plain enumeration surely gets through in a second or two."""


def enumeration_seconds(
    *,
    vectors: np.ndarray,
    head_length: np.ndarray,
    table_entries: np.ndarray,
    tail_members: np.ndarray,
    recounted: float,
    listed: np.ndarray,
) -> np.ndarray:
    """Nanoseconds for each unit of work, as the enumeration in bench/test_kernels.py times them.

    With AVX2 in place of AVX-512, it takes about three times as long.
    """
    counting, tabling = vectors * (0.7 + 0.05 * head_length), table_entries * (1 + 0.15 * tail_members)
    return 1e-9 * (counting + tabling + 0.05 * recounted + 10 * listed)


# The pruned search.

DESCENT_SECONDS = 0.3
"""Each further edit takes 10 to 50 times as long, so more would seldom close another budget."""
DESCENT_EDITS, DESCENT_CONSTRAINTS = 10, 128
"""With 100 to 1,000 members on MNIST and Fashion-MNIST, it finished up to 6 edits and 69 constraints."""


def descent_try_seconds(n_constraints: int) -> float:
    """As `test_descent` in bench/test_kernels.py times it, on AVX2."""
    return 2e-9 + 1.5e-10 * n_constraints


# The moment bound.

FEW_VARIABLES = 128
"""Up to this many, time is better spent on branching than on a longer ascent."""
ASCENT_SECONDS = 0.15
"""What the ascent takes by default, unless its least number of steps takes longer.

With 50 to 500 members, three times as long closed under half a point more of the gap."""
CLUSTERS = 1024
"""Past this many variables, the pairs go on clusters of them."""
MOST_ORDER = 6144
"""Of the matrix that the proof factorises. Five of them are held at once, which is 1.5 GB."""
MOST_RLT_CELLS = 3 << 26
"""Samples with RLT cuts times variables, at eight bytes each."""
MOST_TREE_BYTES = 1 << 28
"""Branching stops when the tree's proofs and warm starts take this much."""
CELLS_WORTH_THREADS = 1 << 22
"""With fewer constraints times variables, a product ends before a second thread has started."""


def moment_setup_seconds(n_cells: int) -> float:
    """What cannot be stopped: `test_coding_the_gains` in bench/test_kernels.py, and one step on them all."""
    return 0.002 + 3e-9 * n_cells


def ascent_step_seconds(n_variables: int, n_clusters: int, n_in_use: int, rank: int) -> float:
    """As `test_ascent` in bench/test_kernels.py times it, with RLT cuts."""
    pairs, products = n_clusters**2 * (4e-10 + 4e-11 * rank), n_in_use * n_variables * (6e-10 + 8e-11 * rank)
    return 1.5e-4 + pairs + products + rank * (3e-9 * n_variables + 3e-9 * n_in_use)


def moment_proof_seconds(n_variables: int, n_clusters: int, n_in_use: int) -> float:
    """As `test_proof` in bench/test_kernels.py times it: the lines, their Gram matrix, its factors."""
    order, cells = min(n_variables, n_clusters + n_in_use), n_in_use * n_variables
    gram = cells * (n_variables if order == n_variables else n_in_use)
    return 0.003 + 1.5e-8 * cells + 2.5e-11 * gram + 4e-8 * order**2 + 1e-11 * order**3


# SCIP, as bench/peers.py measures it.

WEAK = 0.55
"""A moment bound that closes less of the gap has met few or tight constraints, where SCIP can beat it."""
SCIP_NODES = 300
"""A short run. On 100 shallow trees it takes 1 to 3 s, and ends within one sample of a plain run of 7 s."""
SCIP_ENTRIES = 200_000
"""With more entries, SCIP gains less in minutes than the moment bound in seconds."""


def suits_a_short_run(entries: float, n_constraints: int) -> bool:
    """Dense constraints slow its cuts: with 1,000 members at r = 8, it took 2 s and added nothing."""
    return entries <= max(10_000, min(40_000, 256 * n_constraints))


# Radius neighbours, as bench/test_neighbors.py times them.

MOST_PAIRS = 1 << 21
"""Samples times rivals in reach. The root's bound reads them a dozen times, in about 0.2 s."""
BOX_WORK_A_SECOND = 1.4e8
BOX_WORK = 140_000_000
"""Without a time limit: about a second."""


def most_boxes(n_pairs: int, n_classes: int, unlimited: bool) -> int:
    """The checker reads every pair at every leaf, and a leaf's proof takes a byte for each variable."""
    return int(min((3e9 if unlimited else 3e8) / (n_pairs + 2 * n_classes), 2**25 / n_classes, 2**20)) + 1


# The sweep.

SWEEP_SECONDS = 60.0
"""Without a time limit, more than 32 budgets that nominally take longer than this are not all solved."""
KEPT_GAIN = 0.1
"""A budget is then left unsolved if it inherits this share of the gain of the next larger one."""
MOST_BYTES = 8 << 30
"""For all the budgets that run at once on one machine."""


def budget_seconds(n_contested: int, n_members: int) -> float:
    """The attack and the moment bound, as bench/scale.py times them from 1,000 members on."""
    return 0.3 + 2e-7 * n_contested * n_members


def budget_bytes(n_contested: int, cells_a_sample: int, n_members: int) -> int:
    """Four copies of the constraints, the RLT multipliers, and five matrices of the proof's order."""
    constraints, rlt = (
        min(n_contested * cells_a_sample, MOST_CELLS),
        min(n_contested * n_members, MOST_RLT_CELLS),
    )
    return 4 * constraints + 8 * rlt + 40 * min(n_members, MOST_ORDER) ** 2


ANOTHER_PASS_SECONDS = 0.2
"""With less time left, building a budget's constraints again would take most of it."""
