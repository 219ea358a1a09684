"""Each row's prediction from a generalised linear model of the others, in linear time.

One row or group of many moves the fit so little that the other rows' score is a cubic in the move.
Its coefficients are sums over the rows, taken once, so no refit need read the table again.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints, blocks
from evalspec.resampling.samples import RowSets
from evalspec.resampling.units import pairwise_products
from evalspec.solvers.gram import is_regular, pair_numbers, weighted_gram
from evalspec.solvers.newton import Newton

_FEWEST_ROWS = 1000  # With fewer, a row moves the fit too far, and refits are quick.
_PAIRS_BY_ROW = 50  # Where the pairs of columns, squared, outnumber the rows by more, so are they.
_DOUBT = 1e-7  # A linear predictor that could be further off is refitted. The bound is generous.
_STEPS = 4
_CELLS = 2**16  # Fits the CPU's cache.
# Central differences give the score's first four derivatives, whatever the family and link.
_NUDGE = 0.01
_OFFSETS = np.linspace(-2 * _NUDGE, 2 * _NUDGE, 5, dtype=np.float64)
_DIFFERENCES = np.linalg.inv(np.vander(_OFFSETS, increasing=True))  # To Taylor's coefficients.


def left_out_means(newton: Newton, groups: Ints | None) -> Floats | None:
    """NaN for a row that must be refitted; None where all must."""
    family, (rows, rank) = newton.family, newton.q.shape
    is_plain = family.predictors == 1 and not (family.has_theta or family.link.is_power)
    is_long = rank and rows >= max(_FEWEST_ROWS, (rank * (rank + 1) // 2) ** 2 / _PAIRS_BY_ROW)
    if not (is_plain and is_long) or newton.solution.separated:
        return None
    expansion = _Expansion(newton)
    if not is_regular(expansion.information[None])[0]:
        return None
    labels, eta = np.arange(rows) if groups is None else groups, np.empty(rows)
    sets = RowSets.by_label(np.arange(rows), labels, int(labels.max()) + 1)
    for some in blocks(len(sets), expansion.block):
        own = sets.between(some.start, some.stop)
        eta[own.positions] = expansion.without(own)
    return family.link.inverse(eta)


class _Expansion:
    """The score about the fit to all rows, in coordinates where the information is the identity."""

    def __init__(self, newton: Newton) -> None:
        self._newton, rank = newton, newton.q.shape[1]
        self._eta = newton.predictors(newton.solution.coefficients[None])[0, 0]
        self._taylor = _DIFFERENCES @ self._scores(slice(None), _OFFSETS[:, None])
        self.information = weighted_gram(newton.q, -self._taylor[1])
        self.block = max(256, _CELLS // rank**2)

    def without(self, sets: RowSets) -> Floats:
        """Each row's linear predictor once its set is left out, or NaN."""
        rows, are_single = sets.positions, len(sets) == len(sets.positions)
        total: Callable[[Floats], Floats] = np.asarray if are_single else sets.sums
        owners = slice(None) if are_single else sets.owners
        columns, (cubic, quartic, rest) = self._columns.take(rows, axis=1), self._moments
        squares, own = _dots(columns, columns), -self._taylor[1, rows]
        remaining = 1 - total(own * squares)  # One less the leverage.
        moves, lengths = total(columns * self._taylor[0, rows]) / -remaining, []
        for _ in range(_STEPS):
            pairs = pairwise_products(moves)
            bends = (quartic @ pairs)[pair_numbers(len(moves))]
            score = cubic @ pairs + np.einsum("ijr,jr->ir", bends, moves) - moves
            score -= total(columns * self._scores(rows, _dots(columns, moves[:, owners])))
            # Newton's step for a single row, and near it for a group.
            step = score + total(columns * (own * _dots(columns, score[:, owners]))) / remaining
            moves += step
            lengths.append(np.sqrt(_dots(step, step)))
        doubt = (lengths[-1] + _dots(rest @ pairs, pairs))[owners] * np.sqrt(squares)
        is_sure = (remaining[owners] > 0.5) & (doubt < _DOUBT * remaining[owners])
        return np.where(is_sure, self._eta[rows] + _dots(columns, moves[:, owners]), np.nan)

    def _scores(self, rows: Ints | slice, moves: Floats) -> Floats:
        newton = self._newton
        score, _ = newton.family.derivatives(newton.y[rows], self._eta[rows] + moves, None, False)
        return score * newton.weights[rows]

    @cached_property
    def _columns(self) -> Floats:
        return np.linalg.inv(np.linalg.cholesky(self.information)) @ self._newton.grams.columns

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        """What turns a move's pairwise products into the score's terms, and a bound on the rest."""
        _, first, second, third, fourth = self._taylor
        # The fourth derivative may vanish at the fit, though not near it.
        lengths = np.sqrt(_dots(self._columns, self._columns))
        beyond = np.maximum(np.abs(fourth), np.abs(first) / 24) * lengths
        times = np.bincount(pair_numbers(len(self._columns)).ravel())  # That each pair occurs.
        cubic = np.zeros((len(self._columns), len(times)))
        quartic, rest = np.zeros((2, len(times), len(times)))
        for rows in blocks(len(self._eta), self.block):
            pairs = pairwise_products(columns := self._columns[:, rows])
            cubic += (columns * second[rows]) @ pairs.T
            quartic += (pairs * third[rows]) @ pairs.T
            rest += (pairs * beyond[rows]) @ pairs.T
        return cubic * times, quartic * times, rest * times * times[:, None]


def _dots(left: Floats, right: Floats) -> Floats:
    """Of each column with its fellow."""
    return np.einsum("ij,ij->j", left, right)
