"""A model as the subject of a bootstrap: its coefficients, its R² and the terms that it picks."""

from collections.abc import Iterator

import numpy as np

from evalspec.arrays import Floats, blocks
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.resampling.batches import Batch, Perturbed
from evalspec.resampling.samples import Samples, refit_size
from evalspec.resampling.units import Units
from evalspec.statements.bootstrap.subject import Subject

_LEAST_SLACK = 1e-6  # A row whose leverage is nearer to 1 has no residual but rounding error.


class ModelStatistics(Subject):
    """`wanted` are some of `coef`, `r2` and `selection`; `fit` is the fit to all rows."""

    def __init__(self, learner: Learner, fit: Fit, wanted: tuple[str, ...], units: Units) -> None:
        self.learner, self.fit, self.wanted, self.units = learner, fit, wanted, units
        self.shortcuts = learner.shortcuts(fit, units)
        # Whatever separates all the rows separates any sample of them, unless terms can change.
        self.is_hopeless = fit.separated and fit.selected is None and not fit.inference
        self.is_quick = self.is_hopeless or self.shortcuts.is_quick
        self.shares_work = learner.shares_work(units.rows) or self.shortcuts.shares_work
        self.is_light = self.shortcuts.is_light
        statistics = {name: self._statistic(name, fit) for name in wanted}
        self._widths = {name: len(values) for name, values in statistics.items()}
        self.estimates = np.concatenate(list(statistics.values()))

    def _statistic(self, name: str, fit: Fit) -> Floats:
        if name == "coef":
            assert fit.coefficients is not None
            return fit.coefficients.values
        if name == "r2":
            return np.array([fit.explained()])
        selected = set(fit.selected or ())
        return np.array([term in selected for term in self.learner.choices], dtype=float)

    def replicate(self, batch: Batch) -> Floats:
        values = np.full((len(batch), len(self.estimates)), np.nan)
        holds = np.full(len(batch), self.is_hopeless)
        values, holds = self.shortcuts.solve(batch, self.wanted) or (values, holds)
        pending = np.flatnonzero(~holds)
        for some in blocks(len(pending), refit_size(self.units.rows)):
            samples = self._samples(batch[pending[some]])
            values[pending[some]] = self._refitted(samples)
            samples.cache.clear()
        return values

    def _samples(self, batch: Batch) -> Samples:
        if isinstance(batch, Perturbed):
            return Samples(self.fit.sample, responses=self._responses(batch))
        return batch.samples(self.fit.sample)

    def _responses(self, batch: Perturbed) -> Floats:
        if batch.responses is not None:
            return batch.responses
        return self._means + batch.errors / np.sqrt(self.fit.sample.weights)

    def simulate(self, count: int, rng: np.random.Generator) -> Perturbed:
        responses = np.array([self.fit.simulate(rng) for _ in range(count)])
        errors = (responses - self._means) * np.sqrt(self.fit.sample.weights)
        return Perturbed(self.units, errors, responses)

    @property
    def _means(self) -> Floats:
        sample = self.fit.sample
        return sample.cache.get(self, lambda: self.fit.predict_at(sample.positions).centre)

    def _refitted(self, samples: Samples) -> Floats:
        fits, columns = self.learner.fit_many(samples), []
        for name, width in self._widths.items():
            if name == "coef":
                columns.append(fits.coefficients(self.fit))
                continue
            columns.append(np.full((len(samples), width), np.nan))
            for index, fit in fits.sound():
                columns[-1][index] = self._statistic(name, fit)
        return np.hstack(columns)

    def residuals(self) -> Floats:
        """Returns the residuals, scaled to have the variance of an error whose weight is 1."""
        fit, leverages = self.fit, self.shortcuts.leverages
        slack = 1 - ((fit.parameters or 0) / self.units.rows if leverages is None else leverages)
        residuals = (fit.target.y - self._means) * np.sqrt(fit.sample.weights)
        return np.where(slack > _LEAST_SLACK, residuals / np.sqrt(slack), 0)

    def standard_errors(self, batch: Batch, values: Floats) -> Floats:
        responses = self._responses(batch) if isinstance(batch, Perturbed) else None
        return self.shortcuts.standard_errors(batch, values, responses)

    def series(self) -> Iterator[Floats]:
        return self.fit.score_series()

    def jackknife(self, pieces: Units) -> Floats | None:
        return self.shortcuts.without(pieces) if self.wanted == ("coef",) else None
