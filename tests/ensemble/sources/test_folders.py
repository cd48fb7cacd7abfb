import hashlib
import os
import shutil
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image

from fastcert.ensemble.sources import Source, load_split
from tests.encoders import write_images

TRAIN, TEST = Path("train"), Path("test")


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_images(TRAIN, 60)
    write_images(TEST, 12, seed=1)


def content(rows):
    return sorted(zip(rows.content.tolist(), rows.labels, map(bytes, rows.X), strict=True))


def both(split):
    return content(split.train), content(split.test.rows)


def first(folder=TRAIN / "red"):
    return min(folder.iterdir())


def test_names_nesting_formats_and_hidden_files_change_nothing():
    clean = load_split(TRAIN)
    for number, path in enumerate(sorted(TRAIN.glob("*/*"))):
        name = ["z/y/{}.BMP", "{} \N{SNOWMAN}\n.tiff", "{}", "{}.jpg"][number % 4].format(99 - number)
        (moved := path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        Image.open(path).save(moved, ["BMP", "TIFF"][number % 2])
        path.unlink()
    for hidden in ("red/._a.png", ".ipynb_checkpoints/a.png", "__MACOSX/red/a.png"):
        (TRAIN / hidden).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(first(TEST / "red"), TRAIN / hidden)
    (TRAIN / "empty").mkdir()
    split = load_split(TRAIN)
    assert (both(split), split.classes, split.notices) == (both(clean), ("blue", "green", "red"), ())
    assert all(name.isprintable() for name in split.test.rows.ids)


def in_new_folder(name):
    (TRAIN / name).mkdir()
    shutil.copy(first(TEST / "red"), TRAIN / name)


@pytest.mark.parametrize(
    ("edit", "notice"),
    [
        (lambda: (TRAIN / "red/a.jpg").write_bytes(b"junk"), "cannot be read (red/a.jpg: 'not JPEG"),
        (
            lambda: (TRAIN / "red/a.png").symlink_to("../../nowhere"),
            "cannot be read (red/a.png: 'No such file",
        ),
        (lambda: (TRAIN / "red/a.png").symlink_to("a.png"), "Set aside 1 row"),
        (lambda: (TRAIN / "blue/a.png").symlink_to(first().absolute()), "a link to a file beside it"),
        (lambda: (TRAIN / "red/more").symlink_to(TEST.absolute()), "Skipped 1 folder behind a link"),
        (lambda: (TRAIN / "red/Thumbs.db").write_bytes(b"junk"), "Skipped 1 file"),
        (lambda: shutil.copy(first(), TRAIN), "no label"),
        (lambda: in_new_folder("\x1b[2J"), "unprintable"),
    ],
)
def test_what_is_no_row_is_counted_and_changes_nothing_else(edit, notice):
    clean = load_split(TRAIN)
    edit()
    split = load_split(TRAIN)
    assert (both(split), split.classes) == (both(clean), clean.classes)
    (said,) = split.notices
    assert notice in said
    assert said.isprintable()


def test_a_new_folder_is_a_class_unless_they_are_declared():
    in_new_folder("test")
    assert load_split(TRAIN, test=TEST).classes == ("blue", "green", "red", "test")
    assert len(load_split(TRAIN, test=TEST, classes=["red", "green", "blue"]).train) == 60


def test_links_to_files_elsewhere_are_rows_and_a_linked_class_must_be_declared():
    clean = load_split(TRAIN)
    (path := first()).rename("elsewhere.png")
    path.symlink_to(Path("elsewhere.png").absolute())
    (TRAIN / "blue").rename("blues")
    (TRAIN / "blue").symlink_to(Path("blues").absolute())
    assert both(load_split(TRAIN, classes=clean.classes)) == both(clean)
    with pytest.raises(ValueError, match="'blue' is a link to a folder"):
        load_split(TRAIN)


def test_copies_of_a_held_out_picture_never_train_and_count_once():
    clean = load_split(TRAIN)
    path = TRAIN / clean.test.rows.ids[0]
    Image.open(path).save(path.with_name("copy.bmp"))
    assert both(load_split(TRAIN)) == both(clean)


def test_a_source_is_plain_data_that_reads_new_images():
    split = load_split(TRAIN, test=TEST)
    source = msgspec.json.decode(msgspec.json.encode(split.source), type=Source)
    red = split.test.rows.labels == "red"
    for path, count in (TEST / "red", red.sum()), (first(TEST / "red"), 1):
        rows = source.read(path)
        assert (rows.labels, rows.ids[0]) == (None, first(TEST / "red").name)
        assert np.array_equal(rows.X, split.test.rows.X[red][:count])


def test_a_folder_is_identified_by_the_hashes_of_its_images():
    files = sorted(TEST.glob("*/*"))
    lines = [f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.parent.name}/{f.name}\n" for f in files]
    facts = dict(load_split(TRAIN, test=TEST).provenance.facts)
    assert facts["test folder"].endswith(hashlib.sha256("".join(lines).encode()).hexdigest())


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        (".", {}, "seem to be splits; give train --test test"),
        ("train/red", {}, "no images in subfolders"),
        ("train", {"test": TRAIN / "red"}, "lies inside train"),
        ("train", {"target": "y"}, "not a table, so --target"),
        ("train", {"contributor": "user"}, "not a table, so --contributor"),
        ("train", {"by_position": True, "test": TEST}, "a file that changes class shifts others"),
    ],
)
def test_a_folder_that_was_misunderstood_is_refused(path, options, message):
    with pytest.raises(ValueError, match=message):
        load_split(Path(path), **options)


def test_a_test_image_is_never_lost():
    (TEST / "red/cut.png").write_bytes(first().read_bytes()[:60])
    with pytest.raises(ValueError, match=r"test: a row has content that cannot be read \(red/cut.png"):
        load_split(TRAIN, test=TEST)


def test_folders_nested_past_pythons_recursion_limit_are_read():
    if sys.platform != "linux":
        pytest.skip("needs long paths")
    clean, deep, path = load_split(TRAIN), TRAIN / "red", first()
    for _ in range(1200):
        (deep := deep / "a").mkdir()
    try:
        path.rename(deep / "a.png")
        assert both(load_split(TRAIN)) == both(clean)
    finally:  # pytest's own cleaning recurses.
        (deep / "a.png").unlink()
        os.removedirs(deep)
