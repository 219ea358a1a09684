"""A middle-sized job for each feature, beside Python's tools and R's."""

from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from evalspec.tables import ReadOptions, read_table
from evalspec.workers import Workers
from speed import commands, data, fits, resampling, scoring, searching
from speed.families import GAUSSIAN
from speed.job import MONTE_CARLO, Job, Peer, RPeer, Spec


def _large_csv() -> Path:
    return data.saved(data.regression(1_000_000, 10), "large.csv")


def _read_every_column(path: Path) -> list[float]:
    with closing(Workers()) as workers, workers.helping():
        table = read_table(path, ReadOptions())
        return [table.column(name).values[-1] for name in table.names]


JOBS = (
    Job(
        "splines",
        "50,000 rows",
        partial(data.survey, 50_000),
        Spec("compare curve ~ ns(x1, 3..6) by cv(folds = fold)"),
        (
            *scoring.splines(scoring.given_folds),
            RPeer("ns", "cv_splines(d$x1, d$curve)", ("splines",)),
        ),
    ),
    Job(
        "best-subset",
        "2,000 × 40",
        partial(data.regression, 2000, 40),
        Spec("compare y ~ best_subset(., 1..40) by cv(folds = fold)"),
        (searching.leaps("exhaustive", 40),),
    ),
    Job(
        "logistic-lasso",
        "2,000 × 50",
        partial(data.regression, 2000, 50, folds=5, binary=True),
        Spec("compare y ~ lasso(.) by cv(folds = fold)"),
        (searching.glmnet("binomial"),),
        tolerance=0.01,
    ),
    Job(
        "wide-lasso",
        "200 × 5,000",
        partial(data.regression, 200, 5000, folds=5),
        Spec("compare y ~ lasso(.) by cv(folds = fold)"),
        (searching.glmnet(),),
        tolerance=0.1,  # With so few rows, other inner folds pick quite another penalty.
    ),
    Job(
        "wide-logistic-lasso",
        "200 × 1,000",
        partial(data.regression, 200, 1000, folds=5, binary=True),
        Spec("compare y ~ lasso(.) by cv(folds = fold)"),
        (searching.glmnet("binomial"),),
        tolerance=0.1,
    ),
    Job(
        "wide-enet",
        "200 × 1,000",
        partial(data.regression, 200, 1000, folds=5),
        Spec("compare y ~ enet(.) by cv(folds = fold)"),
        (searching.glmnet(mix=0.5),),
        tolerance=0.1,
    ),
    Job(
        "fit-levels",
        "50,000 rows, 200 levels",
        partial(data.survey, 50_000),
        Spec("fit event ~ x1..x5 + factor(clinic)", lambda result: result.table["se"][1:6]),
        (Peer("statsmodels", fits.with_clinics),),
    ),
    Job(
        "imputed-coef",
        "5,000 rows",
        partial(data.survey, 5000),
        Spec("bootstrap coef from y ~ impute(patchy) + x2"),
        scoring.linear(resampling.imputed_coefficients),
        MONTE_CARLO,
    ),
    Job(
        "median",
        "10,000 rows",
        partial(data.regression, 10_000, 1),
        Spec("bootstrap median from y"),
        (
            resampling.by_scipy(np.median, resampling.only_y),
            RPeer("boot", "boot_se(function(i) median(d$y[i]))", ("boot",)),
            resampling.by_numpy(np.median),
        ),
        MONTE_CARLO,
    ),
    Job(
        "groups",
        "10,000 × 5, 200 groups",
        partial(data.survey, 10_000),
        Spec("bootstrap coef from y ~ x1..x5 with group = clinic"),
        (
            *resampling.coefficients(GAUSSIAN, resampling.by_clinics),
            RPeer(
                "vcovBS",
                "sqrt(diag(vcovBS(lm(d$y ~ x), d$clinic, R = 2000, cores = cores)))",
                ("sandwich",),
            ),
        ),
        MONTE_CARLO,
    ),
    Job(
        "wild",
        "10,000 × 5",
        partial(data.survey, 10_000),
        Spec("bootstrap coef from y ~ x1..x5 by wild"),
        (
            *resampling.fixed_design(wild=True),
            RPeer(
                "qr.coef",
                """q <- qr(design); e <- qr.resid(q, d$y)
                draws_se(function() qr.coef(q, e * (2 * (runif(n) < 0.5) - 1)))""",
            ),
        ),
        MONTE_CARLO,
    ),
    Job(
        "csv",
        "1,000,000 × 12",
        _large_csv,
        _read_every_column,
        (Peer("pandas.read_csv", lambda path: pd.read_csv(path).iloc[-1]),),
        allowance=4,
    ),
    Job(
        "page",
        "20 blocks of 200 rows, whole process",
        partial(commands.table_file, 200),
        partial(commands.render_on, blocks=20),
        (commands.script("comparisons.py", 20),),
    ),
)
