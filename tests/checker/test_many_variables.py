"""What a proof has for thousands of variables: clusters, factored RLT multipliers, and the smaller space."""

from dataclasses import replace

import numpy as np
import pytest

from fastcert.checker import moment
from fastcert.checker.program import Program
from fastcert.checker.verdicts import Failed, Unproven
from fastcert.records.proofs import Leaf, RltMultipliers
from tests.majorant import N, entry, every_path, maximum, random_case, rounding

TOO_WEAK = "the multipliers do not prove it"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(moment, "_PANEL", 3)
    monkeypatch.setattr(moment, "_BLOCK_CELLS", 20)


def verdict(given, multipliers, bound):
    program = Program(
        lambda at: (given.gain[at], given.rhs[at]),
        N,
        given.sample,
        given.weight,
        given.groups,
        given.quotas,
        bound - 1,
    )
    try:
        moment.check_leaf(program, Leaf(np.arange(4) == 3, multipliers))
    except Failed as error:
        return str(error)
    return "valid"


@every_path
@pytest.mark.parametrize("seed", range(4))
def test_the_bound_is_the_maximum_of_the_quadratic(seed, clusters, monkeypatch):
    monkeypatch.delattr(moment, "_in_variables" if clusters == "few" else "_in_constraints")
    program, multipliers = random_case(seed, clusters)
    most = maximum(program, multipliers, 1)
    assert verdict(program, multipliers, most + 1e-7) == "valid"
    assert verdict(program, multipliers, most - 1e-7) == TOO_WEAK
    # True, but by less than rounding could have hidden.
    assert verdict(program, multipliers, most + 1e-12) == TOO_WEAK


@every_path
def test_weights_of_forty_bits(clusters):
    (program, m), unit = random_case(1, clusters), 2**40
    most = maximum(program, m, 1)
    program, m = (
        replace(program, weight=program.weight * unit),
        replace(m, pair_unit=m.pair_unit * unit, diagonal=m.diagonal * unit),
    )
    assert verdict(program, m, int((most + 1e-6) * unit)) == "valid"
    assert verdict(program, m, int((most - 1e-6) * unit)) == TOO_WEAK


def test_a_diagonal_that_is_not_positive_is_checked_among_the_variables():
    program, m = random_case(0, "few")
    m = replace(m, diagonal=np.where(np.arange(N), 100 * m.diagonal, -1e-3))
    most = maximum(program, m, 1)
    assert [verdict(program, m, most + step) for step in (1e-5, -1e-5)] == ["valid", TOO_WEAK]


@every_path
@pytest.mark.parametrize("seed", range(2))
def test_the_allowance_for_rounding_has_every_term(seed, clusters, monkeypatch):
    seen = []
    monkeypatch.setattr(moment, "_PANEL", 100)
    monkeypatch.setattr(
        moment, "_is_negative", lambda form, groups, widths, allowance: seen.append((form[-1, -1], allowance))
    )
    constants, real = [], moment._Sum.corner
    monkeypatch.setattr(moment._Sum, "corner", lambda total: constants.append(real(total)) or constants[-1])
    program, m = random_case(seed, clusters)
    for roundoff in 0, 2.0**-20:
        monkeypatch.setattr(moment, "_ROUNDOFF", roundoff)
        verdict(program, m, 50 + program.weight[3])
    (bare, _), (corner, allowance) = seen

    gain, fill, error = program.gain[:6], program.fill, 8 * (6 + N + 64) * 2.0**-20
    diagonal = m.diagonal if clusters == "few" else np.full(N, m.diagonal.max())
    terms, squares, linear, pairs = rounding(program, m, gain @ fill + 3 * gain.max(axis=1), diagonal, 50)
    terms += program.weight[:3].sum() + 50
    assert (corner - bare) / error == pytest.approx(terms / 50)
    rest = pairs if clusters == "few" else pairs - np.diag(m.diagonal)
    squares += np.sum((linear + m.diagonal * (1 - 2 * fill)) ** 2 / diagonal) / 4 / 50
    squares += np.linalg.norm(rest / np.sqrt(np.outer(diagonal, diagonal))) + (
        11 if clusters == "few" else N + 1
    )
    assert allowance / error == pytest.approx(squares + abs(constants[-1]))


def test_no_cluster_may_span_any_two_of_three_groups():
    program, m = random_case(0, "few")
    program = replace(program, groups=np.repeat([0, 1, 2], [7, 2, 3]), quotas=np.array([2, 1, 1]))
    assert verdict(program, m, 1000) == DISORDER


def test_the_matrix_must_be_negative_by_the_allowance():
    for allowance, holds in (0.49, True), (0.51, False):
        assert moment._is_negative(np.diag([-1, -1, -0.5]), np.zeros(2, int), np.ones(2), allowance) == holds


def in_factors(change):
    return lambda m: {"rlt_factors": replace(m.rlt_factors, **change(m.rlt_factors))}


DISORDER = "`clusters` does not divide the groups in order"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (entry("clusters", 0, -1), "`clusters` is out of range"),
        (entry("clusters", 0, N), "`clusters` is out of range"),
        (entry("clusters", 0, 2), DISORDER),
        (entry("clusters", 6, 2), DISORDER),
        (entry("clusters", 7, 1), DISORDER),
        (entry("clusters", 11, 1), DISORDER),
        (entry("clusters", 11, 5), DISORDER),
        (lambda m: {"clusters": 3 - m.clusters}, DISORDER),
        (lambda m: {"clusters": m.clusters[1:]}, "`clusters` has the wrong shape, (11,)"),
        (lambda m: {"clusters": None}, "`pairs` has the wrong shape, (6,)"),
        (lambda m: {"pair_unit": -1e-9}, "`pair_unit` is out of range"),
        (lambda m: {"pair_unit": np.inf}, "`pair_unit` is out of range"),
        (lambda m: {"pair_unit": 0.0}, "valid"),
        (lambda m: {"rlt": RltMultipliers(*[np.zeros(3)] * 5)}, "the RLT multipliers are given twice"),
        (in_factors(entry("level", 0, -1)), "`level` is out of range"),
        (in_factors(entry("level", 0, 0)), "a sample without a level has RLT multipliers"),
        (in_factors(entry("strength", 0, np.nan)), "`strength` is not finite"),
        (in_factors(lambda f: {"flips": f.flips[:, :2]}), "`flips` has the wrong shape, (3, 2)"),
        (in_factors(lambda f: {"vectors": f.vectors[1:]}), "`vectors` has the wrong shape, (11, 3)"),
        (in_factors(lambda f: {"vectors": f.vectors[:, :0]}), "`vectors` must have 1 to 1024 columns"),
        (in_factors(lambda f: {"vectors": np.zeros((N, 1025))}), "`vectors` must have 1 to 1024 columns"),
    ],
)
def test_forgeries(change, message):
    program, multipliers = random_case(1, "few")
    assert verdict(program, replace(multipliers, **change(multipliers)), 1000) == message


@pytest.mark.parametrize(
    ("clusters", "limit", "enough"),
    [
        ("few", "MOST_ORDER", 10),
        ("many", "MOST_ORDER", N),
        ("few", "MOST_CELLS", 6 * N),
        ("many", "MOST_CELLS", 24 * N),
    ],
)
def test_a_leaf_that_would_fill_the_memory_is_left_unproven(clusters, limit, enough, monkeypatch):
    monkeypatch.setattr(moment, limit, enough)
    assert verdict(*random_case(0, clusters), 1000) == "valid"
    monkeypatch.setattr(moment, limit, enough - 1)
    with pytest.raises(Unproven):
        verdict(*random_case(0, clusters), 1000)
