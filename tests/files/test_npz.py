from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from fastcert.cli.inputs import load
from fastcert.files.npz import save_votes
from fastcert.files.reader import read_membership, read_votes
from fastcert.records.provenance import Provenance

HERE = Path(__file__).parent
VOTES = [[1, 1, 2], [0, 1, 0]]
SCORES = [[[0, 1], [0, 1], [0, 0]], [[1, 0], [0, 1], [1, 0]]]
MEMBERSHIP = sparse.coo_array(([True] * 3, ([0, 5, 5_999_999], [0, 1, 2])), (6_000_000, 3))
PROVENANCE = Provenance(("the encoder",), (("seed", "0"),))


def test_version_1_stays_readable():
    held, ballots = read_votes(HERE / "votes-v1.npz"), load(HERE / "votes-v1.npz").ballots
    assert (held.design, held.groups.tolist()) == ("hash", [0, 0, 1])
    assert (ballots.votes.tolist(), ballots.labels.tolist()) == ([[1, 1, 0], [0, 1, 0]], [1, 0])
    assert (ballots.classes, ballots.aggregation) == (("7", "1"), "plurality")


def test_version_2_is_what_is_written(tmp_path):
    parts = {"labels": [1, 0], "classes": [7, 1], "design": "bootstrap", "membership": MEMBERSHIP}
    parts |= {"aggregation": "runoff", "unit": "row", "abstain": 2, "open_classes": True}
    save_votes(
        tmp_path / "a.npz", votes=VOTES, scores=SCORES, ids=["a.png", "b.png"], provenance=PROVENANCE, **parts
    )
    for path in (tmp_path / "a.npz", HERE / "votes-v2.npz"):
        held, ballots = read_votes(path), load(path).ballots
        assert (held.design, held.unit, (held.membership != MEMBERSHIP).nnz) == ("bootstrap", "row", 0)
        assert (ballots.votes.tolist(), ballots.scores.tolist()) == (VOTES, SCORES)
        assert (ballots.labels.tolist(), ballots.ids.tolist()) == ([1, 0], ["a.png", "b.png"])
        assert (ballots.classes, ballots.abstain, ballots.open_classes) == (("7", "1"), 2, True)
        assert (ballots.aggregation, ballots.provenance.trusted) == ("runoff", PROVENANCE.trusted)
        assert ballots.provenance.facts == PROVENANCE.facts
        with np.load(path) as stored:
            assert "membership" not in stored
        assert read_membership(path).shape == MEMBERSHIP.shape


def test_a_small_membership_is_an_ordinary_array(tmp_path):
    save_votes(tmp_path / "a.npz", votes=VOTES, membership=sparse.eye_array(3) * 2)
    with np.load(tmp_path / "a.npz") as stored:
        assert stored["membership"].tolist() == np.eye(3, dtype=bool).tolist()


def test_rankings_of_version_1_need_their_rule(tmp_path):
    np.savez(path := tmp_path / "a.npz", version=1, scores=np.uint8(SCORES))
    with pytest.raises(ValueError, match="--aggregation runoff"):
        load(path)
    assert load(path, aggregation="runoff").ballots.scores.tolist() == SCORES
    np.savez(path, version=1, scores=np.float32(SCORES))
    assert load(path).ballots.aggregation == "plurality"


@pytest.mark.parametrize(
    ("keys", "flags", "cause"),
    [
        ({"group_ids": [0, 0, 1]}, {}, "'group_ids', which could bear on the result"),
        ({"subsets": np.eye(3)}, {"design": "partition"}, "'subsets', which could bear"),
        ({"d": 4}, {}, "'d', which could bear"),
        ({"version": 3}, {}, "version 3"),
        ({"version": "two"}, {}, "'version' cannot be 'two'"),
        ({"aggregation": "borda"}, {}, "not one of plurality, runoff"),
        ({"aggregation": "runoff"}, {"aggregation": "plurality"}, "records the aggregation 'runoff'"),
        ({"aggregation": "runoff"}, {}, "run-off needs"),
        ({"abstain": 2}, {"abstain": "1"}, "records that 2 is an abstention"),
        ({"overlap": 3}, {"overlap": 2}, "records an overlap of 3"),
        ({"design": "hash", "groups": [0, 0, 1]}, {"design": "partition"}, "records the design 'hash'"),
        ({"ids": ["a"]}, {}, "ids must name each of 2 samples"),
        ({"provenance": "[]"}, {}, "provenance is damaged"),
        ({"membership_shape": [2, 3]}, {}, "'membership_indptr' is cut short"),
        (
            {"membership_shape": [1, 3], "membership_indptr": [0, 1], "membership_indices": [3]},
            {},
            "not a whole sparse matrix",
        ),
    ],
)
def test_a_key_is_understood_or_refused(tmp_path, keys, flags, cause):
    np.savez(tmp_path / "a.npz", votes=VOTES, **keys)
    with pytest.raises(ValueError, match=cause):
        load(tmp_path / "a.npz", **flags)


def test_keys_that_are_passed_over_are_named(tmp_path):
    np.savez(tmp_path / "a.npz", votes=VOTES, seed=3, x_test=[1, 2])
    reading = load(tmp_path / "a.npz", ignore=["x_*"]).ballots.provenance.reading
    assert reading[-1].endswith("'seed', 'x_test'.")
