"""The peer comparison is fair only if the peers are given the right program."""

import numpy as np

from bench.peers import run_peer
from tests.ensembles import tied_votes
from tests.oracle import Ensemble


def test_the_whole_program_gives_the_truth_and_blocks_no_more():
    votes = tied_votes(np.random.default_rng(0), 120, 9, 4)
    whole, blocks = (run_peer(votes, 2, "scip", in_blocks, 60) for in_blocks in (False, True))
    assert whole[0][1] < blocks[-1][1] <= whole[-1][1] == Ensemble(votes).collective(2)
