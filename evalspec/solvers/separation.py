"""Finds separation: a direction in which the likelihood rises for ever.

Along it no row's fit gets worse and some row's gets better, so the estimates do not exist, however
calmly a solver stops.
"""

from collections.abc import Sequence

import numpy as np

from evalspec.arrays import Floats
from evalspec.solvers.distribution import Distribution

_SLACK = 1e-9  # A loss this small, as a share of the greatest gain, is rounding error.


def is_separated(family: Distribution, q: Floats, y: Floats, guesses: Sequence[Floats]) -> bool:
    """`guesses` are likely directions. One of them usually spares the linear program."""
    if family.has_dispersion or not q.size:
        return False
    gains = _gains(family, q / np.abs(q).max(), y)
    if any(_separates(gains @ guess.ravel()) for guess in guesses):
        return True

    from scipy.optimize import linprog

    best = linprog(-gains.sum(axis=0), A_ub=-gains, b_ub=np.zeros(len(gains)), bounds=(-1, 1))
    return best.x is not None and -best.fun > 1e-6 and _separates(gains @ best.x)


def _separates(gains: Floats) -> bool:
    return bool(gains.max() > 0 and gains.min() >= -_SLACK * gains.max())


def _gains(family: Distribution, q: Floats, y: Floats) -> Floats:
    """Linear forms in the coefficients, none of which may fall along a separating direction."""
    if family.response == "classes":
        classes = np.eye(family.predictors + 1)[:, 1:]
        leads = classes[y.astype(np.intp), None] - classes
        forms = leads[..., None] * q[:, None, None]
        return forms.reshape(-1, family.predictors * q.shape[1])
    # A row at neither limit of its range is in both lists, so its predictor must stay as it is.
    can_be_higher = y < 1 if family.response == "binary" else np.ones(len(y), dtype=bool)
    return np.vstack([q[y > 0], -q[can_be_higher]])
