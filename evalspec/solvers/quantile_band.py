"""Quantile regression of many rows, from a band of them near the fit (Portnoy and Koenker 1997).

The rows above the fit matter only through their sum, and so do those below. So a solution of the
band and those two sums is that of all the rows, if it leaves each of the others on its side.
"""

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.factored import Factored
from evalspec.solvers.quantile_simplex import Vertex, fit_quantile, lowest_along

_FEW_CELLS = 2**18  # With fewer, pivots among all the rows are as quick.
_MOST_STEPS = 20
_SETTLED = 0.25  # Of the band's size. After a step that crosses fewer rows, the band has the rest.
_RIDGE = 1e-3  # Of the mean curvature, for directions in which the band has no row.


def fit_by_band(
    x: Floats, y: Floats, jitter: Floats, weights: Floats, tau: float, start: Floats
) -> Vertex | None:
    """As `fit_quantile`, which it leaves to fit all the rows where no band is much smaller."""
    width, n = x.shape
    # Newton's steps leave about n^¼ width^¾ rows on the wrong side (Bahadur's remainder). With few
    # columns a wider band costs less than one more step, which is a pass over all the rows.
    size = int(max(10 * n**0.25 * width**0.75, n / (2 * width + 40)))
    if isinstance(x, Factored) or n * width < _FEW_CELLS or 2 * size > n:
        return fit_quantile(x, y, jitter, weights, tau, start)
    # A row's residual moves in proportion to its length.
    lengths = np.sqrt(np.einsum("ij,ij->j", x, x)).clip(min=1e-100)
    residuals = y - start @ x + jitter
    start = start + _descend(x, residuals, weights, tau, lengths, size)
    is_near = np.zeros(n, bool)
    while 2 * size <= n:
        is_near |= _nearest(residuals / lengths, size)
        found = _of_band(x, y, jitter, weights, tau, start, is_near, residuals >= 0)
        if found:
            # Not from the coefficients: the sides were settled with the jitter, and those lack it.
            move = np.linalg.solve(x[:, found.through].T, residuals[found.through])
            has_crossed = ~is_near & ((residuals >= move @ x) != (residuals >= 0))
            if not has_crossed.any():
                return found
            if has_crossed.sum() < size:
                is_near |= has_crossed
        size *= 2
    return fit_quantile(x, y, jitter, weights, tau, start)


def _descend(
    x: Floats, residuals: Floats, weights: Floats, tau: float, lengths: Floats, size: int
) -> Floats:
    """Newton's steps, with the curvature of the band. Updates the `residuals`; gives the move."""
    total = np.zeros(len(x))
    for _ in range(_MOST_STEPS):
        near = np.flatnonzero(_nearest(residuals / lengths, size))
        # Long rows reach the band more often. A very short one must not swamp the rest.
        band = x.take(near, 1) * np.sqrt(weights[near] / lengths[near].clip(min=lengths.mean() / 9))
        curvature = band @ band.T
        curvature += (_RIDGE * curvature.diagonal().mean() or 1) * np.eye(len(x))
        downhill = x @ (weights * (tau - (residuals < 0)))
        if not downhill.any():
            break
        direction = np.linalg.solve(curvature, downhill)
        direction /= np.linalg.norm(direction)
        fall = float(downhill @ direction)
        distance, crossed = lowest_along(x, direction, residuals, weights, fall)
        total += distance * direction
        if crossed < _SETTLED * size:
            break
    return total


def _nearest(residuals: Floats, count: int) -> Bools:
    sizes = np.abs(residuals)
    return np.asarray(sizes <= np.partition(sizes, count)[count])


def _of_band(
    x: Floats,
    y: Floats,
    jitter: Floats,
    weights: Floats,
    tau: float,
    start: Floats,
    is_near: Bools,
    is_above: Bools,
) -> Vertex | None:
    """Each side's other rows are one at their mean. None if the fit goes through such a mean."""
    near = np.flatnonzero(is_near)
    sides = np.array([weights * (side & ~is_near) for side in (is_above, ~is_above)])
    totals = sides.sum(axis=1)
    if not totals.all():
        sides, totals = sides[totals > 0], totals[totals > 0]
    x, y, jitter = (
        np.concatenate([each.take(near, -1), each @ sides.T / totals], axis=-1)
        for each in (x, y, jitter)
    )
    found = fit_quantile(x, y, jitter, np.r_[weights[near], totals], tau, start)
    if found is None or found.through.max() >= len(near):
        return None
    return found._replace(through=near[found.through])
