"""Exponential smoothing as a state-space model (Hyndman, Koehler, Ord and Snyder, 2008).

A `form` is (whether errors multiply, the trend, the season, the period), where the trend is 0 for
none, 1 for linear and 2 for damped, and the season 0 for none, 1 to add and 2 to multiply.
`parameters` are α, β/α, γ/(1 − α), φ, the first level and slope, and then the first seasons but
the last, which makes their mean neutral. The recursions are those of statsmodels' `ETSModel`.
A NaN in the series is a gap, across which the state runs on.
"""

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.solvers.compiled import compiled

_STEP = 1e-7  # Of a forward difference. The series has a size of about 1.
_SETTLED = 1e-7  # A share of the sum of squares that is not worth another step.
_MOST_ITERATIONS = 100


@compiled
def smooth(parameters: Floats, form: Ints, y: Floats, means: Floats, states: Floats) -> None:
    """Fills in each one-step forecast; and, where it has rows, the state before each time.

    A state is the level, the slope and the seasons, of which time t has number t mod the period.
    """
    season, period, multiplies = form[2], form[3], form[2] == 2
    alpha, phi, level, slope = parameters[0], parameters[3], parameters[4], parameters[5]
    beta, gamma = alpha * parameters[1], (1 - alpha) * parameters[2]
    seasons = np.zeros(period)
    seasons[period - 1] = period * multiplies
    for i in range(period - 1):
        seasons[i] = parameters[6 + i]
        seasons[period - 1] -= seasons[i]
    now = 0
    for t in range(len(y)):
        if len(states):
            states[t, 0], states[t, 1] = level, slope
            for i in range(period):
                states[t, 2 + i] = seasons[i]
        slope *= phi
        level += slope
        means[t] = level * seasons[now] if multiplies else level + seasons[now]
        error = 0.0 if np.isnan(y[t]) else y[t] - means[t]
        adjusted = error / seasons[now] if multiplies else error
        level += alpha * adjusted
        slope += beta * adjusted
        if season:
            seasons[now] += gamma * (error / level if multiplies else error)
        now = now + 1 if now + 1 < period else 0


@compiled
def _squares(parameters: Floats, form: Ints, y: Floats, errors: Floats) -> float:
    """Fills in errors whose sum of squares, S, gives the likelihood as −n/2 (1 + log(2πS/n)).

    Relative errors are therefore multiplied by the geometric mean of the forecasts.
    """
    smooth(parameters, form, y, errors, np.zeros((0, 0)))
    logs, product, count, squares = 0.0, 1.0, 0, 0.0
    for t in range(len(y)):
        mean = errors[t]
        errors[t] = 0.0 if np.isnan(y[t]) else y[t] - mean
        if form[0] and not np.isnan(y[t]):
            if not mean > 0:
                return np.inf
            errors[t] /= mean
            product, count = product * mean, count + 1
            if count % 16 == 0:  # Logarithms would be most of the work.
                logs, product = logs + np.log(product), 1.0
    scale = np.exp((logs + np.log(product)) / count) if form[0] else 1.0
    for t in range(len(y)):
        errors[t] *= scale
        squares += errors[t] ** 2
    return squares


@compiled
def _solve(matrix: Floats, vector: Floats, damping: float) -> Floats:
    """Marquardt's step, by elimination. A row of zeros gets no step."""
    size, system, step = len(vector), matrix.copy(), vector.copy()
    for i in range(size):
        system[i, i] = matrix[i, i] * (1 + damping) + 1e-14
    for i in range(size):
        for j in range(i + 1, size):
            share = system[j, i] / system[i, i]
            step[j] -= share * step[i]
            for k in range(i, size):
                system[j, k] -= share * system[i, k]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            step[i] -= system[i, j] * step[j]
        step[i] /= system[i, i]
    return step


@compiled
def descend(
    start: Floats, lower: Floats, upper: Floats, form: Ints, y: Floats
) -> tuple[Floats, float]:
    """The parameters of greatest likelihood within bounds, by Levenberg–Marquardt, and their S."""
    size, n, at, damping = len(start), len(y), start.copy(), 0.1
    errors, tried, jacobian = np.zeros(n), np.zeros(n), np.zeros((size, n))
    normal, downhill = np.zeros((size, size)), np.zeros(size)
    squares = _squares(at, form, y, errors)
    for _ in range(_MOST_ITERATIONS if np.isfinite(squares) else 0):
        for i in range(size):
            trial = at.copy()
            trial[i] += _STEP
            moves = lower[i] < upper[i] and np.isfinite(_squares(trial, form, y, tried))
            pull = 0.0
            for t in range(n):
                jacobian[i, t] = (tried[t] - errors[t]) / _STEP if moves else 0.0
                pull -= jacobian[i, t] * errors[t]
            is_held = at[i] <= lower[i] if pull < 0 else at[i] >= upper[i]
            downhill[i] = 0.0 if is_held else pull
            for t in range(n if is_held else 0):
                jacobian[i, t] = 0
            for j in range(i + 1):
                product = 0.0
                for t in range(n):
                    product += jacobian[i, t] * jacobian[j, t]
                normal[i, j] = normal[j, i] = product
        trial, lowered = at.copy(), np.inf
        while damping < 1e8:
            step = _solve(normal, downhill, damping)
            for i in range(size):
                trial[i] = max(lower[i], min(upper[i], at[i] + step[i]))
            lowered = _squares(trial, form, y, tried)
            if lowered < squares:
                break
            damping *= 5
        if not lowered < squares:
            break
        gain, damping = 1 - lowered / squares, max(damping / 5, 1e-9)
        at, squares, errors, tried = trial, lowered, tried, errors
        if gain < _SETTLED:
            break
    return at, squares
