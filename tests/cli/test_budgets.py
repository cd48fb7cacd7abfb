import random

import pytest

from fastcert.cli.budgets import parse_budgets


@pytest.mark.parametrize(
    ("text", "budgets"),
    [
        ("7", [7]),
        ("5, 1,5", [1, 5]),
        ("0:10:5", [0, 5, 10]),
        ("0:10:4", [0, 4, 8]),
        ("2:4", [2, 3, 4]),
        ("0:2,50,100:200:100", [0, 1, 2, 50, 100, 200]),
    ],
)
def test_good(text, budgets):
    assert parse_budgets(text) == budgets


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "not a whole number") for text in ("", "-1", "1.5", "1,,2", ":5", "1:2:3:4", "²", "1_0")),
        ("5:1", "empty"),
        ("0:5:0", "empty"),
        ("1,000", "thousands separator"),
        ("9" * 5000, "past the limit"),
        ("0:1000000000", "more than the limit"),
    ],
)
def test_bad(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_budgets(text)


def test_fuzzed_text_parses_or_is_refused():
    rng, parsed = random.Random(0), 0
    pieces = [*"0123456789:::,,, -.e\n\0٣", "99999", "9" * 30]
    for _ in range(5000):
        try:
            budgets = parse_budgets("".join(rng.choices(pieces, k=rng.randrange(8))))
        except ValueError:
            continue
        parsed += 1
        assert budgets == sorted(set(budgets))
        assert parse_budgets(",".join(map(str, budgets[:20]))) == budgets[:20] != []
    assert parsed > 500
