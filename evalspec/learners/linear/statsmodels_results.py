"""The classes of `result.model`: statsmodels' results, which know what the report knows."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.base.wrapper import populate_wrapper
from statsmodels.discrete import discrete_model as discrete
from statsmodels.genmod import generalized_linear_model as glm
from statsmodels.regression import linear_model as linear
from statsmodels.stats.contrast import ContrastResults

from evalspec.arrays import Floats
from evalspec.learners.reported import as_frame, describe_errors, with_cautions
from evalspec.results.common import Uncertainty
from evalspec.student import critical, two_sided_p


class GivenEstimates(NamedTuple):
    params: Floats  # Predictors × columns.
    unscaled_covariance: Floats
    scale: float
    iterations: int
    converged: bool


class _WithReport(LikelihoodModelResults):  # type: ignore[misc]
    """Has the report's covariance and degrees of freedom, and takes new rows as `predict` does."""

    def __init__(self, *given: Any, uncertainty: Uncertainty | None = None, **options: Any) -> None:
        super().__init__(*given, **options)
        self._each_df = None if uncertainty is None else uncertainty.each_df
        if uncertainty is not None:
            self.cov_params_default = uncertainty.covariance
            describe_errors(self, uncertainty)

    @property
    def _df(self) -> float:
        return vars(self).get("df_resid_inference", self.df_resid) if self.use_t else np.inf

    def _criterion(self, name: str) -> float:
        """statsmodels would not count θ, and takes a gamma's dispersion from the residuals."""
        terms = self.model.terms
        return getattr(super(), name) if terms is None else terms.account.criteria[name]

    @property
    def aic(self) -> float:
        return self._criterion("aic")

    @property
    def bic(self) -> float:
        return self._criterion("bic")

    @property
    def pvalues(self) -> Floats:
        df = self._df if self._each_df is None else self._each_df.reshape(self.params.T.shape).T
        return two_sided_p(df, self.tvalues)

    def conf_int(self, alpha: float = 0.05) -> Any:
        """statsmodels has one figure of degrees of freedom for all the coefficients."""
        if self._each_df is None:
            return super().conf_int(alpha)
        df = self._each_df.reshape(self.params.T.shape)
        margin = critical(df, 1 - alpha) * self.bse.T
        return np.stack([self.params.T - margin, self.params.T + margin], axis=-1)

    def _rows(self, exog: Any, transform: bool) -> tuple[Any, Floats | None]:
        """The columns and the offset of a frame or a dict. Anything else is the columns already."""
        if exog is None:
            return None, self.model.known_offset
        if (frame := as_frame(exog)) is None:
            return exog, None
        names = self.model.exog_names
        is_design = (
            isinstance(frame, pd.DataFrame) and list(frame) == names and "Intercept" in names
        )
        return (frame, None) if is_design or not transform else self.model.terms.of_frame(frame)

    def cov_params(self, r_matrix: Any = None, *given: Any, **options: Any) -> Any:
        """A coefficient that has no standard error spoils only the contrasts that use it."""
        whole = super().cov_params()
        lost = np.isnan(np.diag(whole))
        if r_matrix is None or given or not lost.any() or np.asarray(r_matrix)[..., lost].any():
            return super().cov_params(r_matrix, *given, **options)
        chosen = whole if options.get("cov_p") is None else options["cov_p"]
        return super().cov_params(r_matrix, **options | {"cov_p": np.nan_to_num(chosen)})

    def wald_test(self, r_matrix: Any, *given: Any, **options: Any) -> Any:
        if isinstance(r_matrix, np.ndarray) and r_matrix.ndim == 2:
            if self.params.ndim == 2 and r_matrix.shape[1] == len(self.params):
                r_matrix = np.kron(np.eye(self.params.shape[1]), r_matrix)  # In every class.
            if np.isnan(self.cov_params(r_matrix)).any():
                return ContrastResults(F=np.nan, df_num=len(r_matrix), df_denom=self._df)
        return super().wald_test(r_matrix, *given, **options)

    def summary(self, *given: Any, **options: Any) -> Any:
        return with_cautions(super().summary(*given, **options), self.model.terms.account)

    def summary2(self, *given: Any, **options: Any) -> Any:
        found = super().summary2(*given, **options)  # type: ignore[misc, unused-ignore]
        return with_cautions(found, self.model.terms.account)

    def _intervals(self, found: Any, offset: Floats | None = None) -> Any:
        """statsmodels' prediction would take the residual degrees of freedom."""
        mean = found.predicted if offset is None else found.predicted + offset
        rest = self._df, "t" if self.use_t else "norm", found.row_labels
        return linear.PredictionResults(mean, found.var_pred, found.var_resid, *rest)


class _LeastSquaresResults(_WithReport):
    """The model is of the response less any offset, and predictions have it added back."""

    def predict(self, exog: Any = None, transform: bool = True) -> Any:
        exog, offset = self._rows(exog, transform)
        found = super().predict(exog)
        return found if offset is None else found + offset

    def get_prediction(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        exog, offset = self._rows(exog, transform)
        return self._intervals(super().get_prediction(exog, **options), offset)

    @property
    def fittedvalues(self) -> Floats:
        return self.predict()

    @property
    def rsquared(self) -> float:
        return 1 - self.ssr / self.centered_tss

    @property
    def rsquared_adj(self) -> float:
        return 1 - (1 - self.rsquared) * (self.nobs - 1) / self.df_resid

    @property
    def f_pvalue(self) -> float:
        return stats.f.sf(self.fvalue, self.df_model, self._df)

    @cached_property
    def effects(self) -> Floats:
        """For `anova_lm`, whose own would ignore the weights."""
        return np.linalg.qr(self.model.wexog).Q.T @ self.model.wendog


class OLSResults(_LeastSquaresResults, linear.OLSResults):  # type: ignore[misc]
    pass


class WLSResults(_LeastSquaresResults, linear.RegressionResults):  # type: ignore[misc]
    pass


class GLMResults(_WithReport, glm.GLMResults):  # type: ignore[misc]
    def __init__(self, *given: Any, solution: GivenEstimates | None = None, **options: Any) -> None:
        super().__init__(*given, **options)
        if solution is not None:
            self.method, self.converged = "newton", solution.converged
            self.fit_history = {"iteration": solution.iterations}

    def predict(self, exog: Any = None, transform: Any = True, *given: Any, **options: Any) -> Any:
        # `get_distribution` passes None in the place of `transform`.
        exog, offset = self._rows(exog, transform is not False)
        if len(given) < 2 and options.get("offset") is None:
            options["offset"] = offset
        return super().predict(exog, False, *given, **options)

    def get_prediction(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        exog, offset = self._rows(exog, transform)
        found = super().get_prediction(exog, **{"offset": offset} | options)
        if options.get("which") is not None:
            return found
        rest = self._df, "t" if self.use_t else "norm", found.row_labels
        on_link = self._intervals(found.linpred), found.link
        return type(found)(found.predicted, found.var_pred, found.var_resid, *rest, *on_link)


class Optimum(LikelihoodModelResults):  # type: ignore[misc]
    """What a discrete model's results are made from."""

    def __init__(self, model: Any, solution: GivenEstimates) -> None:
        super().__init__(model, solution.params.T, solution.unscaled_covariance)
        self.mle_retvals = {"converged": solution.converged, "iterations": solution.iterations}


class ClassPredictions(NamedTuple):
    """Each class's probability, with a standard error by the delta method."""

    predicted_mean: pd.DataFrame
    se_mean: pd.DataFrame
    df: float

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """A line for each row and class. Intervals are found on the log odds, so lie in [0, 1]."""
        mean, se = (each.stack(future_stack=True) for each in self[:2])
        margin = critical(self.df, 1 - alpha) * se / (mean * (1 - mean))
        lower, upper = (special.expit(special.logit(mean) + each) for each in (-margin, margin))
        return pd.DataFrame(
            {"mean": mean, "mean_se": se, "mean_ci_lower": lower, "mean_ci_upper": upper}
        )


class MultinomialResults(_WithReport, discrete.MultinomialResults):  # type: ignore[misc]
    @property
    def llnull(self) -> float:
        """statsmodels' own null model would have no weights."""
        totals = self.model.weights @ self.model.wendog
        return float(special.xlogy(totals, totals / totals.sum()).sum())

    def predict(self, exog: Any = None, transform: bool = True, **options: Any) -> Any:
        found = super().predict(self._rows(exog, transform)[0], **options)
        is_frame = isinstance(found, pd.DataFrame)
        return (
            found.set_axis(self.model.terms.account.outcome.classes, axis=1) if is_frame else found
        )

    def get_prediction(self, exog: Any = None, transform: bool = True) -> ClassPredictions:
        x = self.model.data.orig_exog if exog is None else self._rows(exog, transform)[0]
        x = x if isinstance(x, pd.DataFrame) else pd.DataFrame(np.atleast_2d(x))
        mean = self.predict(x, transform=False)
        p, values, variances = mean.to_numpy(), x.to_numpy(), []
        for own, chance in zip(np.eye(p.shape[1]), p.T, strict=True):
            by_predictor = (chance[:, None] * (own - p))[:, 1:]
            gradient = (by_predictor[:, :, None] * values[:, None]).reshape(len(p), -1)
            variances.append(np.vecdot(gradient @ self.cov_params(), gradient))
        errors = pd.DataFrame(np.sqrt(variances).T, mean.index, mean.columns)
        return ClassPredictions(mean, errors, self._df)


class RegressionResultsWrapper(linear.RegressionResultsWrapper):  # type: ignore[misc]
    pass


class GLMResultsWrapper(glm.GLMResultsWrapper):  # type: ignore[misc]
    pass


class MultinomialResultsWrapper(discrete.MultinomialResultsWrapper):  # type: ignore[misc]
    pass


# Else they would call statsmodels' own `conf_int`, and never that of a subclass.
for _wrapper in (RegressionResultsWrapper, GLMResultsWrapper, MultinomialResultsWrapper):
    populate_wrapper(_wrapper, _WithReport)
