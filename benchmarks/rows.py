"""How often intervals cover with lags in a gappy panel and with `impute`, and how often noise wins
among repeated rows.

    python benchmarks/rows.py [data sets] [words of a setting]

The width is the mean one, as a multiple of an interval that knew the estimates' true spread.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import evalspec

Maker = Callable[[np.random.Generator], pd.DataFrame]


def panel(rng: np.random.Generator, absent: float) -> pd.DataFrame:
    """50 firms over 10 years, in which y follows last year's x."""
    x = rng.normal(size=(50, 11))
    y = x[:, :-1] + rng.normal(size=(50, 1)) + rng.normal(size=(50, 10))
    firm, year = np.indices(y.shape).reshape(2, -1)
    table = pd.DataFrame({"firm": firm, "year": year, "x": x[:, 1:].ravel(), "y": y.ravel()})
    return table[rng.random(len(table)) >= absent]


def gappy(
    rng: np.random.Generator, rows: int = 200, slope: float = 1, missing: float = 0.3, how: str = ""
) -> pd.DataFrame:
    """x, v and z are correlated by 0.7, and only x has an effect."""
    x, v, z = rng.multivariate_normal(np.zeros(3), 0.7 + 0.3 * np.eye(3), rows).T
    y = slope * x + rng.normal(size=rows)
    chance = 2 * missing / (1 + np.exp(-2 * z)) if how == "by z" else missing
    x = np.where(rng.random(rows) < chance, np.nan, x)
    v = np.where(rng.random(rows) < missing, np.nan, v)
    return pd.DataFrame({"x": x, "v": v, "z": z, "y": y})


LAG, IMPUTE = "fit y ~ lag(x) with group = firm, time = year", "fit y ~ impute(x) + z"
COVERAGE: dict[str, tuple[str, Maker, list[float]]] = {
    "lag, 20% of rows absent": (LAG, partial(panel, absent=0.2), [0, 1]),
    "lag, 50% of rows absent": (LAG, partial(panel, absent=0.5), [0, 1]),
    "impute, 30% missing": (IMPUTE, gappy, [0, 1, 0]),
    "impute, 1,000 rows": (IMPUTE, partial(gappy, rows=1000), [0, 1, 0]),
    "impute, missing by z": (IMPUTE, partial(gappy, how="by z"), [0, 1, 0]),
    "impute, 50% missing, slope 3": (IMPUTE, partial(gappy, slope=3, missing=0.5), [0, 3, 0]),
    "impute, two columns": ("fit y ~ impute(x + v) + z", gappy, [0, 1, 0, 0]),
    "impute by the mean": ("fit y ~ impute(x, by = mean) + z", gappy, [0, 1, 0]),
}


def coverage(spec: str, make: Maker, truth: list[float], count: int) -> str:
    rng = np.random.default_rng(1)
    tables = [evalspec.run(spec, make(rng), jobs=1).results[0].table for _ in range(count)]
    estimate, lower, upper = (
        np.array([table[column] for table in tables]) for column in ("estimate", "lower", "upper")
    )
    covered = ((lower <= truth) & (truth <= upper)).mean(axis=0)
    widths = (upper - lower).mean(axis=0) / (2 * 1.96 * estimate.std(axis=0))
    figures = zip(tables[0].index, covered, widths, strict=True)
    return ", ".join(f"{name} {share:.1%} (width {width:.2f})" for name, share, width in figures)


def repeated_noise(count: int) -> str:
    """Ten columns of noise against none, on 40 rows that are each present three times."""
    rng, wins, real = np.random.default_rng(1), 0, 0
    for _ in range(count):
        table = pd.DataFrame(rng.normal(size=(40, 11)), columns=[*"abcdefghij", "y"])
        report = evalspec.run("compare y ~ {1, .} by cv", pd.concat([table] * 3), jobs=1)
        if (result := report.results[0]).winner.label != "1":
            wins, real = wins + 1, real + bool(result.lead.real)
    return f"noise wins {wins / count:.1%}, by a lead called real {real / count:.1%}"


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    settings = {name: partial(coverage, *given) for name, given in COVERAGE.items()}
    for name, rate in (settings | {"rows present three times": repeated_noise}).items():
        if all(word in name for word in sys.argv[2:]):
            print(f"{name}: {rate(count)}", flush=True)


if __name__ == "__main__":
    main()
