"""The `forecast` statement, and the calendar that gives it dates."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from series_for_tests import DATES, FUTURE, TABLE, N, by_lags, result, results

import evalspec
from evalspec import EvalspecError
from evalspec.statements.continuation import intervals


@pytest.mark.parametrize(
    ("frequency", "period"),
    [
        ("h", 24),
        ("D", 7),
        ("B", 5),
        ("W", 52),
        ("MS", 12),
        ("ME", 12),
        ("QS", 4),
        ("QE", 4),
        ("YS", 1),
    ],
)
def test_the_period_and_the_next_dates_come_from_the_dates(frequency, period):
    dates = pd.date_range("1990-01-01", periods=N + 7, freq=frequency)
    fit = result("fit y ~ naive()", TABLE.assign(date=dates[:N]).drop(index=[3, 50]))
    assert fit.timing.period == period
    assert fit.forecast(7).index.tolist() == dates[N:].tolist()


def test_numbered_months_are_no_series_with_gaps():
    table = TABLE.assign(date=DATES[:N].year * 100 + DATES[:N].month)
    assert result("fit y ~ lag(y)", table).rows_used == N - 1


def test_lags_are_fed_and_their_intervals_widen():
    ahead = result("fit z ~ lag(z) + lag(z, 2)").forecast(12)
    expected = [by_lags(TABLE.z.to_numpy(), [1, 2], h) for h in range(1, 13)]
    assert ahead.estimate.tolist() == pytest.approx(expected)
    widths = (ahead.upper - ahead.lower).to_numpy()
    assert (np.diff(widths) > -1e-9).all()
    assert widths[-1] > 1.1 * widths[0]


def test_a_learners_intervals_come_from_its_past_errors():
    ahead = result("fit y ~ given(lag(y))").forecast(6)
    y = TABLE.y.to_numpy()
    spread = [np.sqrt(np.mean((y[47 + h :] - y[47:-h]) ** 2)) for h in range(1, 7)]
    assert (((ahead.upper - ahead.estimate) / spread).between(1.96, 2.8)).all()


def test_origins_that_are_spaced_out_give_much_the_same_intervals(monkeypatch):
    table = pd.DataFrame({"date": np.arange(12_000) // 30, "shop": np.arange(12_000) % 30}).assign(
        y=np.random.default_rng(0).normal(size=12_000)
    )
    fit = result("fit y ~ given(lag(y))", table, ", group = shop")
    every = fit.forecast(40)
    monkeypatch.setattr(intervals, "_THINNED_FROM", 30 * 40 * 40)
    spaced = fit.forecast(40)

    assert spaced.estimate.tolist() == every.estimate.tolist()
    ratio = (spaced.upper - spaced.lower).mean() / (every.upper - every.lower).mean()
    assert 1 < ratio < 1.25  # Fewer errors leave more to allow for.


def test_origins_that_are_a_week_apart_fall_on_the_forecasts_own_day(monkeypatch):
    days = np.arange(400)
    y = 50 * (days % 7 == 400 % 7) + np.random.default_rng(0).normal(size=400)
    monkeypatch.setattr(intervals, "_THINNED_FROM", 0)  # Leaves 16 of 2 × 54 origins.
    ahead = result("fit y ~ given(lag(y))", pd.DataFrame({"date": days, "y": y})).forecast(54)

    assert ahead.upper.iloc[0] > 50  # Tomorrow is the busy day.


def test_a_timeline_too_large_for_the_machine_is_refused_by_its_columns(monkeypatch):
    shops = np.arange(30_000) // 3
    table = pd.DataFrame({"shop": shops, "date": shops // 2 + np.arange(30_000) % 3})
    table[["x", "y"]] = np.random.default_rng(0).normal(size=(30_000, 2))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1e9))
    with pytest.raises(EvalspecError, match="10,000 series × 5,003 times of `y` and `x`"):
        result("fit y ~ lag(y) + lag(x); forecast 1", table, ", group = shop")


def test_future_predictors_are_matched_by_time_or_taken_in_order():
    fit, forecast = results("fit z ~ x + date; forecast 12 using future")
    expected = fit.predict(FUTURE).tolist()
    assert forecast.table.estimate.tolist() == pytest.approx(expected)
    for future in (FUTURE[::-1], FUTURE[["x"]]):
        assert fit.forecast(12, future).estimate.tolist() == pytest.approx(expected)
    own_rows = result("fit z ~ x + date", pd.concat([TABLE, FUTURE]))
    assert own_rows.forecast(12).estimate.tolist() == pytest.approx(expected)


def test_missing_future_predictors_are_named():
    fit = result("fit y ~ x + lag(z, 2) + factor(month(date))")
    with pytest.raises(EvalspecError, match="1 month ahead needs future values of `x` and `z`"):
        fit.forecast(3)
    with pytest.raises(EvalspecError, match="3 months ahead needs future values of `z`, which"):
        fit.forecast(3, FUTURE)
    assert len(fit.forecast(2, FUTURE)) == 2


def test_the_report_has_dates_and_the_columns_own_scale():
    spec = "fit log(y) ~ drift() with time = date; forecast 2 with level = 0.8; expect lower(2) > 0"
    report = evalspec.run(spec, TABLE)
    first = json.loads(report.to_json())["results"][1]["predictions"][0]
    assert first["time"] == "2018-01-01"
    assert first["original"] == pytest.approx({k: np.exp(first[k]) for k in first["original"]})
    assert not report.unmet
    assert ">2016<" in report.to_html()


def test_the_verdict_says_how_far_ahead_and_when_naive_is_unbeaten():
    spec = "compare y ~ {1, x} by cv(horizon = 2, last = 24) with time = date"
    found = json.loads(evalspec.run(spec, TABLE).to_json())["results"][0]
    verdict = " ".join(each["message"] for each in found["verdict"])
    assert "2 months ahead" in verdict
    assert "from 2016-01 to 2017-12" in verdict
    assert "No model beats the naive forecast" in verdict
    assert "`x`" in next(e["message"] for e in found["notes"] if e["code"] == "known-predictors")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("forecast 3", "no model to continue"),
        ("fit y ~ x; forecast 3", "order of time"),
        ("fit y ~ 1 with time = year(date); forecast 3", "one row for each time"),
        ("fit y ~ 1 with time = date; forecast 0", "times to forecast"),
    ],
)
def test_a_forecast_that_has_no_meaning_is_refused(spec, words):
    with pytest.raises(EvalspecError) as raised:
        evalspec.run(spec, TABLE)
    assert words in raised.value.message


def test_a_long_closure_is_a_gap():
    fit = result("fit y ~ lag(y)", TABLE.drop(index=range(20, 65)))
    assert (fit.timing.period, fit.rows_used) == (12, N - 45 - 2)
    assert fit.forecast(1).index.tolist() == [DATES[N]]


def test_a_level_that_only_the_future_has_is_noted():
    for terms, is_noted in (("year(date)", True), ("month(date)", False)):
        _, forecast = results(f"fit y ~ lag(y) + factor({terms}); forecast 2")
        assert ("unseen-levels" in [each.code for each in forecast.notes]) == is_noted


def test_shares_of_trials_feed_their_lags():
    table = TABLE.assign(share=TABLE.z.round() / 40, trials=40)
    fit = result("fit share ~ lag(share) as binomial", table, ", weights = trials")
    (intercept, slope), path = fit.table.estimate, [table.share.iloc[-1]]
    for _ in range(3):
        path.append(1 / (1 + np.exp(-intercept - slope * path[-1])))
    assert fit.forecast(3).estimate.tolist() == pytest.approx(path[1:])


def test_half_months_get_no_dates_that_are_made_up():
    table = TABLE.assign(date=pd.date_range("2010-01-01", periods=N, freq="SMS"))
    _, forecast = results("fit y ~ naive(); forecast 2", table)
    assert forecast.label(1) == "+2"
