"""Quantile regression by the simplex method, after Barrodale and Roberts (1973).

A solution passes through as many rows as it has coefficients. Each pivot lets go of the one that
lowers the loss most steeply, and moves on through as many other rows as still lower it. The move
ends at a weighted quantile, which needs no sorting.
"""

from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.solvers.compiled import compiled, contiguous

_JITTER = 1e-9  # Of the response's spread. It parts tied rows, among which pivots could circle.
_LEVEL = 1e-10  # Of the total weight: a slope of the loss that is only rounding error.
_UNMOVED = 1e-9  # A row that a direction moves less than this cannot be pivoted on.


class Vertex(NamedTuple):
    coefficients: Floats
    is_unique: bool


def jitter_for(y: Floats, spread: float) -> Floats:
    """A nudge for each row, the same on every run."""
    return _JITTER * spread * np.random.default_rng(0).uniform(-1, 1, len(y))


def fit_quantile(
    x: Floats, y: Floats, jitter: Floats, weights: Floats, tau: float, start: Floats
) -> Vertex | None:
    """`x` is columns × rows, and near to orthonormal. None where the rows do not span them."""
    residuals = y - start @ x + jitter
    least_edge = 1e3 * np.abs(jitter).max()
    through, is_unique = _pivot(contiguous(x), residuals, contiguous(weights), tau, least_edge)
    if (through < 0).any():
        return None
    return Vertex(np.linalg.solve(x[:, through].T, y[through]).astype(float), is_unique)


@compiled
def _pivot(
    x: Floats, residuals: Floats, weights: Floats, tau: float, least_edge: float
) -> tuple[Ints, bool]:
    """The rows that the solution passes through, or -1 for a failure; and if it is the only one."""
    width, n = x.shape
    through = np.full(width, -1)
    edges = np.eye(width)  # Each moves the fit by 1 at one of those rows, and by 0 at the others.
    sides, gradient, level = np.empty(n), np.zeros(width), 0.0  # A side is 0 for one of those rows.
    for row in range(n):
        sides[row] = 1.0 if residuals[row] >= 0 else -1.0
        level += _LEVEL * weights[row]
        _add_row(gradient, x, row, -weights[row] * (tau - (sides[row] < 0)))
    moves, distances, rows = np.empty(n), np.empty(n), np.empty(n, np.intp)
    for _ in range(1000 + 200 * width):
        edge, sign, slope, steepness = _steepest(edges, gradient, through, weights, tau)
        count = _crossings(x, edges[edge], sign, sides, residuals, moves, distances, rows)
        if through[edge] >= 0 and steepness > -level:
            nearest = np.inf
            for place in range(count):
                nearest = min(nearest, distances[place])
            return through, steepness > level or nearest < least_edge
        if count == 0:
            break
        stop = _select(distances, rows, count, moves, weights, -slope)
        for row in range(n):
            residuals[row] -= distances[stop] * moves[row]
        for row in rows[:stop]:
            _add_row(gradient, x, row, weights[row] * sides[row])
            sides[row] = -sides[row]
        entering, leaving = rows[stop], through[edge]
        _add_row(gradient, x, entering, weights[entering] * (tau - (sides[entering] < 0)))
        sides[entering], residuals[entering], through[edge] = 0.0, 0.0, entering
        if leaving >= 0:
            sides[leaving] = -sign
            _add_row(gradient, x, leaving, -weights[leaving] * (tau - (sign > 0)))
        _exchange(edges, edge, x, entering)
    through[0] = -1
    return through, False


@compiled
def _add_row(total: Floats, x: Floats, row: int, times: float) -> None:
    for column in range(len(total)):
        total[column] += times * x[column, row]


@compiled
def _steepest(
    edges: Floats, gradient: Floats, through: Ints, weights: Floats, tau: float
) -> tuple[int, float, float, float]:
    """An edge, which way along it, and the loss's slope there: as it is, and for a unit length.

    Edges that hold no row yet go first.
    """
    best, is_open = (0, 1.0, 0.0, np.inf), False
    for edge in range(len(edges)):
        is_open |= through[edge] < 0
    for edge in range(len(edges)):
        if is_open and through[edge] >= 0:
            continue
        along, length = 0.0, 0.0
        for column in range(len(gradient)):
            along += edges[edge, column] * gradient[column]
            length += edges[edge, column] ** 2
        own = 0.0 if is_open else weights[through[edge]]
        for sign, slope in ((1.0, along + own * (1 - tau)), (-1.0, own * tau - along)):
            if slope / np.sqrt(length) < best[3]:
                best = edge, sign, slope, slope / np.sqrt(length)
    return best


@compiled
def _crossings(
    x: Floats,
    edge: Floats,
    sign: float,
    sides: Floats,
    residuals: Floats,
    moves: Floats,
    distances: Floats,
    rows: Ints,
) -> int:
    """Fills in how each row's fit moves, and which rows it would cross how far on."""
    for row in range(len(moves)):
        moves[row] = 0.0
    for column in range(len(edge)):
        factor = sign * edge[column]
        for row in range(len(moves)):
            moves[row] += factor * x[column, row]
    count = 0
    for row in range(len(moves)):
        rows[count] = row
        count += sides[row] * moves[row] > _UNMOVED
    for place in range(count):
        distances[place] = max(residuals[rows[place]] / moves[rows[place]], 0.0)
    return count


@compiled
def _select(
    distances: Floats, rows: Ints, count: int, moves: Floats, weights: Floats, needed: float
) -> int:
    """Hoare's selection of the crossing at which the slope has risen by `needed`.

    It leaves the nearer crossings before that one.
    """
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = distances[(low + high) // 2], low - 1, high + 1
        while True:
            left, right = left + 1, right - 1
            while distances[left] < pivot:
                left += 1
            while distances[right] > pivot:
                right -= 1
            if left >= right:
                break
            distances[left], distances[right] = distances[right], distances[left]
            rows[left], rows[right] = rows[right], rows[left]
        rise = 0.0
        for row in rows[low : right + 1]:
            rise += weights[row] * abs(moves[row])
        if rise >= needed:
            high = right
        else:
            low, needed = right + 1, needed - rise
    return low


@compiled
def _exchange(edges: Floats, edge: int, x: Floats, row: int) -> None:
    """Makes `row` the one that `edge` moves by 1, and that the other edges leave alone."""
    width = len(edges)
    at_row = np.zeros(width)
    for each in range(width):
        for column in range(width):
            at_row[each] += edges[each, column] * x[column, row]
    for column in range(width):
        scaled = edges[edge, column] / at_row[edge]
        for each in range(width):
            edges[each, column] -= at_row[each] * scaled
        edges[edge, column] = scaled
