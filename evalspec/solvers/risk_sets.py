"""Sums over the risk sets of a Cox model, with Efron's (1977) treatment of ties.

Rows are sorted by stratum, and from the last time to the first. Each event is a step, whose risk
set is its stratum's rows down to the last of its own time. Of d tied events, the kth step leaves
out k/d of each. All of Cox's derivatives are that one linear map, `totals`, and its transpose.
"""

from math import factorial
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.solvers.compiled import compiled, contiguous

_SINGULAR = 1e-6  # Of a resample's information, as a share of the squares that it is left from.
_MOST_STEPS = 8
_FIRST_STEP = 8  # Tolerances. It alone has the information where it starts, so it errs far less.
_LEAP = 700  # Tolerances. A longer step may land where a likelihood with no peak is flat.
_EXP_SERIES = tuple(1 / factorial(k) for k in range(11, -1, -1))  # Exact to rounding within ±0.25.
_SQUARINGS = 6


class RiskSets(NamedTuple):
    # For each row, 0 or 1: whether it ends in an event; whether the row before is of its stratum,
    # and of its time too.
    events: Floats
    in_stratum: Floats
    in_tie: Floats
    # For each step: the last row of its time, its k/d, and the mean weight of the tied events.
    lasts: Ints
    fractions: Floats
    weights: Floats

    @classmethod
    def of(
        cls, strata: Ints, times: Floats, events: Floats, counts: Floats, weights: Floats
    ) -> "RiskSets":
        """A row that counts twice is two tied rows. `weights` have the counts in them."""
        arrays = map(contiguous, (times, events, counts, weights))
        return cls(*_lay_out(contiguous(strata, np.intp), *arrays))

    def totals(self, values: Floats) -> Floats:
        """From any × rows to any × steps: the sum over each step's risk set."""
        return _totals(contiguous(values), *self[:5])

    def exposures(self, values: Floats) -> Floats:
        """From any × steps to any × rows: the sum over the steps at which each row is at risk."""
        return _exposures(contiguous(values), *self[:5])


@compiled
def _lay_out(
    strata: Ints, times: Floats, events: Floats, counts: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats, Ints, Floats, Floats]:
    n, steps = len(times), 0
    in_stratum, in_tie = np.zeros(n), np.zeros(n)
    for row in range(n):
        steps += int(events[row] * counts[row])
    for row in range(1, n):
        in_stratum[row] = strata[row] == strata[row - 1]
        in_tie[row] = in_stratum[row] * (times[row] == times[row - 1])
    # Each time's figures go to its first step, and are then copied to its others. A loop over the
    # steps of each time would be guessed wrongly at every other row of a resample.
    lasts, fractions, means = np.empty(steps + 1, np.intp), np.zeros(steps + 1), np.empty(steps + 1)
    first, tied, weight = np.uintp(0), np.uintp(0), 0.0
    for row in range(n):
        goes_on = np.uintp(in_tie[row] > 0)
        first += tied - tied * goes_on
        tied = tied * goes_on + np.uintp(int(events[row] * counts[row]))
        weight = weight * in_tie[row] + events[row] * weights[row]
        lasts[first], fractions[first], means[first] = row, int(tied), weight
    sizes, totals, first = fractions.copy(), means.copy(), np.uintp(0)
    for step in range(np.uintp(steps)):
        first = max(first, step * np.uintp(sizes[step] > 0))
        lasts[step], size = lasts[first], sizes[first]
        fractions[step], means[step] = int(step - first) / size, totals[first] / size
    return events, in_stratum, in_tie, lasts[:steps], fractions[:steps], means[:steps]


@compiled
def _totals(
    values: Floats,
    events: Floats,
    in_stratum: Floats,
    in_tie: Floats,
    lasts: Ints,
    fractions: Floats,
) -> Floats:
    n = len(events)
    found, at_risk, tied = np.empty((len(values), len(lasts))), np.empty(n), np.empty(n)
    for index in range(len(values)):
        own, total, of_events = values[index], 0.0, 0.0
        # Multiplying by 0 or 1 starts a sum afresh, where a branch would be guessed wrongly.
        for row in range(n):
            at_risk[row] = total = total * in_stratum[row] + own[row]
            tied[row] = of_events = of_events * in_tie[row] + own[row] * events[row]
        for step in range(len(lasts)):
            last = np.uintp(lasts[step])  # One that might be negative would be checked.
            found[index, step] = at_risk[last] - fractions[step] * tied[last]
    return found


@compiled
def _exposures(
    values: Floats,
    events: Floats,
    in_stratum: Floats,
    in_tie: Floats,
    lasts: Ints,
    fractions: Floats,
) -> Floats:
    n = len(events)
    found = np.empty((len(values), n))
    for index in range(len(values)):
        whole, spared = np.zeros(n), np.zeros(n)
        for step in range(len(lasts)):
            whole[np.uintp(lasts[step])] += values[index, step]
            spared[np.uintp(lasts[step])] += values[index, step] * fractions[step]
        total = of_tie = same_stratum = same_time = 0.0
        for back in range(n):
            row = np.uintp(n - 1 - back)
            total, of_tie = total * same_stratum + whole[row], of_tie * same_time + spared[row]
            found[index, row] = total - events[row] * of_tie
            same_stratum, same_time = in_stratum[row], in_tie[row]
    return found


@compiled
def resampled_moves(
    x: Floats,
    risks: Floats,
    influence: Floats,
    strata: Ints,
    times: Floats,
    events: Floats,
    weights: Floats,
    drawn: Floats,
    tolerances: Floats,
) -> Floats:
    """Resamples × coordinates: how far each one's peak is from that of all the rows.

    `risks` and `influence` are the rows' at that peak, and `drawn` is resamples × rows. A resample
    starts where the influence of its rows puts it, and its information there serves all its steps.
    One that is singular, leaps, or does not soon settle gets NaN.
    """
    width, found = len(x), np.full((len(drawn), len(x)), np.nan)
    for index in range(len(drawn)):
        rows, move = _present(drawn[index]), _products(influence, drawn[index])
        counts, own = _taken(drawn[index], rows), np.empty((width, len(rows)))
        for a in range(width):
            for place in range(len(rows)):
                own[a, place] = x[a, rows[place]]
        shares, start = _taken(weights, rows), _taken(risks, rows)
        for place in range(len(rows)):
            shares[place] *= counts[place]
            start[place] *= shares[place]
        ends, in_stratum, in_tie, lasts, fractions, means = _lay_out(
            _taken(strata, rows), _taken(times, rows), _taken(events, rows), counts, shares
        )
        sets, inverse = (ends, in_stratum, in_tie, lasts, fractions), np.empty((width, width))
        for step in range(_MOST_STEPS):
            now = _moved(start, own, move)
            hazards, squares = _totals(now, *sets), np.empty(len(means))
            for k in range(len(means)):
                share = 1 / hazards[0, k]
                hazards[0, k], squares[k] = means[k] * share, means[k] * share**2
            expected = _scaled(_exposures(hazards, *sets), now[0])[0]
            if step == 0:
                whole = _gram(own, expected)
                inverse = whole - _gram(_totals(_scaled(own, now[0]), *sets), squares)
                if not _invert(inverse, whole):
                    break
            for place in range(len(rows)):
                expected[place] = ends[place] * shares[place] - expected[place]
            change, size, longest = _products(inverse, _products(own, expected)), 0.0, 0.0
            for a in range(width):
                length = abs(change[a]) / tolerances[a]
                move[a], size, longest = move[a] + change[a], size + length, max(longest, length)
            if longest > _LEAP:
                break
            if size < (1 if step else _FIRST_STEP):
                for a in range(width):
                    found[index, a] = move[a]
                break
    return found


@compiled
def _present(counts: Floats) -> Any:
    rows, size = np.empty(len(counts), np.uintp), np.uintp(0)
    for row in range(len(counts)):
        rows[size], size = row, size + np.uintp(counts[row] > 0)
    return rows[:size]


@compiled
def _taken(values: Any, rows: Ints) -> Any:
    found = np.empty(len(rows), values.dtype)
    for place in range(len(rows)):
        found[place] = values[rows[place]]
    return found


@compiled
def _scaled(x: Floats, weights: Floats) -> Floats:
    """`x * weights`, which numba would not vectorise."""
    found = np.empty(x.shape)
    for a in range(len(x)):
        for row in range(len(weights)):
            found[a, row] = x[a, row] * weights[row]
    return found


@compiled
def _products(x: Floats, values: Floats) -> Floats:
    """`x @ values`. For so few columns, BLAS takes longer than a loop."""
    found = np.zeros(len(x))
    for a in range(len(x)):
        total = 0.0
        for row in range(len(values)):
            total += x[a, row] * values[row]
        found[a] = total
    return found


@compiled
def _moved(risks: Floats, x: Floats, move: Floats) -> Floats:
    """1 × rows: `risks * exp(move @ x)`, or NaN where the move is beyond all reason."""
    found = np.zeros(len(risks))
    for a in range(len(x)):
        share = move[a] / 2**_SQUARINGS
        for row in range(len(found)):
            found[row] += share * x[a, row]
    for row in range(len(found)):  # Unlike a call of `exp`, its series is vectorised.
        small, power = found[row], 0.0
        for coefficient in _EXP_SERIES:
            power = power * small + coefficient
        for _ in range(_SQUARINGS):
            power *= power
        found[row] = risks[row] * power if abs(small) < 0.25 else np.nan
    return found.reshape(1, -1)


@compiled
def _gram(x: Floats, weights: Floats) -> Floats:
    found, weighted = np.empty((len(x), len(x))), _scaled(x, weights)
    for a in range(len(x)):
        products = _products(x[: a + 1], weighted[a])
        for b in range(a + 1):
            found[a, b] = found[b, a] = products[b]
    return found


@compiled
def _invert(matrix: Floats, whole: Floats) -> bool:
    """In place, by Gauss and Jordan's elimination. False unless it is positive definite."""
    size, least = len(matrix), 0.0
    for a in range(size):
        least = max(least, _SINGULAR * whole[a, a])
    for a in range(size):
        pivot, matrix[a, a] = matrix[a, a], 1.0
        if not pivot > least:
            return False
        for c in range(size):
            matrix[a, c] /= pivot
        for b in range(size):
            if b != a:
                factor, matrix[b, a] = matrix[b, a], 0.0
                for c in range(size):
                    matrix[b, c] -= factor * matrix[a, c]
    return True
