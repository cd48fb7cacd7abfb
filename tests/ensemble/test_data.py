import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fastcert.ensemble.data import as_data, class_indices, take_rows


def test_a_subset_of_a_table_shows_nothing_of_the_other_rows():
    clean = pd.DataFrame({"n": [1, 2], "c": pd.Categorical(["a", "b"])})
    poisoned = pd.DataFrame(
        {"n": ["oops", 1, 2], "c": pd.Categorical(["new", "a", "b"], categories=["new", "b", "a"])}
    )
    pd.testing.assert_frame_equal(take_rows(poisoned, np.array([1, 2])), clean)


def test_a_subset_has_one_layout():
    dense = np.asfortranarray(np.ones((4, 3)))
    assert take_rows(dense, np.array([2, 0])).flags.c_contiguous
    messy = sparse.csr_array(([1.0, 0.0, 2.0], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert take_rows(messy, np.array([0])).data.tolist() == [3.0]


def test_one_string_in_a_list_leaves_the_numbers_as_they_are():
    assert as_data([[1, 2.5], ["a", 3]]).tolist() == [[1, 2.5], ["a", 3]]


def test_labels_become_positions_in_the_class_list():
    assert class_indices(["no", "yes", "no"], np.array(["yes", "no"])).tolist() == [1, 0, 1]
    assert class_indices([299.0], np.arange(300)).tolist() == [299]
    with pytest.raises(ValueError, match="label 'maybe' is not among the classes"):
        class_indices(["maybe"], np.array(["yes", "no"]))


def test_a_label_with_a_nul_stands_for_no_other():
    classes = np.array(["a", "a\0b"], object)
    assert class_indices(classes[::-1], classes).tolist() == [1, 0]


def test_text_that_is_not_unicode_does_not_stop_a_subset():
    table = pd.DataFrame({"a": pd.Series(["\ud800", "b"], dtype=object)})
    assert take_rows(table, np.array([1, 0]))["a"].tolist() == ["b", "\ud800"]
