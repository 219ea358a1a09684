"""Summaries of columns, for any number of samples at once.

Each takes `counts` (samples × rows), which say how often a row occurs in a sample, and columns
that are finite wherever a count is positive. It gives one value for each sample.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats


@dataclass(frozen=True)
class SummaryFunction:
    description: str
    compute: Callable[..., Floats]
    columns: tuple[str, ...] = ("x",)
    parameter: str | None = None  # The name of a constant that follows the columns.


def _sum(counts: Floats, x: Floats) -> Floats:
    return counts @ x


def _mean(counts: Floats, x: Floats) -> Floats:
    # Centring first keeps the digits of a column that lies far from zero.
    centre = x[np.argmax(counts[0] > 0)]
    return centre + counts @ (x - centre) / counts.sum(axis=1)


def _cov(counts: Floats, x: Floats, y: Floats) -> Floats:
    n = counts.sum(axis=1)
    dx, dy = x - _mean(counts, x)[:, None], y - _mean(counts, y)[:, None]
    return (counts * dx * dy).sum(axis=1) / np.where(n > 1, n - 1, np.nan)


def _var(counts: Floats, x: Floats) -> Floats:
    return _cov(counts, x, x)


def _cor(counts: Floats, x: Floats, y: Floats) -> Floats:
    return _cov(counts, x, y) / np.sqrt(_var(counts, x) * _var(counts, y))


def _alpha(counts: Floats, x: Floats, y: Floats) -> Floats:
    return _cov(counts, y, y - x) / _var(counts, y - x)


def _quantile(counts: Floats, x: Floats, p: float) -> Floats:
    """R's type 7."""
    order = np.argsort(x)
    reached = counts[:, order].cumsum(axis=1)
    place = (reached[:, -1] - 1) * p
    low, high = (
        x[order[(reached > rank[:, None]).argmax(axis=1)]]
        for rank in (np.floor(place), np.ceil(place))
    )
    return np.where(reached[:, -1] > 0, low + (place % 1) * (high - low), np.nan)


def _mode(counts: Floats, x: Floats) -> Floats:
    values, codes = np.unique(x, return_inverse=True)
    commonest = values[[np.bincount(codes, each).argmax() for each in counts]]
    return np.where(counts.any(axis=1), commonest, np.nan)


SUMMARIES = {
    "mean": SummaryFunction("the mean", _mean),
    "median": SummaryFunction("the median", lambda counts, x: _quantile(counts, x, 0.5)),
    "var": SummaryFunction("the variance, over n − 1", _var),
    "sd": SummaryFunction("the standard deviation", lambda counts, x: np.sqrt(_var(counts, x))),
    "cov": SummaryFunction("the covariance, over n − 1", _cov, ("x", "y")),
    "cor": SummaryFunction("Pearson's correlation", _cor, ("x", "y")),
    "quantile": SummaryFunction("R's type 7 quantile", _quantile, parameter="p"),
    "min": SummaryFunction("the least value", lambda counts, x: _quantile(counts, x, 0)),
    "max": SummaryFunction("the greatest value", lambda counts, x: _quantile(counts, x, 1)),
    "sum": SummaryFunction("the sum", _sum),
    "count": SummaryFunction("how many values are present", lambda counts, x: counts.sum(axis=1)),
    "alpha": SummaryFunction("the weight on x of the least-variance portfolio", _alpha, ("x", "y")),
}
# What `impute` fills a category with. A spec cannot name it.
MODE = SummaryFunction("the commonest value", _mode)
