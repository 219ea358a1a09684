"""The cubic regression spline (Wood 2017, section 5.3.1): a natural spline, given by its heights.

Its columns are the straight line, and then the wiggles: splines that are zero at both end knots,
rotated so that the integral of the squared second derivative is a weighted sum of squares.
"""

from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Floats, Ints, blocks

_BLOCK_CELLS = 2**17  # In smaller blocks, threads would wait for each other's Python.
_FEW_KNOTS = 40  # Up to here, counting the knots below a value is quicker than bisection.


@dataclass(frozen=True, eq=False)
class CubicSpline:
    knots: Floats
    heights: Floats  # Knots × columns.
    # Knots × columns: second derivatives, for which the knots' range is the unit of length.
    bends: Floats
    penalty: Floats  # For each column; 0 for the line.

    @classmethod
    def through(cls, distinct: Floats, k: int) -> "CubicSpline":
        """With k knots at even quantiles of some distinct values, which are in order."""
        places = np.linspace(0, len(distinct) - 1, k)
        below = places.astype(np.intp).clip(max=len(distinct) - 2)
        knots = distinct[below] + (places - below) * (distinct[below + 1] - distinct[below])
        line = (knots - knots[0]) / (knots[-1] - knots[0])
        gaps = np.diff(line)
        differences = np.diff(np.diff(np.eye(k), axis=0) / gaps[:, None], axis=0)[:, 1:-1]
        beside = np.diag(gaps[1:-1], 1) / 6
        root = np.linalg.cholesky(np.diag(gaps[:-1] + gaps[1:]) / 3 + beside + beside.T)
        left, sizes, rotation = np.linalg.svd(np.linalg.solve(root, differences))
        heights, bends = np.zeros((2, k, k - 1))
        heights[:, 0], heights[1:-1, 1:] = line, rotation.T
        bends[1:-1, 1:] = np.linalg.solve(root.T, left * sizes)
        return cls(knots, heights, bends, np.r_[0, sizes**2])

    @property
    def width(self) -> int:
        return self.heights.shape[1]

    def less(self, centres: Floats) -> "CubicSpline":
        return replace(self, heights=self.heights - centres)

    def curve(self, coefficients: Floats, x: Floats) -> Floats:
        heights, bends = self.heights @ coefficients, self.bends @ coefficients
        left, (from_left, from_right, by_left, by_right) = self._weights(x)
        straight = from_left * heights.take(left) + from_right * heights[1:].take(left)
        return straight + by_left * bends.take(left) + by_right * bends[1:].take(left)

    def columns(self, x: Floats, out: Floats | None = None) -> Floats:
        """Columns × rows."""
        k, table = len(self.knots), np.vstack([self.heights, self.bends]).T.copy()
        out = np.empty((self.width, len(x))) if out is None else out
        for rows in blocks(len(x), max(512, _BLOCK_CELLS // k)):
            left, weights = self._weights(x[rows])
            spread, places = np.zeros(2 * k * len(left)), left * len(left) + np.arange(len(left))
            for knot, own in zip((0, 1, k, k + 1), weights, strict=True):
                spread[knot * len(left) :][places] = own
            np.matmul(table, spread.reshape(2 * k, -1), out=out[:, rows])
        return out

    def _weights(self, x: Floats) -> tuple[Ints, tuple[Floats, ...]]:
        """Each value's interval, and the weights of the heights and the bends at its two ends."""
        knots, gaps = self.knots, np.diff(self.knots)
        if len(knots) <= _FEW_KNOTS:
            left = (
                (x >= knots[1:-1, None]).view(np.uint8).sum(axis=0, dtype=np.uint8).astype(np.intp)
            )
        else:
            left = np.searchsorted(knots[1:-1], x, "right")
        ahead = (x - knots.take(left)) * (1 / gaps).take(left)
        behind, scale = 1 - ahead, ((gaps / (knots[-1] - knots[0])) ** 2 / -6).take(left)
        by_left, by_right = behind * scale, ahead * scale
        # Beyond an end knot, whose own bend is zero, the curve goes straight on.
        by_left *= 1 - np.maximum(behind, 0) ** 2
        by_right *= 1 - np.maximum(ahead, 0) ** 2
        return left, (behind, ahead, by_left, by_right)
