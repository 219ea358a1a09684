"""A fitted linear predictor, however its terms were picked: its means and its likelihood."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, take_rows
from evalspec.design.changes import columns_touched
from evalspec.design.encoding import Design
from evalspec.design.levels import Levels
from evalspec.design.matrix import Matrix
from evalspec.factored import Factored
from evalspec.learners.fit import Coefficients, Fit, Likelihood
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.sparse_levels import (
    averaging_the_rest,
    needed_outcomes,
    sparse_levels,
)
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.resampling.samples import RowSets
from evalspec.solvers.distribution import gaussian_likelihood

_PERFECT = 1e-20  # Of the response's sum of squares. Less is rounding error.


@dataclass(frozen=True, eq=False)
class LinearPredictor(Fit):
    target: GlmTarget
    parameters: float
    matrix: Matrix
    slopes: Floats  # Predictors × the matrix's columns; 0 for a column that is not in use.
    columns: Ints  # Those that are reported,
    kept: Ints  # and those of them that are not aliased.
    theta: float | None = None
    rss: float | None = None  # Where least squares knows it without a pass over the rows.

    @property
    def design(self) -> Design:
        return self.matrix.encoding.design

    def linear(self, rows: Ints | slice) -> Floats:
        """Returns the linear predictors, as predictors × rows."""
        return _linear(self.slopes, self.predicting, rows)

    @cached_property
    def predicting(self) -> Matrix:
        """The matrix, but that an effect without limit has no part in an unseen level's."""
        if not self.separated:
            return self.matrix
        return averaging_the_rest(self.matrix, self.sparse_levels())

    def sparse_levels(self) -> Iterator[tuple[str, Levels, Bools]]:
        outcomes = needed_outcomes(self.y, self.target.family)
        return sparse_levels(self.matrix, self.columns, self.sample, outcomes)

    @property
    def own_linear(self) -> Floats:
        """The linear predictors of the rows that are present in the sample."""
        return self.linear(slice(None))[:, self.sample.present]

    def predict_at(self, positions: Ints) -> Prediction:
        return self.prediction(self._mean(self.linear(positions)), self.matrix.unseen[positions])

    def predict(self, rows: NewRows) -> Prediction:
        return self.predict_with(self.slopes, rows)

    @property
    def has_rates(self) -> bool:
        """Whether a prediction is just the inverse link, whose slope has a formula."""
        return not (self.target.transform or self.separated)

    def rates(self, linear: Floats, offset: Floats | None = None) -> Floats:
        """How fast each mean moves with its one linear predictor."""
        family, linear = self.target.family, linear if offset is None else linear + offset
        return family.link.slope(linear, family.mean(linear[None]))

    def columns_rebuilt(self, changed: frozenset[str]) -> int | None:
        return columns_touched(changed, self.matrix) if self.has_rates else None

    def predict_with(self, slopes: Floats, rows: NewRows) -> Prediction:
        matrix = rows.columns_of(self.predicting)
        eta = (matrix.values @ slopes.T).T
        return self.prediction(
            self._mean(eta if matrix.offset is None else eta + matrix.offset), matrix.unseen
        )

    def prediction(self, means: Floats, unseen: Bools) -> Prediction:
        theta = None if self.theta is None else np.full(len(means), self.theta)
        return Prediction(means, unseen, theta=theta)

    def _mean(self, eta: Floats) -> Floats:
        family, transform = self.target.family, self.target.transform
        mean = family.mean(eta)
        if self.separated and family.has_classes:
            return self._without_absent_classes(mean)
        if transform is None:
            return mean
        return transform.smeared(mean, self.y - self.means, self.sample.pick(self.sample.weights))

    def _without_absent_classes(self, mean: Floats) -> Floats:
        seen = np.unique(self.target.y[self.sample.present])
        if mean.ndim == 1:
            return mean * 0 + seen[0] if len(seen) == 1 else mean
        mean = mean * np.isin(np.arange(mean.shape[1]), seen)
        return mean / mean.sum(axis=1, keepdims=True)

    @cached_property
    def means(self) -> Floats:
        """The fitted means of `target.y`, for the rows that are present in the sample."""
        return self.target.family.mean(self.own_linear)

    def scores(self) -> Floats:
        """Returns each present row's weighted score with respect to each linear predictor."""
        by_row = self.target.family.derivatives(self.y, self.own_linear, self.theta, False)[0]
        return by_row * self.sample.pick(self.sample.weights)

    @cached_property
    def deviance(self) -> float:
        if self.rss is not None:
            return self.rss
        losses = self.target.family.deviance(self.y, self.means, self.theta)
        return float(self.sample.pick(self.sample.weights) @ losses)

    @property
    def is_perfect(self) -> bool:
        return self.target.family.has_dispersion and self.deviance <= _PERFECT * self._squares

    @cached_property
    def likelihood(self) -> Likelihood:
        family, sample, transform = self.target.family, self.sample, self.target.transform
        counts = sample.pick(sample.counts)
        if self.rss is not None:
            value = gaussian_likelihood(self.rss, sample.n, sample.log_weights)
        else:
            weights = sample.pick(sample.weights) / counts
            value = family.log_likelihood(self.y, self.means, counts, weights, self.theta)
        if transform:
            value += float(counts @ transform.log_jacobian(sample.pick(self.target.observed)))
        counted = self.parameters, sample.n, family.has_dispersion
        return Likelihood(float(value), *counted, self.is_perfect, self.deviance, self._squares)

    @cached_property
    def log_densities(self) -> Floats:
        """By the extended quasi-likelihood (Nelder and Pregibon, 1987), less a constant."""
        family, sample, transform = self.target.family, self.sample, self.target.transform
        weights, y = sample.pick(sample.weights), self.y
        densities = weights * family.deviance(y, self.means, self.theta) / -2
        if family.has_dispersion:
            densities *= sample.n / self.deviance
        if not (family.has_classes or family.is_least_squares):
            # Their sixth keeps the variance of a count of 0 positive.
            spread = np.log(family.variance(y + (family.response == "count") / 6, self.theta)) / 2
            densities -= spread * weights if family.weights_are_counts else spread
        if transform:
            densities += transform.log_jacobian(sample.pick(self.target.observed))
        return densities

    @property
    def y(self) -> Floats:
        """The response on the rows that are present in the sample."""
        return self.sample.pick(self.target.response(self.sample))

    @property
    def _squares(self) -> float:
        """The response's sum of squares about its mean."""
        key = "squares", self.target, *(f.key for f in self.matrix.encoding.design.offsets)
        return self.sample.cache.get(key, self._sum_squares)

    def _sum_squares(self) -> float:
        family, y, weights = self.target.family, self.y, self.sample.pick(self.sample.weights)
        if family.is_least_squares and self.matrix.offset is not None:
            y = y - self.sample.pick(self.matrix.offset)
        centre = weights @ y / weights.sum()
        squares = weights @ (y - centre) ** 2
        if family.has_dispersion:  # In the units of the deviance.
            squares /= family.variance(np.array(centre), self.theta)
        return float(squares)

    @cached_property
    def coefficients(self) -> Coefficients:
        """The coefficients. Many classes have a set for each class against the first."""
        encoding = self.matrix.encoding
        terms = [*(term.label for term in encoding.design.terms), None]
        names = [encoding.names[column] for column in self.columns]
        owners = [terms[encoding.term_of_column[column]] for column in self.columns]
        if len(self.slopes) > 1:
            names = [f"{level}: {name}" for level in self.target.classes[1:] for name in names]
        return Coefficients(names, self.as_written().ravel(), owners * len(self.slopes))

    def as_written(self) -> Floats:
        """Returns each predictor's coefficients of the terms as written, NaN where aliased."""
        coefficients = self.matrix.unscale(self.slopes)[:, self.columns]
        is_whole = len(self.kept) == len(self.columns)
        return (
            coefficients
            if is_whole
            else np.where(np.isin(self.columns, self.kept), coefficients, np.nan)
        )


def _linear(slopes: Floats, matrix: Matrix, rows: Ints | slice) -> Floats:
    if isinstance(rows, slice):
        eta = slopes @ matrix.values[rows].T
    elif 2 * len(rows) > len(matrix.values):  # Picking so many costs more than it saves.
        eta = (slopes @ matrix.values.T).take(rows, axis=1)
    else:
        eta = slopes @ take_rows(matrix.values, rows).T
    return eta if matrix.offset is None else eta + matrix.offset[rows]


def predictions(matrix: Matrix, target: GlmTarget, slopes: Floats, rows: RowSets) -> Floats:
    """The means that each of several fits to one matrix gives its own set of rows, end to end."""
    eta = _products(slopes, matrix.values, rows)
    if matrix.offset is not None:
        eta += rows.pick(matrix.offset)
    return target.family.mean(eta)


def _products(slopes: Floats, values: Floats, rows: RowSets) -> Floats:
    """Returns each fit's linear predictors on its set of rows, as predictors × rows."""
    if isinstance(values, Factored):
        return np.hstack([each @ values[rows[index]].T for index, each in enumerate(slopes)])
    if len(rows.positions) * 4 > len(rows) * len(values):
        # The sets cover so much of the table that picking rows costs more than it saves.
        every = slopes.transpose(1, 0, 2) @ values.T
        if len(rows.positions) == every[0].size and rows.is_ascending:
            return every.reshape(len(every), -1)
        return every[:, rows.owners, rows.positions]
    picked = rows.pick(values).T
    if len(rows.positions) < 64 * len(rows):
        return np.einsum("imj,ji->mi", slopes[rows.owners], picked)
    # Nested candidates share a matrix, and most have no use for its last columns.
    used = 1 + np.flatnonzero(slopes.any(axis=(0, 1))).max(initial=0)
    eta = np.empty((slopes.shape[1], len(rows.positions)))
    for index, each in enumerate(slopes):
        np.matmul(each[:, :used], picked[:used, rows.part(index)], out=eta[:, rows.part(index)])
    return eta
