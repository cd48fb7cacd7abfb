import numpy as np
import pytest

import fastcert
from fastcert._runtime.effort import Effort
from fastcert.bounds import descent, exact
from tests.ensembles import lifelike_votes, problem_of, tied_scores, tied_votes
from tests.oracle import Ensemble


@pytest.mark.parametrize("aggregation", ["plurality", "runoff"])
@pytest.mark.parametrize("seed", range(12))
def test_from_a_blind_attack_it_finds_the_truth(seed, aggregation):
    random = np.random.default_rng(seed)
    votes = tied_votes(random, 30, 11, 4) if aggregation == "plurality" else tied_scores(random, 15, 8, 3)
    oracle = Ensemble(votes)
    for edits in 1, 2, 3:
        problem, blind = problem_of(votes, edits, aggregation=aggregation)
        if problem.constraints.n_samples:
            found = next(descent.bound(problem, blind, Effort(), seconds=1))
            assert found.lower == found.upper == oracle.collective(edits)


@pytest.mark.parametrize("seed", range(6))
def test_it_agrees_with_enumeration_on_weighted_samples(seed):
    weight = np.random.default_rng(seed).integers(1, 1000, 300)
    problem, blind = problem_of(lifelike_votes(seed, 300, 40, 5)[0], 4, weight)
    found = next(descent.bound(problem, blind, Effort(), seconds=1))
    assert found.lower == found.upper == next(exact.bound(problem, blind, Effort())).lower


@pytest.mark.parametrize(("seconds", "effort"), [(1e-5, Effort()), (1, Effort(deadline=0))])
def test_a_search_that_is_cut_short_proves_nothing(seconds, effort):
    problem, blind = problem_of(lifelike_votes(0, 300, 40, 5)[0], 4)
    assert next(descent.bound(problem, blind, effort, seconds=seconds)).lower == problem.safe


def test_it_declines_groups_and_weights_that_would_overflow():
    votes = lifelike_votes(0, 100, 40, 5)[0]
    assert descent.applies(problem_of(votes, 2)[0])
    assert not descent.applies(problem_of(votes, 2, groups=np.arange(40) % 2)[0])
    assert not descent.applies(problem_of(votes, 2, np.full(100, 2**30))[0])


def test_auto_is_exact_at_a_tiny_budget_among_too_many_members_to_enumerate():
    certificate = fastcert.lower_bound(lifelike_votes(0, 1500, 600, 10)[0], 5)
    assert certificate.samplewise < certificate.lower == certificate.upper
