import numpy as np
import pytest

import fastcert
from tests.ensembles import tied_votes
from tests.oracle import Ensemble

VOTES = tied_votes(np.random.default_rng(0), 40, 11, 3)


@pytest.mark.parametrize(
    ("description", "members"),
    [
        ({"overlap": 2}, 2),
        ({"overlap": 2, "threat": "modify"}, 4),
        ({"overlap": 10**9}, 11),
        ({"unit": "contributor", "threat": "modify"}, 1),
    ],
)
def test_what_one_unit_of_the_budget_controls(description, members):
    oracle = Ensemble(VOTES)
    assert fastcert.lower_bound(VOTES, 1, **description).lower == oracle.collective(members)
    assert np.flatnonzero(fastcert.radii(VOTES, **description) >= 1).tolist() == oracle.safe(members)


def test_a_membership_covers_insertions_only_if_it_is_said_to_be_of_buckets():
    balanced = np.eye(11, dtype=bool) | np.eye(11, dtype=bool)[::-1][np.r_[1:11, 0]]
    assert fastcert.lower_bound(VOTES, 1, membership=balanced).setting.threat == "modify"
    assert (
        fastcert.lower_bound(VOTES, 1, membership=balanced, design="finite").setting.threat == "insert-delete"
    )


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ({"overlap": 0}, "at least 1"),
        ({"design": "overlap"}, "needs overlap"),
        ({"overlap": 2, "design": "partition"}, "takes no overlap"),
        ({"overlap": 2, "groups": [0] * 11}, "not both"),
        ({"unit": "account"}, "unit must be"),
    ],
)
def test_a_description_that_contradicts_itself_is_refused(description, cause):
    with pytest.raises(ValueError, match=cause):
        fastcert.radii(VOTES, **description)
