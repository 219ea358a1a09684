"""Least squares from cross-products, for many samples at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, solve_each
from evalspec.solvers.basis import OrthonormalBasis
from evalspec.solvers.gram import LEAST_EIGENVALUE, is_regular

_SINGULAR = 1e-13  # An eigenvalue this far below the greatest is a zero with rounding error.
_INVOLVED = 1e-6  # A contrast with less of its length in the null space is estimable.


class MinimumNorm(NamedTuple):
    """Each sample's shortest solution, which a singular sample has too."""

    slopes: Floats
    rss: Floats
    is_estimable: Bools  # Samples × contrasts.
    is_accurate: Bools  # A sample that is only nearly singular needs a fit of its own.


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """X′WX·β = X′Wy for each sample. `basis` is X's over all rows; None if X is orthonormal."""

    grams: Floats
    crossed: Floats
    basis: OrthonormalBasis | None
    is_regular: Bools

    @classmethod
    def of(
        cls,
        grams: Floats,
        crossed: Floats,
        basis: OrthonormalBasis | None = None,
        least: float = LEAST_EIGENVALUE,
    ) -> "NormalEquations":
        """A sample is regular if no eigenvalue, in an orthonormal basis, is below `least`."""
        return cls(grams, crossed, basis, _are_regular(grams, basis, least))

    @classmethod
    def of_moments(
        cls, moments: Floats, basis: OrthonormalBasis | None = None
    ) -> "NormalEquations":
        """The equations in the Gram matrices of [X, y]."""
        return cls.of(moments[:, :-1, :-1].copy(), moments[:, :-1, -1].copy(), basis)

    def solve(self) -> Floats:
        """Each sample's β, or zeros if the sample is not regular."""
        if (regular := self.is_regular).all():
            return solve_each(self.grams, self.crossed)
        slopes = np.zeros(self.crossed.shape)
        slopes[regular] = solve_each(self.grams[regular], self.crossed[regular])
        return slopes

    def solve_part(self, columns: Ints, added: Floats) -> tuple[Floats, Bools]:
        """The β of y + X·`added` on some columns of X, and the samples that are regular in them."""
        assert self.basis is not None
        # Any part of a regular space is regular, and a part of a singular one may be.
        if not (regular := self.is_regular).all():
            regular = _are_regular(self.grams, self.basis.part(columns), LEAST_EIGENVALUE)
        rows = self.grams.take(columns, axis=1)
        crossed = rows @ added + self.crossed.take(columns, axis=1)
        return NormalEquations(rows.take(columns, axis=2), crossed, None, regular).solve(), regular

    def solve_any_rank(self, squares: Floats, contrasts: Floats) -> MinimumNorm:
        """The solutions for an orthonormal X, given each sample's y′Wy.

        A column of `contrasts` is not estimable if it changes along a direction that the sample
        knows nothing of, as when a resample lacks a rare level.
        """
        slopes, is_accurate, rest = self.solve(), self.is_regular.copy(), ~self.is_regular
        is_estimable = np.ones((len(slopes), contrasts.shape[1]), dtype=bool)
        if rest.any():
            values, vectors = np.linalg.eigh(self.grams[rest])
            shares = values / values[:, -1:].clip(min=1)
            is_null, is_clear = shares < _SINGULAR, shares >= LEAST_EIGENVALUE
            along = (self.crossed[rest, None] @ vectors)[:, 0] / np.where(is_clear, values, np.inf)
            slopes[rest] = (vectors @ along[..., None])[..., 0]
            in_null_space = np.abs((vectors * is_null[:, None]).mT @ contrasts).max(axis=1)
            is_estimable[rest] = in_null_space <= _INVOLVED * np.abs(contrasts).max(axis=0)
            is_accurate[rest] = (is_null | is_clear).all(axis=1)
        rss = squares - np.vecdot(slopes, self.crossed)
        return MinimumNorm(slopes, rss, is_estimable, is_accurate)


def _are_regular(grams: Floats, basis: OrthonormalBasis | None, least: float) -> Bools:
    if basis is None:
        return is_regular(grams, least)
    # The columns' own moments are less exact, so a sample must be further from singular.
    turn = basis.to_columns
    return is_regular(turn.T @ grams @ turn, least * basis.condition)
