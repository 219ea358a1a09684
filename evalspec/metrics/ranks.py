"""Metrics of the order of the predictions, which may be any score."""

from collections.abc import Callable
from typing import Final

import numpy as np

from evalspec.arrays import Floats, Ints, sums_by
from evalspec.metrics.metric import TWO_CLASSES, Metric, Tested, complement

_SIDES: Final = ("left", "right")


def _ranks(scores: Floats) -> Ints:
    """Each score's place among the distinct ones. Rounding error breaks no tie of probabilities."""
    if scores.min() >= 0 and scores.max() <= 1:
        with np.errstate(divide="ignore"):
            scores = (np.log(scores) - np.log1p(-scores)).round(9)
    order = scores.argsort()
    ascending = scores.take(order)
    ranks = np.zeros(len(order), np.intp)
    ranks[order[1:]] = (ascending[1:] != ascending[:-1]).cumsum()
    return ranks


def _tallied(tested: Tested) -> tuple[Ints, Floats, Floats]:
    """Each row's rank, and the weight of the events and of the other rows at each rank."""
    ranks, of_events = _ranks(tested.predicted), tested.weights * tested.observed
    return ranks, sums_by(ranks, of_events), sums_by(ranks, tested.weights - of_events)


def _misranked(tested: Tested) -> Floats:
    """DeLong's placements, scaled so that their mean is 1 − AUC and their spread its error."""
    ranks, events, others = _tallied(tested)
    event_total, other_total = events.sum(), others.sum()
    others_above = 1 - (others.cumsum() - others / 2) / other_total
    mean = events @ others_above / event_total
    del others  # Each array may be as long as a table of many millions of rows.
    events = (events.cumsum() - events / 2) / event_total
    pulls = tested.observed * (others_above.take(ranks) - mean) / event_total
    pulls += (1 - tested.observed) * (events.take(ranks) - mean) / other_total
    return mean + pulls * (event_total + other_total)


def areas(y: Floats, scores: Floats) -> Callable[[Floats], Floats]:
    """A function from samples × rows of counts to each sample's AUC. It sorts only once."""
    ranks = _ranks(scores)
    events, others = np.flatnonzero(y == 1), np.flatnonzero(y != 1)
    others = others[np.argsort(ranks[others], kind="stable")]
    below, not_above = (np.searchsorted(ranks[others], ranks[events], side) for side in _SIDES)

    def of(counts: Floats) -> Floats:
        running = np.zeros((len(counts), len(others) + 1))
        np.cumsum(counts.take(others, axis=1), axis=1, out=running[:, 1:])
        beaten = (running.take(below, axis=1) + running.take(not_above, axis=1)) / 2
        own = counts.take(events, axis=1)
        return np.vecdot(own, beaten) / (own.sum(axis=1) * running[:, -1])

    return of


def _imprecision(tested: Tested) -> Floats:
    """Pseudo-values of 1 − the mean, over the events, of the precision at each one's score."""
    ranks, events, others = _tallied(tested)
    y, event_total = tested.observed, events.sum()
    flagged = (events + others)[::-1].cumsum()[::-1].clip(min=np.finfo(float).tiny)
    precision = events[::-1].cumsum()[::-1] / flagged
    mean = events @ precision / event_total
    # A row moves its own term, and the precision at each event that scores no higher.
    pulls = y * (precision - mean + (events / flagged).cumsum())[ranks]
    pulls -= (events * precision / flagged).cumsum()[ranks]
    return 1 - mean - pulls * tested.weights.sum() / event_total


AUC = Metric(
    "auc",
    "area under the ROC curve",
    _misranked,
    TWO_CLASSES,
    "higher",
    complement,
    ranks=True,
    chance=0.5,
    bounds=(0, 1),
)
AVERAGE_PRECISION = Metric(
    "average_precision",
    "average precision",
    _imprecision,
    TWO_CLASSES,
    "higher",
    complement,
    ranks=True,
    bounds=(0, 1),
)
