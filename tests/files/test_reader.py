import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fastcert.cli.inputs import load
from fastcert.files.reader import read_membership, read_vector
from fastcert.votes import as_ballots

rng = np.random.default_rng(0)
LABELS = rng.integers(3, size=60)
VOTES = np.where(rng.random((60, 6)) < 0.7, LABELS[:, None], rng.integers(3, size=(60, 6)))
SCORES = rng.random((60, 6, 3)) + np.eye(3)[VOTES]
NAMES = np.array(["ankle boot", "bag", "coat"])
PLAIN = pd.DataFrame(VOTES)
FRAME = PLAIN.add_prefix("m").assign(label=LABELS)
NAMED = FRAME.map(NAMES.__getitem__)
SHUFFLED = rng.permutation(5000)[:60]


def read(path, **options):
    return load(path, **options).ballots


def written(tmp_path, write):
    """No suffix, since the reader goes by content."""
    with (tmp_path / "votes").open("wb") as file:
        file.write(write.encode()) if isinstance(write, str) else write(file)
    return tmp_path / "votes"


LABELLED = {
    "npz": lambda f: np.savez(f, votes=VOTES.astype(">f4"), labels=LABELS),
    "npz of scores": lambda f: np.savez_compressed(f, scores=SCORES, labels=LABELS),
    "npz of names": lambda f: np.savez(f, votes=NAMES[VOTES], labels=NAMES[LABELS]),
    "npz of class values": lambda f: np.savez(f, votes=VOTES + 1, labels=LABELS + 1, classes=[1, 2, 3]),
    "pandas": FRAME.to_csv(),
    "pandas, no index": FRAME.to_csv(index=False),
    "pandas, twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "pandas, numbered": PLAIN.assign(label=LABELS).to_csv(index=False),
    "pandas, floats": FRAME.astype(float).to_csv(sep="\t"),
    "label first": FRAME[["label", *FRAME.columns[:-1]]].rename(columns=str.upper).to_csv(index=False),
    "y_true": FRAME.rename(columns={"label": "y_true"}).to_csv(index=False),
    "free names": FRAME.set_axis([*"abcdef", "Target"], axis=1).to_csv(index=False),
    "ids": FRAME.set_axis(SHUFFLED).to_csv(index_label="Sample ID"),
    "ids by another name": FRAME.assign(ticket=SHUFFLED).to_csv(index=False),
    "a prediction": FRAME.assign(prediction=LABELS).to_csv(index=False),
    "remarks": FRAME.assign(remark="fine").to_csv(index=False),
    "names": NAMED.to_csv(),
    "R write.csv": FRAME.set_axis(map(str, range(1, 61))).to_csv(quoting=2),
    "R write.table": NAMED.set_axis(map(str, range(1, 61))).to_csv(sep=" ", index_label=False, quoting=2),
    "Excel": "\ufeffRun 7;;;;;;\r\n;;;;;;\r\n" + NAMED.to_csv(sep=";", index=False, lineterminator="\r\n"),
    **{
        method: lambda f, method=method: FRAME.to_csv(f, compression=method)
        for method in ("gzip", "bz2", "xz")
    },
    "zip": lambda f: FRAME.to_csv(f, compression={"method": "zip", "archive_name": "votes.csv"}),
    "parquet": lambda f: pytest.importorskip("pyarrow") and NAMED.set_axis(SHUFFLED).to_parquet(f),
    "savetxt, header": lambda f: np.savetxt(f, FRAME, delimiter=",", header=",".join(FRAME.columns)),
}
BARE = {
    "npy": lambda f: np.save(f, np.asfortranarray(VOTES, ">u2")),
    "npy of scores": lambda f: np.save(f, SCORES),
    "npz, unnamed": lambda f: np.savez(f, VOTES),
    "savetxt": lambda f: np.savetxt(f, VOTES),
    "savetxt, padded": lambda f: np.savetxt(f, VOTES, "%3d"),
    "savetxt, remark": lambda f: np.savetxt(f, VOTES, "%d", header="votes of my best ensemble"),
    "pandas": PLAIN.to_csv(),
    "pandas, no index": PLAIN.to_csv(index=False),
    "pandas, no header": PLAIN.to_csv(header=False),
    "pandas, neither": PLAIN.to_csv(header=False, index=False),
    "shuffled index": PLAIN.set_axis(SHUFFLED).to_csv(header=False),
    "file names": PLAIN.set_axis([f"{i}.png" for i in SHUFFLED]).to_csv(header=False),
    "names": pd.DataFrame(NAMES[VOTES]).to_csv(header=False, index=False),
    "names, numbered": pd.DataFrame(NAMES[VOTES]).to_csv(index=False),
    "names, index": pd.DataFrame(NAMES[VOTES]).to_csv(header=False),
    "title": "Run 7\n" + PLAIN.to_csv(header=False, index=False),
}


@pytest.mark.parametrize("form", LABELLED)
def test_one_ensemble_with_labels(tmp_path, form):
    ballots = read(written(tmp_path, LABELLED[form]))
    assert ballots.votes.tolist() == VOTES.tolist()
    assert ballots.labels.tolist() == LABELS.tolist()


@pytest.mark.parametrize("form", BARE)
def test_one_ensemble_without_labels(tmp_path, form):
    ballots = read(written(tmp_path, BARE[form]))
    assert ballots.votes.tolist() == VOTES.tolist()
    assert ballots.labels is None


@pytest.mark.parametrize("first", ["Y,Y,Y", "Y,A,B", "Q,Q,X"])
def test_classes_that_could_be_column_names(tmp_path, first):
    assert read(written(tmp_path, f"{first}\nA,A,B\nB,B,B\n")).votes.shape == (3, 3)
    assert read_vector(written(tmp_path, f"{first[0]}\nA\nB\n"), "labels", 3).tolist() == [first[0], "A", "B"]


@pytest.mark.parametrize(
    "write",
    [
        lambda f: np.savez(f, votes=VOTES.T, labels=LABELS),
        lambda f: np.savez(f, scores=SCORES.swapaxes(0, 1), labels=LABELS),
        FRAME.T.to_csv(),
    ],
)
def test_transposed(tmp_path, write):
    ballots = read(written(tmp_path, write), transpose=True)
    assert ballots.votes.tolist() == VOTES.tolist()
    assert ballots.labels.tolist() == LABELS.tolist()


@pytest.mark.parametrize("zipped", [True, False])
def test_research_code_saved_on_cuda(tmp_path, monkeypatch, zipped):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    content = {"labels": torch.tensor(LABELS), "scores": torch.tensor(SCORES)}
    torch.save(content, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    assert b"cuda:0" in (tmp_path / "a.pth").read_bytes()
    ballots = read(tmp_path / "a.pth", design="partition")
    assert (ballots.votes.tolist(), ballots.labels.tolist()) == (VOTES.tolist(), LABELS.tolist())


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pkl", "a.pth"])
def test_nothing_is_unpickled(tmp_path, name):
    payload, path = Toucher(tmp_path / "touched"), tmp_path / name
    writers = {
        ".npy": lambda: np.save(path, np.array([[payload]])),
        ".npz": lambda: np.savez(path, votes=np.array([[payload]])),
        ".pkl": lambda: path.write_bytes(pickle.dumps(payload)),
        ".pth": lambda: pytest.importorskip("torch").save({"scores": payload}, path),
    }
    writers[path.suffix]()
    with pytest.raises(ValueError, match="never loaded"):
        read(path)
    assert not payload.path.exists()


def archive(file, name, content):
    with zipfile.ZipFile(file, "w") as opened:
        opened.writestr(name, content)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda f: archive(f, "[Content_Types].xml", ""), "Excel workbook"),
        (lambda f: np.savez(f, a=VOTES, b=VOTES), "no array named 'votes' or 'scores'; it holds 'a', 'b'"),
        (lambda f: np.savez(f, labels=LABELS), "no array named 'votes'"),
        (lambda f: np.savez(f, counts=VOTES), "holds counts, not members"),
        (lambda f: [np.save(f, VOTES) for _ in range(2)], "a second array"),
        (FRAME.to_json(orient="records", lines=True), "it is JSON"),
        (PLAIN.to_json(orient="values"), "it is JSON"),
        ("41,42,43\n0,0,1\n1,1,1\n", "could be column numbers or votes; pass --header"),
        ("ant,bee,cat\n" + "dog,dog,dog\n" * 50 + "cat,cat,cat\n", "--no-header"),
        (lambda f: np.save(f, np.full((2, 2), 2**31, "<u4").view("<U1")), "text is damaged"),
        (lambda f: np.savez(f, votes=VOTES, design=b"\xff"), "not one of partition"),
        (lambda f: np.savez(f, scores=SCORES[..., :0], abstain=3), "empty"),
        (f"m0,m1\n{'9' * 400},1\n1,1\n", "hundreds of digits|past the limit"),
        (FRAME.to_csv() + "Total," + ",".join(map(str, FRAME.sum())), "'Total', is no sample"),
        ("1,,1\n0,,1\n0,,0\n", r"votes\[0, 1\] is nan"),
        (
            NAMED.set_axis([*"abcdef", "label"], axis=1).assign(note="ok").to_csv(),
            "'note' holds values that no",
        ),
        ("", "empty"),
        ("0,1,2\n1,1,2\n0,0,2\n", "could be column numbers or votes"),
        ("0,1,1\n1,0,0\n2,0,0\n3,1,1\n", "column '0' looks like ids, but could be a member"),
        ("m0,m1,m2\nn/a,2,3\n0,0,1\n2,2,2\n1,1,0\n5,5,5\n", "'n/a', a missing value"),
        ("0,1\n0,1,1,0\n0,1,1,0\n1,1,1,0\n", "line 1 has 2 cells"),
        ("1,0,1\n0,1,1\n0,1,1\n0,1", r"votes\[3, 2\] is nan"),
        (",1,2\n0,1,1\n0,1,2\n1,1,1\n", r"votes\[0, 0\] is nan"),
        ("x,y,z\n0,1,1\n0,1,0\n", "could be a member or not"),
        (FRAME.assign(target=LABELS).to_csv(), "'label' and 'target' could both be the labels"),
        (FRAME.rename(columns={"label": "species"}).to_csv(), "'species' is not named like the members"),
        (PLAIN.assign(last=SHUFFLED).to_csv(header=False, index=False), "looks like ids"),
        (FRAME.to_csv(index=False) + "0,1,about 2,0,0,0,0", "other votes are numbers"),
        (NAMED.to_csv(index=False) * 2, "repeats the header"),
        (FRAME.assign(m0=range(60)).to_csv(index=False), "'m0' looks like ids"),
        (FRAME.T.to_csv(), "transpose"),
        ("id,label\n1,2\n", "no votes"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, write, cause):
    with pytest.raises(ValueError, match=cause):
        read(written(tmp_path, write))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "write", [BARE["npy"], *map(LABELLED.get, ["npz", "npz of scores", "pandas", "parquet", "gzip", "xz"])]
)
def test_damage_is_never_a_crash(tmp_path, write):
    path = written(tmp_path, write)
    whole, rng, refused = path.read_bytes(), np.random.default_rng(1), 0
    for trial in range(90):
        damaged = bytearray(whole[: rng.integers(len(whole))] if trial % 3 == 0 else whole)
        # Headers lie at the start, and an archive's directory at the end.
        for position in rng.integers(-130, 130, size=2 * bool(damaged)):
            damaged[position % len(damaged)] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            read(path)
        except ValueError as error:
            refused += str(error).startswith(str(path)) and "\n" not in str(error)
    assert refused > 30


@pytest.mark.parametrize(
    "write",
    [
        lambda f: np.save(f, LABELS),
        lambda f: np.savetxt(f, LABELS),
        lambda f: np.savetxt(f, LABELS[None], "%d", ","),
        LABELLED["npz"],
        FRAME.to_csv(),
        pd.Series(LABELS).to_csv(),
        pd.Series(LABELS).to_csv(header=False),
        pd.Series(LABELS, name="species").to_csv(index=False),
        pd.Series(LABELS, name="x", index=range(1, 61)).to_csv(quoting=2),
        pd.Series(NAMES[LABELS]).to_csv(index=False),
        "\n".join(NAMES[LABELS]),
        "Test set\n\n" + pd.Series(LABELS, name="Label").to_csv(index=False),
    ],
)
def test_labels_in_their_own_file(tmp_path, write):
    labels = read_vector(written(tmp_path, write), "labels", len(LABELS))
    assert as_ballots(VOTES, labels, classes=NAMES).labels.tolist() == LABELS.tolist()


def test_a_label_of_hundreds_of_digits(tmp_path):
    with pytest.raises(ValueError, match=r"digits|past the limit"):
        as_ballots([[0], [0]], read_vector(written(tmp_path, f"label\n{'9' * 400}\n1\n"), "labels", 2))


def test_a_sparse_membership_with_fractions_for_indices(tmp_path):
    parts = {"format": "csr", "shape": [1, 3], "data": [True], "indptr": [0, 1], "indices": [1.5]}
    with pytest.raises(ValueError, match="not whole numbers"):
        read_membership(written(tmp_path, lambda f: np.savez(f, **parts)))


def test_labels_in_another_order_than_the_votes(tmp_path):
    FRAME.drop(columns="label").to_csv(tmp_path / "votes.csv", index_label="id")
    FRAME["label"][::-1].to_csv(tmp_path / "labels.csv", index_label="id")
    with pytest.raises(ValueError, match="another order"):
        read(tmp_path / "votes.csv", labels=tmp_path / "labels.csv")


@pytest.mark.parametrize("header", ["", "m0,m1,m2\n"])
def test_empty_cells_as_abstentions(tmp_path, header):
    ballots = read(written(tmp_path, f"{header}1,1,\n,,\n0,,\n0,0,\n"), abstain="")
    assert (ballots.votes.tolist(), ballots.abstain) == ([[1, 1, 2], [2, 2, 2], [0, 2, 2], [0, 0, 2]], 2)
    with pytest.raises(ValueError, match="has 2 cells"):
        read(written(tmp_path, header + "1,1,0\n" * 50 + "0,0"), abstain="")


def test_a_leading_zero_may_be_a_header_or_a_label(tmp_path):
    with pytest.raises(ValueError, match="one row too many"):
        read_vector(written(tmp_path, pd.Series(LABELS).to_csv(index=False)), "labels", len(LABELS))


@pytest.mark.parametrize(
    "write",
    [
        lambda f: np.save(f, VOTES == 0),
        lambda f: sparse.save_npz(f, sparse.csr_array(VOTES == 0)),
        (PLAIN == 0).to_csv(),
    ],
)
def test_membership_in_its_own_file(tmp_path, write):
    assert (sparse.csr_array(read_membership(written(tmp_path, write))).toarray() == (VOTES == 0)).all()
