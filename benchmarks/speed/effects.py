"""Average effects with their errors, and predictions with their intervals."""

import numpy as np
import pandas as pd

from speed.job import Job, Peer, Spec

_NAMES = [f"x{each}" for each in range(1, 21)]
_TERMS = " + ".join(_NAMES)


def rows(n: int = 100_000) -> pd.DataFrame:
    rng = np.random.default_rng(3)
    x = rng.normal(size=(n, len(_NAMES)))
    y = x @ np.linspace(-0.4, 0.5, len(_NAMES)) + rng.logistic(size=n)
    return pd.DataFrame(x, columns=_NAMES).assign(y=y, event=(y > 0) * 1)


def statsmodels_margins(table: pd.DataFrame) -> np.ndarray:
    import statsmodels.formula.api as smf

    return smf.logit(f"event ~ {_TERMS}", table).fit(disp=0).get_margeff().margeff


def statsmodels_intervals(table: pd.DataFrame) -> np.ndarray:
    import statsmodels.formula.api as smf

    return smf.ols(f"y ~ {_TERMS}", table).fit().get_prediction(table).conf_int(obs=True)[:, 1]


def _of(kind: str, column: str):
    return lambda result: result.table[column] if result.kind == kind else []


JOBS = (
    Job(
        "effects-logistic",
        "100,000 rows, 20 predictors",
        rows,
        Spec("fit event ~ x1..x20; effects", _of("effects", "estimate")),
        (Peer("statsmodels", statsmodels_margins, plain_loop=True),),
    ),
    Job(
        "predict-intervals",
        "1,000,000 rows, 20 predictors",
        lambda: rows(1_000_000),
        Spec("fit y ~ x1..x20 with se = classical; predict using data", _of("predict", "upper")),
        (Peer("statsmodels", statsmodels_intervals, plain_loop=True),),
    ),
)
