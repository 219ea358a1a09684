"""How often the default test of a whole term rejects at 5%, when the term does nothing.

    python benchmarks/joint_tests.py [DATA_SETS] [CASE…]

Beside each rate is that of the usual test on the same standard errors: F on n - k or G - 1
degrees of freedom.
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import f

import evalspec


def rows(rng, n, levels=6):
    return pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "z": rng.lognormal(size=n),
            "k": np.resize([f"k{at:02}" for at in range(levels)], n),
            "e": rng.normal(size=n),
            "t": np.arange(n),
        }
    )


def equal(n, levels=6):
    return lambda rng: rows(rng, n, levels).eval("y = e")


def unequal(n, levels):
    def draw(rng):
        frame = rows(rng, n, levels)
        return frame.assign(y=frame.e * np.resize(np.geomspace(1, 4, levels), n))

    return draw


def fanning(rng):
    return rows(rng, 60).eval("y = e * (1 + abs(x))")


def counts(rng):
    return rows(rng, 100, 8).assign(y=rng.negative_binomial(2, 0.3, 100))


def classes(rng):
    return rows(rng, 200).assign(y=rng.random(200) < 0.4, w=rng.lognormal(0, 0.7, 200))


def grouped(groups, levels, between, size=10):
    def draw(rng):
        frame, g = rows(rng, groups * size, levels), np.repeat(np.arange(groups), size)
        level = g % levels if between else rng.integers(levels, size=len(g))
        y = frame.e + rng.normal(size=groups)[g] + rng.normal(0, 0.5, (groups, levels))[g, level]
        frame = frame.assign(g=g, y=y, k=[f"k{each:02}" for each in level])
        return frame.assign(time=np.exp(y), rating=np.digitize(y, [-1, 0, 1]), event=1)

    return draw


def series(rng):
    frame = rows(rng, 120, 12)
    x, y = lfilter([1], [1, -0.7], rng.normal(size=(2, 170)))[:, 50:]
    return frame.assign(x=x, y=y)


# The last term is the one that is tested. The number is the usual test's degrees of freedom.
CASES = {
    "6 levels, 30 rows": ("y ~ x + k", equal(30), 23),
    "20 levels, 100 rows": ("y ~ x + k", equal(100, 20), 79),
    "20 levels, 100 rows, unequal variances": ("y ~ x + k", unequal(100, 20), 79),
    "40 levels, 400 rows": ("y ~ x + k", equal(400, 40), 359),
    "spline, 60 rows, fanning errors": ("y ~ ns(x, 5)", fanning, 54),
    "spline of a skewed column, 100 rows": ("y ~ ns(z, 4)", equal(100), 95),
    "interaction, 60 rows": ("y ~ x * k", equal(60), 48),
    "overdispersed counts, 8 levels": ("y ~ x + k as poisson", counts, np.inf),
    "logistic, 6 levels": ("y ~ x + k", classes, np.inf),
    "weighted logistic, 6 levels": ("y ~ x + k with weights = w", classes, np.inf),
    "median, 6 levels": ("y ~ x + k as quantile(0.5)", equal(200), 193),
    "12 groups, 6 levels within": ("y ~ x + k with group = g", grouped(12, 6, False), 11),
    "20 groups, 5 levels between": ("y ~ x + k with group = g", grouped(20, 5, True), 19),
    "50 groups, 12 levels within": ("y ~ x + k with group = g", grouped(50, 12, False), 49),
    "ordinal, 15 groups": ("rating ~ k as ordinal with group = g", grouped(15, 6, False), 14),
    "Cox, 20 groups, between": ("Surv(time, event) ~ k with group = g", grouped(20, 5, True), 19),
    "mixed, 12 groups, 4 levels between": ("y ~ (1 | g) + k", grouped(12, 4, True), np.inf),
    "AR(0.7), 12 months": ("y ~ x + k with time = t", series, 107),
    "AR(0.7), spline": ("y ~ ns(x, 4) with time = t", series, 115),
}


def rates(formula, draw, usual_df, count):
    found = []
    for seed in range(count):
        frame = draw(np.random.default_rng(seed))
        test = evalspec.run(f"fit {formula}", data=frame, jobs=1).results[0].fitted_terms[-1].test
        if test.p is not None:
            ratio = test.statistic / (1 if test.df_residual else test.df)
            found.append((test.p, f.sf(ratio, test.df, min(usual_df, 1e9))))
    return *(np.array(found).reshape(-1, 2) < 0.05).mean(axis=0), count - len(found)


if __name__ == "__main__":
    count, wanted = int(sys.argv[1]) if sys.argv[1:] else 1000, sys.argv[2:]
    print("| case | default | usual F | no test |\n|---|--:|--:|--:|")
    for label, case in CASES.items():
        if not wanted or any(each in label for each in wanted):
            own, usual, untested = rates(*case, count)
            print(f"| {label} | {own:.1%} | {usual:.1%} | {untested} |", flush=True)
