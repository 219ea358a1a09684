"""Least squares for many samples, and for any subset of the columns, from shared moments."""

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.models.basis import Basis
from evalspec.models.gram import LEAST_EIGENVALUE, Grams, is_regular
from evalspec.resampling.cache import Cache
from evalspec.resampling.samples import Sample, Samples

_NEARLY_ORTHOGONAL = 100


class LeastSquares:
    """The fit of y on all rows, held so that a sample's fit is a small correction to it.

    Moments are those of [Q, e], the orthonormal columns and the residuals. Downdating y itself
    would lose the digits of a close fit.
    """

    def __init__(self, values: Floats, basis: Basis, y: Floats, weights: Floats) -> None:
        self._values, self._to_columns, self._y = values, basis.to_columns, y
        self.solution = np.zeros(basis.rank)
        self._residuals = y
        for _ in range(2):  # The second pass removes what rounding left in Q's span.
            step = (weights * self._residuals) @ values @ basis.to_columns
            self._residuals = self._residuals - values @ (basis.to_columns @ step)
            self.solution += step
        self._rss = float((weights * self._residuals) @ self._residuals)
        self._cache = Cache()
        # Columns that are nearly orthogonal already give Q's moments without Q, a little less
        # exactly, so a sample must be that much further from singular.
        self._is_direct = basis.condition < _NEARLY_ORTHOGONAL
        self._least = LEAST_EIGENVALUE * (basis.condition if self._is_direct else 1)
        self.nbytes = Grams(values, y).nbytes

    @property
    def _grams(self) -> Grams:
        """Made on first use: a fit to one sample has no need of them."""

        def make() -> Grams:
            columns = self._values if self._is_direct else self._values @ self._to_columns
            return Grams(columns, self._residuals)

        return self._cache.get("grams", make)

    def within(self, rotation: Floats | None) -> tuple[Floats, float]:
        """The fit to all rows in the coordinates of `rotation`, and its residual sum of squares."""
        if rotation is None:
            return self.solution, self._rss
        own = self.solution @ rotation
        return own, self._rss + float(np.sum((self.solution - rotation @ own) ** 2))

    def moments(self, samples: Samples, responses: Floats | None) -> tuple[Floats, Floats]:
        """Each sample's Q′WQ and Q′We. `responses` replace y."""
        grams, crossed = samples.cache.get(("moments", self), lambda: self._moments(samples))
        if responses is not None:
            changes = samples.weights * (responses - self._y)
            crossed = crossed + changes @ self._values @ self._to_columns
        return grams, crossed

    def _moments(self, samples: Samples) -> tuple[Floats, Floats]:
        both, turn = self._grams.of(samples), self._to_columns
        grams, crossed = both[:, :-1, :-1], both[:, :-1, -1]
        return (turn.T @ grams @ turn, crossed @ turn) if self._is_direct else (grams, crossed)

    def solve(
        self, samples: Samples, responses: Floats | None, rotation: Floats | None
    ) -> tuple[Floats, Bools]:
        """Each sample's coefficients of Q, within the span of `rotation`, and if they hold."""
        grams, crossed = self.moments(samples, responses)
        regular = samples.cache.get(
            ("regular", self), lambda: is_regular(grams, self._least)
        ).copy()
        start = self.solution
        if rotation is not None:
            start = rotation @ (self.solution @ rotation)
            crossed = (crossed + grams @ (self.solution - start)) @ rotation
            grams = rotation.T @ grams @ rotation
            # Any part of a regular space is regular, and a part of a singular one may be.
            regular = regular if regular.all() else is_regular(grams, self._least)
        steps = np.zeros(crossed.shape)
        steps[regular] = np.linalg.solve(grams[regular], crossed[regular, :, None])[..., 0]
        return start + (steps if rotation is None else steps @ rotation.T), regular

    def left_out(self, sample: Sample, rotation: Floats | None) -> Floats | None:
        """Each row's residual from the fit without it; NaN where no such fit is determined."""
        solutions, regular = self.solve(sample.alone, None, rotation)
        if not regular[0]:
            return None
        gram = self.moments(sample.alone, None)[0][0]
        rotation = np.eye(len(gram)) if rotation is None else rotation
        whitening = rotation @ np.linalg.inv(np.linalg.cholesky(rotation.T @ gram @ rotation)).T
        white = self._values @ (self._to_columns @ whitening)
        slack = 1 - sample.weights * np.einsum("ij,ij->i", white, white)
        residuals = self._residuals + self._values @ (
            self._to_columns @ (self.solution - solutions[0])
        )
        return residuals / np.where(slack > LEAST_EIGENVALUE, slack, np.nan)
