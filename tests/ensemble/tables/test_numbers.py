import pytest

from fastcert.ensemble.tables.numbers import as_number, respell


@pytest.mark.parametrize(
    ("cell", "decimal", "number"),
    [
        ("12 500", None, 12500),
        ("1\u00a0000.5", None, 1000.5),
        ("1'000", None, 1000),
        ("\uff11\uff12", None, 12),
        ("(3)", None, -3),
        ("3.5-", None, -3.5),
        ("\N{MINUS SIGN}.5", None, -0.5),
        ("-1.5E-3", None, -0.0015),
        ("12.5%", None, 0.125),
        ("-$1,500.25", ".", -1500.25),
        ("12,34,567", ".", 1234567),
        ("1.500,25 €", ",", 1500.25),
        ("1,500", ",", 1.5),
        ("1.500", ",", 1500),
        ("1,5e3", ",", 1500),
    ],
)
def test_numbers_are_read_however_they_are_typed(cell, decimal, number):
    assert as_number(respell(cell, decimal)) == number


@pytest.mark.parametrize("cell", ["1,500", "1,5", "-1.234,5", "$1,200.50"])
def test_a_comma_is_never_guessed(cell):
    assert respell(cell, None) is None


@pytest.mark.parametrize("decimal", [None, ".", ","])
@pytest.mark.parametrize("cell", ["4 5", "1,2,3", "01.02.2024", "2024-01-02", "(3", ",", ".", "-", "", "a,b"])
def test_other_text_stays_as_it_is(cell, decimal):
    assert respell(cell, decimal) == cell
