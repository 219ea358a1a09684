"""Smooths against mgcv, and categories that are absorbed."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import evalspec
from speed.job import Check, Job, RPeer, Spec, Stopwatch

TERMS = "s(x1) + s(x2) + s(x3)"
IN_R = TERMS.replace(")", ', bs = "cr")')
_OTHER_KNOTS = 1e-3  # `bam` takes its knots from a subsample, or rounds its predictors.


def curves(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(8)
    x = pd.DataFrame(rng.random((rows, 3)), columns=["x1", "x2", "x3"])
    eta = np.sin(6 * x["x1"]) + np.exp(x["x2"]) + 4 * (x["x3"] - 0.5) ** 2 - 2
    event = rng.binomial(1, special.expit(eta))
    return x.assign(y=eta + rng.normal(size=rows), event=event, fold=np.arange(rows) % 10)


def _bam(name: str, options: str) -> RPeer:
    fit = f"m <- bam(y ~ {IN_R}, data = d[train, ]{options})"
    loss = "function(test) sum((d$y[test] - predict(m, d[test, ]))^2)"
    return RPeer(name, f"cv(function(train) {{ {fit}; {loss} }})", ("mgcv",))


def _fit(name: str, response: str, family: str, rows: int) -> Job:
    code = f'sum(gam({response} ~ {IN_R}, {family}, d, method = "REML")$edf)'
    ours = Spec(f"fit {response} ~ {TERMS}", lambda result: result.parameters)
    return Job(
        name, f"{rows:,} rows", lambda: curves(rows), ours, (RPeer("gam", code, ("mgcv",)),), 5e-3
    )


def _seconds(spec: str, rows: int, workers: int, stopwatch: Stopwatch) -> float:
    rng = np.random.default_rng(9)
    sizes = {"worker": workers, "firm": workers // 4, "year": 10}
    table = curves(rows).assign(**{name: rng.integers(n, size=rows) for name, n in sizes.items()})
    return stopwatch(lambda: evalspec.run(spec, table))


JOBS = (
    Job(
        "smooth-cv",
        "50,000 rows",
        lambda: curves(50_000),
        Spec(f"compare y ~ {TERMS} by cv(folds = fold)"),
        (_bam("bam", ""), _bam("bam, discrete", ", discrete = TRUE")),
        _OTHER_KNOTS,
        5,
        ("R bam",),
    ),
    _fit("smooth-fit", "y", "gaussian", 50_000),
    _fit("smooth-fit-logistic", "event", "binomial", 50_000),
    *(
        Check(
            name,
            f"{rows:,} rows, {words}: {spec}",
            partial(_seconds, spec, rows, n),
            " s",
            most=most,
        )
        for name, words, spec, rows, n, most in [
            ("levels-logistic", "5,000 levels", "fit event ~ x1 + factor(worker)", 10**5, 5_000, 1),
            (
                "levels-cox",
                "1,000 levels",
                "fit Surv(exp(y), event) ~ x1 + factor(worker)",
                10**5,
                1_000,
                4,
            ),
            (
                "levels-absorbed",
                "20,000 × 5,000 × 10 levels",
                "fit y ~ x1 + absorb(worker + firm + year) with se = hc1",
                200_000,
                20_000,
                2,
            ),
        ]
    ),
)
