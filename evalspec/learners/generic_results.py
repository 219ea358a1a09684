"""`result.model` of a model that statsmodels lacks: generic results, with the report's errors."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.base.model import LikelihoodModel, LikelihoodModelResults, LikelihoodResultsWrapper
from statsmodels.base.wrapper import populate_wrapper
from statsmodels.iolib.summary2 import Summary

from evalspec.arrays import Floats
from evalspec.learners.fit import Account, Fit
from evalspec.learners.prediction import NewRows


class GenericResults(LikelihoodModelResults):  # type: ignore[misc]
    """Of the coefficients that are not aliased. `columns` are theirs, where the model has them."""

    def __init__(self, fit: Fit, account: Account, columns: pd.DataFrame | None = None) -> None:
        self._fit, self._account = fit, account
        rows, coefficients, residuals = fit.sample.rows.numbers, fit.coefficients, fit.residuals()
        assert coefficients is not None and residuals is not None
        y = pd.Series(fit.target.y, rows, name=account.outcome.response)
        is_known = ~np.isnan(coefficients.values)
        model = LikelihoodModel(y, columns, hasconst=False)
        if columns is None:
            model.data.xnames = np.array(coefficients.names)[is_known].tolist()
        self.dfs, errors = pd.Series(np.inf, model.data.xnames), None
        if found := account.uncertainty:
            errors, self.dfs[:] = found.covariance, found.dfs
        super().__init__(model, coefficients.values[is_known], errors, use_t=True)
        self.cov_params_default, self.df_resid, self.nobs = errors, self.dfs.min(), fit.sample.n
        self.fittedvalues = pd.Series(residuals.fitted, rows)
        self.resid = y - self.fittedvalues

    @property
    def llf(self) -> float:
        return self._account.criteria.get("log_likelihood", np.nan)

    @property
    def aic(self) -> float:
        return self._account.criteria.get("aic", np.nan)

    @property
    def bic(self) -> float:
        return self._account.criteria.get("bic", np.nan)

    @property
    def pvalues(self) -> Floats:
        return np.asarray(2 * stats.t.sf(np.abs(self.tvalues), self.dfs))

    def conf_int(self, alpha: float = 0.05) -> Floats:
        margin = stats.t.isf(alpha / 2, self.dfs) * self.bse
        return np.column_stack([self.params - margin, self.params + margin])

    def predict(self, exog: Any = None) -> pd.Series:
        if exog is None:
            return self.fittedvalues
        frame = exog if hasattr(type(exog), "columns") else pd.DataFrame(exog)
        inputs, index = self._account.inputs_of(frame)
        with np.errstate(all="ignore"):
            found = self._fit.predict(NewRows(inputs, len(index)))
        return pd.Series(found.centre, index)

    def summary(self, alpha: float = 0.05) -> Any:
        summary = Summary()
        summary.add_title(self._title())
        lower, upper = self.conf_int(alpha).T
        columns = {"coef": self.params, "std err": self.bse, "df": self.dfs, "t": self.tvalues}
        columns |= {"P>|t|": self.pvalues, f"[{alpha / 2:g}": lower, f"{1 - alpha / 2:g}]": upper}
        for table in (pd.DataFrame(columns), *self._further_tables()):
            summary.add_df(table)
        for caution in self._account.cautions:
            summary.add_text(caution)
        return summary

    def _title(self) -> str:
        return f"{self._account.outcome.response}: {self._account.outcome.description}"

    def _further_tables(self) -> list[pd.DataFrame]:
        return []


class _Named(LikelihoodResultsWrapper):  # type: ignore[misc]
    pass


populate_wrapper(_Named, GenericResults)


def named(results: GenericResults) -> Any:
    """statsmodels' wrapper gives the results the names of the coefficients."""
    return _Named(results)
