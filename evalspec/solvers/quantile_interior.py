"""A start near a quantile regression's solution, by Portnoy and Koenker's (1997) interior point.

The simplex method takes several pivots for each coefficient, and this a score of steps in all.
"""

import numpy as np

from evalspec.arrays import Floats

_MOST_STEPS = 60
_CLOSE = 1e-8  # Of the first gap between the loss and its dual.
_SHORT = 0.9995  # Of the way to a boundary.


def near_quantile(x: Floats, y: Floats, weights: Floats, tau: float, start: Floats) -> Floats:
    """`x` is columns × rows. Each row's weight is split in two, and so is its residual."""
    from scipy.linalg.lapack import dpotrf

    point, residuals = start, y - start @ x
    shares = np.outer([1 - tau, tau], weights)
    parts = np.maximum([-residuals, residuals], 0) + np.abs(residuals).mean() / 2
    enough = _CLOSE * np.vdot(shares, parts)
    for _ in range(_MOST_STEPS):
        if not (gap := np.vdot(shares, parts)) > enough:
            break
        ratios = parts / shares
        pulls = 1 / ratios.sum(axis=0)
        upper, failed = dpotrf(((x * pulls) @ x.T).T, overwrite_a=True)
        if failed:
            break
        # Mehrotra's rule: how well a step straight for the solution does says where to aim.
        _, of_shares, of_parts = _step(x, upper, ratios, pulls, -parts)
        left = np.vdot(
            shares + _reach(shares, of_shares) * of_shares,
            parts + _reach(parts, of_parts) * of_parts,
        )
        aim = (left / gap) ** 3 * gap / shares.size
        wanted = (aim - of_shares * of_parts) / shares - parts
        move, of_shares, of_parts = _step(x, upper, ratios, pulls, wanted)
        shares += _reach(shares, of_shares) * of_shares
        parts += (length := _reach(parts, of_parts)) * of_parts
        point = point + length * move
    return point


def _step(
    x: Floats, upper: Floats, ratios: Floats, pulls: Floats, wanted: Floats
) -> tuple[Floats, Floats, Floats]:
    """Newton's, in the coefficients, the shares and the parts."""
    from scipy.linalg.lapack import dpotrs

    pressure = wanted[0] - wanted[1]
    move = dpotrs(upper, x @ (pulls * pressure))[0]
    of_shares = np.outer([1, -1], pulls * (pressure - move @ x))
    return move, of_shares, wanted - ratios * of_shares


def _reach(values: Floats, changes: Floats) -> float:
    """How much of the changes leaves the values positive."""
    return _SHORT / max(_SHORT, -float((changes / values).min()))
