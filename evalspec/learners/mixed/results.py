"""`result.model` of a mixed model: statsmodels' generic results, with the random effects."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.base.model import LikelihoodModel, LikelihoodModelResults, LikelihoodResultsWrapper
from statsmodels.base.wrapper import populate_wrapper
from statsmodels.iolib.summary2 import Summary

from evalspec.arrays import Floats
from evalspec.learners.fit import Account
from evalspec.learners.linear.presentation import WrittenTerms
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.learners.prediction import NewRows


def as_statsmodels(fit: MixedPredictor, account: Account) -> Any:
    """statsmodels' wrapper gives the results the names of the coefficients."""
    return _Named(MixedResults(fit, account))


class MixedResults(LikelihoodModelResults):  # type: ignore[misc]
    """Has the report's errors. `cov_re` and `random_effects` have a frame for each random term."""

    def __init__(self, fit: MixedPredictor, account: Account) -> None:
        self._fit, self._account = fit, account
        rows, terms, errors = fit.sample.rows.numbers, WrittenTerms(fit.fixed, account), None
        y = pd.Series(fit.target.y, rows, name=account.outcome.response)
        model = LikelihoodModel(y, terms.of_inputs(fit.design.inputs, rows)[0], hasconst=False)
        names, values = terms.names, fit.coefficients.values
        self.dfs = pd.Series(np.inf, names)
        if found := account.uncertainty:
            errors, self.dfs[:] = found.covariance, found.dfs
        super().__init__(model, values[~np.isnan(values)], errors, use_t=True)
        self.fe_params, self.df_resid = pd.Series(self.params, names), self.dfs.min()
        self.cov_params_default, self.scale = errors, fit.sigma**2
        self.nobs, self.converged = fit.sample.n, fit.solution.minimum.converged
        self.method = "REML" if fit.restricted else "ML"
        self.fittedvalues = pd.Series(fit.means, rows)
        self.resid = y - self.fittedvalues
        self.cov_re, self.random_effects = {}, {}
        for each, root, effects in zip(fit.problem.groupings, fit.roots, fit.effects, strict=True):
            label, own = each.special.label, list(each.inner.names)
            self.cov_re[label] = pd.DataFrame(root @ root.T, own, own)
            groups = pd.Index(each.level_names, name=each.label)
            self.random_effects[label] = pd.DataFrame(effects, groups, own)

    @property
    def llf(self) -> float:
        """The maximum, even where the estimates are REML's."""
        return self._fit.likelihood.log_likelihood

    @property
    def aic(self) -> float:
        return 2 * (self._fit.parameters - self.llf)

    @property
    def bic(self) -> float:
        return float(np.log(self.nobs) * self._fit.parameters - 2 * self.llf)

    @property
    def pvalues(self) -> Floats:
        return np.asarray(2 * stats.t.sf(np.abs(self.tvalues), self.dfs))

    def conf_int(self, alpha: float = 0.05) -> Floats:
        margin = stats.t.isf(alpha / 2, self.dfs) * self.bse
        return np.column_stack([self.params - margin, self.params + margin])

    def predict(self, exog: Any = None) -> pd.Series:
        if exog is None:
            return self.fittedvalues
        frame = pd.DataFrame(exog)
        with np.errstate(all="ignore"):
            found = self._fit.predict(NewRows(self._account.inputs_of(frame), len(frame)))
        return pd.Series(found.centre, frame.index)

    def summary(self, alpha: float = 0.05) -> Any:
        outcome, summary = self._account.outcome, Summary()
        summary.add_title(f"{outcome.response}: {outcome.description}, by {self.method}")
        lower, upper = self.conf_int(alpha).T
        columns = {"coef": self.params, "std err": self.bse, "df": self.dfs, "t": self.tvalues}
        columns |= {"P>|t|": self.pvalues, f"[{alpha / 2:g}": lower, f"{1 - alpha / 2:g}]": upper}
        summary.add_df(pd.DataFrame(columns))
        for label, covariance in self.cov_re.items():
            summary.add_df(covariance.rename(index=f"Covariance in {label}: ".__add__))
        for caution in self._account.cautions:
            summary.add_text(caution)
        return summary


class _Named(LikelihoodResultsWrapper):  # type: ignore[misc]
    pass


populate_wrapper(_Named, MixedResults)
