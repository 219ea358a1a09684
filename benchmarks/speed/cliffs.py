"""Ordinary jobs with one dimension made large, whose time and memory must stay in proportion."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import evalspec
from evalspec.limits import LimitError
from speed import data
from speed.commands import EVALSPEC, peak_gigabytes
from speed.job import Check, Stopwatch

Table = Callable[[], pd.DataFrame]


def _classes() -> pd.DataFrame:
    table = data.regression(20_000, 1)
    return table.assign(kind=pd.qcut(table["y"], 100, labels=False))


def _fours() -> pd.DataFrame:
    table = data.regression(100_000, 5, binary=True)
    return table.assign(family=table.index // 4)


def _panel(firms: int, years: int = 10) -> pd.DataFrame:
    rng = np.random.default_rng(9)
    firm, year = np.divmod(np.arange(firms * years), years)
    x = rng.normal(size=len(firm)) + (level := rng.normal(size=firms)[firm])
    return pd.DataFrame(
        {"y": x + level + rng.normal(size=len(x)), "x1": x, "firm": firm, "year": year}
    )


def _levels() -> pd.DataFrame:
    """Two categories of 300 levels, a predictor with gaps, and a response of each kind."""
    rng, table = np.random.default_rng(4), data.regression(100_000, 2)
    firm, shop = rng.integers(300, size=(2, len(table)))
    y = table["y"] + rng.normal(size=300)[firm]
    return table.assign(
        firm=pd.Categorical(firm),
        shop=pd.Categorical(shop),
        gappy=table["x2"].mask(rng.random(len(table)) < 0.1),
        y=y,
        visits=rng.negative_binomial(3, 3 / (3 + np.exp(table["x1"] / 2))),
        kind=pd.qcut(y, 5, labels=False),
    )


def _correlated(terms: int) -> pd.DataFrame:
    """Each pair of predictors is correlated at 0.7."""
    rng = np.random.default_rng(6)
    x = np.sqrt(3 / 8) * data.predictors(1000, terms, rng) + np.sqrt(5 / 8) * rng.normal(
        size=(1000, 1)
    )
    return x.assign(y=rng.binomial(1, special.expit(data.signal_of(x))))


def _time(name: str, size: str, table: Table, spec: str, most: float) -> Check:
    def seconds(stopwatch: Stopwatch) -> float:
        return stopwatch(partial(evalspec.run, spec, table()))

    return Check(name, f"`{spec}`, {size}", seconds, " s", most=most)


def _refusal(name: str, size: str, table: Table, spec: str) -> Check:
    def refuse(rows: pd.DataFrame) -> None:
        with suppress(LimitError):
            evalspec.run(spec, rows)
            raise AssertionError("it was not refused")

    def seconds(stopwatch: Stopwatch) -> float:
        return stopwatch(partial(refuse, table()))

    return Check(name, f"until it is refused: `{spec}`, {size}", seconds, " s", most=2)


def _memory(name: str, size: str, table: Table, spec: str) -> Check:
    def peak(_: Stopwatch) -> float:
        file = data.saved(table(), f"{name}.parquet")
        return peak_gigabytes(sys.executable, *EVALSPEC, "run", "-e", spec, "--data", file)

    return Check(name, f"peak of the process: `{spec}`, {size}", peak, " GB", most=1)


_CLASSES = "20,000 rows, 100 classes", _classes, "compare factor(kind) ~ x1"
_THIRTY, _FIFTY = (
    (f"1,000 rows, {terms} correlated terms", partial(_correlated, terms)) for terms in (30, 50)
)

JOBS = (
    _time("classes", *_CLASSES, most=3),
    _memory("classes-memory", *_CLASSES),
    _memory(
        "repeats-memory",
        "1,000,000 rows",
        partial(data.regression, 1_000_000, 5),
        "compare y ~ x1..x5 by cv(10, repeats = 40)",
    ),
    _memory(
        "repeats-f1-memory",
        "1,000,000 rows",
        partial(data.regression, 1_000_000, 2),
        "compare (y > 0) ~ {x1, x2} by cv(10, repeats = 40, metric = f1)",
    ),
    _time(
        "effects-wide",
        "5,000 rows, 100 predictors",
        partial(data.regression, 5000, 100),
        "fit y ~ x1..x100; effects",
        most=1,
    ),
    _time(
        "effects-wide-mixed",
        "5,000 rows, 100 predictors",
        partial(data.survey, 5000, 100),
        "fit y ~ x1..x100 + (1 | clinic); effects",
        most=1.5,
    ),
    _time(
        "per-forecast",
        "200 series of 1,000 times",
        lambda: data.regression(200_000, 1).eval("shop = index % 200").eval("t = index // 200"),
        "fit y ~ lag(y) with time = t per shop; forecast 3",
        most=4,
    ),
    _time("groups-of-4", "100,000 rows", _fours, "fit y ~ x1..x5 with group = family", most=1),
    _time(
        "loo-groups",
        "100,000 rows",
        _fours,
        "compare y ~ x1..x5 by loo with group = family",
        most=1,
    ),
    _time(
        "predict-levels",
        "100,000 rows, 5,000 levels",
        lambda: _fours().eval("firm = index // 20").eval("y = y + x2"),
        "fit y ~ x1 + factor(firm); effects x1; predict using data",
        most=1,
    ),
    _time(
        "compare-levels",
        "100,000 rows, 10,000 levels",
        lambda: _fours().eval("firm = index // 10").eval("y = y + x1"),
        "compare y ~ {x1, x1 + x2} + factor(firm)",
        most=1,
    ),
    *(
        _time(
            name, f"{firms:,} firms of 10 rows", partial(_panel, firms), f"fit y ~ x1 + {rest}", 2
        )
        for name, firms, rest in [
            ("panel", 10_000, "factor(firm) with group = firm"),
            ("absorb", 10_000, "absorb(firm + year) with group = firm"),
            ("many-levels", 5000, "factor(firm)"),
        ]
    ),
    *(
        _time(name, "100,000 rows, 300 levels", _levels, spec, most)
        for name, spec, most in [
            ("levels-interaction", "fit y ~ x1 * firm", 2),
            ("levels-crossed", "compare (y > 0) ~ x1 + firm + shop by cv(10)", 5),
            ("levels-lasso", "compare y ~ lasso(x1 + firm) by cv(5)", 2),
            ("levels-impute", "fit y ~ x1 + impute(gappy) + firm", 1),
        ]
    ),
    _time("negbin-loo", "100,000 rows", _levels, "compare visits ~ x1 + x2 as negbin by loo", 1),
    _time("classes-loo", "100,000 rows, 5 classes", _levels, "compare factor(kind) ~ x1 by loo", 3),
    _time("logistic-loo-large", "100,000 rows", _fours, "compare y ~ x1..x5 by loo", most=1),
    _time("logistic-subsets", *_THIRTY, "compare y ~ best_subset(.)", most=20),
    _refusal("logistic-subsets-vast", *_FIFTY, "fit y ~ best_subset(., 20)"),
)
