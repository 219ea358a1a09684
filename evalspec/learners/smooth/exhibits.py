"""What readers expect of smooths: their effective degrees of freedom, and each curve in a band."""

from collections.abc import Iterator, Mapping

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import listed
from evalspec.learners.smooth.smooths import Smooth
from evalspec.results.common import Uncertainty
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn, Plot, Series
from evalspec.student import critical

_GRID_POINTS = 200
_STRAIGHT = 1.05  # Effective degrees of freedom that no eye can tell from a line's.
_SCALES = {"identity": "the mean", "logit": "the log odds", "log": "the log of the mean"}
_COLUMNS = (
    ListingColumn("term", "Smooth", "name"),
    ListingColumn("edf", "edf"),
    ListingColumn("knots", "knots", "count"),
)


def exhibits_of(
    edfs: Mapping[Smooth, float],
    coefficients: Floats,
    uncertainty: Uncertainty | None,
    level: float,
    link: str,
) -> Iterator[Exhibit]:
    rows: list[dict[str, str | float | None]] = [
        {"term": each.label, "edf": edf, "knots": len(each.spline.knots)}
        for each, edf in edfs.items()
    ]
    footnote = "edf: effective degrees of freedom, chosen by REML. A straight line has 1."
    if min(edfs.values()) < _STRAIGHT:
        footnote += " Its band is then a line's, and leaves out a bend too weak to detect."
    yield Listing("smooths", "Smooths", _COLUMNS, rows, footnote, _finding(edfs))
    scale = _SCALES.get(link, f"the {link} scale")
    for each in edfs:
        series = _curve(each, coefficients[each.part], uncertainty, level)
        band = "" if series.lower is None else f", with a pointwise {100 * level:g}% band"
        caption = f"`{each.label}` about its average{band}."
        yield Plot(caption, each.special.factors[0].label, f"effect on {scale}", [series], 0.0)


def _finding(edfs: Mapping[Smooth, float]) -> str:
    shapes = [
        f"`{each.label}` is a straight line"
        if edf < _STRAIGHT
        else f"`{each.label}` has {edf:.1f} effective degrees of freedom"
        for each, edf in edfs.items()
    ]
    return f"The smooth {listed(shapes)}."


def _curve(
    smooth: Smooth, coefficients: Floats, uncertainty: Uncertainty | None, level: float
) -> Series:
    spline = smooth.spline
    grid = np.linspace(spline.knots[0], spline.knots[-1], _GRID_POINTS)
    curve = spline.curve(coefficients, grid)
    if uncertainty is None:
        return Series(grid, curve)
    by_heights = np.linalg.solve(spline.heights[1:].T, spline.columns(grid)).T
    covariance = uncertainty.covariance[smooth.part, smooth.part]
    errors = np.sqrt(np.vecdot(by_heights @ covariance, by_heights).clip(min=0))
    if np.isnan(errors).any():
        return Series(grid, curve)
    df = np.interp(grid, spline.knots[1:], uncertainty.dfs[smooth.part])
    margins = critical(df, level) * errors
    return Series(grid, curve, lower=curve - margins, upper=curve + margins)
