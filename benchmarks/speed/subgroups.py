"""Results by subgroup, beside loops over statsmodels."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from numpy.typing import ArrayLike

from speed import data
from speed.job import Job, Peer, Spec

_FORMULA = "y ~ x1 + x2 + x3"


def _each_clinic(table: pd.DataFrame) -> ArrayLike:
    parts = (part for _, part in table.groupby("clinic"))
    return np.concatenate([smf.ols(_FORMULA, part).fit(cov_type="HC3").params for part in parts])


def _each_clinic_and_fold(table: pd.DataFrame) -> ArrayLike:
    def error(part: pd.DataFrame) -> float:
        total = 0.0
        for fold, tested in part.groupby("fold"):
            fit = smf.ols(_FORMULA, part[part["fold"] != fold]).fit()
            total += ((tested["y"] - fit.predict(tested)) ** 2).sum()
        return total / len(part)

    return [error(part) for _, part in table[table["clinic"] < 30].groupby("clinic")]


def _first_score(result: Any) -> float:
    return result.candidates[0].scores[0].value


JOBS = (
    Job(
        "per-fit",
        "100,000 rows, 200 values",
        partial(data.survey, 100_000),
        Spec(f"fit {_FORMULA} per clinic"),
        (Peer("statsmodels loop", _each_clinic, plain_loop=True),),
    ),
    Job(
        "per-fit-long",
        "1,000,000 rows, 200 values",
        partial(data.survey, 1_000_000),
        Spec(f"fit {_FORMULA} per clinic"),
        (Peer("statsmodels loop", _each_clinic, plain_loop=True),),
    ),
    Job(
        "per-cv",
        "15,000 of 100,000 rows, 30 values",
        partial(data.survey, 100_000),
        Spec(f"compare {_FORMULA} by cv(folds = fold) where clinic < 30 per clinic", _first_score),
        (Peer("statsmodels loop", _each_clinic_and_fold, plain_loop=True),),
    ),
)
