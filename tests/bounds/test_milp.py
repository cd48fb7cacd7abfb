import numpy as np
import pytest

import fastcert
from fastcert.bounds import costs
from tests.ensembles import DESIGNS, random_design, tied_votes
from tests.oracle import Ensemble


@pytest.mark.parametrize("design", DESIGNS)
def test_blocks_come_out_the_same_in_scip_as_by_enumeration(monkeypatch, design):
    random = np.random.default_rng(3)
    votes, reach = tied_votes(random, 60, 11, 3), random_design(random, design, 11)
    enumerated = fastcert.lower_bound(votes, 2, method="decomposition", block_size=8, **reach)
    monkeypatch.setattr(costs, "BLOCK_ENUMERATION_SECONDS", 0)
    solved = fastcert.lower_bound(votes, 2, method="decomposition", block_size=8, **reach)
    assert solved.lower == enumerated.lower <= Ensemble(votes, **reach).collective(2)


def test_auto_closes_few_samples_among_many_members():
    random = np.random.default_rng(0)
    votes = random.permuted(np.tile(np.arange(401) % 2, (24, 1)), axis=1)
    votes[np.arange(24), votes.argmax(axis=1)] = random.integers(0, 2, 24)
    certificate = fastcert.lower_bound(votes[:, :400], 5)
    assert (
        certificate.lower == certificate.upper == fastcert.lower_bound(votes[:, :400], 5, method="milp").lower
    )
