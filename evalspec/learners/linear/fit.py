"""What a learner has learned: always a linear predictor, however its terms were picked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints, take_rows
from evalspec.design.matrix import Matrix
from evalspec.expressions.evaluate import Values
from evalspec.learners.transform import Transform
from evalspec.resampling.samples import RowSets, Sample
from evalspec.results.common import Trace
from evalspec.solvers.families import Family, gaussian_likelihood

_PERFECT = 1e-20


@dataclass(frozen=True, eq=False)
class Target:
    """The response and its family. Classes are numbered from 0."""

    family: Family
    y: Floats
    # What predictions are scored against. It differs from `y` where there is a `transform`.
    observed: Floats
    transform: Transform | None = None

    @cached_property
    def spread(self) -> float:
        return float(self.observed.std())

    def is_plain_in(self, sample: Sample) -> bool:
        """Whether least squares fits the very response that the sample is scored against."""
        return self.family.is_least_squares and not self.transform and sample.response is None

    def response(self, sample: Sample) -> Floats:
        return self.y if sample.response is None else sample.response


@dataclass(frozen=True)
class Likelihood:
    """A fit's account of its own sample."""

    log_likelihood: float
    parameters: float
    n: float
    deviance: float
    total_squares: float  # About the mean.
    raw_squares: float  # About zero.
    has_dispersion: bool
    is_perfect: bool

    def r2(self, centred: bool, adjusted: bool = False) -> float:
        """As in R, a model with no intercept is measured against zero, not against the mean."""
        unexplained = np.float64(self.deviance) / (
            self.total_squares if centred else self.raw_squares
        )
        if not adjusted:
            return float(1 - unexplained)
        freedom = self.n - self.parameters  # A penalised fit may leave none.
        return float(1 - unexplained * (self.n - centred) / freedom) if freedom > 0 else np.nan


@dataclass(frozen=True, eq=False)
class LinearFit:
    matrix: Matrix
    target: Target
    sample: Sample
    slopes: Floats  # Predictors × the matrix's columns; 0 for a column that is not in use.
    columns: Ints  # Those that are reported,
    kept: Ints  # and those of them that are not aliased.
    parameters: float
    theta: float | None = None
    separated: bool = False
    rss: float | None = None  # Where least squares knows it without a pass over the rows.
    # A procedure's findings: the labels of its terms in use, and the penalty, if it shrinks.
    selected: tuple[str, ...] | None = None
    penalty: float | None = None
    trace: Callable[[], Trace | None] = field(default=lambda: None, repr=False)

    def linear(self, rows: Ints | slice) -> Floats:
        """Predictors × rows."""
        return self._linear(self.matrix, rows)

    def predict(self, rows: Ints | slice) -> Floats:
        """The mean of `target.observed` for rows of the statement; rows × classes for many."""
        return self._mean(self.linear(rows))

    def predict_new(self, inputs: Values, n: int) -> Floats:
        return self._mean(self._linear(self.matrix.on(inputs, n), slice(None)))

    def _linear(self, matrix: Matrix, rows: Ints | slice) -> Floats:
        values = matrix.values[rows] if isinstance(rows, slice) else take_rows(matrix.values, rows)
        eta = self.slopes @ values.T
        return eta if matrix.offset is None else eta + matrix.offset[rows]

    def _mean(self, eta: Floats) -> Floats:
        family, transform = self.target.family, self.target.transform
        mean = family.mean(eta)
        if self.separated and family.has_classes:
            return self._without_absent_classes(mean)
        if transform is None:
            return mean
        present = self.sample.present
        residuals = self.target.response(self.sample)[present] - self.means
        return transform.smeared(mean, residuals, self.sample.weights[present])

    def _without_absent_classes(self, mean: Floats) -> Floats:
        seen = np.unique(self.target.y[self.sample.present])
        if mean.ndim == 1:
            return mean * 0 + seen[0] if len(seen) == 1 else mean
        mean = mean * np.isin(np.arange(mean.shape[1]), seen)
        return mean / mean.sum(axis=1, keepdims=True)

    @cached_property
    def means(self) -> Floats:
        """The fitted means of `target.y`, for the rows that are present in the sample."""
        return self.target.family.mean(self.linear(slice(None))[:, self.sample.present])

    @cached_property
    def deviance(self) -> float:
        if self.rss is not None:
            return self.rss
        losses = self.target.family.deviance(self._y, self.means, self.theta)
        return float(self.sample.pick(self.sample.weights) @ losses)

    @property
    def is_perfect(self) -> bool:
        return self.target.family.has_dispersion and self.deviance <= _PERFECT * self._squares[0]

    @cached_property
    def likelihood(self) -> Likelihood:
        family, sample, transform = self.target.family, self.sample, self.target.transform
        counts = sample.pick(sample.counts)
        if self.rss is not None:
            value = gaussian_likelihood(self.rss, sample.n, sample.log_weights)
        else:
            weights = sample.pick(sample.weights) / counts
            value = family.log_likelihood(self._y, self.means, counts, weights, self.theta)
        if transform:
            value += float(counts @ transform.log_jacobian(sample.pick(self.target.observed)))
        figures = float(value), self.parameters, sample.n, self.deviance, *self._squares
        return Likelihood(*figures, family.has_dispersion, self.is_perfect)

    @property
    def _y(self) -> Floats:
        return self.sample.pick(self.target.response(self.sample))

    @property
    def _squares(self) -> tuple[float, float]:
        """The response's sums of squares about its mean, and about zero."""
        key = "squares", self.target, *(f.key for f in self.matrix.encoding.design.offsets)
        return self.sample.cache.get(key, self._sum_squares)

    def _sum_squares(self) -> tuple[float, float]:
        family, y, weights = self.target.family, self._y, self.sample.pick(self.sample.weights)
        if family.is_least_squares and self.matrix.offset is not None:
            y = y - self.sample.pick(self.matrix.offset)
        centre = weights @ y / weights.sum()
        squares = weights @ (y - centre) ** 2
        if family.response == "positive":
            squares /= centre**2  # This deviance has no units.
        return float(squares), float(squares + weights.sum() * centre**2)

    @property
    def names(self) -> list[str]:
        return [self.matrix.encoding.names[column] for column in self.columns]

    def coefficients(self) -> Floats:
        """Predictors × reported columns, for the terms as written; NaN where one is aliased."""
        found = self.matrix.unscale(self.slopes)[:, self.columns]
        is_whole = len(self.kept) == len(self.columns)
        return found if is_whole else np.where(np.isin(self.columns, self.kept), found, np.nan)


def predictions(matrix: Matrix, target: Target, slopes: Floats, rows: RowSets) -> Floats:
    """The means that each of several fits to one matrix gives its own set of rows, end to end."""
    eta = _products(slopes, matrix.values, rows)
    return target.family.mean(eta if matrix.offset is None else eta + rows.pick(matrix.offset))


def _products(slopes: Floats, values: Floats, rows: RowSets) -> Floats:
    """Predictors × rows."""
    if len(rows.positions) * 4 > len(rows) * len(values):
        # The sets cover so much of the table that picking rows costs more than it saves.
        every = slopes.transpose(1, 0, 2) @ values.T
        if len(rows.positions) == every[0].size and rows.is_ascending:
            return every.reshape(len(every), -1)
        return every[:, rows.owners, rows.positions]
    picked = rows.pick(values).T
    if len(rows.positions) < 64 * len(rows):
        return np.einsum("imj,ji->mi", slopes[rows.owners], picked)
    return np.hstack([own @ picked[:, rows.part(index)] for index, own in enumerate(slopes)])
