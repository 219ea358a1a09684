"""Robust standard errors on large tables, beside statsmodels'."""

from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

from evalspec.arrays import Floats
from speed import data
from speed.fits import TERMS
from speed.job import Job, Peer, Spec


def _households(rows: int) -> pd.DataFrame:
    return data.survey(rows).assign(household=np.arange(rows) // 4)


def _clustered(table: pd.DataFrame) -> Floats:
    options = {"groups": table["household"]}
    fit = smf.logit(f"event ~ {TERMS}", table).fit(disp=False, cov_type="cluster", cov_kwds=options)
    return fit.bse.to_numpy()


def _robust(table: pd.DataFrame) -> Floats:
    return smf.ols(f"y ~ {TERMS}", table).fit(cov_type="HC3").bse.to_numpy()


JOBS = (
    Job(
        "fit-small-groups",
        "1,000,000 rows in groups of 4",
        partial(_households, 1_000_000),
        Spec("fit event ~ x1..x5 with group = household", lambda result: result.table["se"]),
        (Peer("statsmodels", _clustered),),
        tolerance=1e-3,  # Among so many groups, the jackknife is all but the cluster sandwich.
    ),
    Job(
        "fit-robust",
        "1,000,000 rows",
        partial(data.regression, 1_000_000, 5),
        Spec("fit y ~ x1..x5", lambda result: result.table["se"]),
        (Peer("statsmodels", _robust),),
    ),
)
