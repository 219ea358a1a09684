"""Sums over the risk sets of a Cox model, with Efron's (1977) treatment of ties.

Rows are sorted by stratum, and from the last time to the first. Each event is a step, whose risk
set is its stratum's rows down to the last of its own time. Of d tied events, the kth step leaves
out k/d of each. All of Cox's derivatives are that one linear map, `totals`, and its transpose.
"""

from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.solvers.compiled import compiled, contiguous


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
