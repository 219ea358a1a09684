"""Smooths against mgcv."""

import numpy as np
import pandas as pd
from scipy import special

from speed.job import Job, RPeer, Spec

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
)
