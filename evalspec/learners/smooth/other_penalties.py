"""How far a smooth's curve would move under the other penalties that its rows allow.

Where the signal is weak, REML may flatten a real curve to a line, whose band then misses it. So
each penalty is weighed by its restricted likelihood, with every edf as likely beforehand.
"""

import numpy as np

from evalspec.arrays import Floats
from evalspec.solvers.reml import Smoothed, penalised_root

_GRID_POINTS = 60
_BEYOND = 50  # The grid runs until the first wiggle is this flat, and the last this free.
_SLIGHT = 1e-10  # Of the information. It keeps a direction that no row informs finite.


def spread_over_penalties(solution: Smoothed, part: slice, shape: Floats, scale: float) -> Floats:
    """What that adds to the covariance of the coefficients in `part`.

    `shape` is their penalty up to a factor, and `scale` the dispersion.
    """
    own, others = solution.penalty[part], solution.penalty.copy()
    others[part] = _SLIGHT * solution.gram.diagonal()[part].mean()
    free = penalised_root(solution.gram, others)[part]
    # In these directions the unpenalised estimates are independent, and each shrinks alone.
    root = np.asarray(np.linalg.qr(free.T, mode="r")).T
    _, sizes, rotation = np.linalg.svd(np.sqrt(shape)[:, None] * root)
    directions, stiffness = root @ rotation[:-1].T, sizes[:-1] ** 2  # The last is the line.
    now = 1 / (1 + stiffness * own.max() / shape.max())
    estimates = (rotation @ np.linalg.solve(root, solution.coefficients[part]))[:-1] / now

    factors = np.geomspace(1 / (_BEYOND * stiffness[0]), _BEYOND / stiffness[-1], _GRID_POINTS)
    kept = 1 / (1 + factors[:, None] * stiffness)
    lost = factors[:, None] * stiffness * kept
    deviances = (lost * estimates**2 / scale - np.log(lost)).sum(axis=1)
    weights = np.exp((deviances.min() - deviances) / 2) * np.vecdot(kept, lost)
    weights /= weights.sum()
    moves = (kept - now) * estimates
    added = (moves.T * weights) @ moves + scale * np.diag((weights @ kept - now).clip(min=0))
    return directions @ added @ directions.T
