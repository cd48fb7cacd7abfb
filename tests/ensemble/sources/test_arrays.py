import msgspec
import numpy as np
import pytest

from fastcert.ensemble.sources import Source, load_split

X = np.random.default_rng(0).normal(size=(100, 2, 3))
Y = np.arange(100) % 3 * 5


@pytest.fixture
def load(tmp_path):
    def load(options=None, **arrays):
        np.savez(tmp_path / "data.npz", **{"x_train": X, "y_train": Y} | arrays)
        return load_split(tmp_path / "data.npz", **options or {})

    return load


@pytest.mark.parametrize("labels", [Y, Y[:, None], Y * 1.0, Y.astype(str), Y.astype("S")])
def test_labels_of_any_type_name_the_same_classes(load, labels):
    split = load(y_train=labels, x_test=X[:4] + 1, y_test=Y[:4])
    assert (split.classes, split.train.X.shape, split.notices) == (("0", "5", "10"), (100, 6), ())
    assert split.test.rows.labels.tolist() == ["0", "5", "10", "0"]


def test_a_bad_row_is_set_aside_and_keeps_its_position(load):
    x, y = X.copy(), Y * 1.0
    x[3, 0, 0], y[7] = np.inf, np.nan
    split = load(x_train=x, y_train=y, x_test=X[:4] + 1)
    assert (split.positions[0].tolist(), split.positions[1]) == (
        [i for i in range(100) if i not in (3, 7)],
        100,
    )
    assert split.notices == (
        "Set aside 1 row with no label (row 7).",
        "Set aside 1 row with a value that is not finite (row 3).",
    )


def test_an_array_may_name_the_contributors(load):
    users = np.arange(100) // 2 + 2**60
    split = load({"contributor": "users"}, users=users)
    assert not set(users[split.train.positions]) & set(users[split.test.rows.positions])
    assert 2 * len(set(split.keys)) == len(split.train) == 100 - len(split.test.rows)


def test_a_source_is_plain_data_that_reads_new_arrays(load, tmp_path):
    source = msgspec.json.decode(msgspec.json.encode(load().source), type=Source)
    np.save(tmp_path / "new.npy", X[:2])
    assert np.array_equal(source.read(tmp_path / "new.npy").X, X[:2].reshape(2, 6))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"y_train": Y[1:]}, "99 labels for the 100 rows"),
        ({"y_train": np.eye(11)[Y]}, "one label for each row"),
        ({"y_train": np.arange(len(X))}, "--task regression"),
        ({"x_train": X.astype(object)}, "pickled"),
        ({"x_test": X[:, 0]}, r"x_test must be a stack of numbers, each of shape \(2, 3\)"),
        ({"x_test": X * np.nan}, r"not finite \(row 0\)"),
        ({"options": {"encoder": "any"}}, "uint8 images"),
        ({"options": {"contributor": "users"}}, "no array 'users', only x_train, y_train"),
        ({"options": {"by_position": True}}, "needs --test"),
    ],
)
def test_bad_arrays_are_refused_by_name(load, arrays, message):
    with pytest.raises(ValueError, match=f"data.npz: .*{message}"):
        load(**arrays)
