"""One leaf: forged multipliers, and the bound against the formulas of docs/moment-bound.md, written out."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.linalg import null_space

from fastcert.checker import moment
from fastcert.checker.program import Program
from fastcert.checker.verdicts import Failed, Unproven
from fastcert.records.proofs import Leaf, Multipliers, RltMultipliers

GROUPS, QUOTAS = np.array([0, 0, 0, 1, 1, 1, 1]), np.array([1, 2])
OWNER, BACK = np.array([0, 0, 0, 1, 2, 2]), np.array([0, 1, 2, 0, 0, 1])
TOO_WEAK = "the multipliers do not prove it"


def random_leaf(seed):
    random = np.random.default_rng(seed)
    gain, need = random.integers(0, 3, (6, 7), np.uint8), random.integers(2, 6, 6)
    program = Program(lambda at: (gain[at], need[at]), 7, OWNER, random.integers(1, 4, 3), GROUPS, QUOTAS, 0)
    rlt = RltMultipliers(
        level=random.uniform(0.5, 2, 3) * [1, 0, 1],
        starts=np.array([0, 3, 3, 5]),
        columns=np.array([0, 2, 6, 1, 2]),
        on_flip=random.normal(size=5) / 3,
        off_flip=random.normal(size=5) / 3,
    )
    multipliers = Multipliers(
        used=np.ones(6, bool),
        blend=random.uniform(0.2, 1, 3),
        offset=random.uniform(1, 4, 6),
        correlation=random.uniform(-0.8, 0.8, 6) * (BACK > 0),
        back=BACK,
        pairs=random.uniform(0, 0.3, 21),
        diagonal=random.uniform(40, 60, 7),
        rlt=rlt if seed % 2 else None,
    )
    return program, multipliers


def quadratic(program, m, x):
    gain, need = program.constraints(np.arange(6))
    pairs = [x[g] * x[h] for g in range(7) for h in range(g + 1, 7)]
    total = 2 * m.pairs @ pairs + m.diagonal @ (x - x * x)
    for sample, weight in enumerate(program.weight):
        own = np.flatnonzero(sample == OWNER)
        base, extra, least = 1, 0, (abs(m.offset[own[0]] - round(m.offset[own[0]])) / m.offset[own[0]]) ** 2
        if m.rlt and (level := m.rlt.level[sample]):
            entries = range(m.rlt.starts[sample], m.rlt.starts[sample + 1])
            on, extra = (
                sum(abs(v[e]) * (x if v[e] > 0 else 1 - x)[m.rlt.columns[e]] for e in entries)
                for v in (m.rlt.on_flip, m.rlt.off_flip)
            )
            base, least = (1 + level**2 + on - extra) / (2 * level), 0
        line = base + (gain @ x - need) / m.offset
        q = sum(
            (line[k] - m.correlation[k] * line[k - m.back[k]]) ** 2 / (1 - m.correlation[k] ** 2) for k in own
        )
        total += weight * (1 - m.blend[sample] + m.blend[sample] * (q + extra - least) / (1 - least))
    return total


def maximum(program, multipliers):
    """Of the quadratic over all real x that keep the quotas. One Newton step, by differences, is exact."""
    start, ways = (QUOTAS / [3, 4])[GROUPS], null_space(np.eye(2)[:, GROUPS]).T

    def f(step):
        return quadratic(program, multipliers, start + step)

    slope = np.array([(f(a) - f(-a)) / 2 for a in ways])
    curvature = np.array([[f(a + b) - f(a) - f(b) + f(0) for a in ways] for b in ways])
    assert np.linalg.eigvalsh(curvature).max() < 0
    return f(-np.linalg.solve(curvature, slope) @ ways)


def verdict(program, multipliers, room):
    try:
        with np.errstate(all="ignore"):
            moment.check_leaf(replace(program, spare=room - 1), Leaf(np.zeros(3, bool), multipliers))
    except Failed as error:
        return str(error)
    return "valid"


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_is_the_maximum_of_a_quadratic_above_the_flips(seed):
    program, multipliers = random_leaf(seed)
    gain, need = program.constraints(np.arange(6))
    for x in map(np.array, product([0, 1], repeat=7)):
        assert quadratic(program, multipliers, x) >= program.weight[np.unique(OWNER[gain @ x >= need])].sum()
    most = maximum(program, multipliers)
    assert verdict(program, multipliers, most + 1e-6) == "valid"
    assert verdict(program, multipliers, most - 1e-6) == TOO_WEAK
    # True, but by less than rounding could have hidden.
    assert verdict(program, multipliers, most + 1e-12) == TOO_WEAK


def test_weights_of_forty_bits():
    program, multipliers = random_leaf(1)
    most, unit = maximum(program, multipliers), 2**40
    program = replace(program, weight=program.weight * unit)
    multipliers = replace(multipliers, pairs=multipliers.pairs * unit, diagonal=multipliers.diagonal * unit)
    assert verdict(program, multipliers, int((most + 1e-6) * unit)) == "valid"
    assert verdict(program, multipliers, int((most - 1e-6) * unit)) == TOO_WEAK


def test_a_quadratic_without_a_maximum_proves_nothing():
    program, multipliers = random_leaf(0)
    assert verdict(program, replace(multipliers, diagonal=-multipliers.diagonal), 10**6) == TOO_WEAK


def test_the_allowance_for_rounding_grows_with_terms_that_cancel():
    program, plain = random_leaf(1)
    # Equal multipliers on a flip and off it cancel in the base, where a small level magnifies their rounding.
    rlt = replace(plain.rlt, level=np.array([1e-3, 0, 1]), on_flip=np.full(5, 1e4), off_flip=np.full(5, 1e4))
    # On the quotas, the pairs within a group add up to a constant, less what the diagonal gives back.
    within = np.array([GROUPS[g] == GROUPS[h] == 0 for g in range(7) for h in range(g + 1, 7)])
    for multipliers in (
        replace(plain, rlt=rlt, diagonal=plain.diagonal * 1e3),
        replace(plain, pairs=plain.pairs + 1e13 * within, diagonal=plain.diagonal - 1e13 * (GROUPS == 0)),
    ):
        most = maximum(program, multipliers if multipliers.rlt is rlt else plain)
        assert verdict(program, multipliers, most + 1) == TOO_WEAK
        assert multipliers.rlt is not rlt or verdict(program, multipliers, most + 10**7) == "valid"


def one_entry(name, index, value):
    return lambda m: {name: np.where(np.arange(len(getattr(m, name))) == index, value, getattr(m, name))}


def shortened(name):
    return lambda m: {name: getattr(m, name)[:1]}


def retyped(name, dtype):
    return lambda m: {name: getattr(m, name).astype(dtype)}


FLOATS, RLT_FLOATS = ("blend", "offset", "correlation", "pairs", "diagonal"), ("level", "on_flip", "off_flip")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *((shortened(name), f"`{name}` has the wrong shape, (1,)") for name in (*FLOATS, "used", "back")),
        *(
            (one_entry(name, 1, v), f"`{name}` is not finite")
            for name in FLOATS
            for v in (np.nan, np.inf, -np.inf)
        ),
        (retyped("used", np.int8), "`used` has the wrong type, int8"),
        (retyped("back", float), "`back` has the wrong type, float64"),
        (one_entry("used", 3, False), "a constraint that can be met has no multiplier"),
        (one_entry("blend", 0, -1e-9), "`blend` is out of range"),
        (one_entry("blend", 0, 1 + 1e-9), "`blend` is out of range"),
        (one_entry("blend", 0, 1), "valid"),
        (one_entry("offset", 1, 1 - 1e-9), "`offset` is out of range"),
        (one_entry("offset", 1, 1), "valid"),
        (one_entry("correlation", 1, 1), "`correlation` is out of range"),
        (one_entry("correlation", 1, -1), "`correlation` is out of range"),
        (one_entry("correlation", 0, 0.5), "a constraint is its own parent"),
        (one_entry("back", 1, 0), "a constraint is its own parent"),
        (one_entry("back", 1, -1), "`back` is out of range"),
        (one_entry("back", 5, 2), "a constraint's parent belongs to another sample"),
        (one_entry("pairs", 0, -1e-9), "`pairs` is out of range"),
        (one_entry("pairs", 0, 1e308), TOO_WEAK),
    ],
)
def test_forged_multipliers(change, message):
    program, multipliers = random_leaf(1)
    assert verdict(program, replace(multipliers, **change(multipliers)), 1000) == message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *((shortened(name), f"`{name}` has the wrong shape, (1,)") for name in (*RLT_FLOATS, "starts")),
        *((one_entry(name, 0, np.nan), f"`{name}` is not finite") for name in RLT_FLOATS),
        (one_entry("level", 0, -1e-9), "`level` is out of range"),
        (one_entry("level", 0, 0), "a sample without a level has RLT multipliers"),
        (one_entry("level", 0, 1e-300), TOO_WEAK),
        (one_entry("columns", 0, -1), "`columns` is out of range"),
        (one_entry("columns", 0, 7), "`columns` is out of range"),
        (one_entry("starts", 0, -1), "`starts` is out of range"),
        (one_entry("starts", 3, 6), "`starts` is out of range"),
        (one_entry("starts", 0, 1), "`starts` does not divide the columns among the samples"),
        (one_entry("starts", 1, 4), "`starts` does not divide the columns among the samples"),
    ],
)
def test_forged_rlt_multipliers(change, message):
    program, multipliers = random_leaf(1)
    forged = replace(multipliers, rlt=replace(multipliers.rlt, **change(multipliers.rlt)))
    assert verdict(program, forged, 1000) == message


def test_a_sample_has_no_more_rlt_multipliers_than_variables():
    program, multipliers = random_leaf(1)
    rlt = RltMultipliers(multipliers.rlt.level, np.array([0, 8, 8, 8]), np.zeros(8, int), *np.zeros((2, 8)))
    assert "`starts` does not divide" in verdict(program, replace(multipliers, rlt=rlt), 1000)


def test_a_matrix_that_is_not_a_number_is_not_negative():
    form = -np.eye(4)
    assert moment._is_negative(form.copy(), np.zeros(3, int), np.ones(3), 0)
    form[3, 3] = np.nan
    assert not moment._is_negative(form, np.zeros(3, int), np.ones(3), 0)


def test_a_leaf_that_would_fill_the_memory_is_left_unproven(monkeypatch):
    monkeypatch.setattr(moment, "MOST_ORDER", 6)
    with pytest.raises(Unproven, match="an order above 6"):
        verdict(*random_leaf(0), 1000)
