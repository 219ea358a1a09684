"""How often a smooth's band covers its curve, and how often the test of an idle smooth rejects.

Usage: python benchmarks/smooths.py [DATA_SETS]
"""

import sys

import numpy as np
import pandas as pd
from scipy import special

import evalspec

ROWS = 300
CLAUSES = {
    "equal variances": "",
    "unequal variances": "",
    "30 groups": "with group = g",
    "logistic": "",
    "overdispersed counts": "as poisson",
}


def simulated(case: str, rng: np.random.Generator) -> pd.DataFrame:
    g, (x, idle) = np.arange(ROWS) % 30, rng.random((2, ROWS))
    errors = rng.normal(size=ROWS) * (0.2 + 2 * x if case == "unequal variances" else 1)
    if case == "30 groups":
        x, idle = (np.array([x, idle]) + 3 * rng.random((2, 30))[:, g]) / 4
        errors += rng.normal(size=30)[g]
    curve = np.sin(6 * x)
    responses = {
        "logistic": rng.binomial(1, special.expit(curve)),
        "overdispersed counts": rng.poisson(rng.gamma(2, np.exp(1 + curve) / 2)),
    }
    return pd.DataFrame({"y": responses.get(case, curve + errors), "x": x, "idle": idle, "g": g})


def outcome(case: str, rng: np.random.Generator) -> tuple[float, bool]:
    """The share of the rows at which the band covers, and whether the idle smooth passes at 5%."""
    table = simulated(case, rng)
    result = evalspec.run(f"fit y ~ s(x) + s(idle) {CLAUSES[case]}", table, jobs=1).results[0]
    band, truth = result.exhibits[1].series[0], np.sin(6 * table["x"])
    lower, upper = (np.interp(table["x"], band.x, each) for each in (band.lower, band.upper))
    p = result.fitted_terms[1].test.p
    return (truth - truth.mean()).between(lower, upper).mean(), p is not None and p < 0.05


if __name__ == "__main__":
    sets = int(sys.argv[1]) if sys.argv[1:] else 1000
    for seed, case in enumerate(CLAUSES):
        rng = np.random.default_rng(seed)
        covers, rejects = np.mean([outcome(case, rng) for _ in range(sets)], axis=0)
        print(f"| {case} | {covers:.1%} | {rejects:.1%} |", flush=True)
