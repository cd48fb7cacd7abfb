"""Small files that claim to be huge are refused before memory is spent on them."""

import bz2
import io
import lzma
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from fastcert.cli.inputs import load

VOTES = np.zeros((5, 3), np.uint8)
LARGE = 1 << 24
PARTS = ["votes", "labels", "groups", "membership"]


def header(shape, descr="|u1"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    return file.getvalue()


def archive(entries, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as opened:
        for key, content in entries.items():
            opened.writestr(f"{key}.npy", content)
    return file.getvalue()


def overstated(key):
    """An archive whose directory claims as much as its array's header does."""
    content = header((10**6, 1000))
    whole = bytearray(archive({key: content}))
    at = whole.rindex(b"PK\1\2") + 24
    whole[at : at + 4] = (len(content) + 10**9).to_bytes(4, "little")
    return bytes(whole)


def refusal(part, path):
    """The message, having checked that little memory was taken."""
    np.save("votes.npy", VOTES)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=path) as caught:
            load(Path(path)) if part == "votes" else load(Path("votes.npy"), **{part: Path(path)})
        assert tracemalloc.get_traced_memory()[1] < LARGE
    finally:
        tracemalloc.stop()
    return str(caught.value)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    import fastcert.files.tables  # noqa: F401  Importing pandas takes memory too.


BOMBS = {
    "empty strings": (lambda _: header((10**6, 1000), "<U0"), "no array of numbers"),
    "empty records": (lambda _: header((10**6, 1000), []), "no array of numbers"),
    "negative shape": (lambda _: header((-1, -1)) + b"0", "no array of numbers"),
    "past the limit": (lambda _: header((10**7, 10**6)), "past the limit"),
    "cut short": (lambda key: archive({key: header((10**6, 1000))}), "cut short"),
    "false directory": (overstated, "claims more than the file holds"),
    "padded": (lambda key: archive({key: header((5, 3)) + bytes(LARGE)}), "padding"),
    "bzip2": (lambda key: archive({key: header((5, 3)) + bytes(15)}, zipfile.ZIP_BZIP2), "bzip2"),
    "giant header": (lambda key: archive({key: b"\x93NUMPY\2\0\0\0\0\1" + b" " * LARGE}), "too long"),
    "bzip2 table": (lambda _: bz2.compress(b"0" * (1 << 20)) * 1000, "unpacks to more"),
    "xz table": (lambda _: lzma.compress(b"0" * (1 << 22), preset=0) * 200, "unpacks to more"),
}


@pytest.mark.parametrize(
    ("kind", "part"), [(kind, part) for kind in BOMBS for part in (PARTS[:1] if "table" in kind else PARTS)]
)
def test_arrays_and_tables(kind, part):
    make, cause = BOMBS[kind]
    Path("bomb").write_bytes(make(part))
    assert cause in refusal(part, "bomb")


@pytest.mark.parametrize(
    "key", ["version", "design", "aggregation", "overlap", "abstain", "labels", "ids", "groups", "provenance"]
)
def test_a_huge_array_under_a_small_key(key):
    np.savez_compressed("bomb.npz", votes=VOTES, **{key: np.zeros(LARGE + 1, np.uint8)})
    assert "too large for what it is" in refusal("votes", "bomb.npz")


@pytest.mark.parametrize("key", ["labels", "groups", "classes"])
def test_a_vector_far_longer_than_it_can_be(key):
    parts = {"votes": VOTES} if key == "classes" else {}
    np.savez_compressed("bomb.npz", **parts, **{key: np.zeros(LARGE, np.uint8)})
    assert "too large for what it is" in refusal("votes" if parts else key, "bomb.npz")


@pytest.mark.parametrize("form", ["coo", "csc", "dia"])
def test_a_sparse_membership_of_empty_rows(form):
    sparse.save_npz("bomb.npz", sparse.coo_array(([True], ([0], [0])), (10**8, 3)).asformat(form))
    assert "leave out the rows that no member drew" in refusal("membership", "bomb.npz")


def test_a_few_wide_rows_above_many_short_ones():
    Path("bomb.csv").write_text(("1,0," * 500 + "1\n") * 40 + "1\n" * 100_000)
    with pytest.raises(ValueError, match="most of its rows lack cells"):
        load(Path("bomb.csv"))


def test_parquet_of_one_repeated_value():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pyarrow.table({f"m{i}": pyarrow.repeat(0, LARGE // 4) for i in range(3)})
    parquet.write_table(table, "bomb", row_group_size=LARGE, compression="zstd")
    assert "unpacks to more" in refusal("votes", "bomb")


class Allocation:
    def __reduce__(self):
        return bytearray, (1 << 28,)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("part", PARTS)
def test_pytorch_files(part, zipped):
    torch = pytest.importorskip("torch")
    nested = [0] * 300
    for _ in range(2):
        nested = [nested] * 300
    for value, cause in [
        (nested, "never loaded"),
        ({((pair := (0, 1)), pair): 0}, "never loaded"),
        (["x" * 10_000] * 1000, "a flat list"),
        (Allocation(), "never loaded"),
        (torch.zeros(1).expand(10**6, 10**3, 10), "more than the file holds"),
    ]:
        torch.save({part: value}, "bomb.pth", _use_new_zipfile_serialization=zipped)
        assert cause in refusal(part, "bomb.pth")


@pytest.mark.parametrize("version", ["2.9.1+cpu", "1.13.0", "2.10.0a0+git1234"])
def test_an_old_pytorch_reads_nothing(monkeypatch, version):
    torch = pytest.importorskip("torch")
    torch.save({"votes": torch.tensor(VOTES)}, "a.pth")
    monkeypatch.setattr(torch, "__version__", version)
    monkeypatch.delattr(torch, "load")
    assert "upgrade it to 2.10" in refusal("votes", "a.pth")
