"""Smooths on awkward data, and among the other statements."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import advice, last

TABLE = pd.read_csv(Path(__file__).with_name("curves.csv"))


def codes(result):
    return {note.code for note in result.notes}


def test_units_and_origins_change_nothing():
    plain = last("fit y ~ s(x) + s(z)", TABLE)
    moved = TABLE.assign(x=1.7e9 + 1e3 * TABLE.x, z=1e-9 * TABLE.z, y=1e9 + 1e4 * TABLE.y)
    result = last("fit y ~ s(x) + s(z)", moved)

    assert result.parameters == pytest.approx(plain.parameters, rel=1e-4)
    assert_allclose((result.predict(moved) - 1e9) / 1e4, plain.predict(TABLE), atol=1e-4)


def test_frequencies_are_copies_of_rows():
    copies = last("fit event ~ s(x) + v", TABLE.loc[TABLE.index.repeat(TABLE.w)])
    result = last("fit event ~ s(x) + v with frequency = w", TABLE)

    assert_allclose(result.predict(TABLE), copies.predict(TABLE), rtol=1e-6)


def test_a_line_is_fitted_exactly():
    result = last("fit y ~ s(x)", TABLE.assign(y=2 * TABLE.x + 1))

    assert "perfect-fit" in codes(result)
    assert_allclose(result.predict(pd.DataFrame({"x": [10, np.nan]})), [21, np.nan])


def test_few_values_are_each_a_knot():
    assert "fewer-knots" in codes(last("fit y ~ s(w)", TABLE))
    assert "has 2 distinct values, and a curve needs 3" in advice("fit y ~ s(event)", TABLE)
    assert "smaller `k`" in advice("fit y ~ s(x) + s(v)", TABLE.head(15))


def test_a_term_within_a_smooth_is_dropped():
    both = last("fit y ~ x + s(x)", TABLE)

    assert "within-smooth" in codes(both)
    assert both.statistics == pytest.approx(last("fit y ~ s(x)", TABLE).statistics)


def test_a_sparse_level_leaves_the_curve_of_the_other_rows():
    table = TABLE.assign(count=TABLE["count"] * (TABLE.g != "c"))
    result = last("fit count ~ s(x) + g as poisson", table)
    others = last("fit count ~ s(x) + g as poisson", rest := table.query("g != 'c'"))

    assert "separation" in codes(result)
    assert_allclose(result.predict(rest), others.predict(rest), rtol=0.1)


def test_a_smooth_is_tested_on_about_its_degrees_of_freedom():
    result = last("fit y ~ s(x) + s(v) + s(z) + g", TABLE)
    tests = {each.name: each.test for each in result.fitted_terms}

    assert result.table.index.tolist() == ["Intercept", "g[b]", "g[c]"]
    for row in result.exhibits[0].rows:
        assert row["edf"] - 0.1 < tests[row["term"]].df < row["edf"] + 2.5
        assert tests[row["term"]].p < 1e-6


def test_knots_can_be_compared():
    result = last("compare y ~ s(x, k = {3, 10}) by aic", TABLE)

    assert result.winner.label.replace(" ", "") == "s(x,k=10)"


@pytest.mark.parametrize("structure", ["group = unit", "time = unit"])
def test_a_band_follows_the_declared_structure(structure):
    """With each row given four times, independent errors would halve the band."""
    copies = TABLE.assign(unit=TABLE.index).loc[TABLE.index.repeat(4)]
    once, four = (
        last(spec, table).exhibits[1].series[0]
        for spec, table in [
            ("fit y ~ s(x, k = 5)", TABLE),
            (f"fit y ~ s(x, k = 5) with {structure}", copies),
        ]
    )

    assert np.mean(four.upper - four.y) == pytest.approx(np.mean(once.upper - once.y), rel=0.15)
