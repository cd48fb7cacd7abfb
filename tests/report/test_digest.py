import numpy as np
from scipy import sparse

from fastcert.report.digest import digest
from fastcert.votes import Ballots, as_ballots

VOTES = np.array([[2, 2, 0, 1], [0, 1, 1, 1]])
BALLOTS = as_ballots(VOTES)
MEMBERSHIP = np.array([[1, 1, 0, 0], [0, 0, 1, 1]])


def of_scores(scores):
    return digest(as_ballots([[scores]], keep_scores=True))


def test_the_form_does_not_matter():
    assert digest(BALLOTS) == digest(Ballots(VOTES.astype(np.uint16)))
    assert digest(BALLOTS) == digest(as_ballots(np.array(["a", "b", "c"])[VOTES]))
    assert digest(BALLOTS, [0, 0, 1, 1]) == digest(BALLOTS, np.array([7.0, 7.0, 2.0, 2.0]))
    assert digest(BALLOTS, None, MEMBERSHIP) == digest(BALLOTS, None, sparse.csc_array(3 * MEMBERSHIP))
    assert of_scores([0.5, 0.2, 0.2]) == of_scores(np.array([9, 1, 0], np.uint8))


def test_the_content_does():
    digests = [
        digest(BALLOTS),
        digest(as_ballots(VOTES.reshape(4, 2))),
        digest(as_ballots(VOTES[::-1])),
        digest(as_ballots(VOTES + 256)),
        digest(as_ballots(VOTES, [2, 1])),
        digest(as_ballots(VOTES, [2, 0])),
        digest(BALLOTS, [0, 0, 1, 1]),
        digest(BALLOTS, [0, 1, 0, 1]),
        digest(BALLOTS, None, MEMBERSHIP),
        digest(BALLOTS, None, MEMBERSHIP[::-1]),
        of_scores([3, 2, 1]),
        of_scores([3, 1, 2]),
    ]
    assert len(set(digests)) == len(digests)
