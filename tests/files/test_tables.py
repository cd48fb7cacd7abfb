import pytest

from fastcert.files.tables import read_table

CLEAN = "age,job,pay,y\n58,café owner,1.50,no\n44,NA,,yes\n33,cook,007,no\n"

FORMS = {
    "clean": CLEAN.encode(),
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "spaced": CLEAN.replace(",", " , ").encode(),
    "decomposed": CLEAN.replace("é", "e\u0301").encode(),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n  \n,,,\n")).encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "title": ("Staff list\n" + CLEAN).encode(),
    "padded title": ("Staff list,,,\n,,,\n" + CLEAN).encode(),
    "export details": ('Exported,today\n"Source:\npayroll",2024\n\n' + CLEAN).encode(),
    "excel hint": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cells(tmp_path, form):
    (path := tmp_path / "t.csv").write_bytes(FORMS[form])
    assert read_table(path, True).fillna({"pay": 0}).to_dict("list") == {
        "age": [58, 44, 33],
        "job": ["café owner", "NA", "cook"],
        "pay": [1.5, 0, 7],
        "y": ["no", "yes", "no"],
    }


def test_ids_stay_as_they_are_written(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,m0\n007,1\n1e3,0\n")
    assert read_table(path)["id"].tolist() == ["007", "1e3"]


@pytest.mark.parametrize("text", [",a,b\n1,x,y\n2,x,z\n", '"a" "b"\n"1" "x" "y"\n"2" "x" "z"\n'])
def test_row_names_are_an_unnamed_column(tmp_path, text):
    (path := tmp_path / "t.csv").write_text(text)
    assert read_table(path, True).to_dict("list") == {"Unnamed: 0": [1, 2], "a": ["x", "x"], "b": ["y", "z"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"a,a\n1,2\n", "two columns are named 'a'"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (b"a,b\n1,\x002\n", "NUL"),
        (b"a,b\n" + b"1,2\n" * 50 + b"1,2,3\n", "line 52"),
        (b"a,b\n1,2\n1,2,3\n1,2\n", "line 3"),
        (b'a,b\n1,2\n1,2\n1,"2\n', "EOF inside string"),
    ],
)
def test_a_bad_table_names_the_file_and_the_cause(tmp_path, content, cause):
    (path := tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ValueError, match=f"t.csv: .*{cause}"):
        read_table(path, True)
