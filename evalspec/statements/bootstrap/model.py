"""A model as the subject of a bootstrap: its coefficients, its R² and the terms that it picks."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import FitError
from evalspec.learners.learner import Fits, Learner
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.linearised import Linearised, refit_size
from evalspec.learners.linear.model import Model
from evalspec.learners.linear.moments import Moments
from evalspec.learners.linear.replicates import coefficient_draws
from evalspec.learners.linear.space import space_for
from evalspec.resampling.batches import Batch, Perturbed
from evalspec.resampling.samples import Samples
from evalspec.resampling.units import Units
from evalspec.solvers.gram import LEAST_EIGENVALUE
from evalspec.statements.bootstrap.subject import Subject

_MOST_SERIES = 20
_FEWEST_FOR_ONE_STEP = 500  # Rows. With fewer, one Newton step is not near enough to a refit.


class ModelStatistics(Subject):
    """`wanted` are some of `coef`, `r2` and `selection`; `fitted` is the fit to all rows."""

    def __init__(
        self, learner: Learner, fitted: LinearFit, wanted: tuple[str, ...], units: Units
    ) -> None:
        self.learner, self.fitted, self.wanted, self.units = learner, fitted, wanted, units
        self.linearised: Linearised | None = None
        self.moments: Moments | None = None
        # Whatever separates all the rows separates any sample of them.
        self.is_hopeless = isinstance(learner, Model) and fitted.separated
        if isinstance(learner, Model) and len(fitted.kept) and not fitted.separated:
            self.linearised = Linearised(space_for(learner.design, fitted.sample), fitted)
            is_direct = learner.engine == "auto" and learner.design.is_shared
            if is_direct and fitted.target.family.is_least_squares:
                self.moments = Moments(self.linearised, units)
        self.is_quick = self.is_hopeless or bool(self.moments and self.moments.is_quick)
        self.shares_work = (
            learner.is_batched if isinstance(learner, Model) else learner.is_quick(units.rows)
        )
        own = {"coef": fitted.coefficients().ravel(), "selection": np.array(self._picked(fitted))}
        if "r2" in wanted:
            own["r2"] = np.array([_explained(fitted, self._null_fits(fitted.sample.alone), 0)])
        self.estimates = np.concatenate([own[each] for each in wanted])

    def replicate(self, batch: Batch) -> Floats:
        values = np.full((len(batch), len(self.estimates)), np.nan)
        pending = np.arange(0 if self.is_hopeless else len(batch))
        if self.moments and isinstance(batch, Perturbed):
            if self.wanted == ("coef",):
                return self.moments.perturbed(batch.errors)
        elif self.moments:
            coefficients, squares, regular = self.moments.solve(batch)
            found = {"coef": coefficients}
            if "r2" in self.wanted:
                found["r2"] = 1 - squares / self.moments.total_squares(batch)
            values = np.column_stack([found[each] for each in self.wanted])
            pending = np.flatnonzero(~regular)
        step = refit_size(self.units.rows)
        for some in (pending[start : start + step] for start in range(0, len(pending), step)):
            samples = self._samples(batch[some])
            values[some] = self._refitted(samples)
            samples.cache.clear()
        return values

    def _samples(self, batch: Batch) -> Samples:
        if isinstance(batch, Perturbed):
            return Samples(self.fitted.sample, responses=self._responses(batch))
        return batch.samples(self.fitted.sample)

    def _responses(self, batch: Perturbed) -> Floats:
        return self.fitted.means + batch.errors / np.sqrt(self.fitted.sample.weights)

    def _refitted(self, samples: Samples) -> Floats:
        fits, found = self.learner.fit_many(samples), {}
        if "coef" in self.wanted:
            found["coef"] = coefficient_draws(fits, self.fitted)
        if "r2" in self.wanted:
            found["r2"], null = np.full(len(samples), np.nan), self._null_fits(samples)
            for index, fitted in _sound(fits):
                found["r2"][index] = _explained(fitted, null, index)
        if "selection" in self.wanted:
            found["selection"] = np.full((len(samples), len(self.learner.choices)), np.nan)
            for index, fitted in _sound(fits):
                found["selection"][index] = self._picked(fitted)
        return np.column_stack([found[each] for each in self.wanted])

    def _picked(self, fitted: LinearFit) -> list[float]:
        selected = set(fitted.selected or ())
        return [float(term in selected) for term in self.learner.choices]

    def _null_fits(self, samples: Samples) -> Fits | None:
        """Those of the intercept and the offsets alone, where R² needs them to be fitted."""
        target, offset = self.fitted.target, self.fitted.matrix.offset
        if target.family.is_least_squares or offset is None:
            return None
        design = replace(self.fitted.matrix.encoding.design, terms=(), intercept=True, frozen=None)
        return Model(design, target).fit_many(samples)

    def residuals(self) -> Floats:
        """Scaled to have the variance of the errors, for a weight of 1."""
        fitted, n = self.fitted, self.units.rows
        leverages = self.linearised.leverages if self.linearised else fitted.parameters / n
        residuals = (fitted.target.y - fitted.means) * np.sqrt(fitted.sample.weights)
        return np.where(1 - leverages > LEAST_EIGENVALUE, residuals / np.sqrt(1 - leverages), 0)

    def standard_errors(self, batch: Batch, values: Floats) -> Floats:
        if self.linearised is None:
            return np.full(values.shape, np.nan)
        responses = self._responses(batch) if isinstance(batch, Perturbed) else None
        return self.linearised.standard_errors(batch, values, responses)

    def series(self) -> Iterator[Floats]:
        fitted, family = self.fitted, self.fitted.target.family
        scores = family.derivatives(fitted.target.y, fitted.linear(slice(None)), fitted.theta)[0]
        if not (fitted.is_perfect or fitted.separated):
            for score in scores * fitted.sample.weights:
                columns = fitted.kept[: _MOST_SERIES // len(scores) + 1]
                yield from (score * fitted.matrix.values[:, column] for column in columns)

    def jackknife(self, pieces: Units) -> Floats | None:
        family, rows = self.fitted.target.family, self.units.rows
        is_near = family.is_least_squares or rows >= _FEWEST_FOR_ONE_STEP
        suits = self.wanted == ("coef",) and family.predictors == 1 and self.units.count == rows
        if self.linearised is None or not (is_near and suits):
            return None
        of_row = pieces.of(self.units.of(np.arange(rows)))
        return self.linearised.without(Units.labelled(of_row))


def _sound(fits: Fits) -> Iterator[tuple[int, LinearFit]]:
    """The fits that neither failed nor were separated."""
    for index in range(len(fits)):
        with suppress(FitError):
            if not fits[index].separated:
                yield index, fits[index]


def _explained(fitted: LinearFit, null: Fits | None, index: int) -> float:
    """R², or the share of the null model's deviance that the fit explains."""
    sample, family = fitted.sample, fitted.target.family
    if family.is_least_squares:
        found = fitted.likelihood.r2(fitted.matrix.encoding.design.intercept)
        return found if np.isfinite(found) else np.nan
    y, weights = fitted.target.y[sample.present], sample.weights[sample.present]
    with suppress(FitError):
        if null is not None:
            plain = null[index].means
        elif family.predictors > 1:
            shares = np.bincount(y.astype(np.intp), weights, family.predictors + 1) / weights.sum()
            plain = np.broadcast_to(shares, fitted.means.shape)
        else:
            plain = np.full(len(y), weights @ y / weights.sum())
        left, total = (weights @ family.deviance(y, m, fitted.theta) for m in (fitted.means, plain))
        return float(1 - left / total) if total > 0 else np.nan
    return np.nan
