"""The covariance of a mixed model's fixed effects, with Satterthwaite's degrees of freedom."""

from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, is_nested
from evalspec.errors import listed
from evalspec.learners.inference import Gradient, GroupVariances, Inference
from evalspec.learners.mixed.adequacy import Adequacy
from evalspec.learners.mixed.new_rows import PredictionErrors
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.results.common import Uncertainty


class MixedInference(Inference):
    description = "the model's own standard errors, with Satterthwaite's degrees of freedom"

    def __init__(self, fit: MixedPredictor, adequacy: Adequacy) -> None:
        self._adequacy = adequacy
        self._fit, values = fit, fit.coefficients.values
        self.estimates = values[~np.isnan(values)]
        self._to_written = fit.to_written
        self.df = float(self.each_df.min())
        if (groups := fit.sample.rows.declared_groups) is not None:
            own, levels = groups[fit.problem.rows], [each.levels for each in fit.problem.blocks]
            self.reaches_across_groups = not all(is_nested(each, own) for each in levels)
            # It then models the declared groups, and also effects that their jackknife would miss.
            if self.reaches_across_groups and any(is_nested(own, each) for each in levels):
                self.allows_for = frozenset(["group"])

    @cached_property
    def covariance(self) -> Floats:
        found = self._to_written.T @ self._fit.solution.sampling.covariance @ self._to_written
        is_infinite = self._fit.is_infinite
        return np.where(is_infinite | is_infinite[:, None], np.nan, found)

    @cached_property
    def each_df(self) -> Floats:
        found = self._fit.solution.sampling.satterthwaite(self._to_written.T)
        return np.where(self._fit.is_infinite, np.inf, found)

    def df_of_sums(self, contrasts: Floats) -> Floats:
        return self._fit.solution.sampling.satterthwaite(contrasts @ self._to_written.T)

    @property
    def least_variances(self) -> Floats:
        return self.covariance.diagonal()

    @cached_property
    def widened_errors(self) -> Uncertainty | None:
        if not (excesses := self._adequacy.excesses(self.covariance)):
            return None
        covariance, each_df = self.covariance + sum(e.covariance for e in excesses), self.each_df
        for each in excesses:
            share = np.where(each.estimates, 1, each.covariance.diagonal() / covariance.diagonal())
            each_df = np.fmin(each_df, each.df / share.clip(min=1e-9) ** 2)
        description = (
            "the model's own standard errors, widened to the sandwich over "
            f"{listed([f'`{each.label}`' for each in excesses])} where the groups disagree more "
            "than it allows (`with se = classical` gives R's)"
        )
        return Uncertainty(covariance, float(each_df.min()), description, each_df=each_df)

    @cached_property
    def influence(self) -> Floats | None:
        """Rows share their groups' effects, so only sums over declared groups or times count."""
        fit, solution = self._fit, self._fit.solution
        if fit.sample.rows.declared_groups is None and fit.sample.rows.times is None:
            return None
        residuals = fit.scores + solution.information * solution.random_part
        return solution.adjusted_columns(fit.to_estimates) * residuals[:, None]

    @property
    def score_residuals(self) -> Floats:
        return self._fit.scores[:, None]

    def predict(self, rows: NewRows, estimates: Floats) -> Prediction:
        steps = np.linalg.solve(self._to_written.T, estimates - self.estimates)
        slopes = self._fit.fixed.slopes[0] + self._fit.problem.to_columns @ steps
        return self._fit.predict_with(slopes, rows)

    def gradients(self, rows: NewRows) -> list[Gradient] | None:
        fit = self._fit
        if fit.target.transform or fit.target.family.link.is_power:
            return None
        x, rates = fit.rates(rows)
        return [Gradient(x, rates[:, None])]

    @property
    def from_gradients(self) -> Floats:
        return np.asarray(np.linalg.solve(self._to_written, self._fit.problem.to_columns.T)).T

    @cached_property
    def _errors(self) -> PredictionErrors:
        return PredictionErrors(self._fit)

    def group_variances(self, rows: NewRows) -> GroupVariances:
        return self._errors.variances(rows)
