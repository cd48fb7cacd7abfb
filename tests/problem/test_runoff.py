from itertools import combinations
from math import ceil, inf

import numpy as np
import pytest

import fastcert
from fastcert.checker import verify
from fastcert.votes import as_ballots
from tests.ensembles import DESIGNS, lifelike_scores, random_design, tied_scores
from tests.oracle import Ensemble


def published_radius(rankings, winner, classes):
    firsts = [ranking[0] for ranking in rankings]
    rivals = [c for c in classes if c != winner]
    second = max(rivals, key=lambda c: (firsts.count(c), -c))

    def gap(a, b):
        return max(0, firsts.count(a) - firsts.count(b) + (b > a))

    def final(c):
        return max(0, 2 * sum(r.index(winner) < r.index(c) for r in rankings) - len(rankings) + (c > winner))

    pairs = combinations([gap(winner, c) for c in rivals], 2)
    out = min((max(ceil(i / 2), ceil(j / 2), ceil((i + j) / 3)) for i, j in pairs), default=inf)
    return min(out, *(max(ceil(gap(second, c) / 2), ceil(final(c) / 2)) for c in rivals)) - 1


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_radii_follow_the_published_rule(n_classes):
    scores = tied_scores(np.random.default_rng(n_classes), 200, 17, n_classes)
    oracle = Ensemble(scores)
    expected = [
        published_radius(*pair, range(n_classes)) for pair in zip(oracle.ballots, oracle.winners, strict=True)
    ]
    assert fastcert.radii(scores, aggregation="runoff").tolist() == expected


@pytest.mark.parametrize("design", DESIGNS)
def test_with_two_classes_it_is_plurality(design):
    random = np.random.default_rng(0)
    scores, reach = tied_scores(random, 80, 12, 2), random_design(random, design, 12)
    runoff, plurality = (
        [
            (c.samplewise, c.lower, c.upper)
            for c in fastcert.certify(scores, range(5), aggregation=rule, **reach)
        ]
        for rule in ("runoff", "plurality")
    )
    assert runoff == plurality


@pytest.mark.parametrize("seed", range(3))
def test_rivals_past_the_leading_ones_are_relaxed_soundly(seed):
    scores = np.random.default_rng(seed).integers(0, 5, (25, 9, 6))
    scores[:, :, seed] += 1
    truth = Ensemble(scores).collective(1)
    for method in ("auto", "moment"):
        certificate = fastcert.lower_bound(scores, 1, aggregation="runoff", method=method)
        assert certificate.lower <= truth <= certificate.upper


def test_many_classes_give_a_bound_that_the_checker_accepts():
    ballots = as_ballots(lifelike_scores(0, 400, 40, 14)[0], keep_scores=True)
    curve = fastcert.certify(ballots, [9, 15], aggregation="runoff", method="moment")
    assert all(c.samplewise < c.lower for c in curve)
    assert {finding.status for finding in verify(curve, ballots)} == {"checked"}
