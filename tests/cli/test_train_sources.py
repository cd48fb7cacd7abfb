"""Every source, encoder and member through the command: they learn, and one edit reaches one member."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from fastcert.cli import main
from fastcert.ensemble.sources import plain
from tests.encoders import images, texts, tiny_image_encoder, tiny_text_encoder, write_images


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FASTCERT_CACHE", "")  # A cache would hide features that hang on other rows.


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def train(flags):
    result = run(f"train {flags} -o votes.npz" + " --members 6 --jobs 1" * ("neighbors" not in flags))
    assert result.exit_code == 0, result.output
    return dict(np.load("votes.npz"))


def named(saved):
    return np.append(saved["classes"], "abstains")[saved["votes"]]


def table(count, seed=0):
    words, labels = texts(count, seed)
    return pd.DataFrame(
        {"text": words, "y": labels, "age": np.arange(count) % 7, "user": np.arange(count) // 3}
    )


def table_edits():
    rows = table(150)
    table(40, 1).to_csv("test.csv", index=False)
    flipped = rows.assign(y=["late" if rows.y[0] != "late" else "early", *rows.y[1:]])
    hostile = pd.DataFrame([{"text": "z " * 5000, "y": "a new class", "age": 1e30, "user": 999}])
    for edited in (rows, rows[1:].sample(frac=1, random_state=0), flipped, pd.concat([hostile, rows])):
        yield edited.to_csv("train.csv", index=False)


def folder_edits():
    write_images(Path("test"), 30, 1)
    for edit in (
        lambda: None,
        lambda: min(Path("train/red").iterdir()).unlink(),
        lambda: min(Path("train/red").iterdir()).rename("train/blue/flipped.png"),
        lambda: min(Path("train/red").iterdir()).write_bytes(b"junk"),
        lambda: (
            Path("train/a new class").mkdir() or Image.new("LA", (9, 700)).save("train/a new class/0.png")
        ),
    ):
        shutil.rmtree("train", ignore_errors=True)
        write_images(Path("train"), 90)
        yield edit()


def array_edits():
    pictures, y = images(130)
    X = np.stack([pixels[:8, :8] for pixels in pictures])
    hostile = np.concatenate([np.full_like(X[:1], 255), X[30:]]), ["a new class", *y[30:]]
    for x_train, y_train in (X[30:], y[30:]), (X[:30:-1], y[:30:-1]), hostile:
        yield np.savez("data.npz", x_train=x_train, y_train=y_train, x_test=X[:30], y_test=y[:30])


TEXT = "train.csv --test test.csv --target y --text text --drop user"


@pytest.mark.parametrize(
    ("edits", "flags", "encoder"),
    [
        (table_edits, f"{TEXT} --drop age", None),
        (table_edits, f"{TEXT} --drop age --model ridge --balance", tiny_text_encoder),
        (table_edits, TEXT, None),
        (table_edits, f"{TEXT} --model ridge", tiny_text_encoder),
        (table_edits, f"{TEXT} --drop age --model logistic --balance", tiny_text_encoder),
        (folder_edits, "train --test test --model tree", None),
        (folder_edits, "train --test test", tiny_image_encoder),
        (array_edits, "data.npz --model centroid", None),
        (array_edits, "data.npz --model centroid", tiny_image_encoder),
    ],
)
def test_members_learn_and_an_edit_reaches_one_of_them(edits, flags, encoder):
    flags += f" --encoder {encoder('model')}" if encoder else ""
    clean, *edited = [train(flags) for _ in edits()]
    assert (clean["votes"] == clean["labels"][:, None]).mean() > 0.6
    assert [(named(saved) != named(clean)).any(axis=0).sum() <= 1 for saved in edited] == [True] * len(edited)
    result = json.loads(run("bound votes.npz --r 1 --format json").stdout)
    assert result["results"][0]["lower"] > 0.5 * result["n_samples"]
    provenance = json.loads(str(clean["provenance"]))
    assert any(part.startswith("the encoder") for part in provenance["trusted"]) == bool(encoder)
    assert ("encoder revision" in dict(provenance["facts"])) == bool(encoder)
    assert str(clean.get("unit", "row")) == "row"


def test_members_are_chosen_by_the_raw_text_and_not_by_its_features(monkeypatch):
    next(table_edits())
    clean, ngrams = train(f"{TEXT} --drop age --model centroid"), plain.ngrams
    monkeypatch.setattr(
        plain, "ngrams", lambda rows: replace(ngrams(rows), features=2 * ngrams(rows).features)
    )
    assert np.array_equal(train(f"{TEXT} --drop age --model centroid")["votes"], clean["votes"])


@pytest.mark.parametrize(
    "flags", ["--text text --drop age", "--text text", "--drop text --model tree --balance"]
)
def test_a_contributor_reaches_one_member_with_any_number_of_rows(flags):
    next(table_edits())
    flags = f"train.csv --test test.csv --target y --contributor user {flags}"
    clean = train(flags)
    assert str(clean["unit"]) == "contributor"
    pd.concat([table(600, 2).assign(user=7, y="late"), table(150).query("user != 7")]).to_csv(
        "train.csv", index=False
    )
    assert (named(train(flags)) != named(clean)).any(axis=0).sum() == 1


@pytest.mark.parametrize("model", ["forest", "logistic", "tree", "ridge", "centroid"])
def test_balance_finds_the_rare_class(model):
    x = np.random.default_rng(0).integers(2, size=3000)
    rare = np.random.default_rng(1).random(3000) < np.where(x, 0.3, 0.02)
    pd.DataFrame({"x": x, "y": np.where(rare, "rare", "common")}).to_csv("train.csv", index_label="user")
    Path("test.csv").write_text("x\n0\n1\n")
    flags = f"train.csv --test test.csv --target y --contributor user --model {model}"
    assert (named(train(f"{flags} --balance")) == [["common"], ["rare"]]).all()
    assert model == "centroid" or (named(train(flags)) == "common").all()


def test_neighbors_count_each_row_once():
    clean, *edited = [train(f"{TEXT} --drop age --model neighbors --similarity 0.1") for _ in table_edits()]
    assert (clean["counts"].argmax(axis=1) == clean["labels"]).mean() > 0.9
    assert np.abs(edited[0]["counts"].astype(int) - clean["counts"]).sum(axis=1).max() == 1
    assert str(train(f"{TEXT} --drop age --model neighbors")["design"]) == "neighbors"
    assert run("bound votes.npz --r 1").exit_code == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("train.csv", "a table needs --target"),
        ("train.csv --target y", "give --text text"),
        ("train.csv --target y --text y", "two parts"),
        ("train.csv --target y --text words", "no column is named 'words'"),
        ("train.csv --target y --encoder any", "--encoder needs --text"),
        (f"{TEXT} --test .", "must be in a file too"),
        (f"{TEXT} --similarity 0.5", "--similarity is only for --model neighbors"),
        (f"{TEXT} --model neighbors --members 5", "--members is not for --model neighbors"),
        (f"{TEXT} --model neighbors --contributor age", "--contributor is not for"),
        (f"{TEXT} --model neighbors", "cannot weigh a table's columns, such as 'age'"),
        ("train.csv --target y --text text --drop user --drop age --model neighbors", "need --similarity"),
        (f"{TEXT} --contributor age --design bootstrap --share 0.1", "a bootstrap draws rows"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(flags, message):
    next(table_edits())
    result = run(f"train {flags} -o votes.npz")
    assert result.exit_code != 0
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(Path().glob("votes*"))
