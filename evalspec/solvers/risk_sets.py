"""Sums over the risk sets of a Cox model, with Efron's (1977) treatment of ties.

Rows are sorted by stratum, and from the last time to the first. Each event is a step, whose risk
set is its stratum's rows down to the last of its own time. Of d tied events, the kth step leaves
out k/d of each. All of Cox's derivatives are that one linear map, `totals`, and its transpose.
"""

from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.solvers.compiled import compiled, contiguous

_SINGULAR = 1e-6  # Of a resample's information, as a share of the greatest on its diagonal.
_MOST_STEPS = 8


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
    lasts, fractions, means = np.empty(steps, np.intp), np.empty(steps), np.empty(steps)
    step, tied, weight = 0, 0, 0.0
    for row in range(n):
        tied += int(events[row] * counts[row])
        weight += events[row] * weights[row]
        if row == n - 1 or not in_tie[row + 1]:
            for k in range(tied):
                lasts[step], fractions[step], means[step] = row, k / tied, weight / tied
                step += 1
            tied, weight = 0, 0.0
    return events, in_stratum, in_tie, lasts, fractions, means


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
            found[index, step] = at_risk[lasts[step]] - fractions[step] * tied[lasts[step]]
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
            whole[lasts[step]] += values[index, step]
            spared[lasts[step]] += values[index, step] * fractions[step]
        total, of_tie = 0.0, 0.0
        for row in range(n - 1, -1, -1):
            total += whole[row]
            of_tie += spared[row]
            found[index, row] = total - events[row] * of_tie
            total *= in_stratum[row]
            of_tie *= in_tie[row]
    return found


@compiled
def resampled_moves(
    x: Floats,
    risks: Floats,
    strata: Ints,
    times: Floats,
    events: Floats,
    weights: Floats,
    drawn: Floats,
    tolerances: Floats,
) -> Floats:
    """Resamples × coordinates: how far each one's peak is from that of all the rows.

    `risks` are the rows' at that peak, and `drawn` is resamples × rows. A resample's information
    there serves all its steps. One that is singular, or does not soon settle, gets NaN.
    """
    width, found = len(x), np.full((len(drawn), len(x)), np.nan)
    for index in range(len(drawn)):
        rows = np.nonzero(drawn[index])[0]
        counts, own = _taken(drawn[index], rows), np.empty((width, len(rows)))
        for a in range(width):
            for place in range(len(rows)):
                own[a, place] = x[a, rows[place]]
        shares = _taken(weights, rows) * counts
        ends, in_stratum, in_tie, lasts, fractions, means = _lay_out(
            _taken(strata, rows), _taken(times, rows), _taken(events, rows), counts, shares
        )
        sets = ends, in_stratum, in_tie, lasts, fractions
        start = (_taken(risks, rows) * shares).reshape(1, -1)
        move, inverse, now = np.zeros(width), np.empty((width, width)), start
        for step in range(_MOST_STEPS):
            totals = _totals(now, *sets)[0]
            expected = now[0] * _exposures((means / totals).reshape(1, -1), *sets)[0]
            if step == 0:
                inverse = _gram(own, expected) - _gram(_totals(own * now, *sets), means / totals**2)
                if not _invert(inverse):
                    break
            change = _products(inverse, _products(own, ends * shares - expected))
            move += change
            if (np.abs(change) / tolerances).sum() < 1:
                for a in range(width):
                    found[index, a] = move[a]
                break
            now = start * np.exp(_combined(own, move))
    return found


@compiled
def _taken(values: Any, rows: Ints) -> Any:
    found = np.empty(len(rows), values.dtype)
    for place in range(len(rows)):
        found[place] = values[rows[place]]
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
def _combined(x: Floats, point: Floats) -> Floats:
    found = np.zeros(x.shape[1])
    for a in range(len(x)):
        for row in range(len(found)):
            found[row] += point[a] * x[a, row]
    return found


@compiled
def _gram(x: Floats, weights: Floats) -> Floats:
    found = np.empty((len(x), len(x)))
    for a in range(len(x)):
        products = _products(x[: a + 1], x[a] * weights)
        for b in range(a + 1):
            found[a, b] = found[b, a] = products[b]
    return found


@compiled
def _invert(matrix: Floats) -> bool:
    """In place, by Gauss and Jordan's elimination. False unless it is positive definite."""
    size, least = len(matrix), 0.0
    for a in range(size):
        least = max(least, _SINGULAR * matrix[a, a])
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
