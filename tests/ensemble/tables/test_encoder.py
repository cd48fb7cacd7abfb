import numpy as np
import pandas as pd

from fastcert import TableEncoder


def encode(train, test):
    return TableEncoder().fit(pd.DataFrame({"a": train})).transform(pd.DataFrame({"a": test})).tolist()


def test_a_column_of_mostly_numbers_is_standardised_whatever_its_dtype():
    expected = [[-1.0], [1.0], [0.0], [0.0], [5.0]]
    assert encode(["1", "3.0", "n/a", ""], ["1", "3", "?", "", "1e308"]) == expected
    assert encode([1, 3], [1, 3, np.nan, 2, np.inf]) == expected


def test_other_columns_are_one_hot_by_frequency_and_unseen_values_are_zero():
    assert encode(["a", "b", "b", "7"], ["b", "7.0", "new"]) == [[1, 0, 0], [0, 1, 0], [0, 0, 0]]


def test_constant_empty_and_free_text_columns_stay_finite_and_small():
    assert encode([0.1] * 3, [0.1, 9]) == [[0], [0]]
    assert encode(["", ""], ["", "1"]) == [[1], [0]]
    assert np.shape(encode([f"id{i}" for i in range(500)], ["id1"])) == (1, 50)


def test_text_after_a_nul_makes_another_category():
    assert encode(["a\0x", "a", "a"], ["a\0x", "a", "a\0y"]) == [[0, 1], [1, 0], [0, 0]]
