"""Coordinate descent for penalised weighted least squares (Friedman, Hastie and Tibshirani, 2010).

It minimises ½β′Gβ − c′β + lasso·‖β‖₁ + ridge·‖β‖²/2 on scaled columns, where G = X′WX and c = X′Wz.
At each penalty of a path:

1. The sequential strong rule (Tibshirani and others, 2012) adds columns to a working set. Only
   its part of G is formed, with the unpenalised columns projected out.
2. Sweeps over the working set run until the conditions for the optimum hold there. They crawl
   where columns are correlated, so they take turns with a solve on the active set, the columns
   whose coefficients are not zero. Its Cholesky factor is updated as columns come and go.
3. Any other column that breaks the conditions joins the working set, and step 2 runs again.

All of it is in one file because numba would not notice a change in another.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from evalspec.arrays import Bools, Floats, Ints
from evalspec.solvers.compiled import compiled

_STRONG = 0.9  # The strong rule's share of the last penalty, for a fall of 5%.
_SLACK = 1e-9  # Of the penalty: a gradient that is beyond it by less is taken as a tie.
_ROUNDING = 5e-16  # Of the terms of a sum: what cannot be told from zero.
_DEPENDENT = 1e-13  # Of a column's sum of squares: if others leave less, they explain it.
_JITTER = 1e-13  # Lets a singular system be solved: its answer then points along the null space.
_STALE_RIDGE = 0.75  # A factor serves a rough fit until the ridge has fallen to this share.
_MOST_SWEEPS = 5000  # Each lowers the objective, so only rounding could use them up.
_MOST_KEPT = 1024  # Larger working sets would fill the memory if each sample kept its own.
_LANES = 16  # Rows are padded to a multiple of this, which vector instructions take whole.
_NO_ROOM: Any = np.intp(0)  # For a plain 0, numba would compile `_empty_set` a second time.
_TALLY = np.dtype(
    [
        ("columns", np.intp),  # In the working set.
        ("free", np.intp),  # How many of them are unpenalised. These come first.
        ("rows", np.intp),  # Of the factor.
        ("ridge", np.float64),  # The ridge that the factor was made with.
        ("sweeps", np.intp),  # Since the factor was last of use.
    ]
)


class _Problem(NamedTuple):
    """One sample's. `matrix` is G and `response` is c; or, with `weights`, they are X′ and Wz."""

    matrix: Floats
    response: Floats
    weights: Floats
    inverse_scale: Floats
    is_penalised: Bools
    mix: float


class _Screen(NamedTuple):
    """What is known of all the columns' gradients, as shares of the penalty."""

    bounds: Floats  # On their sizes. A bound that the strong rule would act on is exact.
    residuals: Floats  # Those that the bounds hold for.
    norms: Floats  # Of the columns.


class _WorkingSet(NamedTuple):
    tally: Any
    is_seen: Bools  # For each of all the columns, whether it has joined or been turned away.
    columns: Ints
    gram: Floats  # The rows of the unpenalised columns are those of a Cholesky factor.
    crossed: Floats
    squares: Floats  # G's diagonal before the projection, which sizes its rounding errors.
    factor: Floats  # The active set's R, where R′R = G + ridge, with its diagonal kept apart.
    pivots: Floats  # 1 over that diagonal.
    active: Ints  # The place of each of its rows in the working set, or −1 for one that left.


@compiled
def new_states(samples: int, width: int, rows: int, norms: Floats) -> Any:
    """What each sample carries from one call of `descend` to the next."""
    states = List()
    for _ in range(samples):
        screen = _Screen(np.zeros(width), np.zeros(rows), norms)
        states.append((screen, _empty_set(width, _NO_ROOM)))
    return states


@compiled
def descend(
    matrices: Floats,
    responses: Floats,
    weights: Floats,
    inverse_scales: Floats,
    is_penalised: Bools,
    mix: float,
    penalties: Floats,
    tolerances: Floats,
    starts: Floats,
    states: Any,
    samples: Ints,
    is_reweighted: Bools,
    paths: Floats,
) -> None:
    """Fills `paths`, samples × falling penalties × columns; with NaN where a fit fails.

    Only `samples` are fitted. A tolerance is the share of the penalty by which a gradient may be
    off, and 0 asks for an exact solve.
    """
    width = len(is_penalised)
    for i in samples:
        matrix, (screen, working) = matrices[min(i, len(matrices) - 1)], states[i]
        problem = _Problem(matrix, responses[i], weights[i], inverse_scales[i], is_penalised, mix)
        if is_reweighted[i]:
            working = _empty_set(width, _NO_ROOM)
        for place in range(working.tally[0].columns):
            _cross(problem, working, place)
        for step, penalty in enumerate(penalties):
            _guess(paths[i], penalties, step, starts[i])
            working = _fit(problem, screen, working, paths[i, step], penalty, tolerances[step])
        is_kept = len(penalties) == 1 and len(working.columns) <= _MOST_KEPT
        states[i] = screen, working if is_kept else _empty_set(width, _NO_ROOM)


@compiled
def _empty_set(width: int, room: int) -> _WorkingSet:
    room = _padded(room)
    return _WorkingSet(
        np.zeros(1, _TALLY),
        np.zeros(width, np.bool_),
        np.zeros(room, np.intp),
        np.zeros((room, room)),
        np.zeros(room),
        np.zeros(room),
        np.zeros((room, room)),
        np.zeros(room),
        np.zeros(room, np.intp),
    )


@compiled
def _guess(path: Floats, penalties: Floats, step: int, start: Floats) -> None:
    """Carries on the line through the last two fits, as the lasso does until a sign changes."""
    last, earlier, ahead = path[step - 1] if step else start, start, 0.0
    if step > 1:
        earlier, fall = path[step - 2], penalties[step - 2] - penalties[step - 1]
        ahead = (penalties[step - 1] - penalties[step]) / fall
    for j in range(len(start)):
        guess = last[j] + ahead * (last[j] - earlier[j])
        path[step, j] = guess if guess * np.sign(last[j]) > 0 else 0.0


@compiled
def _fit(
    problem: _Problem,
    screen: _Screen,
    working: _WorkingSet,
    beta: Floats,
    penalty: float,
    tolerance: float,
) -> _WorkingSet:
    """Moves the unscaled `beta` to the optimum, and returns the working set that it took."""
    width, lasso, limit = len(beta), penalty * problem.mix, _STRONG * problem.mix
    entrants = _entrants(problem, screen.bounds, working.is_seen, beta, limit)
    while True:
        if working.tally[0].columns + len(entrants) > len(working.columns):
            # Starting anew also sheds the columns that have fallen idle.
            entrants = _entrants(problem, screen.bounds, np.zeros(width, np.bool_), beta, limit)
            room = min(width, len(entrants) + len(entrants) // 3 + 1)
            working = _empty_set(width, max(room, len(working.columns)))
        for column in entrants:
            if not _admit(problem, working, column):
                beta[column] = 0
        if not _fit_working(
            working, problem.inverse_scale, beta, lasso, penalty - lasso, tolerance
        ):
            beta[:] = np.nan
            return _empty_set(width, _NO_ROOM)
        if working.tally[0].columns == width:
            return working
        _bound_gradients(problem, screen, beta, penalty)
        entrants = _entrants(problem, screen.bounds, working.is_seen, beta, problem.mix)
        if not len(entrants):
            return working


@compiled
def _entrants(
    problem: _Problem, bounds: Floats, is_seen: Bools, beta: Floats, limit: float
) -> Ints:
    """The columns that should join the working set, unpenalised ones first."""
    is_penalised, scale = problem.is_penalised, problem.inverse_scale
    is_wanted, entrants = np.empty(len(beta), np.bool_), np.empty(len(beta), np.intp)
    wanted = count = free = 0
    for j in range(len(beta)):  # Without branches, this loop is vectorised.
        is_needed = (bounds[j] >= limit) | (beta[j] != 0) | (not is_penalised[j])
        is_wanted[j] = is_needed & (not is_seen[j]) & (scale[j] > 0)
        wanted += is_wanted[j]
    for j in range(len(beta) if wanted else 0):
        if is_wanted[j]:
            entrants[count], count = j, count + 1
            if not is_penalised[j]:
                for k in range(count - 1, free, -1):
                    entrants[k] = entrants[k - 1]
                entrants[free], free = j, free + 1
    return entrants[:count]


@compiled
def _bound_gradients(problem: _Problem, screen: _Screen, beta: Floats, penalty: float) -> None:
    (matrix, response, weights, scale, _, mix), (bounds, residuals, norms) = problem, screen
    fitted = combinations(matrix, beta.reshape(1, -1))[0]
    if not len(weights):
        for j in range(len(beta)):
            bounds[j] = abs(response[j] - fitted[j]) * scale[j] / penalty
        return
    # By Cauchy and Schwarz, a gradient moves by no more than its column's norm times the distance
    # that the residuals move. So most columns need not be read at most penalties.
    squares = 0.0
    for i in range(len(weights)):
        residual = (response[i] - weights[i] * fitted[i]) / penalty
        squares, residuals[i] = squares + (residual - residuals[i]) ** 2, residual
    distance, doubtful, count = np.sqrt(squares), np.empty(len(beta), np.intp), 0
    for j in range(len(beta)):
        bounds[j] += distance * norms[j] * scale[j]
        doubtful[count], count = j, count + (not bounds[j] < _STRONG * mix)
    gradients = _dots(matrix, doubtful[:count], residuals)
    for k, j in enumerate(doubtful[:count]):
        bounds[j] = scale[j] * abs(gradients[k])


@compiled
def _admit(problem: _Problem, working: _WorkingSet, column: int) -> bool:
    """Adds a column to the working set, unless it could add nothing to those that are there."""
    matrix, _, weights, scale, is_penalised, mix = problem
    tally, columns, gram = working.tally[0], working.columns, working.gram
    place, free = tally.columns, tally.free
    row, columns[place], working.is_seen[column] = gram[place], column, True
    weighted = np.empty(len(weights))
    for i in range(len(weights)):
        weighted[i] = weights[i] * matrix[column, i]
    entries = _dots(matrix, columns[: place + 1], weighted) if len(weights) else matrix[column]
    for k in range(place + 1):
        row[k] = entries[k if len(weights) else columns[k]] * scale[column] * scale[columns[k]]
    working.squares[place] = squares = row[place]
    is_new = True
    for k in range(free):
        gram[k, place] = row[k] / gram[k, k]
        _subtract(row, gram[k, place], gram, k, k, place + 1)
    if is_penalised[column]:
        is_new = not row[place] <= _DEPENDENT * squares
        for k in range(free, place):
            gram[k, place] = row[k]
            # The lasso cannot choose among copies of a column, so the first stands for them all.
            difference = row[place] + gram[k, k] - 2 * abs(row[k])
            is_new &= not (mix == 1 and difference <= _DEPENDENT * squares)
    else:
        row[place] = np.sqrt(max(row[place], _JITTER * squares))
        tally.free += 1
    _cross(problem, working, place)
    tally.columns += is_new
    return is_new


@compiled
def _cross(problem: _Problem, working: _WorkingSet, place: int) -> None:
    """Works out one entry of the working set's c."""
    column, free, gram = working.columns[place], working.tally[0].free, working.gram
    matrix, response, weights, scale, _, _ = problem
    entry = (_dot(matrix, column, response) if len(weights) else response[column]) * scale[column]
    for k in range(min(free, place)):
        entry -= gram[k, place] * working.crossed[k]
    working.crossed[place] = entry / gram[place, place] if place < free else entry


@compiled
def _fit_working(
    working: _WorkingSet,
    scale: Floats,
    coefficients: Floats,
    lasso: float,
    ridge: float,
    tolerance: float,
) -> bool:
    """Moves the working set's unscaled `coefficients` to their optimum, if it can."""
    tally, columns, gram, crossed = working.tally[0], working.columns, working.gram, working.crossed
    beta, gradient = np.zeros(tally.columns), crossed.copy()
    for k in range(tally.free, len(beta)):
        beta[k] = coefficients[columns[k]] / scale[columns[k]]
        if beta[k]:
            _subtract(gradient, beta[k], gram, k, 0, _padded(len(beta)))
    has_converged = _minimise(working, beta, gradient, lasso, ridge, tolerance)
    for k in range(len(beta) - 1, -1, -1):
        if k < tally.free:
            beta[k] = (crossed[k] - _dot(gram, k, beta)) / gram[k, k]
        coefficients[columns[k]] = beta[k] * scale[columns[k]]
    return has_converged


@compiled
def _minimise(
    working: _WorkingSet,
    beta: Floats,
    gradient: Floats,
    lasso: float,
    ridge: float,
    tolerance: float,
) -> bool:
    tally, gram = working.tally[0], working.gram
    is_rough = tolerance > 0
    if not (_STALE_RIDGE if is_rough else 1.0) * tally.ridge <= ridge <= tally.ridge:
        tally.rows = 0
    for _ in range(_MOST_SWEEPS):
        _sweep(gram, beta, gradient, tally.free, lasso, ridge)
        tally.sweeps += 1
        # A new factor is made once sweeps have cost about as much as it will.
        if tally.rows or not is_rough or tally.sweeps > len(beta) // 16:
            tally.sweeps = 0
            _update_factor(working, beta, ridge)
            _solve_active(working, beta, gradient, lasso, ridge)
        violation = _violation(working, beta, gradient, lasso, ridge, tolerance)
        if not 0 < violation < np.inf:
            return violation <= 0
    return False


@compiled
def _sweep(
    gram: Floats, beta: Floats, gradient: Floats, free: int, lasso: float, ridge: float
) -> None:
    for k in range(free, len(beta)):
        if beta[k] != 0 or abs(gradient[k]) > lasso * (1 + _SLACK):
            alone = gradient[k] + gram[k, k] * beta[k]
            shrunk = (alone - min(max(alone, -lasso), lasso)) * (1 / (gram[k, k] + ridge))
            _subtract(gradient, shrunk - beta[k], gram, k, 0, _padded(len(beta)))
            beta[k] = shrunk


@compiled
def _violation(
    working: _WorkingSet,
    beta: Floats,
    gradient: Floats,
    lasso: float,
    ridge: float,
    tolerance: float,
) -> float:
    """The furthest that any gradient is from where the optimum has it, less what is allowed."""
    worst = terms = total = 0.0
    for k in range(working.tally[0].free, len(beta)):
        off = abs(gradient[k] - ridge * beta[k] - np.copysign(lasso, beta[k]))
        worst = max(worst, off if beta[k] != 0 else abs(gradient[k]) - lasso)
        terms += (working.squares[k] + ridge) * abs(beta[k]) + abs(gradient[k])
        total += abs(beta[k])
    usual = lasso + ridge * total / max(1, len(beta))  # The size of a gradient at the optimum.
    allowed = max(tolerance, 2 * _SLACK) * usual + _ROUNDING * terms
    return worst - allowed if np.isfinite(terms) else np.inf


@compiled
def _solve_active(
    working: _WorkingSet, beta: Floats, gradient: Floats, lasso: float, ridge: float
) -> None:
    """Goes to the optimum for the present signs. A coefficient that reaches zero stays there.

    A factor that was made with more ridge falls short, but still lowers the objective.
    """
    gram, active, rows = working.gram, working.active, working.tally[0].rows
    rest, start = np.zeros(len(active)), beta.copy()
    for i, k in enumerate(active[:rows]):
        rest[i] = 0 if k < 0 else gradient[k] - ridge * beta[k] - np.copysign(lasso, beta[k])
    for _ in range(rows):
        step, share, leaving = rest.copy(), 1.0, -1
        _forward(working.factor, working.pivots, step, rows)
        _backward(working.factor, working.pivots, step, rows)
        for i, k in enumerate(active[:rows]):
            if lasso and k >= 0 and 0 <= -beta[k] / step[i] < share:
                share, leaving = -beta[k] / step[i], i
        for i, k in enumerate(active[:rows]):
            if k >= 0:
                beta[k], rest[i] = beta[k] + share * step[i], rest[i] * (1 - share)
        if leaving < 0:
            break
        beta[active[leaving]] = rest[leaving] = 0
        _remove(working, leaving)
    for k in range(len(beta)):
        if beta[k] != start[k]:
            _subtract(gradient, beta[k] - start[k], gram, k, 0, _padded(len(beta)))


@compiled
def _update_factor(working: _WorkingSet, beta: Floats, ridge: float) -> None:
    """Makes the factor's rows those of the coefficients that are not zero."""
    tally, _, _, gram, _, squares, factor, pivots, active = working
    is_in, rows, lacking = np.zeros(len(beta), np.bool_), tally[0].rows, np.count_nonzero(beta)
    for i, k in enumerate(active[:rows]):
        if k >= 0 and beta[k] == 0:
            _remove(working, i)
        elif k >= 0:
            is_in[k], lacking = True, lacking - 1
    if rows == 0 or rows + lacking > len(active):  # The rows of columns that left have added up.
        is_in, rows, tally[0].ridge = np.zeros(len(beta), np.bool_), 0, ridge
        factor[:] = 0
    for k in range(len(beta)):
        if beta[k] != 0 and not is_in[k]:
            above, left = np.zeros(len(active)), gram[k, k] + tally[0].ridge
            for i in range(rows):
                above[i] = 0 if active[i] < 0 else gram[k, active[i]]
            _forward(factor, pivots, above, rows)
            for i in range(rows):
                factor[i, rows], left = above[i], left - above[i] ** 2
            pivots[rows] = 1 / np.sqrt(max(left, 0) + _JITTER * squares[k])
            active[rows], rows = k, rows + 1
    tally[0].rows = rows


@compiled
def _remove(working: _WorkingSet, row: int) -> None:
    """Takes a column out of the factor, by Givens rotations. Its row stays, with no effect."""
    factor, pivots, rows = working.factor, working.pivots, working.tally[0].rows
    spare, working.active[row] = factor[row].copy(), -1
    for i in range(rows):
        factor[row, i] = factor[i, row] = 0
    for i in range(row + 1, rows):
        tangent = spare[i] * pivots[i]
        cos = 1 / np.sqrt(1 + tangent**2)
        sin, pivots[i] = tangent * cos, pivots[i] * cos
        for j in range(np.uintp(i + 1), np.uintp(rows)):
            upper, lower = factor[i, j], spare[j]
            factor[i, j], spare[j] = cos * upper + sin * lower, cos * lower - sin * upper


@compiled
def _forward(factor: Floats, pivots: Floats, x: Floats, rows: int) -> None:
    """Overwrites x with the solution of R′y = x."""
    for i in range(rows):
        _subtract(x, x[i] * pivots[i], factor, i, i - i % _LANES, _padded(rows))
    for i in range(rows):
        x[i] *= pivots[i]


@compiled
def _backward(factor: Floats, pivots: Floats, x: Floats, rows: int) -> None:
    """Overwrites x with the solution of Ry = x."""
    for i in range(rows - 1, -1, -1):
        known = 0.0
        for j in range(np.uintp(i - i % _LANES), np.uintp(_padded(rows))):
            known += factor[i, j] * x[j]
        x[i] = (x[i] - known) * pivots[i]


@compiled
def combinations(matrix: Floats, coefficients: Floats) -> Floats:
    """coefficients @ matrix, where most coefficients are zero."""
    totals, used = np.zeros((len(coefficients), matrix.shape[1])), np.empty(len(matrix), np.intp)
    for i in range(len(totals)):
        total, beta, count = totals[i], coefficients[i], 0
        for j in range(len(beta)):
            used[count], count = j, count + (beta[j] != 0)
        for k in range(0, count - 3, 4):
            p, q, r, s = used[k], used[k + 1], used[k + 2], used[k + 3]
            a, b, c, d = beta[p], beta[q], beta[r], beta[s]
            for j in range(len(total)):
                pair = a * matrix[p, j] + b * matrix[q, j]
                total[j] += pair + c * matrix[r, j] + d * matrix[s, j]
        for j in used[count - count % 4 : count]:
            _subtract(total, -beta[j], matrix, j, 0, len(total))
    return totals


@compiled
def _dots(matrix: Floats, rows: Ints, vector: Floats) -> Floats:
    """matrix[rows] @ vector. Four rows at a time take half as long."""
    totals, last = np.empty(len(rows) + 3), len(rows) - 1
    for k in range(0, len(rows), 4):
        p, q, r, s = rows[k], rows[min(k + 1, last)], rows[min(k + 2, last)], rows[min(k + 3, last)]
        a = b = c = d = 0.0
        for i in range(len(vector)):
            a, b = a + matrix[p, i] * vector[i], b + matrix[q, i] * vector[i]
            c, d = c + matrix[r, i] * vector[i], d + matrix[s, i] * vector[i]
        totals[k], totals[k + 1], totals[k + 2], totals[k + 3] = a, b, c, d
    return totals


@compiled
def _dot(matrix: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += matrix[row, i] * vector[i]
    return total


@compiled
def _subtract(
    vector: Floats, times: float, matrix: Floats, row: int, start: int, stop: int
) -> None:
    # An index that might be negative would be checked at each turn, and so not be vectorised.
    for i in range(np.uintp(start), np.uintp(stop)):
        vector[i] -= times * matrix[row, i]


@compiled
def _padded(count: int) -> int:
    return (count + _LANES - 1) // _LANES * _LANES
