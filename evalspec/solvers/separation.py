"""Finds separation: a direction in which the likelihood rises for ever.

Along it no row's fit gets worse and some row's gets better, so the estimates do not exist, however
calmly a solver stops.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.factored import Factored
from evalspec.solvers.distribution import Distribution

_SLACK = 1e-9  # A loss this small, as a share of the greatest gain, is rounding error.


def is_separated(family: Distribution, q: Floats, y: Floats, guesses: Sequence[Floats]) -> bool:
    """`guesses` are likely directions. One of them usually spares the linear program."""
    if family.has_dispersion or not q.shape[1]:
        return False
    if isinstance(q, Factored):
        from scipy.sparse import hstack

        guesses = [each if q.right is None else each @ q.right.T for each in guesses]
        q = hstack([q.sparse, q.dense], "csr")
    gains = _gains(family, q / abs(q).max(), y)
    if any(_separates(gains @ guess.ravel()) for guess in guesses):
        return True

    from scipy.optimize import linprog

    best = linprog(-gains.sum(axis=0), A_ub=-gains, b_ub=np.zeros(gains.shape[0]), bounds=(-1, 1))
    return best.x is not None and -best.fun > 1e-6 and _separates(gains @ best.x)


def _separates(gains: Floats) -> bool:
    return bool(gains.max() > 0 and gains.min() >= -_SLACK * gains.max())


def _gains(family: Distribution, q: Floats, y: Floats) -> Any:
    """Linear forms in the coefficients, none of which may fall along a separating direction."""
    if family.response == "classes":
        return _leads(q, y.astype(np.intp), family.predictors + 1)
    # A row at neither limit of its range is in both lists, so its predictor must stay as it is.
    can_be_higher = y < 1 if family.response == "binary" else np.ones(len(y), dtype=bool)
    rows = np.flatnonzero(y > 0), np.flatnonzero(can_be_higher)
    return q[np.concatenate(rows)] * np.repeat([1, -1], [len(each) for each in rows])[:, None]


def _leads(q: Floats, own: Ints, classes: int) -> Any:
    """Each row's predictor for its own class, less that for each other: a sparse matrix."""
    from scipy import sparse

    rows, others = np.nonzero(own[:, None] != np.arange(classes))
    if sparse.issparse(q):
        signs = ((own[rows] == each) * 1.0 - (others == each) for each in range(1, classes))
        picked = q[rows]
        return sparse.hstack([sparse.diags_array(each) @ picked for each in signs], "csr")
    rank = q.shape[1]
    places = np.stack([own[rows], others], axis=1)[..., None] * rank + np.arange(rank)
    values, starts = np.hstack([q, -q])[rows], 2 * rank * np.arange(len(rows) + 1)
    shape = len(rows), classes * rank
    return sparse.csr_array((values.ravel(), places.ravel(), starts), shape)[:, rank:]
