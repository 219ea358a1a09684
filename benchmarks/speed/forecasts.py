"""Forecasts from rolling origins, each by a fit of its own."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from speed.job import Job, Peer, RPeer, Spec

_LAGS = 14


def monthly(months: int = 144) -> pd.DataFrame:
    """A series that follows Box and Jenkins' airline model."""
    year, noise = np.r_[1, np.zeros(11)], np.random.default_rng(1).normal(size=months + 36)
    ma, ar = np.convolve([1, -0.4], np.r_[year, -0.6]), np.convolve([1, -1], np.r_[year, -1])
    return pd.DataFrame({"t": np.arange(months), "y": 100 + lfilter(ma, ar, noise)[36:]})


def daily(days: int) -> pd.DataFrame:
    noise = np.random.default_rng(2).normal(size=days)
    y = lfilter([1], np.convolve([1, -0.6], np.r_[1, np.zeros(6), -0.5]), noise)
    return pd.DataFrame({"t": np.arange(days), "y": y})


def statsforecast_arima(table: pd.DataFrame) -> list[float]:
    from statsforecast.models import ARIMA

    y, model = table["y"].to_numpy(), ARIMA((0, 1, 1), 12, (0, 1, 1))
    errors = [y[t] - model.forecast(y[: t - 11], 12)["mean"][-1] for t in range(-80, 0)]
    return [np.mean(np.square(errors))]


def lstsq_loop(table: pd.DataFrame) -> list[float]:
    y, errors = table["y"].to_numpy(), []
    lagged = np.lib.stride_tricks.sliding_window_view(y[:-1], _LAGS)
    x = np.column_stack([np.ones(len(lagged)), lagged])
    for tested in range(len(y) - 1000, len(y)):
        known = tested - 6
        slopes = np.linalg.lstsq(x[: known - _LAGS], y[_LAGS:known])[0]
        path = list(y[known - _LAGS : known])
        for _ in range(7):
            path.append(slopes[0] + slopes[1:] @ path[-_LAGS:])
        errors.append(y[tested] - path[-1])
    return [np.mean(np.square(errors))]


def _score(result):
    return [result.winner.scores[0].value]


_LAG_TERMS = " + ".join(f"lag(y, {lag})" for lag in range(1, _LAGS + 1))
_R_ARIMA = """mean(unlist(spread((n - 79):n, function(t) {
  fit <- arima(ts(d$y[1:(t - 12)], frequency = 12), c(0, 1, 1), c(0, 1, 1))
  d$y[t] - predict(fit, 12)$pred[12]
}))^2)"""

JOBS = (
    Job(
        "rolling-arima",
        "144 months, 80 origins",
        monthly,
        Spec(
            "compare y ~ arima(0, 1, 1) + seasonal(0, 1, 1) by cv(horizon = 12, last = 80) "
            "with time = t, period = 12",
            _score,
        ),
        (RPeer("arima", _R_ARIMA), Peer("statsforecast", statsforecast_arima, plain_loop=True)),
        tolerance=0.02,
        floor=3,
        against=("R arima",),
    ),
    Job(
        "rolling-lags",
        "30 years of days, 1,000 origins",
        partial(daily, 365 * 30),
        Spec(f"compare y ~ {_LAG_TERMS} by cv(horizon = 7, last = 1000) with time = t", _score),
        (Peer("lstsq loop", lstsq_loop, plain_loop=True),),
        floor=20,
        against=("lstsq loop",),
    ),
)
