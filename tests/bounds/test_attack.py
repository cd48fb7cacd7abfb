import numpy as np
import pytest

from fastcert._kernels import relaxed
from fastcert._runtime.effort import Effort
from fastcert.bounds import attack, exact
from fastcert.bounds.attack import annealing
from fastcert.bounds.attack.ascent import log_odds
from tests.ensembles import DESIGNS, lifelike_scores, lifelike_votes, problem_of, random_design


def best_of(problem, blind, **options):
    return min(attack.bound(problem, blind, Effort(), **options), key=lambda found: found.upper)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("kind", ["plurality", "runoff", "median", "weighted"])
def test_it_comes_close_to_the_best_attack_on_a_small_ensemble(design, kind):
    random = np.random.default_rng(0)
    scores = lifelike_scores(1, 400, 18, 4)[0]
    votes, options = {
        "plurality": (scores.argmax(axis=2), {}),
        "runoff": (scores, {"aggregation": "runoff"}),
        "median": (scores[..., 0], {"tolerance": 0.5}),
        "weighted": (scores.argmax(axis=2), {"weight": random.choice([1, 3, 10**6], 400)}),
    }[kind]
    edits = 5 if design == "partition" else 2
    problem, blind = problem_of(votes, edits, **options, **random_design(random, design, 18))
    truth = next(exact.bound(problem, blind, Effort()))
    assert truth.upper <= best_of(problem, blind).upper <= 1.01 * truth.upper


@pytest.mark.parametrize("design", DESIGNS)
def test_annealing_a_core_keeps_the_budget_and_mends_a_bad_start(design, monkeypatch):
    monkeypatch.setattr(annealing, "_CORE", 8)
    random = np.random.default_rng(2)
    problem, blind = problem_of(lifelike_votes(0, 2000, 60, 4)[0], 5, **random_design(random, design, 60))
    reach, odds = problem.reach, random.random(problem.reach.n_moves)
    moves = annealing.anneal(problem.constraints, reach, blind.moves, odds, 1, 0.01, random, Effort())
    assert np.array_equal(np.bincount(reach.move_groups[moves]), reach.quotas(5))
    assert problem.attacked(moves).upper <= blind.upper - (not reach.overlaps)


def test_the_ascent_finds_a_planted_attack():
    """On each sample, only members outside the first hundred dissent."""
    random = np.random.default_rng(0)
    votes = (random.random((500, 1000)) < 0.45 * (np.arange(1000) >= 100)).astype(np.uint8)
    problem = problem_of(votes, 100)[0]
    odds = log_odds(problem.constraints, problem.reach, 100, 50, random, Effort())
    assert problem.attacked(np.argsort(-odds)[:100]).upper == problem.safe


def test_a_rerun_gives_the_same_attack():
    problem, blind = problem_of(lifelike_votes(0, 1000, 400, 5)[0], 60)
    first, second = (best_of(problem, blind, seconds=0.02) for _ in range(2))
    assert np.array_equal(first.moves, second.moves)
    assert first.upper < blind.upper


@pytest.mark.parametrize("n_lines", [1, 4, 7])
def test_products_at_the_ends_of_the_fixed_point(n_lines):
    random = np.random.default_rng(n_lines)
    gain, lines = random.integers(4, size=(9, 77), dtype=np.uint8), random.permutation(9)[:n_lines]
    shares, pulls = random.integers(2049, size=77, dtype=np.int16), np.full(n_lines, 2048, np.int16)
    by_line, by_member = np.empty(n_lines, np.int32), np.zeros(77, np.int32)
    relaxed.gains_of(gain, lines, shares, by_line)
    relaxed.add_lines(gain, lines, pulls, by_member)
    assert np.array_equal(by_line, gain[lines] @ shares.astype(int))
    assert np.array_equal(by_member, pulls.astype(int) @ gain[lines])


def test_a_shortlist_keeps_the_numbers_of_the_moves(monkeypatch):
    monkeypatch.setattr("fastcert.problem.reach.cover._SHORTLIST", 1)
    membership = np.random.default_rng(0).random((2000, 40)) < 0.08
    problem, blind = problem_of(lifelike_votes(0, 1000, 40, 4)[0], 2, membership=membership)
    reach, short = problem.reach, problem.reach.shortlist(2)
    assert short.n_moves < reach.n_moves
    assert np.array_equal(short.move_members, reach.move_members[: reach.move_starts[short.n_moves]])
    assert best_of(problem, blind).upper == next(exact.bound(problem, blind, Effort())).upper
