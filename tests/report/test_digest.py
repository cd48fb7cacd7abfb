from dataclasses import replace

import numpy as np
from scipy import sparse

from fastcert.problem.threat import as_threat_model
from fastcert.records.ballots import Ballots
from fastcert.report.digest import digest
from fastcert.votes import as_ballots

VOTES = np.array([[2, 2, 0, 1], [0, 1, 1, 1]])
BALLOTS = as_ballots(VOTES)
MEMBERSHIP = np.array([[1, 1, 0, 0], [0, 0, 1, 1]])


def of(ballots, **subsets):
    return digest(ballots, as_threat_model(ballots.n_members, **subsets))


def of_scores(scores, **changes):
    return of(replace(as_ballots([[scores]], keep_scores=True), **changes))


def of_outputs(outputs, labels=None, dtype=float):
    return of(Ballots(np.array([outputs], dtype), labels and np.array(labels), aggregation="median"))


def test_the_form_does_not_matter():
    assert of(BALLOTS) == of(Ballots(VOTES.astype(np.uint16)))
    assert of(BALLOTS) == of(as_ballots(np.array(["a", "b", "c"])[VOTES]))
    assert of(BALLOTS, groups=[0, 0, 1, 1]) == of(BALLOTS, groups=np.array([7.0, 7.0, 2.0, 2.0]))
    assert of(BALLOTS, membership=MEMBERSHIP) == of(BALLOTS, membership=sparse.csc_array(3 * MEMBERSHIP))
    assert of_scores([0.5, 0.2, 0.2]) == of_scores(np.array([9, 1, 0], np.uint8))
    assert of_outputs([0.5, -0.0, -np.nan]) == of_outputs([0.5, 0, np.inf], dtype=np.float32)


def test_the_content_does():
    digests = [
        of(BALLOTS),
        of(as_ballots(VOTES.reshape(4, 2))),
        of(as_ballots(VOTES[::-1])),
        of(as_ballots(VOTES + 256)),
        of(Ballots(VOTES + 256 + 2**16, aggregation="neighbors")),
        of(as_ballots(VOTES, [2, 1])),
        of(as_ballots(VOTES, [2, 0])),
        of(BALLOTS, groups=[0, 0, 1, 1]),
        of(BALLOTS, groups=[0, 1, 0, 1]),
        of(BALLOTS, membership=MEMBERSHIP),
        of(BALLOTS, membership=MEMBERSHIP[::-1]),
        of(replace(BALLOTS, abstain=2)),
        of(replace(BALLOTS, abstain=3)),
        of(replace(BALLOTS, open_classes=True)),
        of_scores([3, 2, 1]),
        of_scores([3, 1, 2]),
        of_scores([3, 2, 1], open_classes=True),
        of_scores([3, 2, 0], open_classes=True),
        of_outputs([0.25, 1]),
        of_outputs([0.5, 1]),
        of_outputs([0.5, 1], [0.25]),
        of_outputs([0.5, 1], [0.5]),
    ]
    assert len(set(digests)) == len(digests)
