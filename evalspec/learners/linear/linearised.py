"""What follows from a plain model's being linear, or nearly so, in each row's score."""

from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, blocks
from evalspec.factored import built, row_forms, summed
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.space import Space
from evalspec.resampling.batches import Batch
from evalspec.resampling.samples import refit_size
from evalspec.resampling.units import Units
from evalspec.solvers.gram import LEAST_EIGENVALUE
from evalspec.solvers.newton import Solution

_CACHED_BYTES = 2**20


class Linearised:
    """A fit on all rows, in the orthonormal basis `q` of its space."""

    def __init__(self, space: Space, fitted: LinearPredictor) -> None:
        self.fitted, self.family = fitted, fitted.target.family
        self.newton = space.newton(fitted.target)
        self.q, self.weights = self.newton.q, fitted.sample.weights
        linear = fitted.slopes @ space.matrix.values.T
        self.coordinates = (linear * self.weights) @ self.q  # Predictors × rank.
        self.estimates = fitted.coefficients.values
        self.is_known = ~np.isnan(self.estimates)
        # Takes a change of coordinates to the change in the coefficients that are not aliased.
        unscaled = space.matrix.unscale(space.basis.to_columns.T)[:, fitted.columns]
        each_predictor = np.kron(np.eye(self.family.predictors), unscaled)
        self.to_reported: Floats = each_predictor[:, self.is_known].astype(float, copy=False)

    def moved(self, steps: Floats) -> Floats:
        """The reported coefficients, after each of `steps` from the fit's coordinates."""
        moved = np.tile(self.estimates, (len(steps), 1))
        moved[:, self.is_known] += steps @ self.to_reported
        return moved

    @cached_property
    def _one_row(self) -> tuple[Floats, Floats, Floats]:
        """Each row's score and leverage, and the inverse information. For one predictor only."""
        eta = self.fitted.linear(slice(None))[0]
        score, information = self.family.derivatives(self.newton.y, eta, self.fitted.theta)
        information = information * self.weights
        inverse = np.linalg.pinv(self.newton.grams.weighted(information[None])[0], hermitian=True)
        parts = blocks(len(self.q), 1 + _CACHED_BYTES * len(self.q) // self.q.nbytes)
        leverages = information * np.concatenate([row_forms(self.q[e], inverse) for e in parts])
        return score * self.weights, leverages, inverse

    @property
    def leverages(self) -> Floats:
        return self._one_row[1]

    def without(self, pieces: Units) -> Floats:
        """The coefficients without each piece, one Newton step for each of its rows away.

        That is exact for least squares and pieces of one row. A row that alone determines a
        coefficient has a score of zero, and moves nothing.
        """
        scores, leverages, inverse = self._one_row
        deleted_scores = np.where(1 - leverages > LEAST_EIGENVALUE, scores / (1 - leverages), 0)
        sums = summed(self.q, pieces.of(np.arange(pieces.rows)), pieces.count, deleted_scores)
        return self.moved(sums @ -inverse)

    def standard_errors(self, batch: Batch, values: Floats, responses: Floats | None) -> Floats:
        """Sandwich standard errors for the coefficients `values` of each sample."""
        gaps = np.nan_to_num(values - self.estimates)[:, self.is_known]
        steps = np.linalg.solve(self.to_reported.T, gaps.T).T
        coordinates = self.coordinates + steps.reshape(-1, *self.coordinates.shape)
        errors = np.full(values.shape, np.nan)
        for where, part in batch.parts(refit_size(len(self.q))):
            y = self.newton.y if responses is None else responses[where, None]
            errors[where, self.is_known] = self._sandwich(part, coordinates[where], y)
        return errors

    def _sandwich(self, batch: Batch, coordinates: Floats, y: Floats) -> Floats:
        eta, counts = self.newton.predictors(coordinates), batch.counts()
        theta = None if self.fitted.theta is None else np.full(len(batch), self.fitted.theta)
        _, information = self.newton.derivatives(
            Solution(coordinates, theta), counts * self.weights
        )
        scores = self.family.derivatives(y, eta, self.fitted.theta, False)[0] * self.weights
        if batch.has_single_rows and self.family.predictors == 1:
            squares = self.newton.grams.weighted(counts * scores[:, 0] ** 2)
        else:
            by_column = scores[:, :, None] * built(self.q).T
            squares = batch.squares(by_column.reshape(len(batch), -1, len(self.q)))
        sides = np.linalg.pinv(np.nan_to_num(information), hermitian=True) @ self.to_reported
        return np.sqrt((sides * (squares @ sides)).sum(axis=1))
