"""Normal errors of one variance: least squares."""

from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.linear.glm import Glm
from evalspec.learners.linear.imputing import model_of
from evalspec.solvers.distribution import gaussian_likelihood
from evalspec.solvers.links import (
    IDENTITY,
)


def _variance(mu: Floats, _: Any) -> Floats:
    return np.ones_like(mu)


def _deviance(y: Floats, mu: Floats, _: Any) -> Floats:
    return (y - mu) ** 2


def _log_likelihood(y: Floats, mu: Floats, counts: Floats, weights: Floats, _: Any) -> float:
    rss = float((counts * weights) @ (y - mu) ** 2)
    return gaussian_likelihood(rss, counts.sum(), float(counts @ np.log(weights)))


def _draw(rng: np.random.Generator, mu: Floats, dispersion: Floats, _: Any) -> Any:
    return rng.normal(mu, np.sqrt(dispersion))


GAUSSIAN = Glm(
    name="gaussian",
    description="linear regression",
    response="number",
    learner=model_of,
    likelihood="density",
    weights_are_counts=False,
    links=(IDENTITY,),
    canonical="identity",
    statsmodels="Gaussian",
    variance=_variance,
    deviance=_deviance,
    log_likelihood=_log_likelihood,
    draw=_draw,
    is_least_squares=True,
    takes_penalty=True,
)
