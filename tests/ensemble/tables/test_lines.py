import csv
import gzip
import io
import random
from collections import Counter

import pytest

from fastcert.ensemble.intake import MAX_CELL, Fault
from fastcert.ensemble.tables.lines import read_table

ROWS = [[str(i), f"job {i}", "no"] for i in range(30)]
LINES = [",".join(row) for row in ROWS]
PLAIN = "\n".join(["x,job,y", *LINES, ""])


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="surrogateescape"))
        return read_table(path, ["y"], **options)

    return read


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([["x", "job", "y"], *rows])
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(PLAIN.replace("\n", "\r"), id="CR"),
        pytest.param(PLAIN.replace("\n", "\r\r\n"), id="doubled CR"),
        pytest.param(PLAIN.replace("\n", "\n\n,,\n"), id="blank rows"),
        pytest.param(PLAIN.replace("\n", ",,\n").replace("y,,", "y"), id="empty cells at the end"),
        pytest.param(PLAIN.encode("utf-16"), id="UTF-16"),
        pytest.param(PLAIN.encode("utf-8-sig"), id="BOM"),
        pytest.param(gzip.compress(PLAIN.encode()), id="gzip"),
        pytest.param("# " + PLAIN, id="comment"),
        pytest.param('sep=,\n"Draft, 2024\n\n' + PLAIN, id="titles"),
        pytest.param("How y depends on the job\n" + PLAIN, id="title that names the target"),
        pytest.param(PLAIN.replace("job,", '"job\n",', 1), id="wrapped header"),
        *(
            pytest.param(written(ROWS, delimiter=separator, quoting=quoting), id=f"{separator!r} {quoting}")
            for separator in ";\t| "
            for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        ),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(read, content):
    table = read(content)
    assert (table.names, table.rows, table.bad) == (["x", "job", "y"], ROWS, [])


def test_r_leaves_no_cell_above_the_row_names(read):
    table = read("\n".join(["x,job,y", "7,short,no", *(f"r{i},{line}" for i, line in enumerate(LINES))]))
    assert table.column("job") == [row[1] for row in ROWS]
    assert table.bad == [(2, Fault.SHORT, None)]


@pytest.mark.parametrize("place", [0, 10, 30])
@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('1,"a,no', Fault.QUOTE),
        ('1,a",no', Fault.QUOTE),
        ("1,a,b,no", Fault.LONG),
        ("1,no", Fault.SHORT),
        ("x;job;y", Fault.SHORT),
        ("1,a\0,no", Fault.NUL),
        ("1,\udce9,no", Fault.ENCODING),
        *((f"1,a,no{ending}2,b,no", Fault.LONG) for ending in "\r\v\f\x1c\x85\u2028\u2029"),
        pytest.param(f'1,"{"a" * 2 * MAX_CELL}",no', Fault.HUGE, id="huge"),
    ],
)
def test_a_bad_line_is_set_aside_alone(read, line, fault, place):
    table = read("\n".join(["x,job,y", *LINES[:place], line, *LINES[place:], '9,"a, b",no']))
    assert table.rows == [*ROWS, ["9", "a, b", "no"]]
    assert table.bad == [(place + 2, fault, None)]
    assert table.positions == [position for position in range(32) if position != place]


@pytest.mark.parametrize("separator", ", ")
def test_rows_have_no_say_in_the_header(read, separator):
    hostile = [["y;job;x"], *[["no;a;1"]] * 100]
    assert read(written([ROWS[0], *hostile, *ROWS[1:]], delimiter=separator)).rows == ROWS


def test_a_row_is_not_taken_for_the_header(tmp_path):
    (tmp_path / "t.csv").write_text(PLAIN)
    with pytest.raises(ValueError, match="no column is named 'no'; it has x, job, y"):
        read_table(tmp_path / "t.csv", ["no"])


def test_line_breaks_in_a_cell_are_read_only_if_declared_or_trusted(read):
    rows = [["1", '\nDear "Sir",\n\nhello\n', "yes"], *ROWS]
    assert read(written(rows)).rows == ROWS
    assert read(written(rows)).bad == [(2, Fault.BREAK, None)]
    assert read(written(rows), multiline=True).rows == read(written(rows), trusted=True).rows == rows


@pytest.mark.parametrize("padding", [0, 2 * MAX_CELL])
def test_rows_inside_a_cell_and_rows_between_two_quotes_cannot_be_told_apart(read, padding):
    cell = "\n".join(["a" * padding, *LINES, "b"])
    content = written([["1", cell, "yes"]])
    with pytest.raises(ValueError, match=r"lines 2 to 33 may be one row .* --multiline .* --no-multiline"):
        read(content)
    assert len(read(content, multiline=True).rows) == (not padding)
    assert read(content, multiline=False).rows == ROWS


def test_an_open_quote_does_not_hide_the_cell_after_it(read):
    with pytest.raises(ValueError, match="lines 3 to 34"):
        read("\n".join(["x,job,y", '1,"a', '"', *LINES, '",no']))


def test_a_false_declaration_is_refused_where_it_shows(read):
    with pytest.raises(ValueError, match="quotes from line 3 on"):
        read("\n".join(["x,job,y", LINES[0], '1,"a,no', *LINES, '2,"b",no']), multiline=True)


PIECES = ['"', '"', '""', ",", ",", ";", "\r", "\0", "\u2028", " ", "y", "1,a,no", "\\"]


@pytest.mark.parametrize("as_cell", [False, True], ids=["raw lines", "quoted cells"])
def test_each_edit_changes_one_row_at_most_or_is_refused(read, as_cell):
    rng, accepted = random.Random(0), 0
    honest = [*ROWS[:8], ["", "", "no"], ["1", "a, b", "no"], ["2", "\nc", "no"], ["3", 'd "e"\n', "no"]]

    def rows(records):
        try:
            return Counter(map(tuple, read("".join(["x,job,y\r\n", *records])).rows))
        except ValueError as error:
            if "--multiline" not in str(error):
                raise
            return None

    for _ in range(400):
        rng.shuffle(honest)
        records = [written([row]).split("\n", 1)[1] for row in honest]
        clean, edits = rows(records), rng.randint(1, 2)
        for _ in range(edits):
            text = "".join(rng.choices(PIECES + ["\n", "\n2,b,no\n"] * as_cell, k=rng.randint(1, 8)))
            record = written([["1", text, "no"]]).split("\n", 1)[1] if as_cell else text + "\n"
            records.insert(rng.randint(0, len(records)), record)
        if clean and (poisoned := rows(records)):
            assert not clean - poisoned
            assert (poisoned - clean).total() <= edits
            accepted += 1
    assert accepted > 50
