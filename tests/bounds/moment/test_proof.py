"""The proof, with multipliers that no search chose, against its formulas written out."""

import math
from dataclasses import replace

import numpy as np
import pytest

from fastcert._runtime.effort import Effort
from fastcert.bounds.moment.proof import form as forms
from fastcert.bounds.moment.proof.form import Form, build_form
from fastcert.bounds.moment.proof.program import FREE, Program
from fastcert.bounds.moment.proof.tree import Node, Prover
from fastcert.bounds.moment.search.scale import scales
from tests.majorant import (
    ATTACKS,
    BACK,
    GROUPS,
    QUOTAS,
    SAMPLE,
    N,
    entry,
    every_path,
    flips,
    maximum,
    quadratic,
    random_case,
    rounding,
)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(forms, "_PANEL", 3)
    monkeypatch.setattr(forms, "_TILE", 3)
    monkeypatch.setattr(forms, "_BLOCK_SAMPLES", 2)
    monkeypatch.setattr(forms, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(forms, "_MARGIN", 0)


@every_path
@pytest.mark.parametrize("seed", range(4))
def test_the_ceiling_is_the_maximum_of_a_quadratic_above_the_flips(seed, clusters):
    program, multipliers = random_case(seed, clusters)
    program = replace(program, weight=program.weight * [1, 1, 1, 40])
    form, s = build_form(program, multipliers, Effort(1 + seed // 2)), 1.3
    assert (form.n_sums < N) == (clusters == "few")
    assert all(quadratic(program, multipliers, x, s) >= flips(program, x) for x in ATTACKS[::3])
    assert 0 < form.ceiling(s) * program.weight.sum() - maximum(program, multipliers, s) < 1e-6


@every_path
@pytest.mark.parametrize("seed", range(2))
def test_the_allowance_for_rounding_has_every_term(seed, clusters):
    program, multipliers = random_case(seed, clusters)
    form, error = build_form(program, multipliers, Effort()), 32 * (6 + N + 64) * 2.0**-53
    total = program.weight.sum()
    terms, squares, linear, pairs = rounding(
        program, multipliers, 2 * 3 * program.gain[:6].max(axis=1), multipliers.diagonal, total
    )
    terms, diagonal = 1 + terms / total, multipliers.diagonal
    edges = linear**2 / diagonal / 4 + diagonal * (0.5 - program.fill) ** 2
    norms = squares + edges.sum() / total + np.linalg.norm(pairs / np.sqrt(np.outer(diagonal, diagonal)))
    assert form.value_error / error == pytest.approx(terms)
    assert form.matrix_error / error == pytest.approx(
        norms + np.abs(form.fixed[-2:, -2:]).sum() + len(form.fixed)
    )


def test_the_ceiling_takes_in_both_allowances(monkeypatch):
    monkeypatch.setattr(forms, "_MARGIN", 1e-3)
    # 0.25 + 0.4 z - s z^2, and the matrix's error times 1 + z^2.
    form = Form(np.array([[0, 0.2, 0], [0.2, 0.25, 0], [0, 0, 0]]), np.zeros((2, 2)), 0.01, 0.02)
    assert form.ceiling(2) == pytest.approx(0.25 + 0.0625 + 0.04 / (2 - 0.0625) + 0.06 + 1e-3)


@every_path
def test_a_form_that_is_not_concave_or_not_a_number_proves_nothing(clusters):
    program, multipliers = random_case(1, clusters)
    form = build_form(program, multipliers, Effort())
    assert [form.ceiling(s) for s in (1e-3, 0, -1, math.nan)] == [math.inf] * 4
    assert Form(-5 * np.diag([1, 0, 0]), np.zeros((2, 2))).ceiling(-1) == math.inf
    form.fixed[-2, -2] = math.nan
    assert form.ceiling(1.3) == math.inf


@pytest.mark.parametrize(
    "change",
    [
        entry("used", 2, False),
        entry("blend", 0, -1e-9),
        entry("blend", 0, 1 + 1e-9),
        entry("blend", 0, math.nan),
        entry("offset", 1, 1 - 1e-9),
        entry("correlation", 1, 1),
        entry("correlation", 1, -1),
        entry("correlation", 0, 0.5),
        entry("back", 5, 2),
        entry("back", 1, -1),
        entry("pairs", 1, -1e-9),
        entry("diagonal", 1, 0),
        entry("clusters", 0, 2),
        lambda m: {"clusters": 3 - m.clusters},
        lambda m: {"clusters": m.clusters + (m.clusters > 0), "pairs": np.zeros(10)},
        lambda m: {"pair_unit": -1.0},
    ],
)
def test_multipliers_out_of_range_are_refused(change):
    program, multipliers = random_case(0, "few")
    forged = replace(multipliers, **change(multipliers))
    if not forged.used[2]:
        forged = replace(
            forged,
            **{name: np.delete(getattr(forged, name), 2) for name in ("offset", "correlation", "back")},
        )
    with pytest.raises(ValueError, match="out of range"):
        build_form(program, forged, Effort())


def test_a_sample_without_a_level_has_no_rlt_multipliers():
    program, plain = random_case(1, "few")
    stray = replace(
        plain, rlt_factors=replace(plain.rlt_factors, strength=plain.rlt_factors.strength + np.eye(3)[1])
    )
    assert np.array_equal(*(build_form(program, m, Effort()).fixed for m in (plain, stray)))


@every_path
def test_a_form_that_time_cut_short_is_not_used(clusters):
    class Running(Effort):
        @property
        def spent(self):
            return next(looks, None) is None

    program, multipliers = random_case(1, clusters)
    looks = iter(range(10_000))
    whole = build_form(program, multipliers, Running())
    for n_looks in range(next(looks)):
        looks = iter(range(n_looks))
        assert build_form(program, multipliers, Running()) is None
    assert whole is not None


@pytest.mark.parametrize("seed", range(30))
def test_a_restriction_has_the_flips_of_the_attacks_that_agree_with_it(seed):
    program, random = random_case(seed, "alone")[0], np.random.default_rng(seed)
    program = replace(program, rhs=program.rhs - random.integers(0, 4, 7))
    chosen = np.where(random.random(N) < seed / 29, ATTACKS[seed], FREE)
    fixed = program.settle(chosen)
    part, agreeing = program.restrict(fixed), [x for x in ATTACKS if ((x == chosen) | (chosen == FREE)).all()]
    assert np.array_equal(fixed == FREE, np.ptp(agreeing, axis=0) > 0)
    assert np.array_equal(program.sample[part.constraints], part.samples[part.program.sample])
    for x in agreeing:
        assert ((x == fixed) | (fixed == FREE)).all()
        assert np.array_equal(np.bincount(part.program.groups, x[fixed == FREE]), part.program.quotas)
        assert flips(program, x) == program.weight[part.lost].sum() + flips(part.program, x[fixed == FREE])


def test_a_node_keeps_its_best_bound_rounded_down_with_what_is_lost():
    multipliers = random_case(0, "alone")[1]
    # A first sample that every attack flips, and a last one that the multipliers give up.
    one = np.eye(N, dtype=np.uint8)[np.append(7, 7 + SAMPLE)]
    gain, rhs = one + np.roll(one, -7, axis=1), np.append(0, np.full(7, 2))
    whole = Program(
        gain, rhs, np.append(0, SAMPLE + 1), np.array([2**55 + 1, 100, 100, 100, 700]), GROUPS, QUOTAS
    )
    prover = Prover(node := Node(whole, np.full(N, FREE)))
    multipliers = replace(
        multipliers,
        diagonal=np.full(N, 55.0),
        correlation=0.99 * (BACK > 0),
        offset=np.full(6, 2.0),
        blend=np.ones(3),
    )
    assert node.most == whole.weight.sum()
    best = next(scales(build_form(prover.program, multipliers, Effort())))
    tried = []
    assert prover.prove(multipliers, lambda form: (tried.append(s) or s for s in (1e-3, best, 9)), Effort())
    assert tried == [1e-3, best]
    assert node.most == 2**55 + 1 + math.floor(maximum(prover.program, multipliers, best))
    assert node.leaf.lost.tolist() == [True, False, False, False, True]
    assert node.leaf.multipliers.used.tolist() == [False] + [True] * 6 + [False]
    assert np.array_equal(node.leaf.multipliers.diagonal, best * multipliers.diagonal)
    assert not prover.prove(multipliers, lambda form: [1.5 * best], Effort())


def test_a_tree_is_exported_only_as_far_as_it_proves_the_bound():
    root = Node(random_case(0, "alone")[0], np.full(N, FREE))
    without, with_it = root.split(3)
    assert (without.fixed[3], with_it.fixed[3]) == (0, 1)
    assert (np.delete(without.fixed, 3) == FREE).all()
    inner = with_it.split(8)
    root.most, without.most, with_it.most, inner[0].most, inner[1].most = 5, 2, 4, 3, 1
    assert root.export(5)[0].tolist() == [FREE]
    assert root.export(4)[0].tolist() == [3, FREE, FREE]
    splits, leaves = root.export(3)
    assert splits.tolist() == [3, FREE, 8, FREE, FREE]
    assert leaves == (without.leaf, inner[0].leaf, inner[1].leaf)
    with pytest.raises(AssertionError, match="does not prove"):
        root.export(2)
