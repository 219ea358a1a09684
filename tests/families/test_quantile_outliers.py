"""A quantile's fit depends on which side of it a response lies, and not on how far."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import last
from scipy.optimize import linprog

import evalspec

FILL = 9.96921e36  # What netCDF files hold for a missing value.


def table(rows, levels=3):
    rng = np.random.default_rng(1)
    x, z, noise = rng.normal(size=(3, rows))
    levels = [f"g{each:03}" for each in rng.integers(levels, size=rows)]
    return pd.DataFrame({"x": x, "z": z, "g": levels, "y": x + noise})


def slopes(spec, rows, at, value):
    rows = rows.copy()
    rows.loc[at, "y"] = value
    return last(spec, rows).table.loc[["x", "z"], ["estimate", "se"]]


@pytest.mark.parametrize("value", [1e17, -FILL])
@pytest.mark.parametrize("floor", [-np.inf, 0.3])  # With a floor, most rows are tied.
@pytest.mark.parametrize(("rows", "levels"), [(2000, 3), (80_000, 3), (4000, 120)])
def test_a_vast_response_gives_the_fit_of_a_merely_large_one(rows, levels, floor, value):
    data, spec = table(rows, levels), "fit y ~ x + z + g as quantile(0.7123)"
    data["y"] = data.y.clip(lower=floor)
    wanted = slopes(spec, data, [7, 8], 30 * np.sign(value))
    assert_allclose(slopes(spec, data, [7, 8], value), wanted, rtol=1e-3, atol=1e-9)


def test_a_vast_response_may_be_that_of_a_row_whose_fit_is_far_out():
    data, spec = table(600), "fit y ~ x + z as quantile(0.7)"
    data.loc[:20, ["x", "y"]] += 1e6
    assert_allclose(slopes(spec, data, [7], FILL), slopes(spec, data, [7], 2e6), rtol=1e-3)


def test_a_fit_reaches_far_responses_where_it_must():
    data = table(500)
    data.loc[data.index < 51, ["z", "y"]] += 1e6
    x = np.c_[np.ones(500), data.x, data.z]
    dual = linprog(-data.y, A_eq=x.T, b_eq=np.zeros(3), bounds=(-0.5, 0.5))
    fit = last("fit y ~ x + z as quantile", data)
    assert_allclose(fit.table.estimate, -dual.eqlin.marginals, atol=1e-6)


@pytest.mark.parametrize("value", [1e6, FILL])
def test_an_outlier_in_a_small_level_leaves_the_other_errors_alone(value):
    data, spec = table(2000), "fit y ~ x + z + g as quantile(0.88)"
    data.loc[7:16, "g"] = "rare"  # The fit for a slightly higher quantile goes through its largest.
    assert_allclose(slopes(spec, data, [7], value), slopes(spec, data, [7], 5), rtol=0.02)


@pytest.mark.parametrize("unit", [1, 1e-12])
def test_a_fit_that_would_lose_the_other_rows_in_rounding_is_refused(unit):
    data = table(2000)
    data.loc[7, ["g", "y"]] = "rare", 1e20
    data["y"] *= unit
    with pytest.raises(evalspec.EvalspecError, match=r"a response of 1e\+(20|08)"):
        last("fit y ~ x + g as quantile", data)


def test_a_response_that_is_mostly_rounding_error_is_not_refused():
    data = table(2001)
    data["y"] = np.where(data.g == "g002", 5 + data.z, 1e-16 * data.z)
    fit = last("fit y ~ g as quantile(0.7123)", data)
    wanted = np.quantile(data.y[data.g == "g002"], 0.7123, method="inverted_cdf")
    assert_allclose(fit.table.estimate, [0, 0, wanted], atol=1e-12)


@pytest.mark.parametrize("value", [1e8, FILL])
def test_outliers_may_be_most_of_the_rows_that_are_not_tied(value):
    data, spec = table(600), "fit y ~ x + z as quantile(0.85)"
    data["y"] = np.where(data.index < 110, np.exp(data.y), 0)
    found, wanted = (slopes(spec, data, slice(59), each).estimate for each in (value, 1e3))
    assert wanted.all()
    assert_allclose(found, wanted)


def test_a_vast_offset_is_one_more_outlier():
    data, spec = table(600).assign(o=0.0), "fit y ~ x + z + offset(o) as quantile(0.7)"
    wanted = slopes(spec, data, [7], -30)
    data.loc[7, "o"] = 1e20
    assert_allclose(slopes(spec, data, [7], 0), wanted, rtol=1e-3)


@pytest.mark.parametrize(("at", "residue"), [([7], 1e-9), ([7], 6e-17), (slice(60), 1e-12)])
def test_values_a_hair_from_the_ties_leave_the_errors_as_they_were(at, residue):
    data, spec = table(601), "fit y ~ x + z as quantile with se = classical"
    data["y"] = np.where(data.index < 330, 0, np.exp(data.y))
    found, wanted = (slopes(spec, data, at, each).se for each in (residue, 0))
    assert (wanted > 1e-3).all()
    assert_allclose(found, wanted, rtol=0.2)


def test_one_small_amount_among_zeros_and_billions_is_not_refused():
    data = table(603)
    data["y"] = np.where(data.g == "g002", np.exp(22 + data.z), 0)
    data.loc[data.y.idxmin(), "y"] = 0.001
    wanted = np.quantile(data.y[data.g == "g002"], 0.7123, method="inverted_cdf")
    estimates = last("fit y ~ g as quantile(0.7123)", data).table.estimate
    assert_allclose(estimates, [0, 0, wanted], atol=1e-5)


@pytest.mark.parametrize(("unit", "code"), [(1e-6, 999_999_999), (1e-12, -9999)])
def test_a_code_in_many_rows_of_small_units_is_like_any_outlier(unit, code):
    data, spec, at = table(601), "fit y ~ x + z as quantile", slice(60)
    wanted = slopes(spec, data, at, np.sign(code) * 100)
    found = slopes(spec, data.assign(y=data.y * unit), at, code)
    assert_allclose(found / unit, wanted, rtol=1e-4)


@pytest.mark.parametrize(
    ("bills", "late", "owed"),
    [(100, 31, (10, 500)), (100, 301, (25, 25)), (1e6, 101, (10, 500)), (1e10, 301, (1e9, 5e10))],
)
def test_zeros_left_by_cancellation_are_fitted_as_zeros(bills, late, owed):
    random, data = np.random.default_rng(0), table(1000)
    first, second = random.uniform(0, bills, (2, 1000)).round(2)
    amounts = random.uniform(*owed, late).round(2)
    data["y"] = np.r_[amounts, ((first + second).round(2) - first - second)[late:]]
    data["g"] = np.where(data.index < late, "late", "due")
    result = last("fit y ~ g as quantile", data)
    assert_allclose(result.table.estimate, [0, np.median(amounts)], atol=1e-14 * bills + 1e-9)
    assert "quantile-ties" in [note.code for note in result.notes]
