import pytest

from fastcert.results import Certificate, Curve, Setting

SETTING = Setting("robustness", 10, 11, "plurality", "partition", "insert-delete", (6, 6))
RADII = [0, 0, 1, 1, 2, 3, 3, 4, 5, 5]


def exact_curve(budgets):
    counts = [sum(radius >= r for radius in RADII) for r in budgets]
    return Curve(
        tuple(
            Certificate(r, k, k, k, (), None, "exact", SETTING) for r, k in zip(budgets, counts, strict=True)
        )
    )


def test_a_full_grid_gives_the_median_and_the_mean():
    curve = exact_curve(range(7))
    assert (curve.mcr, curve.acr_lower) == (3, sum(RADII) / 10)


@pytest.mark.parametrize("budgets", [[0, 2, 4, 6], [0, 1], [3], [2, 9], [0]])
def test_any_grid_brackets_the_mean(budgets):
    curve = exact_curve(budgets)
    assert curve.acr_lower <= sum(RADII) / 10 <= curve.acr_upper


def test_look_up_by_position_and_by_budget():
    curve = exact_curve([0, 2, 4])
    assert curve.at(2) is curve[1]
    with pytest.raises(ValueError, match=r"no certificate for r = 1; its budgets are \[0, 2, 4\]"):
        curve.at(1)
