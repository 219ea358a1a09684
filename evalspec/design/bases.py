"""Polynomials and splines: each learns from a sample, and then replays on any values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import factorial, frexp, ldexp
from typing import Protocol

import numpy as np

from evalspec.arrays import Floats, blocks
from evalspec.errors import FitError, counted

_CACHED_CELLS = 2**16


class Expansion(Protocol):
    def columns(self, x: Floats) -> Floats: ...


@dataclass(frozen=True)
class Polynomial:
    """R's orthogonal polynomials, held as their three-term recurrence in x − `centre`."""

    centre: float
    shifts: Floats
    norms: Floats  # One more than the shifts: the first is the constant's.

    @classmethod
    def learn(cls, x: Floats, counts: Floats, degree: int) -> "Polynomial":
        _need_distinct(x, degree + 1, f"a polynomial of degree {degree}")
        centre = counts @ x / counts.sum()
        x = x - centre
        shifts, norms = np.empty(degree), np.empty(degree + 1)
        norms[0] = np.sqrt(counts.sum())
        earlier, current = np.zeros_like(x), np.sqrt(counts) / norms[0]
        for k in range(degree):
            following = x * current
            shifts[k] = following @ current
            following -= np.multiply(earlier, norms[k], out=earlier)
            following -= np.multiply(current, shifts[k], out=earlier)
            norms[k + 1] = np.sqrt(following @ following)
            following *= 1 / norms[k + 1]
            earlier, current = current, following
        return cls(centre, shifts, norms)

    def columns(self, x: Floats) -> Floats:
        x = x - self.centre
        return self._recur(np.ones_like(x), lambda values: x * values)[1:].T

    def powers(self) -> Floats:
        """Row k holds polynomial k + 1 as coefficients of 1, x, x², and so on."""
        one = np.eye(len(self.norms))[0]
        return self._recur(one, lambda terms: np.roll(terms, 1) - self.centre * terms)[1:]

    def _recur(self, one: Floats, times_x: Callable[[Floats], Floats]) -> Floats:
        found = np.empty((len(self.norms), len(one)))
        found[0] = one / self.norms[0]
        for k, shift in enumerate(self.shifts):
            following = times_x(found[k]) - shift * found[k]
            if k:
                following -= self.norms[k] * found[k - 1]
            np.divide(following, self.norms[k + 1], out=found[k + 1])
        return found


@dataclass(frozen=True)
class Powers:
    """x, x², …, for a raw polynomial whose model lacks the margins to absorb a change of basis."""

    degree: int

    def columns(self, x: Floats) -> Floats:
        return x[:, None] ** np.arange(1.0, self.degree + 1)


@dataclass(frozen=True)
class Spline:
    """Cubic B-splines less the first, as R's `bs`; or, with `natural`, as R's `ns`."""

    knots: Floats
    natural: bool

    @classmethod
    def learn(cls, x: Floats, counts: Floats, df: int, natural: bool) -> "Spline":
        sample = np.sort(x if counts.max() == 1 else np.repeat(x, counts.astype(np.intp)))
        return cls.of_sorted(sample, df, natural)

    @classmethod
    def of_sorted(cls, sample: Floats, df: int, natural: bool) -> "Spline":
        """With knots at the quantiles of values in ascending order."""
        _need_distinct(sample[[0, -1]], 2, "a spline")
        ends_and_inner = df + 1 if natural else df - 1
        places = np.linspace(0, len(sample) - 1, ends_and_inner)
        below, above = sample[np.floor(places).astype(int)], sample[np.ceil(places).astype(int)]
        low, *inner, high = below + places % 1 * (above - below)
        # With many ties a quantile falls on a boundary, where it would leave an empty piece. It
        # moves an eighth of the way to the next knot.
        spread = [knot for knot in inner if low < knot < high]
        first, last = (spread[0], spread[-1]) if spread else (high, low)
        moved = {low: low + (first - low) / 8, high: high - (high - last) / 8}
        return cls(np.array([low] * 4 + [moved.get(k, k) for k in inner] + [high] * 4), natural)

    @classmethod
    def around(cls, x: Floats, inner: tuple[float, ...], natural: bool) -> "Spline":
        """With given inner knots. A training set that stops short of one gets a wider boundary."""
        _need_distinct(x, 2, "a spline")
        low, high, margin = x.min(), x.max(), np.ptp(x) / 8
        low = low if low < inner[0] else inner[0] - margin
        high = high if high > inner[-1] else inner[-1] + margin
        return cls(np.array([low] * 4 + list(inner) + [high] * 4), natural)

    def columns(self, x: Floats) -> Floats:
        x, (starts, coefficients) = x / self._unit, self._pieces
        edges = np.concatenate([[-np.inf], starts[1:], [np.inf]])[:, None]
        found = np.empty((len(coefficients), len(x)))
        for rows in blocks(len(x), max(256, _CACHED_CELLS // coefficients.shape[1])):
            # Each row's powers, within its own piece, and 0 within the others.
            powers, reached = np.empty((4, len(starts), len(x[rows]))), x[rows] >= edges
            powers[0], steps = reached[:-1] ^ reached[1:], x[rows] - starts[:, None]
            for degree in range(3):
                np.multiply(powers[degree], steps, out=powers[degree + 1])
            np.matmul(coefficients, powers.reshape(-1, powers.shape[2]), out=found[:, rows])
        return found.T

    def moments(self, x: Floats, roots: Floats, others: Floats) -> tuple[Floats, Floats]:
        """A′A and A′`others`′, where A is the columns of an ascending x, each row times a root."""
        x, (starts, coefficients) = x / self._unit, self._pieces
        bounds = [0, *x.searchsorted(starts[1:]).tolist(), len(x)]
        squares = np.zeros((4, len(starts), 4, len(starts)))
        crossed = np.zeros((4, len(starts), len(others)))
        for piece, (first, last) in enumerate(pairwise(bounds)):
            for start in range(first, last, _CACHED_CELLS // 8):
                rows = slice(start, min(last, start + _CACHED_CELLS // 8))
                steps = x[rows] - starts[piece]
                powers = np.empty((4, len(steps)))
                powers[0] = roots[rows]
                for degree in range(3):
                    np.multiply(powers[degree], steps, out=powers[degree + 1])
                # In two halves, since BLAS's symmetric product is slow on so few columns.
                squares[:2, piece, :, piece] += powers[:2] @ powers.T
                squares[2:, piece, :, piece] += powers[2:] @ powers.T
                crossed[:, piece] += powers @ others[:, rows].T
        size = 4 * len(starts)
        own = coefficients @ squares.reshape(size, size) @ coefficients.T
        return own, coefficients @ crossed.reshape(size, -1)

    @cached_property
    def _unit(self) -> float:
        """Near the range of x, so that cubes do not overflow; a power of 2 divides exactly."""
        return ldexp(0.5, frexp(self.knots[-1] - self.knots[0])[1])

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats]:
        """Where each cubic piece starts, and each column's Taylor coefficients there.

        For the usual few knots, a product with these is several times as fast as SciPy's spline.
        """
        from scipy.interpolate import BSpline

        knots, weights = self.knots / self._unit, np.eye(len(self.knots) - 4)[:, 1:].copy()
        spline, starts = BSpline.construct_fast(knots, weights, 3), np.unique(knots)
        # There is a piece beyond each end too, which for a natural spline is straight.
        starts = np.concatenate([starts[:1], starts])
        taylor = np.array([spline(starts, nu=order) / factorial(order) for order in range(4)])
        if self.natural:
            taylor = taylor @ np.linalg.qr(taylor[2, [0, -1]].T, mode="complete").Q[:, 2:]
            taylor[2:, [0, -1]] = 0
        return starts, taylor.reshape(4 * len(starts), -1).T


def _need_distinct(x: Floats, least: int, what: str) -> None:
    # The first rows nearly always settle it, without sorting the rest.
    if len(np.unique(x[: 8 * least])) < least and (found := len(np.unique(x))) < least:
        raise FitError(f"{what} needs {least} distinct values, and has {counted(found, 'value')}")


@dataclass(frozen=True)
class BasisKind:
    description: str
    size: str  # The name of the argument that gives its number of columns.
    least: int
    learn: Callable[[Floats, Floats, int], Expansion]


BASES = {
    "poly": BasisKind(
        "R's orthogonal polynomial; with `raw = true`, reported as powers of x",
        "degree",
        1,
        Polynomial.learn,
    ),
    "ns": BasisKind(
        "R's natural cubic spline, with knots at quantiles or at `knots = […]`",
        "df",
        1,
        lambda x, counts, df: Spline.learn(x, counts, df, natural=True),
    ),
    "bs": BasisKind(
        "R's cubic B-spline, with knots at quantiles or at `knots = […]`",
        "df",
        3,
        lambda x, counts, df: Spline.learn(x, counts, df, natural=False),
    ),
}
