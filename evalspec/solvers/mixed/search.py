"""Minimises a deviance whose gradient is known, by BFGS from a measured Hessian."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from evalspec.arrays import Floats, solve_each

# Gives a deviance and its gradient. The deviance is NaN or infinite where there is none.
Objective: TypeAlias = Callable[[Floats], tuple[float, Floats]]

_MOST_STEPS = 300
_MOST_HALVINGS = 30
_SETTLED = 1e-13  # The fall in deviance that the next step promises: 3e-7 standard errors.
_NEARLY_SETTLED = 1e-5  # Where rounding stops the search, a promise so small is no failure.
_ROUNDING = 1e-12  # Of a deviance. So small a rise does not refute a step.


class Minimum(NamedTuple):
    point: Floats
    hessian: Floats  # Rough, but a good start for a search on like data.
    converged: bool = True


def minimise(objective: Objective, point: Floats, hessian: Floats | None = None) -> Minimum:
    value, gradient = objective(point)
    if not np.isfinite(value):
        raise ArithmeticError("the likelihood cannot be computed")
    promise, is_fresh = np.inf, False
    for _ in range(_MOST_STEPS):
        if hessian is None:
            hessian, is_fresh = positive(slopes_of(objective, point, gradient)), True
        step = -solve_each(hessian, gradient)
        if (promise := float(-step @ gradient)) < _SETTLED:
            return Minimum(point + step, hessian)
        # The deviance is far from quadratic over steps that double a standard deviation.
        step /= max(1, (np.abs(step) / (0.5 + np.abs(point))).max() / 0.9)
        found = _line_search(objective, point, value, gradient, step)
        if found is None:
            if is_fresh or promise < _NEARLY_SETTLED:
                break
            hessian = None
            continue
        step, value, moved = found
        point, change, gradient, is_fresh = point + step, moved - gradient, moved, False
        if (curvature := change @ step) > 0:
            implied = hessian @ step
            hessian = hessian + np.outer(change, change / curvature)
            hessian -= np.outer(implied, implied / (implied @ step))
        elif promise < _NEARLY_SETTLED**2:
            break
        else:
            hessian = None
    last = np.eye(len(point)) if hessian is None else hessian
    return Minimum(point, last, bool(promise < _NEARLY_SETTLED))


def _line_search(
    objective: Objective, point: Floats, value: float, gradient: Floats, step: Floats
) -> tuple[Floats, float, Floats] | None:
    """Armijo's rule: the step taken, with the deviance and the gradient where it ends."""
    for _ in range(_MOST_HALVINGS):
        trial, moved = objective(point + step)
        if trial <= value + 1e-4 * (step @ gradient) + _ROUNDING * (1 + abs(value)):
            return step, trial, moved
        if -step @ gradient < _SETTLED:
            break
        step = step / 2
    return None


def slopes_of(
    objective: Objective, point: Floats, gradient: Floats, count: int | None = None
) -> Floats:
    """The first `count` rows of the Hessian, by forward differences of the gradient."""
    sizes = 1e-5 * (0.1 + np.abs(point))
    steps = np.diag(sizes)[:count]
    return np.array([objective(point + step)[1] - gradient for step in steps]) / sizes[:count, None]


def positive(hessian: Floats) -> Floats:
    """The nearest thing to a Hessian that leads downhill everywhere, even off a saddle."""
    values, vectors, outer = _scaled_axes(hessian)
    return (vectors * np.abs(values).clip(min=1e-6)) @ vectors.T * outer


def covariance_from(hessian: Floats) -> Floats:
    """Of estimates that minimise a deviance. A flat direction is taken as fixed."""
    values, vectors, outer = _scaled_axes(hessian)
    curved = values > 1e-7
    return 2 * (vectors[:, curved] / values[curved]) @ vectors[:, curved].T / outer


def _scaled_axes(hessian: Floats) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues and vectors once the diagonal is scaled to 1, and each entry's scale."""
    scales = np.sqrt(np.abs(hessian.diagonal()).clip(min=1e-8))
    outer = np.outer(scales, scales)
    values, vectors = np.linalg.eigh((hessian + hessian.T) / (2 * outer))
    return values, vectors, outer
