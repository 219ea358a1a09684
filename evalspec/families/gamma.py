"""Positive amounts whose standard deviation is in proportion to their mean."""

from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.linear.glm import Glm
from evalspec.learners.linear.imputing import model_of
from evalspec.solvers.links import (
    INVERSE,
    LOG,
    special_functions,
)


def _variance(mu: Floats, _: Any) -> Floats:
    return mu**2


def _deviance(y: Floats, mu: Floats, _: Any) -> Floats:
    return 2 * ((y - mu) / mu - np.log(y / mu))


def _log_likelihood(y: Floats, mu: Floats, counts: Floats, weights: Floats, _: Any) -> float:
    """With the dispersion taken as the mean deviance, as in R."""
    weights = counts * weights
    shape = weights.sum() / (weights @ _deviance(y, mu, None))
    scaled = shape * y / mu
    return weights @ (
        shape * np.log(scaled) - scaled - np.log(y) - special_functions().gammaln(shape)
    )


def _derivatives(y: Floats, mu: Floats, _: Any) -> tuple[Floats, Floats]:
    ratio = y / mu
    return ratio - 1, ratio


def _draw(rng: np.random.Generator, mu: Floats, dispersion: Floats, _: Any) -> Any:
    return rng.gamma(1 / dispersion, mu * dispersion)


GAMMA = Glm(
    name="gamma",
    description="gamma regression",
    response="positive",
    learner=model_of,
    likelihood="density",
    links=(LOG, INVERSE),
    canonical=None,
    statsmodels="Gamma",
    variance=_variance,
    deviance=_deviance,
    log_likelihood=_log_likelihood,
    draw=_draw,
    log_derivatives=_derivatives,
)
