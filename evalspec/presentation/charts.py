"""What a figure shows, as plain data. `drawing` turns it into SVG."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evalspec.arrays import Floats, Ints

COLOURS = 6  # How many series a reader can tell apart.
MOST_CATEGORIES = 20
_MOST_POINTS = 800
_EXTREMES = 10

Arrow: TypeAlias = Literal["up", "down", "left", "right"]


@dataclass(frozen=True)
class Axis:
    label: str = ""
    scale: Literal["linear", "log", "whole", "percent", "date"] = "linear"  # Days from 1970.
    limits: tuple[float, float] | None = None
    categories: Sequence[str] = ()  # At 0, 1, 2…, from the top down.


@dataclass(frozen=True)
class Line:
    x: ArrayLike
    y: ArrayLike
    colour: int | None = 0  # A position in the palette, which sets the dashes too; None is grey.
    label: str = ""


@dataclass(frozen=True)
class Points:
    x: ArrayLike
    y: ArrayLike
    colour: int | None = 0
    label: str = ""
    shape: Literal["dot", "cloud", "ring", "star"] | Arrow = "dot"


@dataclass(frozen=True)
class Ranges:
    """A stroke from `low` to `high` along one axis, at each position on the other."""

    along: Literal["x", "y"]
    at: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: int | None = 0


@dataclass(frozen=True)
class Ribbon:
    """The shaded area between two curves."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: int = 0


@dataclass(frozen=True)
class Histogram:
    edges: Floats
    heights: ArrayLike


@dataclass(frozen=True)
class Rule:
    """A line across the chart, at one value of an axis."""

    axis: Literal["x", "y"]
    at: float
    colour: int | None = None
    label: str = ""


@dataclass(frozen=True)
class Band:
    """A shaded stretch of the x axis."""

    low: float
    high: float
    label: str = ""


Layer: TypeAlias = Line | Points | Ranges | Ribbon | Histogram | Rule | Band


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    layers: Sequence[Layer]


def floats(values: Sequence[float | None]) -> Floats:
    """An array that has NaN, which is not drawn, for whatever is missing or infinite."""
    array = np.array(values, dtype=float)
    return np.where(np.isfinite(array), array, np.nan)


def cloud(x: Floats, y: Floats, colour: int | None = 0) -> tuple[Points, str]:
    """A scatter of a size that a page can hold, and what its caption must admit."""
    rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(rows) <= _MOST_POINTS:
        return Points(x[rows], y[rows], colour, shape="cloud"), ""
    sample = np.random.default_rng(0).choice(rows, _MOST_POINTS, replace=False)
    extremes = [rows[_extremes(values[rows])] for values in (x, y)]
    kept = np.unique(np.concatenate([sample, *extremes]))
    admission = f" Of {len(rows):,} points, a random {_MOST_POINTS} and the most extreme are drawn."
    return Points(x[kept], y[kept], colour, shape="cloud"), admission


def padded(low: float, high: float, share: float = 0.06) -> tuple[float, float]:
    """Limits that leave some room around the values."""
    room = share * (high - low) if high - low > 1e-9 * abs(high) else share * abs(high) or 1.0
    return low - room, high + room


def _extremes(values: Floats) -> Ints:
    order = np.argpartition(values, (_EXTREMES, -_EXTREMES))
    return np.concatenate([order[:_EXTREMES], order[-_EXTREMES:]])
