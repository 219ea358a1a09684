"""What the solver of any mixed model finds."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Array, Floats
from evalspec.solvers.mixed.search import Minimum, covariance_from
from evalspec.solvers.mixed.system import Cholesky, System

_SINGULAR = 1e-5  # A smaller entry of Λ is what the search left of a zero.
_DIFFERENCE = 1e-4  # Relative. Central differences are then good to about eight digits.


class Sampling(NamedTuple):
    """The covariance of the fixed effects, and how uncertain that itself is."""

    covariance: Floats
    slopes: Floats  # Its derivative in each variance parameter,
    spread: Floats  # the covariance of those parameters,
    residual_df: float  # and the degrees of freedom that it would have if they were known.

    def satterthwaite(self, contrasts: Floats) -> Floats:
        """The degrees of freedom of each row's combination of the fixed effects."""
        variances = np.vecdot(contrasts @ self.covariance, contrasts)
        gradients = np.vecdot(contrasts @ self.slopes, contrasts) / variances
        with np.errstate(divide="ignore"):
            return 2 / (2 / self.residual_df + (gradients * (self.spread @ gradients)).sum(axis=0))


class MixedSolution(ABC):
    """b = Λu, where u has the covariance `dispersion` × I."""

    system: System
    x: Floats  # Columns × rows.
    minimum: Minimum
    factor: Floats  # Λ for one cell.
    cholesky: Cholesky
    slopes: Floats  # β.
    modes: Floats  # u.
    information: Floats  # W: each row's, in its linear predictor.
    deviance: float  # What was minimised. It leaves out terms that no parameter changes.
    dispersion: float = 1.0
    theta: float | None = None

    @property
    @abstractmethod
    def sampling(self) -> Sampling: ...

    @property
    def penalty(self) -> float:
        """|u|² + log |A|: what Laplace's approximation adds to the deviance of the rows."""
        return float(self.modes @ self.modes + self.cholesky.log_determinant)

    @cached_property
    def random_part(self) -> Floats:
        """Zb."""
        return self.system.predictor(self.modes, self.factor)

    @property
    def fitted_effects(self) -> float:
        """The degrees of freedom that the modes take up: the trace of I − A⁻¹."""
        variances = self.system.forms(self.cholesky.inverse_blocks(), self.factor)
        return float(self.information @ variances)

    def effects(self) -> list[Floats]:
        """For each term, the conditional modes b, as levels × columns."""
        return self._by_level(self.modes.take(self.system.effects) @ self.factor.T)

    def effect_covariances(self) -> list[Floats]:
        """For each term, the conditional covariance of each level's effects."""
        blocks = self.factor @ self.cholesky.inverse_blocks() @ self.factor.T * self.dispersion
        found = zip(self._by_level(blocks), self.system.parts, strict=True)
        return [own[:, :, part] for own, part in found]

    def _by_level(self, of_cells: Array) -> list[Array]:
        found = []
        for levels, part in zip(self.system.levels, self.system.parts, strict=True):
            example = np.empty(levels.max() + 1, dtype=np.intp)
            example[levels] = np.arange(len(levels))
            found.append(of_cells[example, part])
        return found

    def inverse_information(self) -> Floats:
        """Of β, with the variances taken as known."""
        known = self.information, self.factor, self.cholesky
        return covariance_from(2 * self._fixed_information(*known))

    def _fixed_information(self, weights: Floats, factor: Floats, cholesky: Cholesky) -> Floats:
        """X′V⁻¹X."""
        right = self.system.spherical(self.system.products(weights, self.x), factor)
        return (self.x * weights) @ self.x.T - right.T @ cholesky.solve(right)

    def adjusted(self, slopes: Floats) -> tuple[Floats, Floats]:
        """For each row β of `slopes`: W⁻¹V⁻¹Xβ, and the modes that take the rest of Xβ."""
        modes, found = self._modes_for(slopes), slopes @ self.x
        for row, own in zip(found, modes, strict=True):
            row -= self.system.predictor(own, self.factor)
        return found, modes

    def adjusted_columns(self, slopes: Floats) -> Floats:
        """The first of those, as rows × columns."""
        return self.adjusted(slopes)[0].T

    def effect_slopes(self) -> list[Floats]:
        """For each term, how far b falls as β rises, as levels × columns × the columns of X."""
        slopes = self._modes_for(np.eye(len(self.x))).T
        terms = zip(self._by_level(self.system.effects), self.system.parts, strict=True)
        return [self.factor[part, part] @ slopes[effects] for effects, part in terms]

    def _modes_for(self, slopes: Floats) -> Floats:
        return slopes @ self._mode_slopes.T

    @cached_property
    def _mode_slopes(self) -> Floats:
        products = self.system.products(self.information, self.x)
        return self.cholesky.solve(self.system.spherical(products, self.factor))


def central_steps(point: Floats) -> Floats:
    """A small step in each coordinate, as a diagonal matrix."""
    return np.diag(_DIFFERENCE * (0.1 + np.abs(point)))


def without_traces(factor: Floats) -> Floats:
    return np.where(np.abs(factor) < _SINGULAR, 0, factor)
