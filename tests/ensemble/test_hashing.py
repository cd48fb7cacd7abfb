import struct
from datetime import UTC, datetime, timedelta, timezone
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fastcert.ensemble.data import as_data
from fastcert.ensemble.hashing import content_order, hash_keys, mix, row_keys

WHOLE = np.random.default_rng(0).integers(0, 4, (300, 400))


def keys(X):
    return row_keys(as_data(X)).tolist()


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(">f4"),
        lambda X: np.asfortranarray(X, np.float16),
        lambda X: -(-X * 1.0 + 0.0),
        lambda X: X.repeat(2, axis=1)[:, ::2],
        lambda X: X.reshape(300, 20, 20),
        lambda X: X.astype(object),
        lambda X: X.astype(str),
        np.ndarray.tolist,
        sparse.csc_matrix,
        sparse.coo_array,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype("category"),
    ],
)
def test_keys_ignore_how_the_values_are_stored(form):
    assert keys(form(WHOLE)) == keys(WHOLE)


def test_a_key_is_the_documented_digest_so_no_process_or_platform_changes_it():
    form = struct.pack("<Id", 1, 2.5) + struct.pack("<I", 2) + sha256("né".encode()).digest()[:8]
    assert keys([[0, 2.5, "né"]]) == [int.from_bytes(sha256(form).digest()[:8], "little")]


def test_mix_is_splitmix64():
    assert mix(0).tolist() == [0xE220A8397B1DCDAF]


def test_stored_zeros_and_split_entries_do_not_count():
    messy = sparse.csr_array(([1.0, 0.0, 2.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert keys(messy) == keys([[0, 0, 3]])
    assert messy.nnz == 3


def test_single_and_double_precision_agree():
    X = np.random.default_rng(1).normal(size=(50, 3))
    assert keys(X) == keys(X.astype(np.float32))


def test_every_missing_value_is_the_same():
    cells = [None, np.nan, -np.nan, pd.NA, pd.NaT, ""]
    assert len(set(keys(np.array(cells, object)[:, None]) + keys([[-np.nan]]))) == 1


def test_a_row_that_changes_a_column_type_changes_no_other_key():
    table = pd.DataFrame({"n": [1, 2], "b": [True, False], "t": pd.to_datetime(["2020-01-01", "2021-01-01"])})
    poison = pd.DataFrame({"n": ["oops"], "b": [None], "t": ["never"]})
    assert keys(pd.concat([table, poison]))[:2] == keys(table)


def test_different_rows_get_different_keys():
    rows = [[1, 0], [0, 1], [0, 0], ["ab", "c"], ["a", "bc"], [np.nan, 0], [datetime(2020, 1, 1), 0]]
    assert len(set(keys(rows))) == len(rows)


def test_rows_that_share_a_key_are_still_ordered_by_content():
    X, labels = np.array([[1.0], [1 + 1e-12], [1 + 2e-12], [1.0]]), np.array([1, 0, 0, 0])
    order, backwards = (content_order(X[::s], row_keys(X[::s]), labels[::s]) for s in (1, -1))
    assert len(set(keys(X))) == 1
    assert order.tolist() == (3 - backwards).tolist()


@pytest.mark.parametrize("dtype", [object, str, "string[python]"])
def test_text_is_read_past_a_nul_in_any_storage(dtype):
    cells = ["a\0x", "a", "a\0y"]
    assert keys(pd.DataFrame({"a": cells}, dtype=dtype)) == [keys([[cell]])[0] for cell in cells]


NOON = datetime(2020, 1, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("honest", "hostile"),
    [
        ("admin", "admin\0x"),
        ("", "\0"),
        ("a", "\ud800"),
        (1, 10**400),
        (NOON, NOON.astimezone(timezone(timedelta(hours=1)))),
    ],
    ids=["nul", "only nul", "surrogate", "overflow", "time zone"],
)
def test_a_hostile_cell_changes_no_other_key(honest, hostile):
    def column(*cells):
        return pd.DataFrame({"a": pd.Series(cells, dtype=object)})

    assert keys(column(hostile, honest, "z")) == keys(column(hostile)) + keys(column(honest, "z"))
    assert keys(np.array([[hostile], [honest]], object)) == keys(column(hostile, honest))
    assert keys(column(hostile)) != keys(column(honest))


def test_an_id_is_hashed_exactly_whatever_its_neighbours_make_of_its_type():
    keys, missing = hash_keys([7, 7.0, "7", 2**60, 2**60 + 1, "a", "a\0b", None, np.nan, " "])
    assert keys[0] == keys[1] == keys[2] == hash_keys(np.array([7], np.uint64))[0][0]
    assert len(set(keys[2:7])) == 5
    assert missing.tolist() == [False] * 7 + [True] * 3
