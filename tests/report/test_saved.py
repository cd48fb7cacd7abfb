import base64
import copy
import json
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest

from fastcert.report.digest import digest
from fastcert.report.saved import load, save
from fastcert.report.views import comparison_view
from fastcert.results import Curve
from fastcert.votes import as_ballots

FIXTURE = Path(__file__).with_name("result-v1.json")
VOTES = [[0] * 7, [1] * 7, [0, 0, 0, 0, 0, 1, 1]]
LABELS = [0, 1, 0]
PROOF = {
    "arrays": [np.array([[0.1, -0.0], [np.inf, np.nan]]).T, np.zeros((0, 2), np.int8), np.array(True)],
    "plain": [None, True, 2**70, 0.1, float("-inf"), "é"],
    "$array": {"$$float": []},
}


def test_version_1_stays_readable_and_round_trips(make_curve, tmp_path):
    curve = make_curve(proof=PROOF, classes=("dog", "cat"))
    curve.save(tmp_path / "new.json", VOTES, LABELS, classes=["dog", "cat"])
    for path in (tmp_path / "new.json", FIXTURE):
        assert load(path) == (curve, digest(as_ballots(VOTES, LABELS)))
        proof = Curve.load(path)[0].proof
        np.testing.assert_equal(proof, PROOF)
        assert [array.dtype for array in proof["arrays"]] == [float, np.int8, bool]


def test_numpy_scalars_and_byte_orders_are_saved(make_curve, tmp_path):
    save(
        make_curve(proof=[np.int32(3), np.arange(3, dtype=">i4")]), tmp_path / "a.json", load(FIXTURE).digest
    )
    np.testing.assert_equal(load(tmp_path / "a.json").curve[0].proof, [3, [0, 1, 2]])


@pytest.mark.parametrize(
    ("changes", "given", "cause"),
    [
        ({}, (VOTES[:2], LABELS[:2]), "samples = 3, but these votes have 2"),
        ({}, (VOTES,), "certified with labels"),
        ({"metric": "robustness"}, (VOTES, LABELS), "without labels"),
        ({"design": "hash"}, (VOTES, LABELS), "certified with groups"),
    ],
)
def test_saving_needs_what_was_certified(make_curve, tmp_path, changes, given, cause):
    with pytest.raises(ValueError, match=cause):
        make_curve(**changes).save(tmp_path / "a.json", *given)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ('"fastcert-result"', '"other"', "not a saved result"),
        ('"lower": 1', '"lower": 3', "at r = 2, samplewise <= lower <= upper does not hold"),
        ('"lower": 1', '"lower": true', "whole number"),
        ('"lower": 1', '"lower": 2, "lower": 1', "twice"),
        ('"lower": 1', '"lower": 1, "exact": true', "unknown field 'exact'"),
        ('"r": 2', '"r": 1', "do not rise"),
        ('"attack": [0]', '"attack": [7]', "attack"),
        ('"shape": [2, 2]', '"shape": [2, 3]', "stated shape"),
        ('"shape": [2, 2]', '"shape": [99999, 99999]', "past the limit"),
        ('"float64"', '"object"', "dtype"),
        ('"plain": [', '"plain": ' + "[" * 5000, "not a saved result"),
    ],
)
def test_a_malformed_result_names_the_cause(tmp_path, old, new, cause):
    (path := tmp_path / "a.json").write_text(FIXTURE.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"a.json: .*{cause}"):
        load(path)


def test_an_array_is_not_unpacked_past_its_shape(tmp_path):
    top = json.loads(FIXTURE.read_text())
    packed = base64.b64encode(zlib.compress(bytes(30_000_000))).decode()
    top["results"][0]["proof"] = {"$array": packed, "dtype": "uint8", "shape": [4]}
    (path := tmp_path / "a.json").write_text(json.dumps(top))
    tracemalloc.start()
    with pytest.raises(ValueError, match="stated shape"):
        load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def test_fuzzed_results_load_and_show_or_are_refused(tmp_path):
    rng, path, loaded = np.random.default_rng(0), tmp_path / "a.json", 0
    junk = [
        None,
        True,
        -1,
        0,
        1,
        10**9,
        10**30,
        0.5,
        float("nan"),
        "",
        "é\ud800",
        [],
        [[]],
        [1, 2],
        {},
        {"$array": 1},
    ]
    for trial in range(1500):
        if trial % 3:
            top = json.loads(FIXTURE.read_text())
            found = list(slots(top))
            node, key = found[rng.integers(len(found))]
            if trial % 10:
                node[key] = copy.deepcopy(junk[rng.integers(len(junk))])
            else:
                del node[key]
            path.write_text(json.dumps(top))
        else:
            content = bytearray(FIXTURE.read_bytes())
            content[rng.integers(len(content))] = rng.integers(256)
            path.write_bytes(content)
        try:
            curve = load(path).curve
        except ValueError:
            continue
        loaded += 1
        assert comparison_view({"a": curve}).render("json")
    assert 100 < loaded < 1000
