"""Python peers for a lone `fit`: coefficients, with their intervals and p-values computed too."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

from evalspec.arrays import Floats
from speed.families import Fit
from speed.job import Peer
from speed.loops import design, spread

TERMS = "x1 + x2 + x3 + x4 + x5"
_GAMMA = sm.families.Gamma(sm.families.links.Log())
_MODELS: dict[str, Callable[..., Any]] = {
    "gaussian": smf.ols,
    "logistic": smf.logit,
    "probit": smf.probit,
    "multinomial": smf.mnlogit,
    "poisson": smf.poisson,
    "negbin": smf.negativebinomial,
    "gamma": partial(smf.glm, family=_GAMMA),
}


def by_formula(family: str, response: str, **options: Any) -> tuple[Peer]:
    if family not in ("gaussian", "gamma"):
        options |= {"method": "newton", "disp": False}

    def run(table: pd.DataFrame) -> Floats:
        fit = _MODELS[family](f"{response} ~ {TERMS}", table).fit(**options)
        _ = fit.conf_int(), fit.pvalues, fit.aic
        return fit.params.drop("alpha", errors="ignore").to_numpy().T

    return (Peer("statsmodels", run),)


def with_clinics(table: pd.DataFrame) -> Floats:
    """The standard errors of a logistic model's slopes, beside an effect for each clinic."""
    fit = smf.logit(f"event ~ {TERMS} + C(clinic)", table).fit(disp=False)
    _ = fit.conf_int(), fit.pvalues, fit.aic
    return fit.bse.to_numpy()[-5:]


def jackknife_over_clinics(fit: Fit, table: pd.DataFrame) -> Floats:
    """Standard errors."""
    x, y, clinic = design(table), table["y"].to_numpy(), table["clinic"].to_numpy()
    count = clinic.max() + 1

    def without(group: int) -> Floats:
        rows = np.flatnonzero(clinic != group)
        return fit(x.take(rows, 0), y[rows], None)

    shifts = spread(without, range(count)) - fit(x, y, None)
    return np.sqrt((count - 1) / count * (shifts**2).sum(axis=0))
