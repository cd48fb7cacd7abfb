import pytest

from fastcert import certify
from fastcert.results import Certificate, Curve, Setting
from tests.report.kinds import KINDS


@pytest.fixture
def make_curve():
    """A curve on 3 samples from rows of (r, samplewise, lower, upper)."""

    def make(rows=((0, 3, 3, 3), (1, 1, 2, 2), (2, 0, 1, 2), (4, 0, 0, 0)), proof=None, **changes):
        setting = {
            "metric": "accuracy",
            "n_samples": 3,
            "n_members": 7,
            "aggregation": "plurality",
            "design": "partition",
            "threat": "insert-delete",
            "breaking_point": (4, 4),
        }
        shared = Setting(**setting | changes)
        return Curve(
            tuple(Certificate(*row, tuple(range(row[0])), None, "moment", shared, proof) for row in rows)
        )

    return make


@pytest.fixture(scope="session", params=KINDS)
def each_kind(request):
    votes, labels, options = KINDS[request.param]
    return certify(votes, [0, 1, 2, 5], labels, **options)
