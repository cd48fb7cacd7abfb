"""Each native kernel, through the thinnest Python that calls it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from fastcert._kernels import majorants, vectors
from fastcert._runtime.effort import Effort
from fastcert.bounds import attack, descent, exact
from fastcert.bounds.moment.ascent import Ascent, first_point
from fastcert.bounds.moment.dual import prove
from fastcert.bounds.moment.relax import relaxations
from fastcert.problem.reach.cover import Cover
from fastcert.problem.tally import tally, top_two
from tests.ensembles import finite_membership, lifelike_votes, problem_of


@pytest.fixture(scope="module")
def votes():
    return lifelike_votes(0, 10_000, 1000, 10)[0]


@pytest.fixture(scope="module")
def problem(votes):
    return problem_of(votes, 200)[0]


@pytest.fixture(scope="module")
def ascent(problem):
    program = relaxations(problem)[0].program
    ascent = Ascent(program, first_point(program, 32))
    for _ in range(10):
        ascent.climb(3, Effort())
        ascent.tilt(10)
    return ascent


@pytest.mark.benchmark(group="tally, 10^7 votes")
@pytest.mark.parametrize(
    "count",
    [
        pytest.param(np.max, id="one pass over the array"),
        pytest.param(top_two, id="top_two"),
        pytest.param(lambda votes: top_two(votes, 2), id="top_two, two threads"),
        pytest.param(lambda votes: tally(votes, 10), id="tally"),
    ],
)
def test_tally(benchmark, votes, count):
    assert np.max(benchmark(count, votes)) >= 9


@pytest.mark.benchmark(group="constraints")
def test_build_and_prune(benchmark, problem):
    assert benchmark(lambda: replace(problem).constraints).n_samples


@pytest.mark.benchmark(group="constraints")
def test_sparse_form(benchmark, ascent):
    assert len(benchmark(ascent.program.sparse).values)


@pytest.mark.benchmark(group="constraints")
def test_maximal_rows(benchmark):
    membership = sparse.csr_array(np.random.default_rng(0).random((60_000, 50)) < 0.02)
    assert benchmark(Cover, membership, "bootstrap", Effort()).n_moves < 60_000


@pytest.mark.benchmark(group="search")
@pytest.mark.parametrize("design", ["partition", "finite"])
def test_attack(benchmark, votes, design):
    cover = finite_membership(np.random.default_rng(0), 1000, 16) if design == "finite" else None
    problem, blind = problem_of(votes, 200 if cover is None else 12, membership=cover)
    assert (
        benchmark(lambda: list(attack.bound(problem, blind, Effort(), seconds=0.1)))[-1].upper < blind.upper
    )


@pytest.mark.benchmark(group="search")
def test_descent(benchmark, votes):
    problem, blind = problem_of(votes[:2000], 5)
    assert benchmark(lambda: next(descent.bound(problem, blind, Effort(), seconds=1))).closed


@pytest.mark.benchmark(group="search")
def test_enumeration_of_16_million_sets(benchmark, votes):
    problem, blind = problem_of(votes[:, :50].copy(), 6)
    assert benchmark(lambda: next(exact.bound(problem, blind, Effort()))).closed


@pytest.mark.benchmark(group="moment bound")
def test_majorants(benchmark, ascent):
    assert (
        benchmark(
            majorants.expected_flips,
            ascent.constraints,
            ascent.x,
            ascent.gradient,
            ascent.fit,
            ascent.scratch,
        )
        > 0
    )


@pytest.mark.benchmark(group="moment bound")
def test_pairs(benchmark, ascent):
    products, prices = ascent.x @ ascent.x.T, np.zeros_like(ascent.pair_prices)
    assert benchmark(lambda: vectors.pair_penalty(products.copy(), prices, 1.0)) >= 0


@pytest.mark.benchmark(group="moment bound")
def test_tilt_step(benchmark, ascent):
    benchmark(ascent.tilt, 0)
    assert ascent.tilting.tilts.starts[-1] > 0


@pytest.mark.benchmark(group="moment bound")
def test_proof(benchmark, ascent):
    ascent.climb(30, Effort())
    assert benchmark(prove, ascent.program, ascent.multipliers())[0] < ascent.program.weight.sum()
