"""Penalised binomial and Poisson fits: Newton's method, each step a penalised quadratic."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, inner
from evalspec.solvers.distribution import Distribution
from evalspec.solvers.gram import Grams, gram_of
from evalspec.solvers.quadratic import Penalty, Quadratic

# Steps are measured by how far they move the linear predictor, as a root mean square.
_ROUGH, _EXACT, _FAR = 2e-3, 1e-10, 0.3
_STALLED = 3e-6  # Steps this small that no longer shrink are those of a separated fit.
_FLAT = 1e-10  # A floor under each row's information. It cannot move an optimum.
_MOST_STEPS = 200
_MOST_ETA = 100.0  # A row of no weight must not overflow.


@dataclass(frozen=True, eq=False)
class Loss:
    """Half the mean deviance. Each row of `weights` is a sample's, and sums to 1.

    `values` is one matrix for all the samples, or a stack of one for each.
    """

    family: Distribution
    values: Floats
    y: Floats
    offset: Floats | None
    weights: Floats

    @cached_property
    def variances(self) -> Floats:
        """For each sample, about the information that a row carries."""
        return self.family.variance(self.family.start(self.weights @ self.y), None)

    def eta(self, coefficients: Floats) -> Floats:
        """From samples × columns, or a stack of those."""
        if self.values.ndim == 2:
            eta = coefficients @ self.values.T
        else:
            by_sample = coefficients.reshape(-1, *coefficients.shape[-2:]).swapaxes(0, 1)
            eta = (by_sample @ self.values.mT).swapaxes(0, 1).reshape(*coefficients.shape[:-1], -1)
        if self.family.is_least_squares:
            return eta
        if self.offset is not None:
            eta += self.offset
        return eta.clip(-_MOST_ETA, _MOST_ETA, out=eta)

    def at(self, coefficients: Floats) -> Floats:
        mean = self.family.link.inverse(self.eta(coefficients))
        return np.einsum("bi,bi->b", self.weights, self.family.deviance(self.y, mean, None)) / 2

    def scores(self, eta: Floats) -> Floats:
        """Samples × rows. Their `sums` are the downhill gradient."""
        if self.family.link.name == self.family.canonical:
            scores = self.y - self.family.link.inverse(eta)
        else:
            scores = self.family.derivatives(self.y, eta, None)[0]
        return scores * self.weights

    def sums(self, by_row: Floats) -> Floats:
        """Samples × columns: each sample's columns times its values for the rows."""
        if self.values.ndim == 2:
            return inner(by_row, self.values.T)
        return (by_row[:, None] @ self.values)[:, 0]

    def information(self, eta: Floats, samples: Bools | slice = slice(None)) -> Floats:
        """The information matrices of some samples, given their linear predictors."""
        own = self.family.derivatives(self.y, eta, None)[1]
        weights = np.maximum(own, _FLAT * self.variances[samples, None]) * self.weights[samples]
        if self.values.ndim == 2:
            return self._grams.weighted(weights)
        return gram_of(self.values.mT[samples], weights)

    @cached_property
    def _grams(self) -> Grams:
        return Grams(self.values)


class ProximalNewton:
    """Keeps each sample's information matrix, the costly part, for as long as it serves.

    A `rough` fit is good to about four digits. What a sample does never depends on the others.
    """

    def __init__(self, loss: Loss, penalty: Penalty, rough: bool) -> None:
        self._loss, self._penalty, self._tolerance = loss, penalty, _ROUGH if rough else _EXACT
        count, width = penalty.reach.shape
        self._grams, self._last = np.zeros((count, width, width)), np.zeros((count, width))
        self._drift = np.full(count, np.inf)  # How far each fit has moved since its matrix.

    def settle(self, coefficients: Floats, size: float) -> Floats:
        """The fits at this size of penalty, from a start; NaN for one that does not converge."""
        self._drift += self._lengths(coefficients - self._last)
        going, earlier = np.ones(len(coefficients), dtype=bool), np.full(len(coefficients), np.inf)
        for _ in range(_MOST_STEPS):
            step = self._step(coefficients, size, going)
            lengths = self._lengths(step)
            if (rash := (lengths > _FAR) | (lengths > earlier)).any():
                self._shorten(step, rash, coefficients, size)
            self._last = coefficients = coefficients + step
            is_stalled = (lengths > 0.8 * earlier) & (lengths < _STALLED)
            going &= ~((lengths < self._tolerance) | is_stalled)
            self._drift += np.where(going & (lengths > earlier / 3), np.inf, lengths)
            if not going.any():
                return coefficients
            earlier = lengths
        return np.where(going[:, None], np.nan, coefficients)

    def _step(self, coefficients: Floats, size: float, going: Bools) -> Floats:
        loss, eta = self._loss, self._loss.eta(coefficients)
        if (stale := going & (self._drift > _FAR)).any():
            self._grams[stale], self._drift[stale] = loss.information(eta[stale], stale), 0
            self._quadratic = Quadratic(self._grams, self._penalty)
            # Where no information is left, the unpenalised columns separate every row.
            left = np.einsum("bii->bi", self._grams).max(axis=1, initial=0)
            self._is_spent = left < 100 * _FLAT * loss.variances
        crossed = loss.sums(loss.scores(eta)) + (coefficients[:, None] @ self._grams)[:, 0]
        step = self._quadratic.minimum(crossed, size, coefficients) - coefficients
        step[~going | self._is_spent] = 0
        return step

    def _lengths(self, steps: Floats) -> Floats:
        squares = np.einsum("bi,bi->b", (steps[:, None] @ self._grams)[:, 0], steps)
        return np.sqrt(np.abs(squares) / self._loss.variances)

    def _shorten(self, step: Floats, rash: Bools, coefficients: Floats, size: float) -> None:
        """Halves these samples' steps until their objectives do not rise."""

        def objective(at: Floats) -> Floats:
            return self._loss.at(at) + (size * self._penalty.of(at) if size < np.inf else 0)

        ceiling = objective(coefficients) * (1 + 1e-12)
        for _ in range(30):
            if not (rash := rash & ~(objective(coefficients + step) <= ceiling)).any():
                return
            step[rash] /= 2
