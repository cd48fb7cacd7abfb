import numpy as np
import pytest
from scipy import sparse

from fastcert.checker.attacker import as_attacker, lift
from fastcert.records.setting import Setting


def test_the_gain_of_a_wide_move_does_not_overflow():
    moves, gain = sparse.csr_array(np.arange(100) < [[100], [1]]), np.uint8([[3] * 100, [0] * 100])
    assert lift(gain, moves).tolist() == [[300, 3], [0, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_the_moves_are_the_rows_that_lie_in_no_other(seed):
    membership = np.random.default_rng(seed).random((80, 12)) < 0.25
    setting = Setting("robustness", 1, 12, "plurality", "finite", "insert-delete", None)
    rows = {frozenset(np.flatnonzero(row)) for row in membership}
    moves = [frozenset(np.flatnonzero(row)) for row in as_attacker(setting, None, membership).moves.toarray()]
    assert sorted(map(sorted, moves)) == sorted(sorted(row) for row in rows if not any(row < r for r in rows))
    assert list(map(len, moves)) == sorted(map(len, moves), reverse=True)


@pytest.mark.parametrize(
    ("design", "threat", "more", "edits"),
    [
        ("partition", "modify", {}, 2),
        ("partition", "modify", {"unit": "contributor"}, 1),
        ("overlap", "insert-delete", {"overlap": 1}, 1),
        ("overlap", "modify", {"overlap": 3}, 6),
        ("finite", "modify", {}, 2),
        ("bootstrap", "modify", {}, 1),
    ],
)
def test_what_r_counts(design, threat, more, edits):
    setting = Setting("robustness", 1, 9, "plurality", design, threat, None, **more)
    attacker = as_attacker(setting, None, np.eye(9) if design in ("finite", "bootstrap") else None)
    assert (attacker.edits(1), attacker.edits(10**30)) == (edits, 9)
