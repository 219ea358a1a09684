"""`result.model` of a parametric model: statsmodels' own results, with the report's errors."""

from typing import Any

import numpy as np
import pandas as pd

from evalspec.host import ignoring_warnings
from evalspec.learners.fit import Account, Fit
from evalspec.learners.parametric.model import ParametricModel
from evalspec.learners.reported import NamedResults, Provenance, describe_errors, reporting
from evalspec.solvers.maximise import Peak


def as_statsmodels(fit: Fit, model: ParametricModel, peak: Peak, account: Account) -> Any:
    assert fit.coefficients is not None
    values, errors = fit.coefficients.values, account.uncertainty
    estimates = values[~np.isnan(values)]
    covariance = errors.covariance if errors else np.full((len(estimates),) * 2, np.nan)
    with ignoring_warnings():
        made = model.as_statsmodels(estimates, covariance, peak, account.outcome.response)
        if made is None:
            return None
        results = reporting(made.kind)(*made.arguments)
    vars(results).update(made.known, source=Provenance(fit, account))
    results.dfs = pd.Series(np.inf, results.model.data.param_names)
    if errors:
        results.dfs.iloc[: len(estimates)] = (
            errors.dfs if made.order is None else errors.dfs[made.order]
        )
        describe_errors(results, errors)
    return NamedResults(results)
