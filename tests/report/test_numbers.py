import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalspec.presentation.blocks import number_column
from evalspec.presentation.numbers import exact, number, p_value


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.57583, 0.0912, "0.576"),
        (34395.44, 1712.0, "34,400"),
        (-0.157845, 0.006446, "−0.1578"),
        (-1e-16, 0.3, "0.00"),
        (4.0216, None, "4.02"),
        (3.217e12, 4e11, "3.22e12"),
        (1.6021e-19, 3e-22, "1.6021e−19"),
        (None, 1.0, "—"),
        (math.inf, None, "—"),
    ],
)
def test_a_number_has_the_digits_that_its_error_supports(value, error, text):
    assert number(value, error) == text


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e3), st.integers(-30, 30))
def test_rounding_loses_under_a_twentieth_of_the_error(value, error, power):
    value, error = value * 10.0**power, error * 10.0**power
    read = float(number(value, error).replace(",", "").replace("−", "-"))
    assert abs(read - value) <= 0.0501 * error


def test_a_tie_in_rounding_does_not_depend_on_the_last_bit():
    assert number(math.nextafter(0.125, 0), 0.3) == number(math.nextafter(0.125, 1), 0.3)


def test_exact_values_have_no_trailing_zeros_and_small_p_is_not_zero():
    assert [exact(2.5), exact(100.0), exact(0.0), p_value(1e-9)] == ["2.5", "100", "0", "<0.001"]


def test_decimal_points_line_up():
    cells = number_column("x", ["1,200", "0.5", "−0.125"]).cells
    assert [len(cell.padding) for cell in cells] == [4, 2, 0]
