"""Enumeration at sizes where sets fill many vectors, against a direct count in NumPy."""

from itertools import combinations, product

import numpy as np
import pytest

import fastcert
from fastcert._runtime.effort import Effort
from fastcert.bounds import exact
from tests.ensembles import lifelike_votes, problem_of


def fewest_survivors(votes, sets, weight):
    ballots = (votes[:, :, None] == np.arange(votes.max() + 1)).astype(np.float32)
    # A fraction that falls with the class settles ties.
    counts = ballots.sum(axis=1) - np.arange(ballots.shape[2]) / 64
    winner = counts.argmax(axis=1)[:, None] == np.arange(ballots.shape[2])
    fewest = weight.sum()
    for part in np.array_split(sets, 1 + len(sets) // 500):
        honest = counts[:, None, :] - part.astype(np.float32) @ ballots
        own = (honest * winner[:, None, :]).sum(axis=2)
        rival = np.where(winner[:, None, :], -np.inf, honest).max(axis=2)
        fewest = min(fewest, (weight @ (own > rival + part.sum(axis=1))).min())
    return fewest


@pytest.mark.parametrize(
    ("n_samples", "sizes", "edits"), [(900, [16], 5), (150, [40], 3), (700, [9, 8, 2], 2), (60, [2100], 1)]
)
@pytest.mark.parametrize("heaviest", [1, 2**40])
def test_every_split_into_heads_and_tails_finds_the_optimum(monkeypatch, n_samples, sizes, edits, heaviest):
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    votes = lifelike_votes(1, n_samples, len(groups), 4)[0]
    if edits == 1:
        votes = random.permuted(np.tile(np.arange(len(groups)) % 2, (n_samples, 1)), axis=1).astype(np.uint8)
    picks = product(*(combinations(np.flatnonzero(groups == g), edits) for g in range(len(sizes))))
    weight = random.integers(1, heaviest + 1, n_samples)
    truth = fewest_survivors(
        votes, np.array([np.isin(np.arange(len(groups)), pick) for pick in picks]), weight
    )

    problem, blind = problem_of(votes, edits, weight, groups=groups)
    assert blind.upper > truth
    for split in range(len(blind.moves)):
        monkeypatch.setattr(exact, "_plan", lambda *_, split=split: (0, split))
        (found,) = exact.bound(problem, blind, Effort(2))
        assert found.lower == found.upper == truth


def test_a_cover_with_many_moves():
    membership = np.random.default_rng(2).random((200, 36)) < 0.09
    votes = lifelike_votes(2, 200, 36, 3)[0]
    first, second = np.triu_indices(len(membership), 1)
    certificate = fastcert.lower_bound(votes, 2, membership=membership, method="exact")
    assert (
        certificate.lower
        == certificate.upper
        == fewest_survivors(votes, membership[first] | membership[second], np.ones(200, int))
    )
