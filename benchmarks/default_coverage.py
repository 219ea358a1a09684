"""How often the default 95% intervals hold the truth, on data that break the usual assumptions.

    python benchmarks/default_coverage.py [--data-sets 1000] [WORD …]

Everything is seeded, and the output is the Markdown of the table in docs/standard-errors.md. Words
pick the cases whose names hold them. A width is over that of an interval which knows
the estimate's true spread. The exit status is 1 where a case covers less than 92%.
"""

import argparse
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import signal, special

import evalspec
from evalspec.arrays import Floats

Draw = Callable[[Generator], dict[str, Any]]
LEAST = 0.92


def arma(rng: Generator, shape: Any, ar: Any = (), ma: Any = ()) -> Floats:
    """Series along the last axis, of variance near 1."""
    *others, n = np.atleast_1d(shape)
    top, bottom = np.r_[1, ma], np.r_[1, -np.array(ar)]
    spread = np.linalg.norm(signal.lfilter(top, bottom, np.eye(1, 500)[0]))
    return signal.lfilter(top, bottom, rng.normal(size=(*others, n + 300)))[..., 300:] / spread


def equal(rng: Generator) -> dict[str, Any]:
    return {"x": rng.normal(size=100), "y": rng.normal(size=100)}


def fan(rng: Generator) -> dict[str, Any]:
    x = rng.lognormal(size=200)
    return {"x": x, "y": x * rng.normal(size=200)}


def bow_tie(rng: Generator) -> dict[str, Any]:
    x = rng.normal(size=100)
    return {"x": x, "y": np.abs(x) * rng.normal(size=100)}


def arms(rng: Generator) -> dict[str, Any]:
    x = 1.0 * (np.arange(200) < 40)
    return {"x": x, "y": (1 + x) * rng.normal(size=200)}


def counts(rng: Generator) -> dict[str, Any]:
    x = rng.normal(size=200)
    return {"x": x, "y": rng.poisson(np.exp(1.5 + 0.3 * x) * rng.gamma(2, 0.5, 200))}


def shares(rng: Generator) -> dict[str, Any]:
    x, n = rng.normal(size=60), rng.integers(20, 81, 60)
    mean = special.expit(0.3 * x)
    return {"x": x, "n": n, "y": rng.binomial(n, rng.beta(9 * mean, 9 * (1 - mean))) / n}


def survey(rng: Generator) -> dict[str, Any]:
    x = rng.normal(size=500)
    return {"x": x, "w": rng.gamma(2, 500, 500), "y": rng.random(500) < special.expit(0.3 * x)}


def panel(
    rng: Generator,
    firms: int = 50,
    years: int = 10,
    firm: float = 1,
    year: float = 0,
    ar: float = 0,
    year_ar: float = 0,
    kept: float = 1,
) -> dict[str, Any]:
    """x and the error have a part for the firm, one for the year and one of their own."""
    x, y = (
        firm * rng.normal(size=(2, firms, 1))
        + year * arma(rng, (2, 1, years), [year_ar])
        + arma(rng, (2, firms, years), [ar])
    ).reshape(2, -1)
    g, t = np.divmod(np.arange(firms * years), years)
    columns = {"g": g, "t": t, "x": x, "y": y, "arm": g % 2, "post": 1 * (t >= years / 2)}
    is_kept = rng.random(len(g)) < rng.uniform(2 * kept - 1, 1, firms)[g]
    return {name: each[is_kept] for name, each in columns.items()}


def series(rng: Generator, rows: int = 100, ar: Any = (), ma: Any = ()) -> dict[str, Any]:
    x, y = arma(rng, (2, rows), ar, ma)
    return {"t": np.arange(rows), "x": x, "y": y}


def events(rng: Generator) -> dict[str, Any]:
    columns = series(rng, 200, [0.8])
    return columns | {"y": columns["y"] > 0}


def gappy(rng: Generator, absent: float = 0.2) -> dict[str, Any]:
    x = rng.normal(size=(50, 11))
    g, t = np.divmod(np.arange(500), 10)
    columns = {"g": g, "t": t, "x": x[:, 1:].ravel(), "y": x[:, :-1].ravel() + rng.normal(size=500)}
    is_kept = rng.random(500) > absent
    return {name: each[is_kept] for name, each in columns.items()}


def holes(rng: Generator, slope: float = 1, gaps: float = 0.3, by_z: float = 0) -> dict[str, Any]:
    x, z = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 500).T
    is_missing = rng.random(500) < 2 * gaps * special.expit(by_z * z)
    return {"x": np.where(is_missing, np.nan, x), "z": z, "y": slope * x + rng.normal(size=500)}


def two_with_holes(rng: Generator) -> dict[str, Any]:
    x, v, z = rng.multivariate_normal(np.zeros(3), 0.7 + 0.3 * np.eye(3), 200).T
    seen = np.where(rng.random((2, 200)) < 0.3, np.nan, [x, v])
    return {"x": seen[0], "v": seen[1], "z": z, "y": x + rng.normal(size=200)}


def walks(rng: Generator) -> dict[str, Any]:
    x, y = rng.normal(size=(2, 100)).cumsum(axis=1)
    return {"t": np.arange(100), "x": x, "y": y}


def values(rng: Generator, rows: int, law: str) -> dict[str, Any]:
    return {"y": getattr(rng, law)(size=rows)}


@dataclass(frozen=True)
class Case:
    name: str
    draw: Draw
    spec: str
    truth: float = 0
    position: int = -1  # Of the estimate.


FIT, TREND = "fit y ~ x", "fit y ~ t with time = t"
IMPUTE = "fit y ~ impute(x) + z"
PANEL, MEAN = "with group = g, time = t", "bootstrap mean from y"
CASES = [
    Case("equal variances, 100 rows", equal, FIT),
    Case("error sd ∝ a lognormal x, 200 rows", fan, FIT),
    Case("arms of 40 and 160, sd 2 and 1", arms, FIT),
    Case("Poisson fit to counts with θ = 2, 200 rows", counts, f"{FIT} as poisson", 0.3),
    Case("60 shares, intraclass 0.1", shares, f"{FIT} as binomial with weights = n", 0.3),
    Case("logistic, survey weights of mean 1,000", survey, f"{FIT} with weights = w", 0.3),
    Case("8 groups of 10", partial(panel, firms=8), f"{FIT} with group = g"),
    Case("panel 50 × 10, firm effects", panel, f"{FIT} {PANEL}"),
    Case(
        "panel 60 × 6, a treatment", partial(panel, firms=60, years=6), f"fit y ~ t + arm {PANEL}"
    ),
    Case("panel 60 × 6, a trend", partial(panel, firms=60, years=6), f"fit y ~ arm + t {PANEL}"),
    Case("panel 50 × 10, firm and year shocks", partial(panel, year=1), f"{FIT} {PANEL}"),
    Case("panel 50 × 10, the same, 40% absent", partial(panel, year=1, kept=0.6), f"{FIT} {PANEL}"),
    Case(
        "panel 100 × 5, firm and year shocks",
        partial(panel, firms=100, years=5, year=1),
        f"{FIT} {PANEL}",
    ),
    Case("panel 8 × 30, firm effects", partial(panel, firms=8, years=30), f"{FIT} {PANEL}"),
    Case(
        "panel 20 × 60, year shocks of AR(0.7)",
        partial(panel, firms=20, years=60, year=1, year_ar=0.7),
        f"{FIT} {PANEL}",
    ),
    Case(
        "panel 40 × 10, AR(0.8), a placebo `arm * post`",
        partial(panel, firms=40, ar=0.8),
        f"fit y ~ arm * post {PANEL}",
    ),
    Case(
        "10 times of 40 rows, a time's dummy",
        partial(panel, firms=40, firm=0),
        "fit y ~ x + factor(t) with time = t",
    ),
    Case(
        "20 times of 40 rows, year shocks",
        partial(panel, firms=40, years=20, firm=0, year=1),
        f"{FIT} with time = t",
    ),
    Case("trend, 100 times, white noise", series, TREND),
    Case("trend, 100 times, AR(0.7)", partial(series, ar=[0.7]), TREND),
    Case("trend, 100 times, AR(0.9)", partial(series, ar=[0.9]), TREND),
    Case("trend, 100 times, MA(0.8)", partial(series, ma=[0.8]), TREND),
    Case("trend, 100 times, ARMA(0.8, −0.4)", partial(series, ar=[0.8], ma=[-0.4]), TREND),
    Case(
        "trend, 120 times, AR(0.6) at lag 12", partial(series, rows=120, ar=[0] * 11 + [0.6]), TREND
    ),
    Case("trend, 40 times, AR(0.5)", partial(series, rows=40, ar=[0.5]), TREND),
    Case("trend, 2,000 times, AR(0.9)", partial(series, rows=2000, ar=[0.9]), TREND),
    Case("trend, 100,003 times, AR(0.999)", partial(series, rows=100_003, ar=[0.999]), TREND),
    Case("slope, 100 times, both AR(0.9)", partial(series, ar=[0.9]), f"{FIT} with time = t"),
    Case("logistic, 200 times, both AR(0.8)", events, f"{FIT} with time = t"),
    Case("`lag(x)`, panel 50 × 10, 20% absent", gappy, f"fit y ~ lag(x) {PANEL}", 1),
    Case(
        "`lag(x)`, the same, 50% absent", partial(gappy, absent=0.5), f"fit y ~ lag(x) {PANEL}", 1
    ),
    Case("a null z beside `impute(x)`, cor 0.7, 30% missing", holes, IMPUTE),
    Case("the same, with more gaps where z is high", partial(holes, by_z=2), IMPUTE),
    Case("the same, with gaps in two columns", two_with_holes, "fit y ~ impute(x + v) + z"),
    Case(
        "`impute(x)` itself, slope 3, 50% missing", partial(holes, slope=3, gaps=0.5), IMPUTE, 3, 1
    ),
    Case("`bootstrap mean`, panel 50 × 30", partial(panel, years=30), f"{MEAN} {PANEL}"),
    Case("`bootstrap coef`, error sd ∝ abs(x), 100 rows", bow_tie, "bootstrap coef from y ~ x"),
    Case("`bootstrap mean`, 10 normal values", partial(values, rows=10, law="normal"), MEAN),
    Case(
        "`bootstrap mean`, 50 lognormal values",
        partial(values, rows=50, law="lognormal"),
        MEAN,
        np.exp(0.5),
    ),
]


def results(case: Case, data_sets: int) -> Iterator[Any]:
    for seed in range(data_sets):
        columns = case.draw(np.random.default_rng([zlib.crc32(case.name.encode()), seed]))
        yield evalspec.run(case.spec, data=pd.DataFrame(columns), seed=seed, jobs=1).results[0]


def simulate(case: Case, data_sets: int) -> tuple[float, float, float]:
    """Returns the share covered, and the median and mean widths."""
    found = []
    for result in results(case, data_sets):
        own = (result.coefficients if result.kind == "fit" else result.estimates)[case.position]
        found.append((own.estimate, own.lower, own.upper))
    estimates, lower, upper = np.array(found, dtype=float).T
    known = 2 * special.ndtri(0.975) * np.sqrt(np.mean((estimates - case.truth) ** 2))
    covers = (lower <= case.truth) & (case.truth <= upper)
    widths = (upper - lower) / known
    return float(covers.mean()), float(np.median(widths)), float(widths.mean())


def note_rates(data_sets: int) -> None:
    print("\n| 100 rows | slope significant | `serial-correlation` | `random-walk` |")
    print("|---|--:|--:|--:|")
    for name, draw, spec in (
        ("independent", series, FIT),
        ("both AR(0.5), no `time`", partial(series, ar=[0.5]), FIT),
        ("both AR(0.5), with `time`", partial(series, ar=[0.5]), f"{FIT} with time = t"),
        ("two random walks, no `time`", walks, FIT),
        ("two random walks, with `time`", walks, f"{FIT} with time = t"),
    ):
        found = []
        for result in results(Case(name, draw, spec), data_sets):
            codes = {note.code for note in result.notes}
            noted = (code in codes for code in ("serial-correlation", "random-walk"))
            found.append((result.coefficients[-1].p < 0.05, *noted))
        print(f"| {name} | {' | '.join(f'{each:.1%}' for each in np.mean(found, axis=0))} |")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-sets", type=int, default=1000)
    parser.add_argument("words", nargs="*")
    options, holds = parser.parse_args(), True
    print("| data | covers | median width | mean width |\n|---|--:|--:|--:|")
    for case in CASES:
        if not options.words or any(word in case.name for word in options.words):
            share, median, mean = simulate(case, options.data_sets)
            print(f"| {case.name} | {share:.1%} | {median:.2f} | {mean:.2f} |", flush=True)
            holds &= share >= LEAST
    if not options.words:
        note_rates(options.data_sets)
    return holds


if __name__ == "__main__":
    sys.exit(not main())
