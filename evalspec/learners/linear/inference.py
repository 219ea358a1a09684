"""The covariance and the scores of a linear model, from statsmodels in an orthonormal basis."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.expressions import tree
from evalspec.factored import Factored, beside, mixed
from evalspec.learners.inference import Gradient, Inference, WorkingRegression
from evalspec.learners.linear.filled import fill_errors
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.separated import remainder_of
from evalspec.learners.linear.space import Space, space_of
from evalspec.learners.linear.with_statsmodels import Estimates
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.solvers.basis import OrthonormalBasis


class LinearInference(Inference):
    dispersion: float
    is_infinite: Bools  # The estimates that separation leaves without limit.

    def __init__(self, fit: LinearPredictor, found: Estimates | None) -> None:
        """A separated fit has nothing `found`."""
        self._fit, self._space = fit, space_of_kept(fit)
        self.estimates = fit.as_written()[:, np.isin(fit.columns, fit.kept)].ravel()
        self.df = fit.sample.n - fit.parameters if fit.target.family.has_dispersion else np.inf
        self.dispersion, self.iterations = (found.dispersion, found.iterations) if found else (1, 0)
        family = fit.target.family
        self.assumes_variance = has_shares(fit) or not family.has_classes
        # Other samples would fill the gaps otherwise.
        imputes = any(each.imputes for each in tree.summaries_in(fit.design.values))
        self.is_linear = family.is_least_squares and not imputes
        # Coordinates × estimates, with a block for each linear predictor.
        one = fit.matrix.unscale(self._space.basis.to_columns.T)[:, fit.kept]
        self._to_written = np.kron(np.eye(len(fit.slopes)), one).astype(float, copy=False)
        self._inverse_information, self.is_infinite = (
            (found.inverse_information, np.zeros(len(self.estimates), dtype=bool))
            if found
            else remainder_of(fit, self._space, self._to_written)
        )

    @cached_property
    def covariance(self) -> Floats:
        to_finite = np.where(self.is_infinite, np.nan, self._to_written)
        return self.dispersion * to_finite.T @ self._inverse_information @ to_finite

    @cached_property
    def influence(self) -> Floats:
        q = self._space.orthonormal()
        scores = beside([q * each[:, None] for each in self.score_residuals.T])
        return mixed(scores, self._inverse_information @ self._to_written)

    @property
    def has_influence(self) -> bool:
        return True  # Known without making it.

    @cached_property
    def score_residuals(self) -> Floats:
        return self._fit.scores().T

    @cached_property
    def working_regression(self) -> WorkingRegression | None:
        fit, q = self._fit, self._space.orthonormal()
        if fit.target.family.predictors > 1:
            return None
        family, weights = fit.target.family, fit.sample.pick(fit.sample.weights)
        scores = self.score_residuals[:, 0]
        if family.is_least_squares and (weights == 1).all():  # The basis is the one wanted already.
            return WorkingRegression(q, scores, self._to_written)
        roots = np.sqrt(family.expected_information(fit.own_linear[0], fit.theta) * weights)
        sizes, directions = np.linalg.eigh(self._inverse_information)
        half = directions * np.sqrt(sizes.clip(min=0))
        residuals = np.divide(scores, roots, out=np.zeros(len(roots)), where=roots > 0)
        if isinstance(q, Factored):
            basis = mixed(q * roots[:, None], half)
        else:
            basis = (half.T @ q.T).T  # Column by column, as `q` is stored.
            basis *= roots[:, None]
        return WorkingRegression(basis, residuals, half.T @ self._to_written)

    @cached_property
    def filling_covariance(self) -> Floats | None:
        fit = self._fit
        if fit.target.family.predictors > 1 or not (errors := list(fill_errors(fit))):
            return None
        information = fit.target.family.expected_information(fit.own_linear[0], fit.theta)
        weights, q = information * fit.sample.pick(fit.sample.weights), self._space.orthonormal()
        scores = np.hstack([(q[gaps].T * weights[gaps]) @ moves for gaps, moves in errors])
        moves = self._to_written.T @ self._inverse_information @ scores
        return moves @ moves.T

    @property
    def least_variances(self) -> Floats | None:
        return least_variances(self._fit, self.covariance)

    def predict(self, rows: NewRows, estimates: Floats) -> Prediction:
        slopes = self._fit.slopes
        steps = np.linalg.solve(self._to_written.T, estimates - self.estimates)
        moves = steps.reshape(len(slopes), -1) @ self._space.basis.to_columns.T
        return self._fit.predict_with(slopes + moves, rows)

    def gradients(self, rows: NewRows) -> Iterable[Gradient] | None:
        fit, family = self._fit, self._fit.target.family
        if not fit.has_rates:
            return None
        matrix = rows.columns_of(fit.matrix)
        eta = matrix.values @ fit.slopes.T
        if family.predictors == 1:
            return [Gradient(matrix.values, fit.rates(eta[:, 0], matrix.offset)[:, None])]
        chances, classes = family.mean(eta.T), np.arange(family.predictors + 1)
        rates = (chances * ((classes == each) - chances[:, each, None]) for each in classes[1:])
        return (Gradient(matrix.values, each) for each in rates)

    @property
    def from_gradients(self) -> Floats:
        basis = self._space.basis
        one = basis.to_columns @ np.linalg.inv(self._to_written[: basis.rank, : basis.rank]).T
        return np.kron(np.eye(len(self._fit.slopes)), one).astype(float, copy=False)


def has_shares(fit: LinearPredictor) -> bool:
    return fit.target.family.response == "binary" and bool(((fit.y > 0) & (fit.y < 1)).any())


def least_variances(fit: LinearPredictor, covariance: Floats) -> Floats | None:
    """Counts and shares seldom vary less than the model says, and few events hide it."""
    own, weights = np.diag(covariance), fit.sample.pick(fit.sample.weights)
    if fit.target.family.response == "count":
        return own * weights.mean()  # So that the scale of the weights changes nothing.
    events = fit.y * weights
    return own if has_shares(fit) and np.allclose(events, events.round(), 0, 0.05) else None


def space_of_kept(fit: LinearPredictor) -> Space:
    """The columns that a fit uses, and no others."""
    matrix, kept = fit.matrix, fit.kept
    if len(kept) == matrix.values.shape[1] or isinstance(matrix.values, Factored):
        return space_of(matrix)
    return fit.sample.cache.get(("kept", matrix, kept.tobytes()), lambda: _narrowed(fit))


def _narrowed(fit: LinearPredictor) -> Space:
    matrix, kept = fit.matrix, fit.kept
    own = OrthonormalBasis.of(matrix.values[:, kept], fit.sample.weights)
    places = kept[:, None] == np.arange(matrix.values.shape[1])
    basis = OrthonormalBasis(own.triangle @ places, kept, places.T @ own.to_columns, own.condition)
    return Space(matrix, basis, fit.columns, kept)
