"""Samples that can learn from one matrix, and their moments in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.levels import Levels
from evalspec.design.matrix import Matrix
from evalspec.factored import Factored, beside, selected
from evalspec.learners.linear.glm import GlmTarget
from evalspec.resampling.cache import Cache
from evalspec.resampling.samples import Sample, Samples
from evalspec.solvers.gram import Grams, weighted_gram
from evalspec.solvers.paths import STEPS, is_wide

_CELLS = 2**21  # Of the Gram matrices that are held at once.
_PATH_CELLS = 2**23  # Of the penalty paths that are held at once.
# Where a sample has less than this share of a column's variance, the rows outside it dominate the
# shared matrix, and would show in its rounding errors.
_LEAST_VARIANCE = 1e-4
_CONSTANT = 1e-12  # A smaller variance is the rounding error of a constant column.


class Regression:
    """A matrix and the response, on the rows of the sample that the matrix was learned from.

    A Gaussian response is held as `centre` + `unit` · `y`, less any offset.
    """

    def __init__(self, matrix: Matrix, target: GlmTarget) -> None:
        sample, present = matrix.sample, matrix.sample.present
        self.matrix, self.target = matrix, target
        self.values = matrix.training
        self.offset = None if matrix.offset is None else matrix.offset[present]
        self.owners = matrix.encoding.term_of_column
        self.y, self.centre, self.unit = target.response(sample)[present], 0.0, 1.0
        if target.family.is_least_squares:
            shares = sample.weights[present] / sample.weights.sum()
            y = self.standardised(self.y)
            self.centre = float(shares @ y) * matrix.encoding.design.intercept
            self.unit = float(np.sqrt(shares @ (y - self.centre) ** 2)) or 1.0
            self.y = self.standardised(self.y)
        self.nbytes = 3 * self.values.nbytes

    def standardised(self, y: Floats) -> Floats:
        return ((y if self.offset is None else y - self.offset) - self.centre) / self.unit

    def columns(self, members: Bools) -> Bools:
        """The columns of some terms, along the last axis, with the intercept."""
        always = np.ones((*members.shape[:-1], 1), dtype=bool)
        return np.concatenate([members, always], axis=-1)[..., self.owners]

    @cached_property
    def grams(self) -> Grams:
        return Grams(self.values, self.y)

    @cached_property
    def squares(self) -> Floats:
        return self.values**2

    @cached_property
    def references(self) -> Floats:
        """An indicator of each category's reference level, which has no column of its own."""
        encoding = self.matrix.encoding
        marks = [
            coder.codes(encoding.column(factor, len(self.y))) == 0
            for factor, coder in zip(encoding.design.factors, encoding.coders, strict=True)
            if isinstance(coder, Levels)
        ]
        return np.array(marks, dtype=float).reshape(len(marks), len(self.y)).T


def regression_for(matrix: Matrix, target: GlmTarget) -> Regression:
    key = "regression", matrix.encoding.design.key, type(matrix), target
    return matrix.sample.cache.get(key, lambda: Regression(matrix, target))


@dataclass(frozen=True, eq=False)
class Cohort:
    """The samples at `places` of a batch. Arrays have a row for each of them."""

    regression: Regression
    samples: Samples
    places: Ints
    has_grams: bool  # Whether the Gram matrices of all columns are worth having.
    cache: Cache = field(default_factory=Cache, repr=False)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> Sample:
        return self.samples[int(self.places[index])]

    @cached_property
    def sizes(self) -> Floats:
        return self.samples.sizes[self.places]

    @cached_property
    def shares(self) -> Floats:
        """The weights of the regression's rows, summing to 1."""
        weights = self.samples.weights[self.places][:, self.regression.matrix.sample.present]
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def y(self) -> Floats:
        """The regression's response; or, where the samples have their own, a row for each."""
        samples, regression = self.samples, self.regression
        if samples.responses is not None:
            return regression.standardised(samples.responses[self.places])
        if samples.base.response is None or samples.base is regression.matrix.sample:
            return regression.y
        return regression.standardised(regression.target.response(samples.base))

    def moments(self, columns: Ints) -> Floats:
        """Mean cross-products of some columns and, last, the response."""
        if self.has_grams:
            if len(columns) == self.regression.values.shape[1]:
                return self._grams
            wanted: Ints = np.r_[columns, -1]
            return self._grams.take(wanted, axis=1).take(wanted, axis=2)
        values = selected(self.regression.values, columns)
        responses = np.broadcast_to(self.y, self.shares.shape)
        pairs = zip(responses, self.shares, strict=True)
        return np.stack([weighted_gram(beside([values, y[:, None]]), own) for y, own in pairs])

    @cached_property
    def _grams(self) -> Floats:
        regression, samples = self.regression, self.samples
        if not self._is_on_all_rows:
            return regression.grams.weighted(self.shares)
        grams = regression.grams.of(samples)[self.places]
        grams /= grams[:, :1, :1].copy()
        if self.y is not regression.y:
            weighted = self.shares * self.y
            grams[:, -1, :-1] = grams[:, :-1, -1] = weighted @ regression.values
            grams[:, -1, -1] = (weighted * self.y).sum(axis=1)
        return grams

    def squared_errors(self, slopes: Floats) -> Floats | None:
        """The weighted sums on the rows that each fold lacks, of slopes as folds × fits × columns.

        None where the moments cannot give them.
        """
        regression, samples = self.regression, self.samples
        if not (self.has_grams and self._is_on_all_rows and self.y is regression.y):
            return None
        lacking = regression.grams.total(samples.base) - regression.grams.of(samples)[self.places]
        errors = np.insert(slopes, slopes.shape[2], -regression.unit, axis=2)
        errors[..., 0] -= regression.centre
        return np.einsum("bsi,bsi->bs", errors @ lacking, errors).clip(min=0)

    @property
    def _is_on_all_rows(self) -> bool:
        matrix = self.regression.matrix
        return matrix.sample.parent is None and matrix.encoding.design.intercept

    @cached_property
    def means(self) -> Floats:
        if self.has_grams and self.regression.matrix.encoding.design.intercept:
            return self._grams[:, 0, :-1]
        return self.shares @ self.regression.values

    @cached_property
    def variances(self) -> Floats:
        """Each column's variance, with the divisor n. It is exactly 0 for a constant column."""
        if self.has_grams:
            squares = np.einsum("bii->bi", self._grams)[:, :-1]
        elif isinstance(values := self.regression.values, Factored):
            squares = np.array([weighted_gram(values, each).diagonal() for each in self.shares])
        else:
            squares = self.shares @ self.regression.squares
        variances = squares - self.means**2
        return np.where(variances > _CONSTANT, variances, 0)

    def regular(self) -> "Cohort":
        """The samples for which a matrix of their own would make no difference."""
        regression = self.regression
        varies = np.isfinite(regression.matrix.scales) & (regression.owners >= 0)
        fine = (self.variances[:, varies] > _LEAST_VARIANCE).all(axis=1)
        if regression.references.size:
            fine &= (self.samples.counts[self.places] @ regression.references > 0).all(axis=1)
        if self.has_grams:
            fine &= self._grams[:, -1, -1] - self._grams[:, 0, -1] ** 2 > _LEAST_VARIANCE
        elif regression.target.family.is_least_squares:
            weighted = self.shares * self.y
            fine &= (weighted * self.y).sum(axis=1) - weighted.sum(axis=1) ** 2 > _LEAST_VARIANCE
        return self if fine.all() else self.only(np.flatnonzero(fine))

    def only(self, which: Ints | list[int]) -> "Cohort":
        return replace(self, places=self.places[which], cache=Cache())


def alone(regression: Regression, screened: bool) -> Cohort:
    """The sample that the regression was made from."""
    return Cohort(
        regression, regression.matrix.sample.alone, np.arange(1), _wants_grams(regression, screened)
    )


def sharing(
    regression: Regression, samples: Samples, screened: bool, shrinks: bool
) -> Iterator[tuple[int, Cohort]]:
    """The samples that can use a regression of all rows, in parts, each with its place."""
    rows, width = regression.values.shape
    has_grams = _wants_grams(regression, screened)
    step = max(1, _CELLS // width**2)
    if is_wide(rows, width):  # Only a path of penalties can share its passes over so many columns.
        is_shared = shrinks and not screened and samples.responses is None
        step = max(1, _PATH_CELLS // max(STEPS * width, 8 * rows**2)) if is_shared else 1
    for start in range(0, len(samples), step):
        part = samples if step >= len(samples) else _between(samples, start, start + step)
        if len(cohort := Cohort(regression, part, np.arange(len(part)), has_grams).regular()):
            yield start, cohort


def _wants_grams(regression: Regression, screened: bool) -> bool:
    rows, width = regression.values.shape
    return regression.target.family.is_least_squares and not is_wide(0 if screened else rows, width)


def _between(samples: Samples, start: int, stop: int) -> Samples:
    return Samples(
        samples.base,
        samples.removed and samples.removed.between(start, stop),
        None if samples.drawn is None else samples.drawn[start:stop],
        None if samples.responses is None else samples.responses[start:stop],
    )
