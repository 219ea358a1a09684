"""Predictions made elsewhere, beside scikit-learn's metrics."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score

from speed.job import MONTE_CARLO, Job, Peer, Spec


def two_systems(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.1
    return pd.DataFrame({"y": y, "a": y + rng.normal(size=rows), "b": y + rng.normal(size=rows)})


def _areas(table: pd.DataFrame) -> ArrayLike:
    return [roc_auc_score(table["y"], table[column]) for column in "ab"]


def _bootstrap(table: pd.DataFrame) -> ArrayLike:
    rng = np.random.default_rng(0)
    resamples = (table.take(rng.integers(len(table), size=len(table))) for _ in range(2000))
    return np.std([np.subtract(*_areas(each)) for each in resamples], ddof=1)


JOBS = (
    Job(
        "given-auc",
        "10,000,000 rows, with DeLong's test",
        partial(two_systems, 10_000_000),
        Spec("compare y ~ {given(a), given(b)} by auc"),
        (Peer("roc_auc_score twice, with no test", _areas),),
        allowance=1,
    ),
    Job(
        "bootstrap-auc",
        "10,000 rows, 2,000 resamples",
        partial(two_systems, 10_000),
        Spec("bootstrap auc(y, a) - auc(y, b)"),
        (Peer("roc_auc_score loop", _bootstrap, plain_loop=True),),
        tolerance=MONTE_CARLO,
    ),
)
