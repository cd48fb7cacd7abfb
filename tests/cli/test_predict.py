"""`train --save` and `predict`: what is served is what was certified, for every source, member and design."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastcert
from fastcert.cli import main
from tests.encoders import texts, tiny_image_encoder, tiny_text_encoder, write_images


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count in ("train", 150), ("test", 24):
        rng = np.random.default_rng(count)
        words, labels = texts(count, count)
        x = rng.normal(size=(count, 3)) + np.eye(3)[np.unique(labels, return_inverse=True)[1] % 3] * 2
        columns = {
            "id": [f"n{row}" for row in range(count)],
            "x": x[:, 0].round(3),
            "who": rng.integers(60, size=count),
        }
        columns |= {"colour": rng.choice(["red", "blue", ""], count), "words": words, "y": labels}
        pd.DataFrame(columns).assign(price=(x[:, 0] * 3 + x[:, 1]).round(2)).to_csv(
            f"{name}.csv", index=False
        )
        np.savez(f"{name}.npz", **{f"x_{name}": x, f"y_{name}": labels})


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def ok(command):
    result = run(command)
    assert result.exit_code == 0, result.output
    return result.stdout


def frame(command):
    return pd.read_csv(io.StringIO(ok(f"{command} --format csv")), dtype={"prediction": str})


def served_as_certified(flags, test):
    flags = f"train {flags} --test {test}" + " --members 7 --jobs 1" * ("neighbors" not in flags)
    ok(f"{flags} -o plain.npz")
    ok(f"{flags} -o votes.npz --save model")
    plain, votes = np.load("plain.npz"), np.load("votes.npz")
    assert plain.keys() == votes.keys()
    assert all(np.array_equal(plain[key], votes[key]) for key in plain)
    served, certified = frame(f"predict model {test}"), frame("radii votes.npz --metric robustness")
    pd.testing.assert_frame_equal(served, certified)
    return served


TABLE = "train.csv --target y --drop words --drop price"
TEXT = "train.csv --target y --text words --drop price"


@pytest.mark.parametrize(
    "flags",
    [
        "--model forest",
        "--model tree --rankings --design hash --share 0.3",
        "--model logistic --design finite --share 0.3",
        "--model ridge --design bootstrap --share 0.05 --rankings",
        "--model centroid --contributor who",
        "--model tree --boost 2",
        "--balance",
    ],
)
def test_a_table(flags):
    served = served_as_certified(f"{TABLE} {flags}", "test.csv")
    assert served["id"].tolist() == [f"n{row}" for row in range(24)]
    model = fastcert.load_model("model")
    alone = [model.predict_certified(row) for row in pd.read_csv("test.csv").to_dict("records")]
    assert [(one.prediction[0], one.radius[0]) for one in alone] == list(
        zip(served.prediction, served.radius, strict=True)
    )


@pytest.mark.parametrize(
    "model", ["tree", "logistic", "centroid", "ridge --rankings", "neighbors", "neighbors --similarity 0.8"]
)
def test_arrays(model):
    served = served_as_certified(f"train.npz --model {model}", "test.npz")
    np.save("one.npy", np.load("test.npz")["x_test"][5:6])
    assert frame("predict model one.npy").iloc[0, 1:].tolist() == served.iloc[5, 1:].tolist()
    assert fastcert.load_model("model").predict(np.load("one.npy")).tolist() == [served.prediction[5]]


def test_text_beside_columns():
    served_as_certified(TEXT, "test.csv")


def test_text_through_an_encoder_that_then_moves(tmp_path):
    encoder = tiny_text_encoder(tmp_path / "encoder")
    served = served_as_certified(f"{TEXT} --drop x --drop who --drop colour --encoder {encoder}", "test.csv")
    words = pd.read_csv("test.csv").words.tolist()
    assert fastcert.load_model("model").predict(words).tolist() == served.prediction.tolist()
    shutil.move(encoder, "moved")
    pd.testing.assert_frame_equal(frame("predict model test.csv --encoder moved"), served)
    Path("moved/config.json").write_text("{}")
    assert "have changed" in run("predict model test.csv --encoder moved").stderr


@pytest.mark.parametrize("encoded", [False, True])
def test_images(tmp_path, encoded):
    write_images(tmp_path / "train", 60, 0)
    write_images(tmp_path / "test", 12, 1)
    flags = f"--encoder {tiny_image_encoder(tmp_path / 'encoder')}" if encoded else "--model tree"
    first = served_as_certified(f"train {flags}", "test").iloc[0]
    assert frame(f"predict model test/{first['id']}").iloc[0, 2:].tolist() == first.iloc[2:].tolist()
    assert fastcert.load_model("model").predict([f"test/{first['id']}"]).tolist() == [first.prediction]
    assert "reads a folder of images" in run("predict model test.npz").stderr


def test_a_regression():
    ok("train train.csv --target price --drop words --test test.csv --members 9 -o votes.npz --save model")
    outputs = np.sort(np.load("votes.npz")["predictions"], axis=1)
    served = frame("predict model test.csv --r 2 --tolerance 1.5")
    np.testing.assert_allclose(served[["low", "prediction", "high"]].astype(float), outputs[:, [2, 4, 6]])
    assert (
        served.radius.tolist() == frame("radii votes.npz --metric robustness --tolerance 1.5").radius.tolist()
    )
    assert "only with --r or --tolerance" in run("predict model test.csv").stderr


def test_new_rows_need_no_labels_and_no_order_of_columns():
    assert "fastcert predict model" in ok(f"train {TABLE} --model tree --members 9 -j 1 --save model")
    assert not Path("votes.npz").exists()
    served, rows = frame("predict model test.csv"), pd.read_csv("test.csv")
    for changed in (rows.drop(columns="y"), rows.assign(y=""), rows.iloc[:, ::-1].assign(extra=1)):
        changed.to_csv("new.csv", index=False, sep=";")
        pd.testing.assert_frame_equal(frame("predict model new.csv"), served)
    assert frame("predict model test.csv --threat modify").radius.tolist() == (served.radius // 2).tolist()
    assert json.loads(ok("predict model test.csv --format json"))["results"][0] == served.iloc[0].to_dict()
    assert "be it right or wrong" in ok("predict model test.csv")


def test_a_model_that_python_saved():
    rows, new = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    ensemble = fastcert.CertifiedBaggingClassifier().fit(rows[["x", "who"]], rows.y)
    ensemble.save("model")
    assert frame("predict model test.csv").prediction.tolist() == ensemble.predict(new[["x", "who"]]).tolist()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"train {TABLE}", "give -o"),
        (f"train {TABLE} --save train.csv", "is an input"),
        (f"train {TABLE} --save same.npz -o same.npz", "same file"),
        (f"train {TABLE} --save nowhere/model", "folder does not exist"),
        ("predict train.npz test.csv", "not a fastcert model"),
        ("predict test.csv model", "not a fastcert model"),
        ("predict model test.npz", "reads a table"),
        ("predict model few.csv", "colour"),
        ("predict model test.csv --r 3", "for regression"),
        ("predict model test.csv --encoder other", "no encoder"),
        ("predict model test.csv -o test.csv", "is an input"),
    ],
)
def test_a_mistake_gets_one_line(command, cause):
    if command.startswith("predict"):
        ok(f"train {TABLE} --model tree --members 2 -j 1 --save model")
    Path("few.csv").write_text("x,who\n1,2\n")
    result = run(command)
    assert result.exit_code
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
