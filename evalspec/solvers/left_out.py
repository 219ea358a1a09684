"""Each row's prediction from a generalised linear model of the others, in linear time.

One row or group of many moves the fit so little that the other rows' score is a cubic in the move.
Its coefficients are sums over the rows, taken once, so no refit need read the table again.

A row may have several linear predictors: one for each class but the first, or log θ as a second,
whose only column is a constant.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from evalspec.arrays import Floats, Ints, blocks
from evalspec.resampling.samples import RowSets
from evalspec.resampling.units import pairwise_products
from evalspec.solvers.gram import is_regular, pair_numbers
from evalspec.solvers.newton import Newton
from evalspec.solvers.theta import MOST_THETA, log_theta_scores

_FEWEST_ROWS = 1000  # With fewer, a row moves the fit too far, and refits are quick.
# A row costs the pairs of coefficients, squared. A refit costs about this × rows × predictors.
_REFIT_COST = 50
_MOST_COEFFICIENTS = 120  # Their pairs, squared, take 400 MB.
_MOST_PREDICTORS = 9  # A row's derivatives grow as the fifth power of their number.
_NEAR_POISSON = MOST_THETA / 100  # A refit's θ may stop at its limit, where its score is not zero.
_DOUBT = 1e-7  # A linear predictor that could be further off is refitted. The bound is generous.
_STEPS = 4
_CELLS = 2**16  # Fits the CPU's cache.
_NUDGE = 0.01


def left_out_means(newton: Newton, groups: Ints | None) -> tuple[Floats, Floats | None] | None:
    """Each row's mean and any θ. NaN for a row that must be refitted; None where all must."""
    if not _suits(newton):
        return None
    family, rows, expansion = newton.family, len(newton.y), _Expansion(newton)
    if not is_regular(expansion.information[None])[0]:
        return None
    labels, eta = np.arange(rows) if groups is None else groups, np.empty_like(expansion.eta)
    sets = RowSets.by_label(np.arange(rows), labels, int(labels.max()) + 1)
    for some in blocks(len(sets), expansion.block):
        own = sets.between(some.start, some.stop)
        eta[:, own.positions] = expansion.without(own)
    return family.mean(eta[: family.predictors]), np.exp(eta[-1]) if family.has_theta else None


def _suits(newton: Newton) -> bool:
    family, (rows, rank) = newton.family, newton.q.shape
    width = rank * family.predictors + family.has_theta
    fewest = max(_FEWEST_ROWS, (width * (width + 1) // 2) ** 2 / _REFIT_COST / family.predictors)
    is_narrow = width <= _MOST_COEFFICIENTS and family.predictors <= _MOST_PREDICTORS
    if not (rank and is_narrow and rows >= fewest) or family.link.is_power:
        return False
    theta = newton.solution.theta
    return not newton.solution.separated and (theta is None or theta[0] < _NEAR_POISSON)


class _Expansion:
    """The score about the fit to all rows. Coefficients `move`, and so predictors `shift`."""

    def __init__(self, newton: Newton) -> None:
        self._newton, self._basis, fit = newton, newton.grams.columns, newton.solution
        self.eta = newton.predictors(fit.coefficients[None])[0]
        uses = np.ones(fit.coefficients.shape, dtype=bool)
        if fit.theta is not None:
            ones = np.ones(len(newton.y))
            self.eta = np.vstack([self.eta, ones * np.log(fit.theta)])
            self._basis = np.vstack([self._basis, ones / np.sqrt(newton.weights.sum())])
            uses = np.eye(2, dtype=bool).repeat([uses.size, 1], axis=1)
        self._predictor, self._column = uses.nonzero()  # Of each coefficient.
        self._is_in = self._predictor == np.arange(len(uses))[:, None]  # Predictors × those.
        self.block = max(256, _CELLS // len(self._column) ** 2)
        self._slopes, self._beyond = np.empty((2, len(uses), *self.eta.shape))
        self.information, self._cubic, self._quartic = self._by_coefficient(*self._moments())

    def without(self, sets: RowSets) -> Floats:
        """Each row's linear predictors once its set is left out, or NaN."""
        rows, are_single = sets.positions, len(sets) == len(sets.positions)
        total: Callable[[Floats], Floats] = np.asarray if are_single else sets.sums
        owners = slice(None) if are_single else sets.owners
        columns = self._basis.take(rows, axis=1)[self._column]
        errors, slopes = self._errors.take(rows, axis=1), self._slopes.take(rows, axis=2)
        # One less a bound on the leverage.
        remaining = 1 - total(np.einsum("abr,ar,br->r", np.abs(slopes), errors, errors))

        def shifts(moves: Floats) -> Floats:
            return self._is_in @ (columns * moves[:, owners])

        def pull(scores: Floats) -> Floats:
            return total(columns * scores[self._predictor])

        def solve(score: Floats) -> Floats:
            """Newton's step for one row with one predictor, and near it otherwise."""
            step = self._inverse @ score
            own = pull(np.einsum("abr,br->ar", slopes, shifts(step)))
            return step - self._inverse @ (own / remaining)

        moves = solve(-pull(self._scores(rows, 0)))
        for _ in range(_STEPS):
            step = solve(self._score(moves) - pull(self._scores(rows, shifts(moves))))
            moves += step
            length = np.sqrt(_dots(step, self.information @ step))
            if (length[owners] * errors).max() < _DOUBT / 4:
                break
        doubt = (length + self._remainder(moves))[owners] * errors.max(axis=0)
        is_sure = (remaining[owners] > 0.5) & (doubt < _DOUBT * remaining[owners])
        return np.where(is_sure, self.eta[:, rows] + shifts(moves), np.nan)

    def _score(self, moves: Floats) -> Floats:
        """That of all rows, to the third order."""
        pairs = pairwise_products(moves)
        bends = (self._quartic @ pairs)[pair_numbers(len(moves))]
        curved = self._cubic @ pairs + np.einsum("ijr,jr->ir", bends, moves)
        return curved - self.information @ moves

    def _remainder(self, moves: Floats) -> Floats:
        """A bound on how far the higher orders could move the fit, in standard errors."""
        pairs = [pairwise_products(moves[own]) for own in self._is_in]
        return np.sum([_dots(m @ p, p) for m, p in zip(self._rest, pairs, strict=True)], axis=0)

    def _scores(self, rows: Ints | slice, shifts: Floats | float) -> Floats:
        family, y, eta = self._newton.family, self._newton.y[rows], self.eta[:, rows] + shifts
        theta = np.exp(eta[..., 1:, :]) if family.has_theta else None
        eta = eta[..., : family.predictors, :]
        scores = family.derivatives(y, eta, theta, False)[0]
        if theta is not None:
            scores = np.concatenate([scores, log_theta_scores(y, np.exp(eta), theta)], axis=-2)
        return scores * self._newton.weights[rows]

    def _moments(self) -> list[Floats]:
        """Each order's derivatives, summed over the rows with the products of their columns.

        It also keeps each row's `_slopes`, and what bounds its score `_beyond` the third order.
        """
        count, sums = len(self.eta), [np.zeros(())] * 3
        (points, differences), (powers, _, times) = _stencil(count), _terms(count, 4)
        for rows in blocks(len(self._newton.y), self.block):
            scores = self._scores(rows, points[..., None])
            first, second, third, fourth = (np.tensordot(each, scores, 1) for each in differences)
            self._slopes[..., rows] = slopes = first[_terms(count, 1)[1]]
            # A product of four shifts is at most the mean of their fourth powers.
            beyond = np.tensordot(powers.T * times / 4, np.abs(fourth), 1)
            # The fourth derivative may vanish at the fit, though not near it.
            self._beyond[..., rows] = np.maximum(beyond, np.abs(slopes) / 24)
            pairs = pairwise_products(basis := self._basis[:, rows])
            parts = (first, basis, basis), (second, basis, pairs), (third, pairs, pairs)
            sums = [so_far + _crossed(*part) for so_far, part in zip(sums, parts, strict=True)]
        return sums

    def _by_coefficient(self, *moments: Floats) -> tuple[Floats, Floats, Floats]:
        """The information, and what turns a move's pairwise products into the score's terms."""
        predictor, column = self._predictor, self._column
        first, second, third = (_terms(len(self.eta), order)[1] for order in (1, 2, 3))
        one, other = np.triu_indices(len(column))
        a, b, times = predictor[one], predictor[other], _times(len(column))
        pair = pair_numbers(len(self._basis))[column[one], column[other]]
        return (
            -moments[0][first[predictor], predictor[:, None], column[:, None], column],
            moments[1][second[a, b], predictor[:, None], column[:, None], pair] * times,
            moments[2][third[b[:, None], a, b], a[:, None], pair[:, None], pair] * times,
        )

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.information))

    @cached_property
    def _errors(self) -> Floats:
        """The standard errors of the linear predictors."""
        parts = ((self._basis[self._column[e]], self._inverse[e][:, e]) for e in self._is_in)
        return np.sqrt([_dots(columns, inverse @ columns) for columns, inverse in parts])

    @cached_property
    def _rest(self) -> list[Floats]:
        """For each predictor, a quadratic form in the pairwise products of its move."""
        forms = []
        for own, beyond in zip(self._is_in, self._beyond, strict=True):
            weights, form, times = _dots(beyond, self._errors), np.zeros(()), _times(own.sum())
            for rows in blocks(len(weights), self.block):
                pairs = pairwise_products(self._basis[self._column[own], rows])
                form = form + _crossed(weights[rows], pairs, pairs)
            forms.append(form * times * times[:, None])
        return forms


@lru_cache
def _terms(count: int, order: int) -> tuple[Ints, Ints, Ints]:
    """The distinct products of `order` of `count` variables.

    Gives their powers, which of them each ordered choice of factors makes, and how many make each.
    """
    factors = np.indices((count,) * order).reshape(order, count**order, 1)
    each = (factors == np.arange(count)).sum(axis=0)
    powers, numbers, times = np.unique(each, axis=0, return_inverse=True, return_counts=True)
    return powers, numbers.reshape((count,) * order), times


@lru_cache
def _stencil(count: int) -> tuple[Floats, list[Floats]]:
    """Shifts of the predictors, and what turns the scores there into derivatives over factorials.

    Interpolating a quartic gives the first four orders, whatever the family and link. The powers
    of its terms are a lattice of just enough points for that.
    """
    powers, _, times = zip(*(_terms(count, order) for order in range(5)), strict=True)
    every = np.vstack(powers)
    points = _NUDGE * (every - every.mean(axis=0))
    inverse = np.linalg.inv((points[:, None] ** every).prod(axis=2) * np.concatenate(times))
    return points, [inverse[every.sum(axis=1) == order] for order in range(1, 5)]


def _times(width: int) -> Ints:
    """How often each pairwise product occurs in a square."""
    return np.bincount(pair_numbers(width).ravel())


def _crossed(weights: Floats, left: Floats, right: Floats) -> Floats:
    """The cross-products of two sets of columns, under each of a stack of weights."""
    return (weights[..., None, :] * left) @ right.T


def _dots(left: Floats, right: Floats) -> Floats:
    """Of each column with its fellow."""
    return np.einsum("ij,ij->j", left, right)
