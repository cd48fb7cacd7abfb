"""Small leaves with random multipliers, and the formulas of docs/moment-bound.md, written out plainly."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.linalg import null_space

from fastcert.bounds.moment.proof.program import Program
from fastcert.records.proofs import Multipliers, RltFactors

N, GROUPS, QUOTAS = 12, np.repeat([0, 1], [7, 5]), np.array([2, 1])
SAMPLE, BACK = np.array([0, 0, 0, 1, 2, 2, 3]), np.array([0, 1, 2, 0, 0, 1])
CLUSTERS = {
    "alone": None,
    "few": np.array([1, 0, 0, 1, 0, 1, 1, 2, 3, 3, 2, 3]),  # the proof is then in the constraints' space
    "many": np.array([1, 0, 2, 1, 3, 4, 4, 5, 6, 6, 7, 5]),
}
ATTACKS = [
    np.isin(np.arange(N), [*first, second]).astype(int)
    for first, second in product(combinations(range(7), 2), range(7, N))
]
every_path = pytest.mark.parametrize("clusters", CLUSTERS)


def random_case(seed, clusters):
    random, clusters = np.random.default_rng(seed), CLUSTERS[clusters]
    gain, rhs = random.integers(0, 3, (7, N), np.uint8), random.integers(4, 8, 7)
    program = Program(gain, rhs, SAMPLE, random.integers(1, 4, 4), GROUPS, QUOTAS)
    m, has_rlt = N if clusters is None else clusters.max() + 1, np.array([1, 0, 1])
    factors = RltFactors(
        random.uniform(0.6, 1.3, 3) * has_rlt,
        random.uniform(0.02, 0.05, 3) * has_rlt,
        random.normal(0.3, 1, (3, 3)),
        random.normal(0.3, 1, (N, 3)),
    )
    return program, Multipliers(
        used=SAMPLE < 3,
        blend=random.uniform(0.3, 1, 3),
        offset=random.uniform(3, 6, 6),
        correlation=random.uniform(-0.5, 0.8, 6) * (BACK > 0),
        back=BACK,
        pairs=random.uniform(0, 0.02, m * (m - 1) // 2),
        diagonal=random.uniform(7, 9, N),
        rlt_factors=factors if seed % 2 else None,
        clusters=clusters,
        pair_unit=0.7,
    )


def signed(m, sample):
    """A sample's level, and its RLT multipliers on a flip and off it."""
    if not (f := m.rlt_factors) or not f.level[sample]:
        return 0, np.zeros(N), np.zeros(N)
    joint, flip, mean = f.vectors @ f.flips[sample], f.flips[sample, 0], f.vectors[:, 0]
    events = (joint, flip - joint), (mean - joint, 1 - flip - mean + joint)
    return f.level[sample], *(
        f.strength[sample] * (np.maximum(-one, 0) - np.maximum(-zero, 0)) for one, zero in events
    )


def quadratic(program, m, x, s):
    """The weight that the multipliers allow to flip at x, with their diagonal scaled by s."""
    sums, rho = np.bincount(np.arange(N) if m.clusters is None else m.clusters, x), m.correlation
    total = 2 * m.pair_unit * (m.pairs @ [a * b for a, b in combinations(sums, 2)])
    total += s * (m.diagonal @ (x - x * x)) + program.weight[3]
    for sample, (weight, blend) in enumerate(zip(program.weight, m.blend, strict=False)):
        own, (level, *multipliers) = np.flatnonzero(sample == SAMPLE), signed(m, sample)
        on, off = (abs(values) @ np.where(values > 0, x, 1 - x) for values in multipliers)
        base = (1 + level**2 + on - off) / (2 * level) if level else 1
        least = 0 if level else (1 - round(m.offset[own[0]]) / m.offset[own[0]]) ** 2
        line = base + (program.gain[:6] @ x - program.rhs[:6]) / m.offset
        q = sum((line[k] - rho[k] * line[k - BACK[k]]) ** 2 / (1 - rho[k] ** 2) for k in own)
        total += weight * (1 - blend + blend * (q + off - least) / (1 - least))
    return total


def maximum(program, multipliers, s):
    """Over all real x that keep the quotas. One Newton step, by differences, is exact."""
    ways = null_space(np.eye(2)[:, GROUPS]).T

    def f(step):
        return quadratic(program, multipliers, program.fill + step, s)

    ahead, here = np.array([f(a) for a in ways]), f(0)
    curvature = np.zeros((len(ways),) * 2)
    for i, j in zip(*np.tril_indices(len(ways)), strict=True):
        curvature[i, j] = curvature[j, i] = f(ways[i] + ways[j]) - ahead[i] - ahead[j] + here
    assert np.linalg.eigvalsh(curvature).max() < 0
    return f(-np.linalg.solve(curvature, ahead - here - np.diag(curvature) / 2) @ ways)


def flips(program, x):
    return program.weight[np.unique(program.sample[program.gain @ x >= program.rhs])].sum()


def entry(name, index, value):
    return lambda m: {name: np.where(np.arange(len(getattr(m, name))) == index, value, getattr(m, name))}


def rounding(program, m, gained, diagonal, unit):
    """What allowances rest on: the terms at an attack, the lines' squares, the linear term and the pairs.

    `gained` bounds each constraint's gain at an attack and at the fill together. The matrix is over `unit`,
    and in z = sqrt(diagonal / unit) u.
    """
    fill, clusters = program.fill, np.arange(N) if m.clusters is None else m.clusters
    pairs = np.zeros((clusters.max() + 1,) * 2)
    pairs[np.triu_indices(len(pairs), 1)] = m.pairs * m.pair_unit
    pairs = (pairs + pairs.T)[np.ix_(clusters, clusters)]
    terms, squares, linear = pairs.sum() + m.diagonal.sum(), 0, 2 * pairs @ fill
    for sample, weight in enumerate(program.weight[:3] * m.blend):
        own, (level, on, off) = np.flatnonzero(sample == SAMPLE), signed(m, sample)
        if not level:
            level, weight = 1, weight / (1 - (1 - round(m.offset[own[0]]) / m.offset[own[0]]) ** 2)
        linear, terms = linear + weight * off, terms + weight * (1 + 3 * sum(abs(off)))
        size = (1 + level**2 + 3 * sum(abs(on) + abs(off))) / (2 * level) + (
            abs(program.rhs[:6]) + gained
        ) / m.offset
        slopes = (on - off) / (2 * level) + program.gain[:6] / m.offset[:, None]
        base = (1 + level**2 - np.minimum(on, 0).sum() + np.minimum(off, 0).sum()) / (2 * level)
        lines = np.column_stack(
            [slopes / np.sqrt(diagonal), (base - program.rhs[:6] / m.offset + slopes @ fill) / unit**0.5]
        )
        for k, rho in zip(own, m.correlation[own], strict=True):
            terms += weight * (size[k] + abs(rho) * size[k - BACK[k]]) ** 2 / (1 - rho**2)
            squares += weight * np.sum((lines[k] - rho * lines[k - BACK[k]]) ** 2) / (1 - rho**2)
    return terms, squares, linear, pairs
