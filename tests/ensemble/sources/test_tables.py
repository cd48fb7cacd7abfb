import hashlib
import random
from pathlib import Path

import msgspec
import numpy as np
import pytest

from fastcert.ensemble.sources import load_split
from fastcert.ensemble.tables import Schema

BANKING = Path(__file__).parents[4] / "shared/datasets/banking77-train.csv"
TRAIN, TEST = Path("train.csv"), Path("test.csv")


def records(n, seed=0):
    values = np.random.default_rng(seed).normal(size=n)
    return [f"{x:.6f},{'ab'[i % 2]},{'yes' if x > 0 else 'no'}" for i, x in enumerate(values)]


LINES = records(200)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(lines, header="x,job,y", test=None, **options):
    for path, body in (TRAIN, lines), (TEST, test or []):
        path.write_text("\n".join([header, *body, ""]), "utf-8")
    return load_split(TRAIN, "y", test=TEST if test else None, **options)


def content(rows):
    return sorted(zip(*rows.X.to_dict("list").values(), rows.labels, strict=True))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0.1,a,", "no label (line 2)"),
        ("0.1,a,maybe", "not among --classes (line 2: 'maybe')"),
        ('"1,500",a,yes', "a comma in a number (line 2: '1,500'). To use such rows, give --decimal"),
        ("1,500,a,yes", "more cells"),
        ("0.1,a,\x1b[2J", r"unprintable for a class (line 2: '\x1b[2J')"),
        ("0.1,a," + "y" * 201, "too long"),
    ],
)
def test_a_bad_row_is_counted_and_changes_nothing_else(line, cause):
    clean, poisoned = (load(lines, classes=["no", "yes"]) for lines in (LINES, [line, *LINES]))
    assert content(poisoned.train) == content(clean.train)
    assert content(poisoned.test.rows) == content(clean.test.rows)
    (notice,) = poisoned.notices
    assert notice.startswith("Set aside 1 row with")
    assert cause in notice
    assert dict(poisoned.provenance.facts)["rows set aside"] == "1"


@pytest.mark.parametrize(
    ("line", "remedy"),
    [('"1,5",a,no', "--decimal"), ('1,"a\nb",no', "--multiline"), ("7,1,a,no", "quote the cells")],
)
def test_a_fault_that_many_rows_share_is_refused(line, remedy):
    with pytest.raises(ValueError, match=rf"train.csv: .* in 40 of its 240 rows .*{remedy}"):
        load(LINES + [line] * 40)


def test_a_table_may_be_mostly_unlabelled():
    assert content(load(LINES + ["1,a,"] * 500).train) == content(load(LINES).train)


@pytest.mark.parametrize("line", ["", ",,", "1,a,", '1,"a,no', '"1,5",a,no', "1,a,b,no"])
@pytest.mark.parametrize("place", [0, 199])
def test_a_row_modified_into_a_bad_one_shifts_no_other(line, place):
    lines = [*LINES[:place], line, *LINES[place + 1 :]]
    positions, length = load(lines, test=records(5, 1), by_position=True).positions
    assert (positions.tolist(), length) == ([i for i in range(200) if i != place], 200)


def test_positions_need_line_breaks_to_be_declared():
    with pytest.raises(ValueError, match="a bootstrap counts rows, and line 2 starts one or several"):
        load(['1,"a\nb",no', *LINES], test=LINES, by_position=True)


def numbered(numbers):
    return [f"{number},{line}" for number, line in zip(numbers, LINES, strict=True)]


@pytest.mark.parametrize(
    "numbers",
    [
        range(200),
        range(5000, 3000, -10),
        [f"case-{i:04}" for i in range(200)],
        [f"2024-{i}.png" for i in range(200)],
        [f"{i:_}".replace("_", " ") for i in range(900, 1100)],
        [f"{i}.0" for i in range(200)],
        random.Random(0).sample(range(200), 200),
        ["junk", 7, 7, 10**30, *range(196)],
    ],
)
def test_row_numbers_are_left_out_whatever_their_name_or_order(numbers):
    split = load(numbered(numbers), "n,x,job,y")
    assert content(split.train) == content(load(LINES).train)
    assert "Left out 'n'" in split.notices[0]
    assert split.test.rows.ids.tolist() == [str(numbers[i]) for i in split.test.rows.positions]
    assert load(numbered(numbers), "n,x,job,y", keep=["n"]).source.schema.features == ("job", "n", "x")


@pytest.mark.parametrize("name", ["ID", "Unnamed: 0", ""])
def test_a_name_is_enough_to_leave_a_column_out(name):
    schema = load(numbered([i % 3 for i in range(200)]), f"{name},x,job,y").source.schema
    assert (schema.features, schema.id_column) == (("job", "x"), name)


@pytest.mark.parametrize("span", [10, 100, 200, 400, 10_000])
def test_whole_numbers_at_random_are_a_feature(span):
    assert (
        "n"
        in load(numbered(random.Random(0).choices(range(span), k=200)), "n,x,job,y").source.schema.features
    )


@pytest.mark.parametrize("numbers", [[i % 130 for i in range(200)], [i / 8 for i in range(200)]])
def test_a_cycle_or_a_grid_of_fractions_is_a_feature(numbers):
    assert "n" in load(numbered(numbers), "n,x,job,y").source.schema.features


def test_many_edits_lie_between_leaving_a_column_out_and_learning_from_it():
    def verdict(edits):
        try:
            return (
                "n" in load(numbered([0] * edits + [*range(edits, 200)]), "n,x,job,y").source.schema.features
            )
        except ValueError as error:
            return str(error)

    verdicts = [verdict(edits) for edits in (0, 65, 75, 115, 125)]
    assert verdicts[:2] + verdicts[4:] == [False, False, True]
    assert all("give --drop n, or --keep n" in message for message in verdicts[2:4])


@pytest.mark.parametrize(
    "labels",
    [
        [100 + i % 150 for i in range(600)],
        [i % 30 / 7 for i in range(600)],
        [f'"{i % 50},5"' for i in range(600)],
    ],
)
def test_measurements_are_not_classes_unless_declared(labels):
    lines = [f"{line.rsplit(',', 1)[0]},{label}" for line, label in zip(records(600), labels, strict=True)]
    assert load(lines, decimal="," if "," in str(labels[0]) else None).source.regression
    assert len(load(lines, classes=[str(label).strip('"') for label in set(labels)]).classes) == len(
        set(labels)
    )


@pytest.mark.parametrize("text", ["see you at gate {}", "今日は天気がいい{}"])
def test_free_text_is_refused_by_name(text):
    lines = numbered([text.format(i * i) for i in range(200)])
    with pytest.raises(ValueError, match="column 'note' holds free text"):
        load(lines, "note,x,job,y")
    assert "note" in load(lines, "note,x,job,y", keep=["note"]).source.schema.features


@pytest.mark.parametrize("text", ["Head of sales", "2024-01-01 10:00:{}", "sku{}"])
def test_long_categories_dates_and_codes_are_not_free_text(text):
    assert (
        "note"
        in load(numbered([text.format(i * i) for i in range(200)]), "note,x,job,y").source.schema.features
    )


def test_a_new_label_does_not_reorder_the_others():
    lines = [line.replace("yes", "10").replace("no", "9") for line in LINES]
    assert load(lines).classes == ("9", "10")
    assert load([*lines, "1,a,0x", "2,a,nan"]).classes == ("9", "10", "0x", "nan")


def test_a_test_label_that_training_lacks_stays_and_is_reported():
    split = load(LINES, test=["1,a,yes", "2,a,maybe"])
    assert split.classes == ("maybe", "no", "yes")
    assert split.notices == ("1 test row will be wrong, for a label that no training row has: maybe.",)


def test_each_row_is_held_out_by_its_own_content_and_copies_count_once():
    clean = load(LINES)
    assert 25 < len(clean.test.rows.X) < 55
    copied = load(LINES[::-1] + [LINES[clean.test.rows.positions[0]]] * 1000)
    assert content(copied.test.rows) == content(clean.test.rows)
    assert content(copied.train) == content(clean.train)
    assert copied.notices == ("Counted each held-out row once, leaving out 1,000 repeats.",)


def test_the_users_test_rows_all_stay_and_leaks_are_reported():
    split = load(LINES, test=[*LINES[:3], "9,a,no", "9.0,a,no"])
    assert len(split.test.rows.X) == 5
    assert split.notices == (
        "Repeats of an earlier test row, each counted: 1 of 5.",
        "Test rows that are also training rows: 3 of 5.",
    )
    digest = hashlib.sha256(TEST.read_bytes()).hexdigest()
    assert (
        dict(split.provenance.facts)["test table"]
        == f"test.csv, {TEST.stat().st_size} bytes, SHA-256 {digest}"
    )


def test_a_schema_is_plain_data_that_reads_new_rows():
    saved = msgspec.json.encode(load(numbered(range(200)), "id,x,job,y", decimal=".").source.schema)
    TEST.write_text('x;other;id;job\n"1,500";?;A7;"b\nc"\n')
    rows = msgspec.json.decode(saved, type=Schema).read(TEST)
    assert rows.X.to_dict("list") == {"job": ["b\nc"], "x": ["1500"]}
    assert (rows.ids.tolist(), rows.labels) == (["A7"], None)


@pytest.mark.skipif(not BANKING.exists(), reason="needs the Banking77 data")
def test_banking77_needs_no_word_on_its_line_breaks():
    split = load_split(BANKING, "category", test=BANKING.with_name("banking77-test.csv"), keep=["text"])
    assert (len(split.train.X), len(split.train.bad), len(split.test.rows.X)) == (9993, 10, 3080)


def test_a_text_column_is_neither_row_numbers_nor_a_number_nor_refused():
    split = load(
        numbered([f"see you at gate {i}" for i in range(199)] + ['"1,500"']), "id,x,job,y", text="id"
    )
    assert (split.source.columns, split.notices) == (["job", "x"], ())
    assert split.train.X.shape[1] == 2 + 1024


def by_users(users, **options):
    return load(numbered(users), "user,x,job,y", contributor="user", **options)


def test_a_contributor_is_no_feature_and_falls_on_one_side():
    split = by_users([i % 50 for i in range(200)])
    assert split.source.schema.features == ("job", "x")
    assert not set(split.train.positions % 50) & set(split.test.rows.positions % 50)
    assert len(set(zip(split.train.positions % 50, split.keys, strict=True))) == len(set(split.keys)) > 30


def test_a_row_without_a_contributor_is_set_aside_but_a_test_row_needs_none():
    by_users(["", *range(199)])
    TEST.write_text("x,job\n1,a\n")
    split = load_split(TRAIN, "y", test=TEST, contributor="user")
    assert (len(split.train), split.notices) == (199, ("Set aside 1 row with no contributor (line 2).",))


@pytest.mark.parametrize(
    ("flood", "message"),
    [("eve,{},a,no", "one contributor could make it seem so"), ("r,eve,{}.5,a,no", "one cell more")],
)
def test_one_contributors_flood_cannot_change_how_other_rows_are_read(flood, message):
    lines = numbered(range(200)) + [flood.format(i) for i in range(5000)]
    with pytest.raises(ValueError, match=message):
        load(lines, "user,x,job,y", contributor="user")
