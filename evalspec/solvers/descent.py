"""Coordinate descent for penalised weighted least squares (Friedman, Hastie and Tibshirani, 2010).

It minimises ½β′Gβ − c′β + lasso·‖β‖₁ + ridge·‖β‖²/2 on scaled columns, where G = X′WX and c = X′Wz.
At each penalty of a path:

1. A stricter form of the sequential strong rule (Tibshirani and others, 2012) adds columns to a
   working set. Only its part of G is formed, with the unpenalised columns projected out.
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

_STRONG = 0.96  # Of the last penalty. The strong rule's own 0.9 admits too many that stay idle.
_SLACK = 1e-9  # Of the penalty: a gradient that is beyond it by less is taken as a tie.
_ROUNDING = 5e-16  # Of the terms of a sum: what cannot be told from zero.
_DEPENDENT = 1e-13  # Of a column's sum of squares: if others leave less, they explain it.
_JITTER = 1e-13  # Lets a singular system be solved: its answer then points along the null space.
_STALE_RIDGE = 0.65  # A factor serves a rough fit until the ridge has fallen to this share.
_SOLVES_ALONE = 4  # For so many turns, sweeps leave the active set to the solve that follows.
_MOST_SWEEPS = 5000  # Each lowers the objective, so only rounding could use them up.
_MOST_KEPT = 1024  # Larger working sets would fill the memory if each sample kept its own.
_LANES = 16  # Rows are padded to a multiple of this, which vector instructions take whole.
_NONE: Any = np.intp(0)  # For a plain 0, numba would compile a function a second time.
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
        screen = _Screen(np.zeros(width), aligned(rows), norms)
        states.append((screen, _empty_set(width, _NONE)))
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
            working = _empty_set(width, _NONE)
        _cross(problem, working, _NONE)
        for step, penalty in enumerate(penalties):
            _guess(paths[i], penalties, step, starts[i])
            working = _fit(problem, screen, working, paths[i, step], penalty, tolerances[step])
        is_kept = len(penalties) == 1 and len(working.columns) <= _MOST_KEPT
        states[i] = screen, working if is_kept else _empty_set(width, _NONE)


@compiled
def _empty_set(width: int, room: int) -> _WorkingSet:
    room = _padded(room)
    return _WorkingSet(
        np.zeros(1, _TALLY),
        np.zeros(width, np.bool_),
        np.zeros(room, np.intp),
        aligned(room * room).reshape(room, room),
        np.zeros(room),
        np.zeros(room),
        aligned(room * room).reshape(room, room),
        np.zeros(room),
        np.zeros(room, np.intp),
    )


@compiled
def _repacked(
    problem: _Problem, old: _WorkingSet, bounds: Floats, beta: Floats, wanted: int
) -> _WorkingSet:
    """The set without the columns that have fallen idle, and with room to spare for `wanted`."""
    places, count = np.empty(old.tally[0].columns, np.intp), 0
    for place, j in enumerate(old.columns[: len(places)]):
        is_kept = place < old.tally[0].free or beta[j] != 0 or bounds[j] >= _STRONG * problem.mix
        places[count], count = place, count + is_kept
    room = min(len(beta), wanted + wanted // 3 + 1)
    new = _empty_set(len(beta), max(room, len(old.columns)))
    new.tally[0].columns, new.tally[0].free = count, old.tally[0].free
    for k, place in enumerate(places[:count]):
        new.columns[k], new.is_seen[old.columns[place]] = old.columns[place], True
        new.crossed[k], new.squares[k] = old.crossed[place], old.squares[place]
        for other in range(count):
            new.gram[k, other] = old.gram[place, places[other]]
    return new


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
            # Any column that was turned away may be needed, once its copy has left.
            wanted = len(_entrants(problem, screen.bounds, np.zeros(width, np.bool_), beta, limit))
            working = _repacked(problem, working, screen.bounds, beta, wanted)
            entrants = _entrants(problem, screen.bounds, working.is_seen, beta, limit)
        if len(entrants):
            _admit(problem, working, entrants, beta)
        if not _fit_working(
            working, problem.inverse_scale, beta, lasso, penalty - lasso, tolerance
        ):
            beta[:] = np.nan
            return _empty_set(width, _NONE)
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
def _admit(problem: _Problem, working: _WorkingSet, entrants: Ints, beta: Floats) -> None:
    """Adds columns to the working set, but zeroes those that could add nothing to it."""
    matrix, _, weights, scale, is_penalised, mix = problem
    tally, columns, gram = working.tally[0], working.columns, working.gram
    first, weighted = tally.columns, aligned(2 * len(weights)).reshape(2, len(weights))
    products, is_known = np.empty((2, len(gram) + 3)), False
    for index, column in enumerate(entrants):
        place, free = tally.columns, tally.free
        columns[place], working.is_seen[column] = column, True
        if not len(weights):
            for k in range(place + 1):
                products[0, k] = matrix[column, columns[k]]
        elif not is_known:  # The next entrant's come from the same pass, at little more cost.
            last = min(index + 1, len(entrants) - 1)
            columns[place + last - index] = following = entrants[last]
            for i in range(len(weights)):
                weighted[0, i] = weights[i] * matrix[column, i]
                weighted[1, i] = weights[i] * matrix[following, i]
            _paired_dots(matrix, columns[: place + 1 + last - index], weighted, products)
        for k in range(place + 1):
            gram[place, k] = products[int(is_known), k] * scale[column] * scale[columns[k]]
        working.squares[place] = squares = gram[place, place]
        for k in range(free):
            gram[k, place] = share = gram[place, k] / gram[k, k]
            for j in range(np.uintp(k), np.uintp(place + 1)):
                gram[place, j] -= share * gram[k, j]
        left, is_new = gram[place, place], True
        if is_penalised[column]:
            is_new = not left <= _DEPENDENT * squares
            for k in range(free, place):
                gram[k, place] = gram[place, k]
                # The lasso cannot choose among copies of a column, so the first stands for all.
                difference = left + gram[k, k] - 2 * abs(gram[place, k])
                is_new &= not (mix == 1 and difference <= _DEPENDENT * squares)
        else:
            gram[place, place] = np.sqrt(max(left, _JITTER * squares))
            tally.free += 1
        tally.columns, beta[column] = place + is_new, beta[column] if is_new else 0.0
        is_known = len(weights) > 0 and is_new and not is_known
    _cross(problem, working, first)


@compiled
def _cross(problem: _Problem, working: _WorkingSet, first: int) -> None:
    """Works out the working set's c, from a place onwards."""
    matrix, response, weights, scale, _, _ = problem
    free, gram, crossed = working.tally[0].free, working.gram, working.crossed
    columns = working.columns[first : working.tally[0].columns]
    products = _dots(matrix, columns, response) if len(weights) else response
    for index, column in enumerate(columns):
        place, entry = first + index, products[index if len(weights) else column] * scale[column]
        for k in range(min(free, place)):
            entry -= gram[k, place] * crossed[k]
        crossed[place] = entry / gram[place, place] if place < free else entry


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
    beta, gradient = np.zeros(tally.columns), aligned(len(crossed))
    for k in range(tally.free, len(beta)):
        beta[k], gradient[k] = coefficients[columns[k]] / scale[columns[k]], crossed[k]
    _subtract_rows(gradient, beta, gram, _padded(len(beta)))
    has_converged = _minimise(working, beta, gradient, lasso, ridge, tolerance)
    for k in range(len(beta) - 1, -1, -1):
        if k < tally.free:
            left = crossed[k]
            for j in range(np.uintp(k + 1), np.uintp(len(beta))):
                left -= gram[k, j] * beta[j]
            beta[k] = left / gram[k, k]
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
    for turn in range(_MOST_SWEEPS):
        # A new factor is made once sweeps have cost about as much as it will.
        will_solve = tally.rows > 0 or not is_rough or tally.sweeps >= len(beta) // 16
        _sweep(gram, beta, gradient, tally.free, lasso, ridge, will_solve and turn < _SOLVES_ALONE)
        tally.sweeps += 1
        if will_solve:
            tally.sweeps = 0
            _update_factor(working, beta, ridge)
            _solve_active(working, beta, gradient, lasso, ridge)
        violation = _violation(working, beta, gradient, lasso, ridge, tolerance)
        if not 0 < violation < np.inf:
            return violation <= 0
    return False


@compiled
def _sweep(
    gram: Floats,
    beta: Floats,
    gradient: Floats,
    free: int,
    lasso: float,
    ridge: float,
    only_zeros: bool,
) -> None:
    for k in range(free, len(beta)):
        if (not only_zeros) if beta[k] else abs(gradient[k]) > lasso * (1 + _SLACK):
            alone = gradient[k] + gram[k, k] * beta[k]
            shrunk = (alone - min(max(alone, -lasso), lasso)) * (1 / (gram[k, k] + ridge))
            change, beta[k] = shrunk - beta[k], shrunk
            for j in range(np.uintp(_padded(len(beta)))):
                gradient[j] -= change * gram[k, j]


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
    rest, step, start = np.zeros(rows), aligned(_padded(rows)), beta.copy()
    for i, k in enumerate(active[:rows]):
        rest[i] = 0 if k < 0 else gradient[k] - ridge * beta[k] - np.copysign(lasso, beta[k])
    for _ in range(rows):
        share, leaving = 1.0, -1
        for i in range(rows):
            step[i] = rest[i]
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
        start[k] = beta[k] - start[k]
    _subtract_rows(gradient, start, gram, _padded(len(beta)))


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
    above = aligned(len(active))
    for k in range(len(beta)):
        if beta[k] != 0 and not is_in[k]:
            left = gram[k, k] + tally[0].ridge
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
    """Overwrites x, whose padding is zero, with the solution of R′y = x.

    Each unknown waits for the last, so they are taken four at a time.
    """
    for p in range(0, rows, 4):
        q, r, s = p + 1, p + 2, p + 3
        a = x[p] * pivots[p]
        b = (x[q] - a * factor[p, q]) * pivots[q]
        c = (x[r] - a * factor[p, r] - b * factor[q, r]) * pivots[r]
        d = (x[s] - a * factor[p, s] - b * factor[q, s] - c * factor[r, s]) * pivots[s]
        # An index that might be negative would be checked at each turn, and so not be vectorised.
        for j in range(np.uintp(p - p % _LANES), np.uintp(_padded(rows))):
            x[j] -= a * factor[p, j] + b * factor[q, j] + c * factor[r, j] + d * factor[s, j]
    for i in range(rows):
        x[i] *= pivots[i]


@compiled
def _backward(factor: Floats, pivots: Floats, x: Floats, rows: int) -> None:
    """Overwrites x, whose padding is zero, with the solution of Ry = x."""
    for p in range((rows - 1) // 4 * 4, -1, -4):
        q, r, s = p + 1, p + 2, p + 3
        a, b, c, d = x[p], x[q], x[r], x[s]
        x[p] = x[q] = x[r] = x[s] = 0
        for j in range(np.uintp(p - p % _LANES), np.uintp(_padded(rows))):
            a, b = a - factor[p, j] * x[j], b - factor[q, j] * x[j]
            c, d = c - factor[r, j] * x[j], d - factor[s, j] * x[j]
        x[s] = d = d * pivots[s]
        x[r] = c = (c - factor[r, s] * d) * pivots[r]
        x[q] = b = (b - factor[q, s] * d - factor[q, r] * c) * pivots[q]
        x[p] = (a - factor[p, s] * d - factor[p, r] * c - factor[p, q] * b) * pivots[p]


@compiled
def combinations(matrix: Floats, coefficients: Floats) -> Floats:
    """coefficients @ matrix, where most coefficients are zero."""
    count, width = len(coefficients), matrix.shape[1]
    totals = aligned(count * width).reshape(count, width)
    for i in range(count):
        _subtract_rows(totals[i], coefficients[i], matrix, width)
        for j in range(width):
            totals[i, j] = -totals[i, j]
    return totals


@compiled
def _subtract_rows(vector: Floats, times: Floats, matrix: Floats, stop: int) -> None:
    """Takes `times @ matrix` from the start of a vector. Most of `times` may be zero."""
    used, count = np.empty(len(times), np.intp), 0
    for j in range(len(times)):
        used[count], count = j, count + (times[j] != 0)
    for k in range(0, count - 3, 4):
        p, q, r, s = used[k], used[k + 1], used[k + 2], used[k + 3]
        a, b, c, d = times[p], times[q], times[r], times[s]
        for j in range(np.uintp(stop)):
            vector[j] -= a * matrix[p, j] + b * matrix[q, j] + c * matrix[r, j] + d * matrix[s, j]
    for p in used[count - count % 4 : count]:
        a = times[p]
        for j in range(np.uintp(stop)):
            vector[j] -= a * matrix[p, j]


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
def _paired_dots(matrix: Floats, rows: Ints, pair: Floats, totals: Floats) -> None:
    """Fills `totals`, which needs three columns to spare, with pair @ matrix[rows].T."""
    last = len(rows) - 1
    for k in range(0, len(rows), 4):
        p, q, r, s = rows[k], rows[min(k + 1, last)], rows[min(k + 2, last)], rows[min(k + 3, last)]
        a = b = c = d = e = f = g = h = 0.0
        for i in range(pair.shape[1]):
            u, v = pair[0, i], pair[1, i]
            a, b, c, d = (
                a + matrix[p, i] * u,
                b + matrix[q, i] * u,
                c + matrix[r, i] * u,
                d + matrix[s, i] * u,
            )
            e, f, g, h = (
                e + matrix[p, i] * v,
                f + matrix[q, i] * v,
                g + matrix[r, i] * v,
                h + matrix[s, i] * v,
            )
        totals[0, k], totals[0, k + 1], totals[0, k + 2], totals[0, k + 3] = a, b, c, d
        totals[1, k], totals[1, k + 1], totals[1, k + 2], totals[1, k + 3] = e, f, g, h


@compiled
def aligned(size: int) -> Floats:
    """Zeros that start a line of the cache. A vector that straddles two is read half as fast."""
    zeros = np.zeros(size + 7)
    start = -np.intp(zeros.ctypes.data // 8) % 8
    return zeros[start : start + size]


@compiled
def _padded(count: int) -> int:
    return (count + _LANES - 1) // _LANES * _LANES
