"""Which rows a statement uses, and what the report says of the others."""

import numpy as np
import pandas as pd
import pytest
from running import advice, estimates, last, least_squares, notes, random_table

TABLE = random_table("yxz", 12)


def test_the_note_on_dropped_rows_names_columns_and_spellings(tmp_path):
    (path := tmp_path / "t.csv").write_text("y,x,z\n1,?,1\n2,1,\n,2,1\n4,NA,1\n3,5,1\n9,4,1\n")
    assert notes(last("fit y ~ x", path), "rows-dropped") == (
        "Left out 3 of 6 rows, because of missing values in "
        "`y` (1, empty) and `x` (2, `?` or `NA`)."
    )


def test_a_zero_weight_drops_its_row_and_a_negative_one_is_an_error():
    table = TABLE.assign(w=[0, 0, *[2] * 10])
    result = last("fit y ~ x with weights = w", table)
    assert result.rows_used == 10
    assert estimates(result) == pytest.approx(least_squares(TABLE.y[2:], TABLE.x[2:]))
    assert "negative (-1) in row 1" in advice("fit y ~ x with weights = w - 1", table)
    assert "every row's weight is zero" in advice("fit y ~ x with weights = w * 0", table)


@pytest.mark.parametrize(
    ("times", "words"),
    [
        (pd.date_range("2023-01-01", periods=12, freq="MS"), None),
        (np.round(1990 + np.arange(12) / 12, 3), None),
        (pd.date_range("2023-01-02", periods=12, freq="B"), None),
        ([*range(0, 110, 10), 113], "steps of 10 to 13"),
    ],
)
def test_a_note_says_when_times_are_unevenly_spaced(times, words):
    result = last("fit y ~ x with time = t", TABLE.assign(t=times))
    found = notes(result, "uneven-times") + notes(result, "absent-times")
    assert words in found if words else not found


def test_a_summary_that_says_what_is_missing_picks_the_rows_once():
    used = TABLE.query("y > y.median()")
    result = last("fit ifelse(y > median(y), y, NA) ~ x", TABLE)
    assert estimates(result) == pytest.approx(least_squares(used.y, used.x))
