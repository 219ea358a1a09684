"""What readers expect of any model of counts: how often it expects zero, and each other count."""

from collections.abc import Iterator

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.prediction import Prediction
from evalspec.metrics.counts import count_log_probability
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn, Plot, Series

_MOST_COUNTS = 15
_MOST_PLOTTED = 50_000  # Rows. Of more, the figure takes so many, evenly spaced.
_OVERDISPERSED = 1.2  # A lower ratio changes no interval by as much as a tenth.
_COLUMNS = (
    ListingColumn("count", "Count", "name"),
    ListingColumn("observed", "observed", "percent"),
    ListingColumn("expected", "expected", "percent"),
)


def is_overdispersed(ratio: float, df: float, mean: float) -> bool:
    """Whether Pearson's ratio, of counts with this mean, is three standard errors too high."""
    return bool(ratio > max(_OVERDISPERSED, 1 + 3 * np.sqrt((2 + 1 / mean) / df)))


def count_exhibits(y: Floats, weights: Floats, fitted: Prediction) -> Iterator[Exhibit]:
    def share_of(count: float, rows: slice) -> float:
        shape = (None if e is None else e[rows] for e in (fitted.theta, fitted.extra_zeros))
        chances = np.exp(count_log_probability(np.array(count), fitted.centre[rows], *shape))
        return float(np.average(chances, weights=weights[rows]))

    observed, expected = float(np.average(y == 0, weights=weights)), share_of(0, slice(None))
    if max(observed, expected) * len(y) < 1:
        return
    row: dict[str, str | float] = {"count": "zero", "observed": observed, "expected": expected}
    yield Listing("zeros", "Share of zeros", _COLUMNS, [row])
    counts = np.arange(min(_MOST_COUNTS, y.max()) + 1)
    some = slice(None, None, 1 + len(y) // _MOST_PLOTTED)
    seen = np.array([np.average(y == count, weights=weights) for count in counts])
    series = [
        Series(counts, np.array([share_of(count, some) for count in counts]), "expected"),
        Series(counts, seen, "observed", "points"),
    ]
    caption = "How often each count occurs, and how often the model expects it."
    yield Plot(caption, "count", "share of rows", series, is_share=True)
