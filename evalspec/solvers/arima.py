"""The exact likelihood of a regression with seasonal ARIMA errors, its peak, and forecasts.

The state is Akaike's: a value, then the forecasts of the next r − 1 that it allows. A series with
no gap is differenced and whitened by the Chandrasekhar recursions (Morf, Sidhu and Kailath, 1974),
in O(r) for each value. One with gaps takes the Kalman filter, in O(r²). The regression and the
variance are concentrated out, so the search is over the ARMA coefficients alone.

`orders` is (p, q, P, Q, period), and coefficients come in that order. `columns` has the regressors
and then the response, each as a row. Polynomials are held whole: 1 − 0.5 B is [1, −0.5].
"""

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.solvers.compiled import compiled

_DIFFUSE = 1e7  # The prior variance of a level that differencing leaves unknown.
_STILL_DIFFUSE = 1e4  # A value whose forecast has this variance only fixes such a level.
_STEP = 1e-5  # Of a central difference.
_FLAT = 1e-7  # A gradient of the deviance per value that counts as zero.
_MOST_ITERATIONS = 200
_LARGE = 1e100  # A product of variances, which are at least 1, is kept far from overflow.
_NEAREST_UNIT_ROOT = 6.0  # tanh(6) is 0.99999; nearer, autocovariances lose their digits.


@compiled
def _product(left: Floats, right: Floats) -> Floats:
    product = np.zeros(len(left) + len(right) - 1)
    for i in range(len(left)):
        for j in range(len(right)):
            product[i + j] += left[i] * right[j]
    return product


@compiled
def _factor(coefficients: Floats, start: int, count: int, spacing: int, sign: float) -> Floats:
    polynomial = np.zeros(count * spacing + 1)
    polynomial[0] = 1
    for i in range(count):
        polynomial[(i + 1) * spacing] = sign * coefficients[start + i]
    return polynomial


@compiled
def polynomials(coefficients: Floats, orders: Ints) -> tuple[Floats, Floats]:
    """The autoregressive and the moving-average polynomial, each times its seasonal one."""
    p, q, sp, sq, period = orders[0], orders[1], orders[2], orders[3], orders[4]
    first, one = p - p, period // period  # As variables: numba would compile anew for a literal.
    sign = float(one)
    ar = _product(
        _factor(coefficients, first, p, one, -sign), _factor(coefficients, p + q, sp, period, -sign)
    )
    ma = _product(
        _factor(coefficients, p, q, one, sign), _factor(coefficients, p + q + sp, sq, period, sign)
    )
    return ar, ma


@compiled
def stationary(free: Floats, orders: Ints) -> Floats:
    """Coefficients from any numbers, through partial autocorrelations (Jones, 1980).

    Moving averages stay as they are: one that is not invertible has the likelihood of one that is.
    """
    coefficients = free.copy()
    for start, count in ((0, orders[0]), (orders[0] + orders[1], orders[2])):
        for k in range(count):
            partial = np.tanh(max(-_NEAREST_UNIT_ROOT, min(_NEAREST_UNIT_ROOT, free[start + k])))
            before = coefficients.copy()
            coefficients[start + k] = partial
            for j in range(k):
                coefficients[start + j] -= partial * before[start + k - 1 - j]
    return coefficients


@compiled
def _quotient(top: Floats, bottom: Floats, count: int) -> Floats:
    """The first terms of a ratio of polynomials: the ψ weights of MA over AR."""
    terms = np.zeros(count)
    for k in range(count):
        terms[k] = top[k] if k < len(top) else 0.0
        for j in range(1, min(k + 1, len(bottom))):
            terms[k] -= bottom[j] * terms[k - j]
    return terms


@compiled
def _autocovariances(ar: Floats, ma: Floats, count: int) -> Floats:
    """Those of the pure autoregression, by Levinson's recursion run backwards, then filtered."""
    p, q = len(ar) - 1, len(ma) - 1
    steps, variance = np.zeros((p + 1, p + 1)), 1.0
    for j in range(1, p + 1):
        steps[p, j] = -ar[j]
    for k in range(p, 0, -1):
        left = 1 - steps[k, k] ** 2
        variance /= left
        for j in range(1, k):
            steps[k - 1, j] = (steps[k, j] + steps[k, k] * steps[k, k - j]) / left
    pure = np.zeros(count + q)
    pure[0] = variance
    for k in range(1, len(pure)):
        for j in range(1, min(k, p) + 1):
            pure[k] += steps[min(k, p), j] * pure[k - j]
    covariances = np.zeros(count)
    for lag in range(q + 1):
        weight = 0.0
        for j in range(q + 1 - lag):
            weight += ma[j] * ma[j + lag]
        for k in range(count if weight else 0):
            covariances[k] += weight * (pure[abs(k - lag)] + (pure[k + lag] if lag else 0.0))
    return covariances


@compiled
def _advance(state: Floats, ar: Floats) -> None:
    """Moves a state on by one time, in place."""
    size, last = len(state), 0.0
    for j in range(1, len(ar)):
        last -= ar[j] * state[size - j]
    for i in range(size - 1):
        state[i] = state[i + 1]
    state[size - 1] = last


@compiled
def _whiten(ar: Floats, ma: Floats, columns: Floats, errors: Floats) -> float:
    """Fills in standardised one-step errors, and returns the sum of their log variances.

    Each state is a window that slides along a longer array, so moving on copies nothing.
    """
    size, (width, n) = max(len(ar) - 1, len(ma)), columns.shape
    covariances, states = _autocovariances(ar, ma, size + 1), np.zeros((width + 1, n + size))
    variance, gain = covariances[0], covariances[1:].copy()
    for i in range(size):
        states[width, i] = gain[i]  # The last row is the change in the gain.
    weight, log_variances, product = -1 / variance, 0.0, 1.0
    for t in range(n):
        product *= variance
        if not 0 < product < _LARGE:  # A logarithm for each value would be much of the work.
            log_variances, product = log_variances + np.log(product), 1.0
        for c in range(width + 1):
            for j in range(1, len(ar)):
                states[c, t + size] -= ar[j] * states[c, np.uintp(t + size - j)]
        precision, head, ahead = 1 / variance, states[width, t], np.uintp(t + 1)
        for c in range(width):
            error = columns[c, t] - states[c, t]
            errors[c, t] = error * np.sqrt(precision)
            for i in range(np.uintp(size)):
                states[c, ahead + i] += gain[i] * (error * precision)
        for i in range(np.uintp(size)):
            moved = states[width, ahead + i]
            states[width, ahead + i] = moved - gain[i] * (head * precision)
            gain[i] += moved * (head * weight)
        variance += head * head * weight
        weight -= (head * weight) ** 2 / variance
    return log_variances + np.log(product)


@compiled
def _conditional(ar: Floats, ma: Floats, columns: Floats, errors: Floats) -> None:
    """The errors given that those before the first were zero, from which a search can start."""
    lags = np.nonzero(ma)[0][1:]  # A seasonal polynomial is mostly zeros.
    for c in range(len(columns)):
        for t in range(len(ar) - 1, columns.shape[1]):
            error = 0.0
            for j in range(len(ar)):
                error += ar[j] * columns[c, np.uintp(t - j)]
            for j in lags:
                if j <= t:
                    error -= ma[j] * errors[c, np.uintp(t - j)]
            errors[c, t] = error


@compiled
def _prior(ar: Floats, ma: Floats, differences: Floats, size: int) -> Floats:
    """The covariance of the first state: the ARMA's own, summed up, and diffuse for the levels."""
    covariances, psi = _autocovariances(ar, ma, size), _quotient(ma, ar, size)
    prior = np.zeros((size, size))
    for i in range(size):
        for j in range(i, size):
            known = prior[i - 1, j - 1] - psi[i - 1] * psi[j - 1] if i else covariances[j]
            prior[i, j] = prior[j, i] = known
    for _ in range(2):  # Sums along the rows, and then along the columns.
        summed = np.zeros((size, size))
        for i in range(size):
            row = _quotient(prior[i], differences, size)
            for j in range(size):
                summed[j, i] = row[j]
        prior = summed
    for level in range(len(differences) - 1):
        path = np.zeros(size)
        path[level] = 1
        for k in range(len(differences) - 1, size):
            for j in range(1, len(differences)):
                path[k] -= differences[j] * path[k - j]
        for i in range(size):
            for j in range(size):
                prior[i, j] += _DIFFUSE * path[i] * path[j]
    return prior


@compiled
def _filter(
    ar: Floats, ma: Floats, differences: Floats, columns: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each column's one-step errors, their variances, and the response's state before each time.

    A value is missing where the response is NaN.
    """
    whole, (width, n) = _product(ar, differences), columns.shape
    size = max(len(whole) - 1, len(ma))
    psi, spread = _quotient(ma, whole, size), _prior(ar, ma, differences, size)
    states, gain = np.zeros((width, size)), np.zeros(size)
    errors, variances, history = np.zeros((width, n)), np.zeros(n), np.zeros((n, size))
    for t in range(n):
        variances[t] = spread[0, 0]
        for i in range(size):
            gain[i], history[t, i] = spread[0, i] / variances[t], states[width - 1, i]
        if not np.isnan(columns[width - 1, t]):
            for c in range(width):
                errors[c, t] = columns[c, t] - states[c, 0]
                for i in range(size):
                    states[c, i] += gain[i] * errors[c, t]
            for i in range(size):
                for j in range(size):
                    spread[i, j] -= gain[i] * gain[j] * variances[t]
        for c in range(width):
            _advance(states[c], whole)
        for i in range(size):
            _advance(spread[i], whole)
        for i in range(size):
            gain[i] = spread[i, size - 1]
        _advance(gain, whole)
        for i in range(size - 1):
            for j in range(size - 1):
                spread[i, j] = spread[i + 1, j] + psi[i] * psi[j]
        for i in range(size):
            spread[i, size - 1] = spread[size - 1, i] = gain[i] + psi[i] * psi[size - 1]
    return errors, variances, history


@compiled
def profile(
    coefficients: Floats, orders: Ints, differences: Floats, columns: Floats, exact: bool
) -> tuple[float, float, int, Floats]:
    """Returns the deviance per value less its constant, σ², the count of values, and the slopes.

    `differences` is empty where the columns have no gap and are differenced already.
    """
    ar, ma = polynomials(coefficients, orders)
    errors, count, log_variances = np.zeros(columns.shape), columns.shape[1], 0.0
    if len(differences):
        errors, variances, _ = _filter(ar, ma, differences, columns)
        for t in range(columns.shape[1]):
            counts = not np.isnan(columns[len(columns) - 1, t])
            counts = counts and (len(differences) == 1 or variances[t] < _STILL_DIFFUSE)
            count -= not counts
            log_variances += np.log(variances[t]) if counts else 0.0
            for c in range(len(columns)):
                errors[c, t] *= counts / np.sqrt(variances[t])
    elif exact:
        log_variances = _whiten(ar, ma, columns, errors)
    else:
        _conditional(ar, ma, columns, errors)
    squares, slopes = _regress(errors)
    return np.log(squares / count) + log_variances / count, squares / count, count, slopes


@compiled
def _regress(columns: Floats) -> tuple[float, Floats]:
    """The residual squares and slopes of the last on the others, by Gram–Schmidt in place."""
    width, n = columns.shape
    shares, squares = np.zeros((width, width)), 0.0
    for c in range(width):
        squares = 0.0
        for t in range(n):
            squares += columns[c, t] ** 2
        for later in range(c + 1, width):
            product = 0.0
            for t in range(n):
                product += columns[c, t] * columns[later, t]
            shares[c, later] = product / squares
            for t in range(n):
                columns[later, t] -= shares[c, later] * columns[c, t]
    slopes = np.zeros(width - 1)
    for c in range(width - 2, -1, -1):
        slopes[c] = shares[c, width - 1]
        for later in range(c + 1, width - 1):
            slopes[c] -= shares[c, later] * slopes[later]
    return squares, slopes


@compiled
def _deviance(
    free: Floats, orders: Ints, differences: Floats, columns: Floats, exact: bool
) -> float:
    return profile(stationary(free, orders), orders, differences, columns, exact)[0]


@compiled
def climb(
    start: Floats, orders: Ints, differences: Floats, columns: Floats, exact: bool
) -> tuple[Floats, float]:
    """The free parameters at the nearest peak of the likelihood, by BFGS, and its deviance."""
    size, at = len(start), start.copy()
    value, inverse = _deviance(at, orders, differences, columns, exact), np.zeros((size, size))
    gradient, move, turn, pulled = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    for iteration in range(_MOST_ITERATIONS):
        steepest = curvature = along = 0.0
        for i in range(size):
            trial = at.copy()
            trial[i] += _STEP
            slope = _deviance(trial, orders, differences, columns, exact)
            trial[i] -= 2 * _STEP
            slope = (slope - _deviance(trial, orders, differences, columns, exact)) / (2 * _STEP)
            turn[i], gradient[i], steepest = slope - gradient[i], slope, max(steepest, abs(slope))
            curvature += move[i] * turn[i]
        if not steepest > _FLAT:
            break
        for i in range(size):
            inverse[i, i] += 0.0 if iteration else 0.5
            pulled[i] = 0
            for j in range(size):
                pulled[i] += inverse[i, j] * turn[j]
            along += pulled[i] * turn[i]
        for i in range(size if curvature > 0 else 0):
            for j in range(size):
                outer = (1 + along / curvature) * move[i] * move[j]
                inverse[i, j] += (outer - pulled[i] * move[j] - move[i] * pulled[j]) / curvature
        descent = longest = 0.0
        for i in range(size):
            move[i] = 0
            for j in range(size):
                move[i] -= inverse[i, j] * gradient[j]
            descent, longest = descent + move[i] * gradient[i], max(longest, abs(move[i]))
        length, trial, lower = min(1.0, 0.5 / longest), at.copy(), np.inf
        while length > 1e-10:
            for i in range(size):
                trial[i] = at[i] + length * move[i]
            lower = _deviance(trial, orders, differences, columns, exact)
            if lower <= value + 1e-4 * length * descent:
                break
            length *= 0.3
        if not lower < value:
            break
        for i in range(size):
            move[i] *= length
        at, value = trial, lower
    return at, value


@compiled
def forecasts(
    coefficients: Floats, orders: Ints, differences: Floats, y: Floats, origins: Ints, steps: Ints
) -> tuple[Floats, Floats]:
    """The forecast of `y[step]` from `y[:origin + 1]`, for each pair, and each one-step variance.

    `y` must run past the last origin. Variances are in units of σ², and infinite while diffuse.
    """
    ar, ma = polynomials(coefficients, orders)
    _, variances, history = _filter(ar, ma, differences, y.reshape(1, len(y)))
    whole, means = _product(ar, differences), np.zeros(len(origins))
    for k in range(len(origins)):
        state = history[origins[k] + 1].copy()
        for _ in range(steps[k] - origins[k] - 1):
            _advance(state, whole)
        means[k] = state[0]
    for t in range(len(y) if len(differences) > 1 else 0):
        variances[t] = variances[t] if variances[t] < _STILL_DIFFUSE else np.inf
    return means, variances
