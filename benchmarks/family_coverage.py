"""How often the 95% interval of a slope holds the truth, in the families that are no GLM.

    python benchmarks/family_coverage.py [--data-sets 1000] [WORD …]

Everything is seeded, and the output is a Markdown table. Words pick the cases whose names hold
them. The exit status is 1 where a case covers less than 92% or more than 97%.
"""

import argparse
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import special

import evalspec

SLOPE = 0.5


def predictors(rng: Generator, n: int, groups: int = 0) -> pd.DataFrame:
    """`e` is uniform. Under groups, it and `x` are each half shared within one."""
    g = np.arange(n) % (groups or n)
    x, e = (rng.normal(size=(2, n)) + rng.normal(size=(2, n))[:, g]) / np.sqrt(2)
    others = {"z": rng.integers(0, 2, n), "w": rng.lognormal(0, 0.5, n), "g": g}
    return pd.DataFrame({"x": x, "e": special.ndtr(e), **others})


def survival(rng: Generator, n: int, groups: int = 0, ties: bool = False) -> pd.DataFrame:
    d = predictors(rng, n, groups)
    lasts = (-np.log(d["e"]) * np.exp(-SLOPE * d["x"] - 0.4 * d["z"])) ** 0.7
    ends = rng.exponential(1.5, n)
    time = np.minimum(lasts, ends)
    return d.assign(time=np.ceil(8 * time) if ties else time, event=lasts <= ends)


def grades(rng: Generator, n: int, groups: int = 0) -> pd.DataFrame:
    d = predictors(rng, n, groups)
    latent = SLOPE * d["x"] + 0.4 * d["z"] + special.logit(d["e"])
    return d.assign(y=np.digitize(latent, [-1, 0.5, 1.5, 3]))


def skewed(rng: Generator, n: int, groups: int = 0) -> pd.DataFrame:
    d = predictors(rng, n, groups)
    return d.assign(y=SLOPE * d["x"] + d["z"] - np.log1p(-d["e"]))


def fan(rng: Generator, n: int) -> pd.DataFrame:
    """The spread grows with a skewed `x`, and the slope of the 0.9 quantile is `SLOPE`."""
    d = predictors(rng, n).assign(x=lambda d: np.exp(0.6 * d["x"]))
    errors = special.ndtri(d["e"]) - NormalDist().inv_cdf(0.9)
    return d.assign(y=SLOPE * d["x"] + d["z"] + (0.3 + d["x"]) * errors)


def inflated(rng: Generator, n: int, theta: float = 0) -> pd.DataFrame:
    d = predictors(rng, n)
    mean = np.exp(1 + SLOPE * d["x"]) * (rng.gamma(theta, 1 / theta, n) if theta else 1)
    return d.assign(y=rng.poisson(mean) * (d["e"] > special.expit(d["z"] - 1.3)))


@dataclass(frozen=True)
class Case:
    name: str
    draw: Callable[..., pd.DataFrame]
    spec: str
    is_wrong: bool = False  # Then the truth is what the model finds in a vast table.

    def _slope(self, table: pd.DataFrame) -> Any:
        return evalspec.run(self.spec, table, jobs=1).results[0].table.loc["x"]

    def coverage(self, data_sets: int) -> float:
        """A data set that gives no interval counts as a miss."""
        rng, held = np.random.default_rng(zlib.crc32(self.name.encode())), 0
        truth = self._slope(self.draw(rng, n=200_000))["estimate"] if self.is_wrong else SLOPE
        for _ in range(data_sets):
            slope = self._slope(self.draw(rng))
            held += slope["lower"] <= truth <= slope["upper"]
        return held / data_sets


COX, ORDINAL = "fit Surv(time, event) ~ x + z", "fit y ~ x + z as ordinal"
MEDIAN, UPPER = "fit y ~ x + z as quantile(0.5)", "fit y ~ x + z as quantile(0.9)"
ZERO = "fit y ~ x + zero(z) as"
GROUPED, WEIGHTED = " with group = g", " with weights = w"
CASES = (
    Case("Cox, 100 rows", partial(survival, n=100), COX),
    Case("Cox, 300 rows, heavy ties", partial(survival, n=300, ties=True), COX),
    Case("Cox, 300 rows, weighted", partial(survival, n=300), COX + WEIGHTED),
    Case("Cox, 20 groups of 10", partial(survival, n=200, groups=20), COX + GROUPED),
    Case("ordinal, 100 rows", partial(grades, n=100), ORDINAL),
    Case("ordinal, 300 rows, weighted", partial(grades, n=300), ORDINAL + WEIGHTED),
    Case("ordinal, 20 groups of 10", partial(grades, n=200, groups=20), ORDINAL + GROUPED),
    Case("quantile 0.5, 100 rows, skewed", partial(skewed, n=100), MEDIAN),
    Case("quantile 0.9, 300 rows, skewed", partial(skewed, n=300), UPPER),
    Case("quantile 0.9, 300 rows, growing spread", partial(fan, n=300), UPPER),
    Case("quantile 0.5, 300 rows, weighted", partial(skewed, n=300), MEDIAN + WEIGHTED),
    Case("quantile 0.5, 20 groups of 10", partial(skewed, n=200, groups=20), MEDIAN + GROUPED),
    Case("quantile 0.5, 100 groups of 2", partial(skewed, n=200, groups=100), MEDIAN + GROUPED),
    Case("zip, 200 rows", partial(inflated, n=200), f"{ZERO} zip"),
    Case("zip, 200 rows, overdispersed", partial(inflated, n=200, theta=2), f"{ZERO} zip", True),
    Case("zinb, 200 rows", partial(inflated, n=200, theta=2), f"{ZERO} zinb"),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--data-sets", type=int, default=1000)
    options, misses = parser.parse_args(), 0
    print("| case | coverage |\n|---|--:|")
    for case in CASES:
        if all(word in case.name for word in options.words):
            share = case.coverage(options.data_sets)
            misses += not 0.92 <= share <= 0.97
            print(f"| {case.name} | {share:.1%} |", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
