"""Smooths against mgcv, and categories of many levels against demeaning by hand."""

import numpy as np
import pandas as pd
from scipy import special

from evalspec.arrays import Floats
from speed.job import Job, Peer, RPeer, Spec

TERMS = "s(x1) + s(x2) + s(x3)"
IN_R = TERMS.replace(")", ', bs = "cr")')
_OTHER_KNOTS = 1e-3  # `bam` takes its knots from a subsample, or rounds its predictors.


def curves(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(8)
    x = pd.DataFrame(rng.random((rows, 3)), columns=["x1", "x2", "x3"])
    eta = np.sin(6 * x["x1"]) + np.exp(x["x2"]) + 4 * (x["x3"] - 0.5) ** 2 - 2
    event = rng.binomial(1, special.expit(eta))
    return x.assign(y=eta + rng.normal(size=rows), event=event, fold=np.arange(rows) % 10)


def panel(firms: int, years: int = 10) -> pd.DataFrame:
    rng = np.random.default_rng(9)
    firm, year = np.divmod(np.arange(firms * years), years)
    x = rng.normal(size=len(firm)) + (level := rng.normal(size=firms)[firm])
    return pd.DataFrame(
        {"y": x + level + rng.normal(size=len(x)), "x1": x, "firm": firm, "year": year}
    )


def _within(table: pd.DataFrame, *categories: str) -> Floats:
    """One pass over each category is enough for a balanced panel."""
    left = table[["x1", "y"]]
    for category in categories:
        left = left - left.groupby(table[category]).transform("mean")
    return np.linalg.lstsq(left[["x1"]], left["y"])[0]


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


def _slope(name: str, spec: str, firms: int, *categories: str) -> Job:
    """The peer gives no standard error and no level, so it is only a yardstick."""
    ours = Spec(spec, lambda result: result.table.estimate["x1"])
    peer = Peer("pandas, the slope alone", lambda table: _within(table, *categories))
    return Job(
        name, f"{firms:,} firms of 10 rows", lambda: panel(firms), ours, (peer,), allowance=100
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
    _fit("smooth-fit-small", "y", "gaussian", 500),
    _fit("smooth-fit", "y", "gaussian", 50_000),
    _fit("smooth-fit-logistic", "event", "binomial", 50_000),
    _slope("absorb", "fit y ~ x1 + absorb(firm + year) with group = firm", 10_000, "firm", "year"),
    _slope("panel-dummies", "fit y ~ x1 + factor(firm) with group = firm", 10_000, "firm"),
    _slope("many-levels", "fit y ~ x1 + factor(firm)", 5_000, "firm"),
)
