"""How often 95% forecast intervals cover, and how often a tie is called a real lead.

python benchmarks/forecast_intervals.py [SERIES]
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import evalspec

MONTHS, AHEAD, BURN_IN = 120, 12, 60
DATES = pd.date_range("2010-01-01", periods=MONTHS + AHEAD, freq="MS")
STEPS = np.arange(MONTHS + AHEAD)
SEASONS = np.sin(2 * np.pi * STEPS / 12)


def arma(rng, ar=(1,), ma=(1,), df=None):
    size = MONTHS + AHEAD + BURN_IN
    return lfilter(ma, ar, rng.standard_t(df, size) if df else rng.normal(size=size))[BURN_IN:]


def airline(rng):
    year = np.r_[1, np.zeros(11)]
    return arma(
        rng, np.convolve([1, -1], np.r_[year, -1]), np.convolve([1, -0.4], np.r_[year, -0.6])
    )


def growing(rng):
    level = 100 * np.exp(0.005 * STEPS + 0.015 * arma(rng, [1, -1]) / 2)
    return level * (1 + 0.2 * SEASONS) * (1 + 0.03 * arma(rng))


def sales(rng):
    return 0.1 * STEPS + 3 * SEASONS + arma(rng, [1, -0.6])


COVERAGE = {
    "AR(1), by its lag": ("lag(y)", lambda rng: arma(rng, [1, -0.7])),
    "AR(2) with t(4) errors, by lags": (
        "lag(y) + lag(y, 2)",
        lambda r: arma(r, [1, -1, 0.3], df=4),
    ),
    "random walk, by its lag": ("lag(y)", lambda rng: arma(rng, [1, -1])),
    "trend and seasons with AR errors": ("date + factor(month(date))", sales),
    "the same, by the lasso": ("lasso(date + factor(month(date)) + lag(y), 0.01)", sales),
    "AR(1), by nearest neighbours": ("knn(lag(y), 15)", lambda rng: arma(rng, [1, -0.7])),
    "counts, by Poisson": (
        "lag(y) as poisson",
        lambda r: r.poisson(np.exp(2.5 + arma(r, [1, -0.6]) / 5)),
    ),
    "random walk, by naive": ("naive()", lambda rng: arma(rng, [1, -1])),
    "ARMA(1, 1)": ("arima(1, 0, 1)", lambda rng: arma(rng, [1, -0.7], [1, 0.3])),
    "airline model": ("arima(0, 1, 1) + seasonal(0, 1, 1)", airline),
    "growing seasons, by ets": ("ets()", growing),
}


def two_causes(rng, persistence):
    """Each model knows one of two causes, which are alike."""
    a, b = (arma(rng, [1, -persistence]) for _ in "ab")
    return {"y": a + b + arma(rng, [1, -0.5]), "a": a, "b": b}


def two_walks(rng, horizon):
    """Two forecasts of a random walk, each blurred by errors that overlap as its own do."""
    y, overlap = arma(rng, [1, -1]), np.ones(horizon)
    known = np.r_[np.zeros(horizon), y[:-horizon]]
    return {"y": y} | {name: known + arma(rng, ma=overlap) / 2 for name in "ab"}


TIES = {
    "two causes": ("{a + lag(y), b + lag(y)}", lambda rng, _: two_causes(rng, 0)),
    "two persistent causes": ("{a + lag(y), b + lag(y)}", lambda rng, _: two_causes(rng, 0.7)),
    "two forecasts of a random walk": ("{0 + offset(a), 0 + offset(b)}", two_walks),
}


def covers(formula, series, seed):
    y = series(np.random.default_rng(seed))
    frame = pd.DataFrame({"date": DATES, "y": y})[:MONTHS]
    table = (
        evalspec.run(f"fit y ~ {formula} with time = date", frame, jobs=1)
        .results[0]
        .forecast(AHEAD)
    )
    return ((table.lower <= y[MONTHS:]) & (y[MONTHS:] <= table.upper)).to_numpy()[[0, -1]]


def is_called_real(formula, columns, horizon, seed):
    frame = pd.DataFrame({"date": DATES} | columns(np.random.default_rng(seed), horizon))
    spec = f"compare y ~ {formula} by cv(horizon = {horizon}, last = 60) with time = date"
    return bool(evalspec.run(spec, frame, jobs=1).results[0].lead.real)


def main(count):
    print(
        f"| coverage, on {count:,} series of {MONTHS} months | 1 ahead | 12 ahead |\n|---|--:|--:|"
    )
    for name, case in COVERAGE.items():
        near, far = np.mean([covers(*case, seed) for seed in range(count)], axis=0)
        print(f"| {name} | {near:.1%} | {far:.1%} |", flush=True)
    print("\n| false leads, on the last 60 months | 1 ahead | 12 ahead |\n|---|--:|--:|")
    for name, case in TIES.items():
        rates = (
            np.mean([is_called_real(*case, h, seed) for seed in range(count)]) for h in (1, 12)
        )
        print(f"| {name} | {' | '.join(f'{each:.1%}' for each in rates)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
