"""Summaries of columns, for any number of samples at once.

A sample says how often each row counts. Every summary is a function of a few totals, each the sum
of counts times a *feature* of the rows; a quantile also looks at the counts of the rows near it.
The features are the same for all samples, so whoever holds the samples can total them in whichever
way is quickest: by one matrix product, by groups, or from running sums.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalspec.arrays import Bools, Floats, Ints, blocks
from evalspec.metrics import METRICS, Metric, Tested
from evalspec.metrics.classes import predicted_classes
from evalspec.metrics.ranks import AUC, areas

# The counts of some rows in some of the samples: `counts_at(rows, samples)` is samples × rows.
CountsAt: TypeAlias = Callable[[Ints, Ints | slice], NDArray[Any]]

_CANCELLED = 1e-13  # A sum of squares this far below its terms is rounding error.
_CACHED_CELLS = 2**18


@dataclass(frozen=True)
class Reduction:
    """A summary of given columns, ready for any samples of their rows."""

    features: Sequence[Floats]
    # From each feature's totals to a value for each sample: NaN or infinite where there is none.
    finish: Callable[[Sequence[Floats], CountsAt], Floats]


@dataclass(frozen=True)
class SummaryFunction:
    description: str
    # From the rows that may count, the columns, which are finite, and the parameter if any.
    reduction: Callable[..., Reduction]
    columns: tuple[str, ...] = ("x",)
    parameter: str | None = None  # The name of a constant that follows the columns.
    sorts: bool = False

    def compute(self, counts: Floats, *arguments: Any) -> Floats:
        """A value for each row of `counts`. A column may be samples × rows, as `counts` is."""
        columns, constants = arguments[: len(self.columns)], arguments[len(self.columns) :]
        if self.sorts and any(np.ndim(each) > 1 for each in columns):
            own = zip(counts, *(np.broadcast_to(x, counts.shape) for x in columns), strict=True)
            return np.concatenate([self.compute(c[None], *xs, *constants) for c, *xs in own])
        reduction = self.reduction(counts.any(axis=0), *arguments)
        totals = [counts @ f if f.ndim == 1 else np.vecdot(counts, f) for f in reduction.features]
        return reduction.finish(totals, lambda rows, samples: counts[samples][:, rows])


def _centred(used: Bools, x: Floats) -> tuple[float, Floats]:
    """A central value, and each used row's distance from it.

    Centring keeps the digits of a column that lies far from zero. One of the column's own values
    leaves whole numbers whole, and a median is not carried off by an outlier.
    """
    some = (x if x.ndim == 1 else x[0])[used]
    some = some[:: len(some) // 500 + 1]
    centre = np.partition(some, len(some) // 2)[len(some) // 2] if len(some) else 0.0
    return centre, x - centre if used.all() else np.where(used, x - centre, 0)


def _ones(used: Bools) -> Floats:
    return used.astype(np.float64)


def _count(used: Bools, x: Floats) -> Reduction:
    return Reduction([_ones(used)], lambda totals, _: totals[0])


def _sum(used: Bools, x: Floats) -> Reduction:
    return Reduction([np.where(used, x, 0)], lambda totals, _: totals[0])


def _mean(used: Bools, x: Floats) -> Reduction:
    centre, dx = _centred(used, x)
    return Reduction([_ones(used), dx], lambda totals, _: centre + totals[1] / totals[0])


def _covariance(n: Floats, x: Floats, y: Floats, xy: Floats) -> Floats:
    """From the totals of 1, x, y and their product."""
    products = xy - x * y / n
    return np.where(np.abs(products) < _CANCELLED * np.abs(xy), 0, products) / (n - 1).clip(min=0)


def _var(used: Bools, x: Floats) -> Reduction:
    dx = _centred(used, x)[1]
    return Reduction([_ones(used), dx, dx * dx], lambda t, _: _covariance(t[0], t[1], t[1], t[2]))


def _sd(used: Bools, x: Floats) -> Reduction:
    var = _var(used, x)
    return Reduction(var.features, lambda totals, at: np.sqrt(var.finish(totals, at)))


def _cov(used: Bools, x: Floats, y: Floats) -> Reduction:
    dx, dy = _centred(used, x)[1], _centred(used, y)[1]
    return Reduction([_ones(used), dx, dy, dx * dy], lambda totals, _: _covariance(*totals))


def _cor(used: Bools, x: Floats, y: Floats) -> Reduction:
    def finish(totals: Sequence[Floats], _: CountsAt) -> Floats:
        n, x, y, xy, xx, yy = totals
        spreads = np.sqrt(_covariance(n, x, x, xx)) * np.sqrt(_covariance(n, y, y, yy))
        return np.where(spreads > 0, _covariance(n, x, y, xy) / spreads, np.nan).clip(-1, 1)

    one, dx, dy, dxy = _cov(used, x, y).features
    return Reduction([one, dx, dy, dxy, dx * dx, dy * dy], finish)


def _alpha(used: Bools, x: Floats, y: Floats) -> Reduction:
    """The textbook ratio is cov(y, y − x) / var(y − x), in which less cancels."""

    def finish(totals: Sequence[Floats], _: CountsAt) -> Floats:
        n, y, gap, both, squares = totals
        return _covariance(n, y, gap, both) / _covariance(n, gap, gap, squares)

    one, dy, gap, both = _cov(used, y, y - x).features
    return Reduction([one, dy, gap, both, gap * gap], finish)


def _quantile(used: Bools, x: Floats, p: float) -> Reduction:
    """R's type 7. A resample's quantile is nearly always within a few √n places of the data's."""
    order = np.flatnonzero(used)
    order = order[np.argsort(x[order])]
    middle, reach = (len(order) - 1) * p, 5 * np.sqrt(len(order) * p * (1 - p)) + 12
    start = max(0, int(middle - reach))
    near = order[start : int(middle + reach) + 1]
    earlier = np.zeros(len(x))
    earlier[order[:start]] = 1

    def finish(totals: Sequence[Floats], counts_at: CountsAt) -> Floats:
        n, skipped = totals
        if not len(order):
            return n * np.nan
        place = (n - 1) * p
        found = _ranked(x[near], counts_at(near, slice(None)), place, skipped)
        missed, step = np.flatnonzero(np.isnan(found) & (n > 0)), 2**18 // len(x) + 1
        for some in (missed[at : at + step] for at in range(0, len(missed), step)):
            found[some] = _ranked(x[order], counts_at(order, some), place[some], 0)
        return np.where(n > 0, found, np.nan)

    return Reduction([_ones(used), earlier], finish)


def _ranked(ordered: Floats, counts: NDArray[Any], place: Floats, skipped: Floats | int) -> Floats:
    """Each sample's value at `place`, counted from 0; NaN where that is not among `ordered`."""
    reached = counts.cumsum(axis=1, dtype=np.int32)
    ranks = (np.array([np.floor(place), np.ceil(place)]) - skipped).astype(np.int32)
    low, high = ordered[(reached > ranks[:, :, None]).argmax(axis=2)]
    inside = (ranks[0] >= 0) & (ranks[1] < reached[:, -1])
    return np.where(inside, low + (place % 1) * (high - low), np.nan)


def _fixed_quantile(description: str, p: float) -> SummaryFunction:
    return SummaryFunction(description, lambda used, x: _quantile(used, x, p), sorts=True)


def _mode(used: Bools, x: Floats) -> Reduction:
    rows = np.flatnonzero(used)
    values, codes = np.unique(x[rows], return_inverse=True)

    def finish(totals: Sequence[Floats], counts_at: CountsAt) -> Floats:
        commonest = [np.bincount(codes, each).argmax() for each in counts_at(rows, slice(None))]
        return np.where(totals[0] > 0, values[commonest], np.nan)

    return Reduction([_ones(used)], finish)


def _score(metric: Metric, used: Bools, y: Floats, predicted: Floats) -> Reduction:
    """A metric of predictions. Where the response has classes, it is 0 or 1."""
    ones = _ones(used)
    if metric.of_counts:
        flagged = predicted_classes(Tested(y, predicted, ones, None))
        cells = [ones * said * truth for said in (flagged, 1 - flagged) for truth in (y, 1 - y)]
        loss = metric.of_counts
        return Reduction(cells, lambda totals, _: _finished(metric, loss(*totals)))
    if metric.is_joint:
        return _joint_score(metric, used, y, predicted)
    with np.errstate(all="ignore"):
        losses = np.where(used, metric.loss(Tested(y, predicted, ones, None)), 0)
    spread = _centred(used, y)[1]

    def finish(totals: Sequence[Floats], _: CountsAt) -> Floats:
        n, loss, first, second = totals
        return _finished(metric, loss / n, second / n - (first / n) ** 2)

    return Reduction([ones, losses, spread, spread**2], finish)


def _joint_score(metric: Metric, used: Bools, y: Floats, predicted: Floats) -> Reduction:
    rows = np.flatnonzero(used)
    y, predicted = y[rows], predicted[rows]

    def one_by_one(counts: Floats) -> Floats:
        losses = [own @ metric.loss(Tested(y, predicted, own, None)) for own in counts]
        return _finished(metric, np.array(losses) / counts.sum(axis=1))

    scores = areas(y, predicted) if metric is AUC else one_by_one

    def finish(totals: Sequence[Floats], counts_at: CountsAt) -> Floats:
        parts = blocks(len(totals[0]), 1 + _CACHED_CELLS // len(rows))
        return np.concatenate([scores(counts_at(rows, part).astype(float)) for part in parts])

    return Reduction([_ones(used)], finish)


def _finished(metric: Metric, losses: Any, variances: Any = np.nan) -> Floats:
    return np.asarray(metric.finish(losses, variances))


# The metrics that need only a response and one number for each row.
SCORES = {
    name: SummaryFunction(
        metric.description, partial(_score, metric), ("y", "predicted"), sorts=metric.is_joint
    )
    for name, metric in METRICS.items()
    if name not in ("deviance", "pinball")
    and not metric.needs
    and {"numbers", "two classes"} & set(metric.suits)
}
SUMMARIES = SCORES | {
    "mean": SummaryFunction("the mean", _mean),
    "median": _fixed_quantile("the median", 0.5),
    "var": SummaryFunction("the variance, over n − 1", _var),
    "sd": SummaryFunction("the standard deviation", _sd),
    "cov": SummaryFunction("the covariance, over n − 1", _cov, ("x", "y")),
    "cor": SummaryFunction("Pearson's correlation", _cor, ("x", "y")),
    "quantile": SummaryFunction("R's type 7 quantile", _quantile, parameter="p", sorts=True),
    "min": _fixed_quantile("the least value", 0),
    "max": _fixed_quantile("the greatest value", 1),
    "sum": SummaryFunction("the sum", _sum),
    "count": SummaryFunction("how many values are present", _count),
    "alpha": SummaryFunction("the weight on x of the least-variance portfolio", _alpha, ("x", "y")),
}
# What `impute` fills a category with. A spec cannot name it.
MODE = SummaryFunction("the commonest value", _mode, sorts=True)
