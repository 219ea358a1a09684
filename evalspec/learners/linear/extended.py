"""A linear fit whose predictor has a further part, which is not among its matrix's columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.design.encoding import Design
from evalspec.learners.fit import Account
from evalspec.learners.inference import Inference, WorkingRegression
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.inference import has_shares, least_variances


@dataclass(frozen=True, eq=False, kw_only=True)
class ExtendedFit(LinearFit):
    whole_design: Design
    infinite: Bools  # Of the reported columns: the estimates that separation leaves without limit.

    @property
    def design(self) -> Design:
        return self.whole_design

    @property
    def _infinite(self) -> Bools:
        return self.infinite[None]

    def finished(self) -> LinearFit:
        return self

    def library_model(self, account: Account) -> Any:
        # It brings statsmodels, without which a worker process starts much sooner.
        from evalspec.learners.generic_results import GenericResults
        from evalspec.learners.reported import NamedResults

        has_estimates = np.isfinite(self.coefficients.values).any()
        return NamedResults(GenericResults(self, account)) if has_estimates else None


class ExtendedInference(Inference):
    """A subclass gives `working_regression`, and the `_to_estimates` of that."""

    _to_estimates: Floats

    def __init__(self, fit: ExtendedFit, is_infinite: Bools) -> None:
        self._extended, self.is_infinite = fit, is_infinite
        values, family = fit.coefficients.values, fit.target.family
        self.estimates = values[~np.isnan(values)]
        self.df = fit.sample.n - fit.parameters if family.has_dispersion else np.inf
        self.assumes_variance = has_shares(fit) or not family.has_classes

    @property
    def dispersion(self) -> float:
        return self._extended.dispersion

    @cached_property
    def covariance(self) -> Floats:
        to_finite = np.where(self.is_infinite, np.nan, self._to_estimates)
        return self.dispersion * to_finite.T @ to_finite

    @property
    def least_variances(self) -> Floats | None:
        return least_variances(self._extended, self.covariance)

    def _regression_on(self, basis: Floats, to_estimates: Floats) -> WorkingRegression:
        """`basis` is directions × rows, without the weights. It is changed in place."""
        fit = self._extended
        information = fit.target.family.expected_information(fit.own_linear[0], fit.theta)
        roots = np.sqrt(information * fit.sample.pick(fit.sample.weights))
        residuals = np.divide(fit.scores()[0], roots, out=np.zeros(len(roots)), where=roots > 0)
        basis *= roots
        return WorkingRegression(basis.T, residuals, to_estimates)
