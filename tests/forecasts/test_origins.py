"""Scores at a horizon, held to plain loops."""

import numpy as np
import pandas as pd
import pytest
from series_for_tests import TABLE, N, R, by_lags, result

from evalspec import EvalspecError

Y, Z = TABLE.y.to_numpy(), TABLE.z.to_numpy()
LAGS = "lag(y) + lag(y, 12)"


def forecasts(compared, label=None):
    lines = compared.held_out
    return (lines[lines.candidate == label] if label else lines).predicted.to_numpy()


@pytest.mark.parametrize("engine", ["auto", "statsmodels"])
@pytest.mark.parametrize("window", [None, 30])
def test_lags_take_their_own_forecasts_at_each_horizon(window, engine):
    option = f", window = {window}" if window else ""
    compared = result(
        f"compare y ~ {LAGS} by cv(horizon = [1, 5, 14], last = 9{option})", engine=engine
    )
    expected = [
        by_lags(Y[: t - h + 1], [1, 12], h, t - h + 1 - (window or N))
        for h in (1, 5, 14)
        for t in range(N - 9, N)
    ]
    assert forecasts(compared) == pytest.approx(expected)
    assert [each.ahead.horizon for each in compared.measures] == [1, 5, 14]


def test_a_rivals_long_lag_shortens_no_history():
    compared = result("compare y ~ {lag(y), lag(y, 40)} by cv(horizon = 3, last = 10)")
    expected = [by_lags(Y[: t - 2], [1], 3) for t in range(N - 10, N)]
    assert forecasts(compared, "lag(y)") == pytest.approx(expected)
    assert compared.winner.label == "lag(y)"
    assert compared.forecast(2).estimate.iloc[1] == pytest.approx(by_lags(Y, [1], 2))


@pytest.mark.parametrize("formula", ["log(y) ~ lag(log(y))", "log(y) ~ log(lag(y))"])
def test_a_transformed_response_feeds_its_column(formula):
    compared = result(f"compare {formula} by cv(horizon = 4, last = 5)")
    expected = [by_lags(np.log(Y[: t - 3]), [1], 4) for t in range(N - 5, N)]
    assert forecasts(compared) == pytest.approx(expected)


def test_a_gap_hides_responses_from_the_lags():
    compared = result("compare y ~ {0 + offset(lag(y)), naive()} by cv(4, gap = 2, last = 20)")
    assert forecasts(compared) == pytest.approx(np.tile(Y[-23:-3], 2))


def test_windows_are_one_step_ahead():
    compared = result("compare y ~ snaive() by holdout(last = 30, metric = mase)")
    scale = np.abs(Y[12:-30] - Y[:-42]).mean()
    assert compared.winner.scores[0].value == pytest.approx(
        np.abs(Y[-30:] - Y[-42:-12]).mean() / scale
    )
    assert compared.measures[0].ahead.naive == pytest.approx(
        np.abs(np.diff(Y)[-30:]).mean() / scale
    )


def test_classes_ahead_follow_their_markov_chain():
    table = TABLE.assign(up=(Z > 10).astype(int))
    fit = result("fit up ~ lag(up)", table)
    after_0, after_1 = 1 / (1 + np.exp(-fit.table.estimate.cumsum()))
    chances = [table.up.iloc[-1]]
    for _ in range(3):
        chances.append(chances[-1] * after_1 + (1 - chances[-1]) * after_0)
    assert fit.forecast(3).estimate.tolist() == pytest.approx(chances[1:], abs=0.01)


def test_the_value_at_an_origin_moves_its_forecast():
    changed = TABLE.assign(y=np.where(TABLE.index == N - 4, 0, Y))
    spec = f"compare y ~ {LAGS} by cv(horizon = 3, last = 2)"
    assert (abs(forecasts(result(spec, changed)) - forecasts(result(spec))) > 1).tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize("r", R["diebold_mariano"])
def test_the_statistic_of_a_lead_is_diebold_and_marianos(r):
    by = f"cv(horizon = {r['horizon']}, last = 40, metric = mae)"
    rival = "x + lag(z)" if r["horizon"] == 1 else "x + 10"  # Neither wakes a guard.
    lead = result(f"compare z ~ {{naive(), 0 + offset({rival})}} by {by}").lead
    assert "Diebold" in lead.test
    assert lead.size / lead.se == pytest.approx(r["statistic"])
    assert lead.p == pytest.approx(r["p"]) if r["horizon"] == 1 else lead.p > r["p"]


def test_overlapping_ties_are_seldom_called_real():
    from scipy.signal import lfilter
    from scipy.special import stdtr

    from evalspec.criteria.overlap import variance_over_time

    shared, a, b = lfilter(np.ones(12), 1, np.random.default_rng(0).normal(size=(3, 1000, 72)))[
        ..., 12:
    ]
    called = 0
    for gaps in (shared + a) ** 2 - (shared + b) ** 2:
        variance, df = variance_over_time(gaps, np.ones(60), 12)
        called += 2 * stdtr(df, -abs(gaps.mean()) / np.sqrt(variance)) < 0.05
    assert 5 < called < 65


def test_an_absent_month_is_a_gap():
    table = TABLE.drop(index=[N - 8, 40])
    compared = result(
        "compare y ~ {snaive(), 0 + offset(lag(y))} by cv(horizon = 3, last = 8)", table
    )
    tested = np.setdiff1d(np.arange(N - 10, N), [N - 8, N - 7])
    assert forecasts(compared, "snaive()") == pytest.approx(Y[tested - 12])
    origins = np.where(tested - 3 == N - 8, N - 9, tested - 3)
    assert forecasts(compared, "0 + offset(lag(y))") == pytest.approx(Y[origins])


def test_workers_change_nothing():
    spec = "compare y ~ {lag(y), lag(y, 12), arima(1, 1, 0)} by cv(horizon = 1..2, last = 40)"
    pd.testing.assert_frame_equal(result(spec).table, result(spec, jobs=2).table, check_exact=True)


@pytest.mark.parametrize(
    ("spec", "options", "words"),
    [
        ("compare y ~ x by cv(5, horizon = 2)", "", "number of folds"),
        ("compare y ~ x by cv(horizon = 90, last = 20)", "", "only 6 can be forecast"),
        ("compare diff(y) ~ lag(y) by cv(horizon = 2)", "", "reaches past the origin"),
        ("compare cbind(round(z), 9) ~ lag(z) by cv(horizon = 2)", "", "reaches past the origin"),
        ("compare y ~ naive() + x", "", "whole right-hand side"),
        ("compare y ~ naive() + ets()", "", "cannot be in one model"),
        ("compare y ~ arima(1, 0, 0) + lag(y)", "", "cannot stand beside"),
        ("compare y ~ arima(1, 0..1, 0) by aic", "", "1 difference"),
        ("compare y ~ {ets(), date} by aic", "", "exponential smoothing"),
        ("compare y ~ naive() by train", "", "cannot take `naive"),
        ("compare y ~ x by train(metric = mase)", "", "no training times"),
        ("compare y ~ snaive()", ", period = 1", "needs a period"),
        ("compare y ~ ets()", ", weights = z", "cannot use `weights`"),
        ("bootstrap coef from y ~ arima(1, 0, 0)", "", "`bootstrap` cannot take"),
    ],
)
def test_what_has_no_meaning_is_refused(spec, options, words):
    with pytest.raises(EvalspecError) as raised:
        result(spec, options=options)
    assert words in raised.value.message
