"""Each native kernel, through the thinnest Python that calls it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from fastcert._runtime.effort import Effort
from fastcert.bounds import attack, descent, exact
from fastcert.bounds.moment.proof.form import build_form
from fastcert.bounds.moment.proof.relax import relaxations
from fastcert.bounds.moment.search.ascent import Ascent, first_point
from fastcert.bounds.moment.search.gains import Gains
from fastcert.bounds.moment.search.scale import scales
from fastcert.problem.reach.cover import Cover
from fastcert.problem.tally import tally, top_two
from tests.ensembles import finite_membership, lifelike_votes, problem_of


@pytest.fixture(scope="module")
def votes():
    return lifelike_votes(0, 10_000, 1000, 10)[0]


@pytest.fixture(scope="module")
def problem(votes):
    return problem_of(votes, 200)[0]


@pytest.fixture(scope="module", params=[1000, 5000], ids="{} members".format)
def ascent(request):
    votes = lifelike_votes(0, 10_000, request.param, 10)[0]
    program = relaxations(problem_of(votes, request.param // 5)[0], Effort())[0].program
    ascent = Ascent(program, first_point(program, 32))
    ascent.cluster(512)
    for _ in range(10):
        ascent.maximise(2, Effort())
        ascent.flips.screen(np.inf)
        ascent.flips.step_rlt(1, np.inf, admit=True)
    ascent.maximise(15, Effort())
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
def test_coding_the_gains(benchmark, ascent):
    assert benchmark(Gains, ascent.program.gain).coded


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
@pytest.mark.parametrize("method", ["four Russians", "BLAS"])
def test_product(benchmark, ascent, method):
    lines, slack = ascent.flips.in_use, np.zeros_like(ascent.flips.slack)
    if method == "BLAS":
        slack = benchmark(np.matmul, ascent.program.gain[lines].astype(np.float32), ascent.x)
    else:
        benchmark(ascent.flips.gains.multiply, lines, ascent.x, 0, slack)
    assert slack.any()


@pytest.mark.benchmark(group="moment bound")
def test_ascent(benchmark, ascent):
    """Ten steps."""
    benchmark(ascent.maximise, 10, Effort())
    assert len(ascent.flips.in_use)


@pytest.mark.benchmark(group="moment bound")
def test_proof(benchmark, ascent):
    def prove(multipliers):
        form = build_form(ascent.program, multipliers, Effort())
        return next(ceiling for ceiling in map(form.ceiling, scales(form)) if ceiling < np.inf)

    assert benchmark(prove, ascent.multipliers()) < 1
