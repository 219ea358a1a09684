"""Quantile regression by the simplex method, after Barrodale and Roberts (1973).

A solution passes through as many rows as it has coefficients. Each pivot lets go of the one that
lowers the loss most steeply, and moves on through as many other rows as still lower it. The move
ends at a weighted quantile, which needs no sorting.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.factored import Factored, built
from evalspec.solvers.compiled import compiled, contiguous
from evalspec.solvers.quantile_interior import near_quantile

_JITTER = 1e-9  # Of the response's spread. It parts tied rows, among which pivots could circle.
_LEVEL = 1e-10  # Of the total weight: a slope of the loss that is only rounding error.
_UNMOVED = 1e-9  # A row that a direction moves less than this cannot be pivoted on.

# Any sparse columns, as where each row starts, their numbers and their entries; then the others.
_Columns: TypeAlias = tuple[Ints, Ints, Floats, Floats]
_NO_SPARSE = np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0)


class Vertex(NamedTuple):
    coefficients: Floats
    is_unique: bool
    through: Ints  # The rows that it fits exactly, one for each coefficient.


def jitter_for(y: Floats, spread: float) -> Floats:
    """A nudge for each row, the same on every run."""
    return _JITTER * spread * np.random.default_rng(0).uniform(-1, 1, len(y))


def fit_quantile(
    x: Floats, y: Floats, jitter: Floats, weights: Floats, tau: float, start: Floats
) -> Vertex | None:
    """`x` is columns × rows, and near to orthonormal. None where the rows do not span them."""
    own: Any = x
    # Each edge moves the fit by 1 at one of the rows that it is through, and by 0 at the others.
    through, edges = np.full(len(x), -1), np.eye(len(x))
    sparse: Any = _NO_SPARSE
    if isinstance(own, Factored):
        start = _through_levels(own, y + jitter, weights, tau, start, through, edges)
        sparse = (
            own.sparse.indptr.astype(np.intp),
            own.sparse.indices.astype(np.intp),
            own.sparse.data,
        )
        own = own.dense.T
    residuals, least_edge = y - start @ x + jitter, 1e3 * np.abs(jitter).max()
    columns = *sparse, contiguous(own)
    is_unique = _pivot(columns, residuals, contiguous(weights), tau, least_edge, through, edges)
    if (through < 0).any():
        return None
    rows = built(x.take(through, 1).T)
    return Vertex(np.linalg.solve(rows, y[through]).astype(float), is_unique, through)


def lowest_along(
    x: Floats, direction: Floats, residuals: Floats, weights: Floats, fall: float
) -> tuple[float, int]:
    """How far off the least loss is, and how many rows lie between. Moves the `residuals` there.

    The `direction` has length 1, and the loss starts to `fall` along it at that rate.
    """
    n, sides = len(residuals), 1.0 - 2 * (residuals < 0)
    moves, distances, rows = np.empty(n), np.empty(n), np.empty(n, np.intp)
    columns = *_NO_SPARSE, contiguous(x)
    if not (count := _crossings(columns, direction, 1.0, sides, residuals, moves, distances, rows)):
        return 0.0, 0
    stop = _select(distances, rows, count, moves, contiguous(weights), fall)
    residuals -= distances[stop] * moves
    return distances[stop], stop


def _through_levels(
    x: Any, y: Floats, weights: Floats, tau: float, start: Floats, through: Ints, edges: Floats
) -> Floats:
    """A point near the solution, on a row of each level of one category. Fills in which rows."""
    point = near_quantile(x, y, weights, tau, start)
    residuals, sparse = y - point @ x, x.sparse
    rows, sizes = np.flatnonzero(np.diff(sparse.indptr)), np.bincount(sparse.indices)
    firsts = np.minimum.reduceat(sparse.indices, sparse.indptr[rows])
    order = np.lexsort((np.abs(residuals[rows]), firsts))
    levels, places, counts = np.unique(firsts[order], return_index=True, return_counts=True)
    is_apart = counts == sizes[levels]  # No two of these share a row.
    levels, rows = levels[is_apart], rows[order[places[is_apart]]]
    values = built(x.take(rows, 1).T)
    entries = values[np.arange(len(rows)), levels]
    through[levels], edges[:, levels] = rows, -values.T / entries
    edges[levels, levels] = 1 / entries
    return np.asarray(point + residuals[rows] @ edges[levels])


@compiled
def _pivot(
    x: _Columns,
    residuals: Floats,
    weights: Floats,
    tau: float,
    least_edge: float,
    through: Ints,
    edges: Floats,
) -> bool:
    """Whether the solution is the only one. Leaves the rows it passes `through`; -1 on failure."""
    width, n = len(edges), len(residuals)
    sides, gradient, level = np.empty(n), np.zeros(width), 0.0  # A side is 0 for one of those rows.
    for row in range(n):
        sides[row] = 1.0 if residuals[row] >= 0 else -1.0
        level += _LEVEL * weights[row]
        _add_row(gradient, x, row, -weights[row] * (tau - (sides[row] < 0)))
    for row in through[through >= 0]:
        _add_row(gradient, x, row, weights[row] * (tau - (sides[row] < 0)))
        sides[row] = residuals[row] = 0.0
    moves, distances, rows = np.empty(n), np.empty(n), np.empty(n, np.intp)
    for _ in range(1000 + 200 * width):
        edge, sign, slope, steepness = _steepest(edges, gradient, through, weights, tau)
        count = _crossings(x, edges[edge], sign, sides, residuals, moves, distances, rows)
        if through[edge] >= 0 and steepness > -level:
            nearest = np.inf
            for place in range(count):
                nearest = min(nearest, distances[place])
            return steepness > level or nearest < least_edge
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
    return False


@compiled
def _add_row(total: Floats, x: _Columns, row: int, times: float) -> None:
    starts, columns, entries, dense = x
    split = len(total) - len(dense)
    for column in range(len(dense)):
        total[split + column] += times * dense[column, row]
    if split:
        for place in range(starts[row], starts[row + 1]):
            total[columns[place]] += times * entries[place]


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
    x: _Columns,
    edge: Floats,
    sign: float,
    sides: Floats,
    residuals: Floats,
    moves: Floats,
    distances: Floats,
    rows: Ints,
) -> int:
    """Fills in how each row's fit moves, and which rows it would cross how far on."""
    starts, columns, entries, dense = x
    split = len(edge) - len(dense)
    for row in range(len(moves)):
        moves[row] = 0.0
    for row in range(len(starts) - 1):
        for place in range(starts[row], starts[row + 1]):
            moves[row] += sign * edge[columns[place]] * entries[place]
    for column in range(len(dense)):
        factor = sign * edge[split + column]
        for row in range(len(moves)):
            moves[row] += factor * dense[column, row]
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
def _exchange(edges: Floats, edge: int, x: _Columns, row: int) -> None:
    """Makes `row` the one that `edge` moves by 1, and that the other edges leave alone."""
    width = len(edges)
    values, at_row = np.zeros(width), np.zeros(width)
    _add_row(values, x, row, 1.0)
    for column in range(width):
        for each in range(width if values[column] else 0):
            at_row[each] += edges[each, column] * values[column]
    for column in range(width):
        edges[edge, column] /= at_row[edge]
    for each in range(width):
        for column in range(width if each != edge and at_row[each] else 0):
            edges[each, column] -= at_row[each] * edges[edge, column]
