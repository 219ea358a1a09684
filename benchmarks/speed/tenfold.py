"""The headline jobs at ten times the size, from Python, the command line and a page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from speed import data, forecasts, headline, mixed, other_families, resampling, smooths
from speed.job import Job

_SMALL = {job.name: job for job in headline.JOBS}


def _grown(name: str, size: str, table: Callable[[], pd.DataFrame], *peers: str) -> Job:
    """Only the quickest peers run: the others would take minutes."""
    job = _SMALL[name]
    kept = tuple(peer for peer in job.peers if peer.name in peers)
    return Job(f"{name}-10", size, table, job.ours, kept, job.tolerance, every_interface=True)


# With percentiles, since its BCa interval is quadratic in the rows.
_SCIPY = resampling.by_scipy(resampling.alpha, lambda t: [t["X"], t["Y"]], paired=True)
_JOBLIB = "statsmodels loop with joblib"
_LOGISTIC = partial(data.regression, binary=True)
JOBS = (
    _grown("polynomial-cv", "2,000,000 rows", partial(data.curve, 2_000_000), ".lm.fit"),
    _grown("logistic-loo", "15,000 × 5", lambda: _LOGISTIC(15_000, 5).iloc[:, :-1], _JOBLIB),
    replace(_grown("alpha", "100,000 rows", partial(data.portfolio, 100_000)), peers=(_SCIPY,)),
    _grown(
        "gaussian-coef",
        "50,000 × 10",
        partial(data.regression, 50_000, 10),
        "lstsq loop with joblib",
    ),
    _grown("logistic-coef", "50,000 × 10", partial(_LOGISTIC, 50_000, 10), _JOBLIB),
    _grown("stationary", "100,000 rows", partial(data.series, 100_000), "arch"),
    _grown("forward", "200,000 × 50", partial(data.regression, 200_000, 50), "leaps"),
    _grown("lasso", "200,000 × 100", partial(data.regression, 200_000, 100, 5), "LassoCV"),
    _grown(
        "mixed-cv",
        "100,000 rows, 5,000 groups",
        partial(mixed.grouped, 100_000, 5000),
        "lme4",
        "mixedlm loop",
    ),
    _grown(
        "mixed-cv-logistic",
        "50,000 rows, 2,500 groups",
        partial(mixed.grouped, 50_000, 2500, folds=5),
        "glmmTMB",
        "mixedlm loop",
    ),
    _grown("bootstrap-cox", "50,000 rows", partial(other_families.table, 50_000), "coxph.fit loop"),
    _grown("smooth-cv", "500,000 rows", partial(smooths.curves, 500_000), "bam, discrete"),
    _grown("rolling-arima", "1,440 months, 80 origins", partial(forecasts.monthly, 1440), "arima"),
    _grown("wide-enet", "200 × 10,000", partial(data.regression, 200, 10_000, 5), "cv.glmnet"),
)
