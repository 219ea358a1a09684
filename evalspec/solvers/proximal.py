"""Penalised binomial and Poisson fits: Newton's method, each step a penalised least squares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.solvers.distribution import Distribution
from evalspec.solvers.elastic_net import Descent, ElasticNet, Quadratic
from evalspec.solvers.gram import Grams

# A step's length is how far it moves the linear predictor, as a weighted root mean square.
_EXACT_STEP = 1e-10
_ROUGH_STEP = 2e-3  # The next would be a small share of it.
_FAR = 0.3  # Beyond this, the information where a step began says little of where it ends.
_STALLED = 3e-6  # Steps this small that no longer shrink are those of a separated fit.
_FLAT = 1e-10  # A floor under each row's information. It cannot move an optimum.
_FEW = 4  # Columns. Their information costs no more than one more step.
_MOST_STEPS = 200
_MOST_ETA = 100.0  # A row of no weight must not overflow.


@dataclass(frozen=True, eq=False)
class Loss:
    """Half the mean deviance. Each row of `weights` is a sample's, and sums to 1."""

    family: Distribution
    values: Floats
    y: Floats
    offset: Floats | None
    weights: Floats

    @cached_property
    def variances(self) -> Floats:
        """For each sample, about the information that a row carries."""
        return self.family.variance(self.family.start(self.weights @ self.y), None)

    @cached_property
    def columns(self) -> Floats:
        from evalspec.solvers.descent import aligned

        columns = aligned(self.values.size).reshape(self.values.shape[::-1])
        columns[:] = self.values.T
        return columns

    @cached_property
    def grams(self) -> Grams:
        return Grams(self.values)

    def eta(self, linear: Floats) -> Floats:
        """The linear predictors, from Xβ."""
        if self.family.is_least_squares:
            return linear
        return (linear if self.offset is None else linear + self.offset).clip(-_MOST_ETA, _MOST_ETA)

    def at(self, linear: Floats) -> Floats:
        mean = self.family.link.inverse(self.eta(linear))
        return np.vecdot(self.weights, self.family.deviance(self.y, mean, None)) / 2

    def scores(self, linear: Floats) -> Floats:
        """Samples × rows. Times X, they are the downhill gradient."""
        return self.weights * self.family.derivatives(self.y, self.eta(linear), None, False)[0]

    def information(self, linear: Floats, samples: Bools | slice = slice(None)) -> Floats:
        """The weights of a Newton step, for some of the samples."""
        information = self.family.derivatives(self.y, self.eta(linear[samples]), None)[1]
        floor = _FLAT * self.variances[samples, None]
        return self.weights[samples] * np.maximum(information, floor)


class ProximalNewton:
    """Fits each sample at one penalty after another. What one does never depends on the others.

    The weights of a sample's steps are kept for as long as they serve, since new ones need a new
    information matrix, the costly part. A wide problem forms only its working set's.
    """

    def __init__(self, loss: Loss, net: ElasticNet, is_wide: bool) -> None:
        self._loss, self._net, self._is_wide = loss, net, is_wide
        count, width = net.inverse_scale.shape
        self._descent = Descent(net, loss.columns if is_wide else None)
        self._grams = np.zeros((0 if is_wide else count, width, width))
        self._weights = np.zeros(loss.weights.shape)
        self._is_spent = np.zeros(count, dtype=bool)
        self._drift = np.full(count, np.inf)  # How far each fit has moved since its weights.
        self._most_drift = _FAR if width > _FEW else _ROUGH_STEP

    def settle(self, last: Floats, guess: Floats, penalty: float, rough: bool) -> Floats:
        """The fits at a penalty, from the last and a guess; NaN for one that does not converge."""
        step = guess - last
        self._drift += (lengths := self._lengths(step))
        if (rash := lengths > _FAR).any():
            self._shorten(step, rash, last, penalty)
        coefficients = last + step
        going, earlier = np.ones(len(coefficients), dtype=bool), np.full(len(coefficients), np.inf)
        for _ in range(_MOST_STEPS):
            step = self._step(coefficients, penalty, going, rough)
            lengths = self._lengths(step)
            if (rash := (lengths > _FAR) | (lengths > earlier)).any():
                self._shorten(step, rash, coefficients, penalty)
            coefficients = coefficients + step
            is_stalled = (lengths > 0.8 * earlier) & (lengths < _STALLED)
            going &= (lengths >= (_ROUGH_STEP if rough else _EXACT_STEP)) & ~is_stalled
            self._drift += np.where(going & (lengths > earlier / 3), np.inf, lengths)
            if not going.any():
                return coefficients
            earlier = lengths
        return np.where(going[:, None], np.nan, coefficients)

    def _step(self, start: Floats, penalty: float, going: Bools, rough: bool) -> Floats:
        loss, linear, weights = self._loss, self._linear(start), self._weights
        if (stale := going & ~(self._drift <= self._most_drift)).any():
            weights[stale], self._drift[stale] = loss.information(linear, stale), 0
            if not self._is_wide:
                self._grams[stale] = loss.grams.weighted(weights[stale])
            # With no information or penalty left, the unpenalised columns separate every row.
            lacking = 100 * _FLAT * loss.variances - weights.sum(axis=1)
            self._is_spent = lacking > (penalty * self._net.of(start) if lacking.max() > 0 else 0)
        scores, going = loss.scores(linear), going & ~self._is_spent
        if self._is_wide:
            quadratic = Quadratic(loss.columns[None], scores + weights * linear, weights)
        else:
            crossed = scores @ loss.values + (start[:, None] @ self._grams)[:, 0]
            quadratic = Quadratic(self._grams, crossed)
        penalties, is_rough = np.array([penalty]), np.array([rough])
        step = self._descent.path(quadratic, penalties, is_rough, start, going, stale)[:, 0] - start
        step[~going] = 0
        return step

    def _linear(self, coefficients: Floats) -> Floats:
        from evalspec.solvers.descent import combinations

        if self._is_wide:
            return combinations(self._loss.columns, coefficients)
        return coefficients @ self._loss.values.T

    def _lengths(self, steps: Floats) -> Floats:
        if self._is_wide:
            squares = np.vecdot(self._weights, self._linear(steps) ** 2)
        else:
            squares = np.vecdot((steps[:, None] @ self._grams)[:, 0], steps)
        return np.sqrt(np.abs(squares) / self._loss.variances)

    def _shorten(self, step: Floats, rash: Bools, coefficients: Floats, penalty: float) -> None:
        """Halves these samples' steps until their objectives do not rise."""

        def objective(at: Floats) -> Floats:
            return self._loss.at(self._linear(at)) + penalty * self._net.of(at)

        ceiling = objective(coefficients) * (1 + 1e-12)
        for _ in range(30):
            if not (rash := rash & ~(objective(coefficients + step) <= ceiling)).any():
                return
            step[rash] /= 2
