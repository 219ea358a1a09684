"""`result.model` of a model that statsmodels lacks: generic results, with the report's errors."""

from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodModel, LikelihoodModelResults
from statsmodels.iolib.summary2 import Summary

from evalspec.learners.fit import Account, Fit
from evalspec.learners.reported import Provenance, Reported, as_frame, with_cautions


class GenericResults(Reported, LikelihoodModelResults):  # type: ignore[misc]
    """Of the coefficients that are not aliased. `columns` are theirs, where the model has them."""

    def __init__(self, fit: Fit, account: Account, columns: pd.DataFrame | None = None) -> None:
        self.source = Provenance(fit, account)
        rows, coefficients, residuals = fit.sample.rows.numbers, fit.coefficients, fit.residuals()
        assert coefficients is not None and residuals is not None
        y = pd.Series(fit.target.y, rows, name=account.outcome.response)
        is_known = ~np.isnan(coefficients.values)
        model = LikelihoodModel(y, columns, hasconst=False)
        if columns is None:
            model.data.xnames = np.array(coefficients.names)[is_known].tolist()
        self.dfs = pd.Series(np.inf, model.data.xnames)
        errors = np.full((len(self.dfs), len(self.dfs)), np.nan)  # A perfect fit has none.
        if found := account.uncertainty:
            errors, self.dfs[:] = found.covariance, found.dfs
        super().__init__(model, coefficients.values[is_known], errors, use_t=True)
        self.cov_params_default, self.df_resid, self.nobs = errors, self.dfs.min(), fit.sample.n
        self.fittedvalues = pd.Series(residuals.fitted, rows)
        self.resid = y - self.fittedvalues

    def predict(self, exog: Any = None) -> pd.Series:
        if exog is None:
            return self.fittedvalues
        frame = as_frame(exog)
        return self.source.predict(pd.DataFrame(exog) if frame is None else frame)

    def summary(self, alpha: float = 0.05) -> Any:
        summary = Summary()
        summary.add_title(self._title())
        lower, upper = self.conf_int(alpha).T
        columns = {"coef": self.params, "std err": self.bse, "df": self.dfs, "t": self.tvalues}
        columns |= {"P>|t|": self.pvalues, f"[{alpha / 2:g}": lower, f"{1 - alpha / 2:g}]": upper}
        for table in (pd.DataFrame(columns), *self._further_tables()):
            summary.add_df(table)
        return with_cautions(summary, self.source.account)

    def _title(self) -> str:
        outcome = self.source.account.outcome
        return f"{outcome.response}: {outcome.description}"

    def _further_tables(self) -> list[pd.DataFrame]:
        return []
