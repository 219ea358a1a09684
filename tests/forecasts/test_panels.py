"""Many series at once, of which some are short."""

import numpy as np
import pandas as pd
import pytest
from series_for_tests import TABLE, N, result, results

Y, Z = TABLE.y.to_numpy(), TABLE.z.to_numpy()
PANEL = pd.concat([TABLE.assign(shop="old"), TABLE.assign(shop="new", y=Z)[-4:]])
SHOPS = ", group = shop"


def note(found, code):
    return next(each.message for each in found.notes if each.code == code)


@pytest.mark.parametrize("terms", ["snaive()", "arima(1, 1, 0) + date", "ets()"])
def test_a_short_series_gets_the_naive_forecast_and_is_named(terms):
    fit, forecast = results(f"fit y ~ {terms}; forecast 2", PANEL, SHOPS)
    assert forecast.table.estimate["new"].tolist() == [Z[-1]] * 2
    alone = result(f"fit y ~ {terms}").forecast(2).estimate
    assert forecast.table.estimate["old"].tolist() == pytest.approx(alone.tolist(), rel=1e-4)
    assert "`new`" in note(fit, "short-series")
    assert "`new`" in note(forecast, "short-series")
    assert "aic" not in fit.statistics


def test_a_short_series_is_tested_as_naive_until_it_is_long_enough():
    compared = result("compare y ~ drift() by cv(horizon = 1, last = 4)", PANEL, SHOPS)
    new = compared.held_out.query(f"row >= {N}").predicted
    assert new.tolist() == pytest.approx([Z[-4], 2 * Z[-3] - Z[-4], (3 * Z[-2] - Z[-4]) / 2])
    assert "`new`" in note(compared, "short-series-tested")


@pytest.mark.parametrize("by", ["cv(horizon = 2, last = 8", "cv(4, last = 8"])
def test_a_series_with_no_scale_for_mase_goes_untested(by):
    spec = f"compare y ~ naive() by {by}, metric = mase)"
    compared = result(spec, PANEL, SHOPS)
    assert compared.winner.scores[0].value == pytest.approx(result(spec).winner.scores[0].value)
    assert "4 rows" in note(compared, "new-series")


def test_a_series_that_a_lag_leaves_out_is_named():
    fit, forecast = results("fit y ~ lag(y, 12); forecast 2", PANEL, SHOPS)
    with pytest.warns(UserWarning, match="no forecast for `new`"):
        fit.forecast(2)
    assert "`new`" in note(forecast, "series-left-out")


def test_each_subgroup_is_continued_as_if_alone():
    both = pd.concat([TABLE.assign(shop="y"), TABLE.assign(shop="z", y=Z)])
    spec = "compare y ~ {lag(y), lag(y, 12)} by cv(horizon = 3, last = 9)"
    _, _, *forecasts = results(f"{spec} per shop; forecast 3", both)
    for forecast, values in zip(forecasts, (Y, Z), strict=True):
        alone = result(spec, TABLE.assign(y=values)).forecast(3)
        assert np.allclose(forecast.table, alone)
        assert [each.code for each in forecast.notes] == ["period"]
