import base64
import json
import tracemalloc
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import fastcert
from fastcert.records.claims import Claims
from fastcert.records.proofs import Checkable, SearchProof
from fastcert.records.provenance import Provenance
from fastcert.report import saved
from fastcert.report.codec import Decoder, encode
from fastcert.results import Curve, compare
from tests.report.mutation import mutated

STORED = Path(__file__).parents[1] / "stored"
FIXTURE = STORED / "finite-v2.json"
DIGEST = "sha256:" + "0" * 64


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.json"


def round_trip(curve, path):
    saved.save(curve, path, DIGEST)
    return saved.load(path).curve


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.json")), ids=lambda stored: stored.stem)
def test_a_stored_result_is_saved_again_whole(stored, path):
    curve = saved.load(stored).curve
    assert encode(round_trip(curve, path)) == encode(curve)


def test_every_field_is_saved(path):
    (claim,) = saved.load(STORED / "tilted-v1.json").curve
    provenance = Provenance(("an encoder",), (("seed", "0"),), ("é\ud800",))
    setting = replace(claim.setting, classes=("\ud800", "=a"), provenance=provenance, confidence=0.9)
    checkable = Checkable(np.int64(100), claim.proof)
    claim = replace(claim, setting=setting, proof=SearchProof(15, 50), checkable=checkable, notes=("a cap",))
    recall = Claims((replace(claim, setting=replace(setting, metric="recall", target=1)),))
    curve = Claims((claim,), True, ((1, 140), (2, 130)), (recall,))
    assert encode(round_trip(curve, path)) == encode(curve)


def test_a_huge_budget_is_saved(path):
    curve = fastcert.certify([[0, 0, 1], [1, 1, 1], [0, 0, 0]], [0, 10**18, 10**40], threat="modify")
    curve.save(path)
    assert Curve.load(path) == curve


@pytest.mark.parametrize("limit", ["MAX_PROOF_BYTES", "MAX_FILE_BYTES"])
def test_a_proof_past_a_limit_is_left_out_and_the_claims_are_kept(limit, path, monkeypatch):
    (large,) = saved.load(STORED / "tilted-v1.json").curve
    curve = Claims((replace(large, r=14, proof=SearchProof(14)), large))
    monkeypatch.setattr(saved, limit, 3000)
    small, bare = loaded = round_trip(curve, path)
    assert loaded == curve
    assert (small.proof.edits, small.notes) == (14, ())
    assert (bare.proof, bare.notes) == (None, ("A proof was too large to save.",))


@dataclass(frozen=True)
class Record:
    values: np.ndarray
    added: tuple[float, ...] | None = (1.0,)


@pytest.mark.parametrize(
    "values",
    [
        np.zeros(10**6),
        np.arange(6, dtype=">i4").reshape(2, 3).T,
        np.zeros((0, 2), bool),
        np.array([np.nan, -0.0]),
    ],
)
def test_a_record_needs_no_code_of_its_own(values):
    node = json.loads(json.dumps(encode(Record(values, None))))
    record = Decoder(1 << 30).value(Record, node, "it")
    np.testing.assert_equal((record.values, record.added), (values, None))
    del node["added"]
    assert Decoder(1 << 30).value(Record, node, "it").added == (1.0,)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2', '"version": 3', "version 3"),
        ('"version": 2', '"version": true', "version True"),
        ('"fastcert-result"', '"other"', "not a saved result"),
        ('"sha256:', '"md5:', "digest is malformed"),
        ('"lower": 80', '"lower": 121', "at r = 2, samplewise <= lower <= upper <= 120 does not hold"),
        ('"lower": 80', '"lower": true', "lower must be a whole number"),
        ('"lower": 80', '"lower": 80.0', "lower must be a whole number"),
        ('"lower": 80, ', "", "lacks the field 'lower'"),
        ('"lower": 80', '"lower": 82, "lower": 80', "twice"),
        ('"lower": 80', '"lower": 80, "exact": true', "unknown field 'exact'"),
        ('"lower": 80', '"lower": 80, "setting": {}', "unknown field 'setting'"),
        ('"interrupted"', '"mcr": 9, "interrupted"', "unknown field 'mcr'"),
        ('"r": 2', '"r": 0', "do not rise"),
        ('"r": 0', '"r": -1', "do not rise"),
        ('"attack": []', '"attack": [24]', "attack is out of range"),
        ('"method": "moment"', '"method": "guess"', "method must be one of"),
        ('"design": "finite"', '"design": "other"', "design must be one of"),
        ('"n_samples": 120', '"n_samples": 0', "n_samples is out of range"),
        ('"overlap": null', '"overlap": 2', "overlap does not fit"),
        ('"target": null', '"target": 0', "target does not fit"),
        ('"confidence": 0.95', '"confidence": NaN', "confidence must be a number"),
        ('"confidence": 0.95', '"confidence": 1', "confidence is out of range"),
        ('"breaking_point": [7, 7]', '"breaking_point": [7]', "breaking_point must have 2 entries"),
        ('"breaking_point": [7, 7]', '"breaking_point": [8, 7]', "breaking_point must be an interval"),
        ('"kind": "moment"', '"kind": "oracle"', "the kind of proof must be one of"),
        ('"kind": "moment"', '"kind": "search"', "proof has an unknown field"),
        ('"shape": [24]', '"shape": [25]', "stated shape"),
        ('"shape": [24]', '"shape": [23]', "stated shape"),
        ('"shape": [24]', '"shape": [99999, 99999]', "stated shape"),
        ('"shape": [24]', '"shape": [-4, -6]', "impossible shape"),
        ('"bool"', '"object"', "dtype"),
        ('"$array": "', '"$array": "!', "damaged"),
        ('"notes": [', '"notes": ' + "[" * 5000, "not a saved result"),
    ],
)
def test_a_malformed_result_names_the_cause(path, old, new, cause):
    path.write_text(FIXTURE.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"a.json: .*{cause}"):
        saved.load(path)


def test_each_class_has_the_budgets_of_the_whole(path):
    top = json.loads(FIXTURE.read_text())
    del top["by_class"][1]["results"][0]
    path.write_text(json.dumps(top))
    with pytest.raises(ValueError, match="recalls at the same budgets"):
        saved.load(path)


@pytest.mark.parametrize("stated", [4, 30_000_000, 2_000_000_000])
def test_a_small_file_is_not_unpacked_into_a_large_array(stated):
    node = {"$array": base64.b64encode(zlib.compress(bytes(30_000_000))).decode(), "dtype": "uint8"}
    tracemalloc.start()
    with pytest.raises(ValueError, match="stated shape"):
        Decoder(saved.MAX_PROOF_BYTES).value(np.ndarray, node | {"shape": [stated]}, "it")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_the_limit_is_on_all_arrays_together():
    with pytest.raises(ValueError, match="past the limit"):
        Decoder(100).value(tuple[np.ndarray, ...], encode([np.ones(8), np.ones(8)]), "it")


def test_a_boolean_is_0_or_1():
    with pytest.raises(ValueError, match="damaged"):
        Decoder(100).value(np.ndarray, encode(np.uint8([2])) | {"dtype": "bool"}, "it")


@pytest.mark.parametrize("name", ["finite-v2", "tilted-v1"])
def test_fuzzed_results_load_and_show_or_are_refused(name, path):
    random, text, loaded = np.random.default_rng(0), (STORED / f"{name}.json").read_text(), 0
    for trial in range(300):
        if trial % 4:
            path.write_text(json.dumps(mutated(json.loads(text), random)))
        else:
            content = bytearray(text.encode())
            content[random.integers(len(content))] = random.integers(256)
            path.write_bytes(content)
        try:
            curve = Curve.load(path)
        except ValueError:
            continue
        loaded += 1
        assert compare({"a": curve}).view().render("json")
        assert repr(curve)
    assert 50 < loaded < 250
