"""What a Cox model needs of its risk sets' means, without a matrix of steps × columns.

Each step's total is that of the rows down to its time, less Efron's fraction of the tied events'.
So any sum over the steps of one time is a mix of those two totals.
"""

from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints, sums_by
from evalspec.solvers.compiled import compiled, contiguous
from evalspec.solvers.risk_sets import RiskSets


def by_time(sets: RiskSets, factors: Floats, powers: int) -> Floats:
    """Powers × rows: at each time's last row, the sum of its steps' factors × fractions^power."""
    each = (factors * sets.fractions**power for power in range(powers))
    return np.array([sums_by(sets.lasts, own, len(sets.events)) for own in each])


def sparse_products(sets: RiskSets, x: Any, factors: Floats) -> Floats:
    """`totals(x.T) * factors @ totals(x.T).T`, for sparse rows × columns."""
    rows = contiguous(x.indptr, np.intp), contiguous(x.indices, np.intp), contiguous(x.data)
    exposures, (_, once, twice) = sets.exposures(factors[None])[0], by_time(sets, factors, 3)
    half = _paired(*rows, x.shape[1], exposures, once, twice, *sets[:3])
    return half + half.T


@compiled
def _paired(
    starts: Ints,
    columns: Ints,
    entries: Floats,
    width: int,
    exposures: Floats,
    once: Floats,
    twice: Floats,
    events: Floats,
    in_stratum: Floats,
    in_tie: Floats,
) -> Floats:
    """Pairs each row with those before it, which are at risk whenever it is, and half itself.

    Efron's fractions spare the events of its own time: `once` and `twice`, at that time's last row.
    """
    found, at_risk, tied = np.zeros((width, width)), np.zeros(width), np.zeros(width)
    last = 0
    for row in range(len(events)):
        if not in_stratum[row]:
            at_risk[:] = 0
        if not in_tie[row]:
            last = row
            while last + 1 < len(events) and in_tie[last + 1]:
                last += 1
            if once[last]:
                tied[:] = 0
        spared = once[last] - events[row] * twice[last]
        for half in range(2):
            for place in range(starts[row], starts[row + 1]):
                at_risk[columns[place]] += entries[place] / 2
                tied[columns[place]] += events[row] * entries[place] / 2
            for place in range(starts[row], starts[row + 1] if half == 0 else 0):
                own, entry, exposure = found[columns[place]], entries[place], exposures[row]
                for a in range(width):
                    own[a] += entry * (exposure * at_risk[a] - spared * tied[a])
    return found


@compiled
def _add(total: Floats, values: Floats, times: float) -> None:
    for place in range(len(total) if times else 0):
        total[place] += times * values[place]


@compiled
def score_residuals(
    values: Floats,
    sources: Ints,
    targets: Ints,
    by_row: Floats,
    of_hazards: Floats,
    of_means: Floats,
    events: Floats,
    in_stratum: Floats,
    in_tie: Floats,
) -> Floats:
    """Those of the columns of `values`, whose rows are read at `sources` and put at `targets`.

    `by_row` has each row's risk, its martingale residual, the weight of its event and a zero. With
    the last two exchanged, this is the transposed map. The steps' hazards over their total risks,
    and their shares of a time's mean, come `by_time`.
    """
    (n, width), (risks, residuals, ends, pulls) = values.shape, by_row
    found, passed = np.empty((n, width)), np.empty((np.count_nonzero(of_means[0]), width))
    at_risk, tied, pulled = np.zeros(width), np.zeros(width), np.zeros(width)
    mean, spared, first, count = np.zeros(width), np.zeros(width), 0, 0
    for row in range(n):
        own, event = values[sources[row]], events[row] * risks[row]
        risk, pull, goes_on, is_tied = risks[row], pulls[row], in_stratum[row], in_tie[row]
        for a in range(width):
            at_risk[a] = at_risk[a] * goes_on + risk * own[a]
            tied[a] = tied[a] * is_tied + event * own[a]
            pulled[a] = pulled[a] * is_tied + pull * own[a]
        if row + 1 < n and in_tie[row + 1]:
            continue
        if of_means[0, row]:
            whole, once, twice = of_hazards[0, row], of_hazards[1, row], of_hazards[2, row]
            share, part = of_means[0, row], of_means[1, row]
            for a in range(width):
                mean[a] = share * at_risk[a] - part * tied[a]
                spared[a] = once * at_risk[a] - twice * tied[a] - part * pulled[a]
                passed[count, a] = whole * at_risk[a] - once * tied[a] - share * pulled[a]
            count += 1
        for each in range(first, row + 1):
            own, out = values[sources[each]], found[targets[each]]
            residual, end, event = residuals[each], ends[each], events[each] * risks[each]
            for a in range(width):
                out[a] = residual * own[a] - end * mean[a] - event * spared[a]
        first = row + 1
    at_risk[:] = 0
    for row in range(n - 1, -1, -1):
        if of_means[0, row]:
            count -= 1
            _add(at_risk, passed[count], 1.0)
        _add(found[targets[row]], at_risk, risks[row])
        if not in_stratum[row]:
            at_risk[:] = 0
    return found
