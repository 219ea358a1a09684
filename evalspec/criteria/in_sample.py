"""Criteria that need only the fit to all the rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalspec.criteria.criterion import Assessment, Criterion, mean_losses, tested_in, variance_of
from evalspec.design.encoding import Design
from evalspec.design.terms import union
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit, Likelihood
from evalspec.metrics import Tested
from evalspec.resampling.samples import Sample


def likelihood_criteria(fitted: Fit) -> dict[str, float]:
    if (fit := fitted.likelihood) is None:
        return {}
    value = np.nan if fit.is_perfect or fitted.separated else fit.log_likelihood
    aic, bic = (-2 * value + penalty(fit) for penalty in (aic_penalty, bic_penalty))
    return {"aic": aic, "bic": bic, "log_likelihood": value}


def aic_penalty(fit: Likelihood) -> float:
    return 2 * fit.parameters


def bic_penalty(fit: Likelihood) -> float:
    return fit.parameters * float(np.log(fit.n))


def aicc_penalty(fit: Likelihood) -> float:
    counted = fit.parameters + fit.has_dispersion
    return 2 * counted * fit.n / (fit.n - counted - 1) if fit.n > counted + 1 else np.nan


@dataclass(frozen=True, kw_only=True, eq=False)
class InSample(Criterion):
    def assess(self, whole: list[Assessment], gathered: Any, sample: Sample) -> list[Assessment]:
        return whole


@dataclass(frozen=True, kw_only=True, eq=False)
class Information(InSample):
    """−2 log L, or RSS over a known variance, plus a penalty."""

    penalty: Callable[[Likelihood], float]
    sigma2: float | None = None

    def on_all_rows(self, fitted: Fit) -> list[Assessment]:
        if (fit := fitted.likelihood) is None:
            return [Assessment(np.nan)]
        if self.sigma2 is not None:
            return [Assessment(fit.deviance / self.sigma2 + self.penalty(fit))]
        if fitted.separated or fit.is_perfect:
            return [Assessment(np.nan, is_unbeatable=fit.is_perfect)]
        return [Assessment(-2 * fit.log_likelihood + self.penalty(fit))]


@dataclass(frozen=True, kw_only=True, eq=False)
class MallowsCp(InSample):
    designs: tuple[Design, ...]  # The variance comes from all their columns together.
    engine: str

    def on_all_rows(self, fitted: Fit) -> list[Assessment]:
        fit, sample = fitted.likelihood, fitted.sample
        if fit is None:
            return [Assessment(np.nan)]
        full = sample.cache.get(self, lambda: self._largest_fit(fitted.target, sample))
        if full.is_perfect:
            return [Assessment(np.nan, is_unbeatable=fit.is_perfect)]
        variance = full.deviance / (full.n - full.parameters)
        return [Assessment(fit.deviance / variance - fit.n + 2 * fit.parameters)]

    def _largest_fit(self, target: AnyTarget, sample: Sample) -> Likelihood:
        try:
            return self._joint_fit(self.designs, target, sample)
        except FitError:  # A candidate that cannot be fitted must not take the others with it.
            usable = [design for design in self.designs if self._can_fit(design, target, sample)]
        try:
            return self._joint_fit(usable or self.designs, target, sample)
        except FitError as error:
            raise FitError(f"it needs a fit of all the candidates' terms, and {error}") from None

    def _can_fit(self, design: Design, target: AnyTarget, sample: Sample) -> bool:
        with suppress(FitError):
            return bool(self._joint_fit([design], target, sample))
        return False

    def _joint_fit(
        self, designs: Sequence[Design], target: AnyTarget, sample: Sample
    ) -> Likelihood:
        terms = union([design.terms for design in designs])
        joint = replace(designs[0], terms=terms, intercept=any(each.intercept for each in designs))
        return target.family.learner(joint, target, self.engine).fit(sample).likelihood


@dataclass(frozen=True, kw_only=True, eq=False)
class AdjustedR2(InSample):
    def on_all_rows(self, fitted: Fit) -> list[Assessment]:
        fit = fitted.likelihood
        return [Assessment(fit.r2(adjusted=True) if fit else np.nan)]


@dataclass(frozen=True, kw_only=True, eq=False)
class Training(InSample):
    def on_all_rows(self, fitted: Fit) -> list[Assessment]:
        rows = own_rows(fitted)
        variance = variance_of(rows.observed, rows.weights)
        return [
            Assessment(float(metric.finish(loss, variance)))
            for metric, loss in zip(self.metrics, mean_losses(self.metrics, rows), strict=True)
        ]


def own_rows(fitted: Fit) -> Tested:
    sample = fitted.sample
    return tested_in(sample, fitted.target, sample, fitted.predict_at(sample.positions))
