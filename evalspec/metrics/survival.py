"""Times to an event, and Harrell's concordance of predicted risks with them.

A survival response is one column: the time, negated where it is censored. So a time of 0 is
censored where it is −0.
"""

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, numbered, sums_by
from evalspec.metrics.metric import Metric, Tested, complement

_BITS = 44  # Of a time. Times that agree so far, as 0.1 + 0.2 does with 0.3, are tied.


def times_and_events(signed: Floats) -> tuple[Floats, Bools]:
    fractions, exponents = np.frexp(np.abs(signed))
    return np.ldexp(np.ldexp(fractions, _BITS).round(), exponents - _BITS), ~np.signbit(signed)


def kaplan_meier(signed: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each distinct time, and the chance of lasting beyond it."""
    times, events = times_and_events(signed)
    distinct, places = numbered(times)
    at_risk = sums_by(places, weights)[::-1].cumsum()[::-1]
    return distinct, np.cumprod(1 - sums_by(places, weights * events) / at_risk)


def has_ordered_pair(signed: Floats) -> bool:
    """Whether any row is known to have outlasted another."""
    times, events = times_and_events(signed)
    first = times[events].min(initial=np.inf)
    return bool(((times > first) | ((times == first) & ~events)).any())


def concordance(tested: Tested) -> float:
    """The share of ordered pairs in which the riskier row ended first.

    A tie of risks counts a half. As in R's `concordance`, pairs lie within strata.
    """
    (ends, risks, strata, events), weights = _ranked(tested), tested.weights
    pairs, wrong = _pairs_beyond(ends, risks, strata, weights) @ (weights * events)
    return float(1 - wrong / pairs)


def _ranked(tested: Tested) -> tuple[Ints, Ints, Ints, Bools]:
    """The rows' ends, risks and strata, and which ends are events."""
    times, events = times_and_events(tested.observed)
    ends = 2 * numbered(times)[1] + ~events  # A row censored at a time outlasts its events.
    risks = numbered(np.log(tested.predicted).round(9))[1]
    return ends, risks, numbered(tested.parts.get("strata", np.zeros(len(ends))))[1], events


def _discordance(tested: Tested) -> Floats:
    """Pseudo-values of one less the `concordance`."""
    (ends, risks, strata, events), weights = _ranked(tested), tested.weights
    # Each row's pairs with those that outlast it, and then with the events that it outlasts.
    pairs, wrong = _pairs_beyond(ends, risks, strata, weights) * events
    more = _pairs_beyond(ends.max() - ends, risks.max() - risks, strata, weights * events)
    pairs, wrong = pairs + more[0], wrong + more[1]
    total = weights @ pairs
    mean = weights @ wrong / total
    return mean + 2 * (wrong - mean * pairs) * weights.sum() / total


def _pairs_beyond(ends: Ints, risks: Ints, strata: Ints, weights: Floats) -> Floats:
    """For each row, the weight of its stratum's rows that end later, and of the riskier of them."""
    cells = numbered(strata * (risks.max() + 1) + risks)[1]
    later, tied = _later_within(strata, ends, weights), _later_within(cells, ends, weights)
    # A row of another stratum either ends no later, or has no lower a rank.
    order = np.lexsort((-cells, -ends, -strata))
    safer = np.empty(len(ends))
    safer[order] = _lower_before(cells[order], weights[order])
    return np.array([later, later - safer - tied / 2])


def _later_within(sets: Ints, ends: Ints, weights: Floats) -> Floats:
    span = ends.max() + 1
    keys, places = np.unique(sets * span + ends, return_inverse=True)
    so_far = sums_by(places, weights).cumsum()
    return (so_far[np.searchsorted(keys, (keys // span + 1) * span) - 1] - so_far)[places]


def _lower_before(ranks: Ints, weights: Floats) -> Floats:
    """The weight of the earlier items of lower rank, in n log n steps: a radix sort that counts."""
    found, order = np.zeros(len(ranks)), np.arange(len(ranks))
    firsts = np.r_[0, np.bincount(ranks).cumsum()]  # Where each rank will start, once sorted.
    for bit in reversed(range(int(ranks.max()).bit_length())):
        own = ranks[order]
        is_high, start = (own >> bit) & 1, firsts[own >> (bit + 1) << (bit + 1)]
        low = np.r_[0, (weights[order] * (1 - is_high)).cumsum()]
        found[order] += is_high * (low[:-1] - low[start])
        order = order[np.argsort(own >> bit, kind="stable")]
    return found


CONCORDANCE = Metric(
    "concordance",
    "concordance",
    _discordance,
    ("survival times",),
    "higher",
    complement,
    ranks=True,
    chance=0.5,
    bounds=(0, 1),
)
