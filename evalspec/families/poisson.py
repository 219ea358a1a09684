"""Counts whose variance is their mean."""

from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.linear.glm import Glm
from evalspec.learners.linear.imputing import model_of
from evalspec.solvers.distribution import x_log_ratio
from evalspec.solvers.links import (
    LOG,
    special_functions,
)


def _variance(mu: Floats, _: Any) -> Floats:
    return mu


def _deviance(y: Floats, mu: Floats, _: Any) -> Floats:
    return 2 * (x_log_ratio(y, mu) - (y - mu))


def _log_likelihood(y: Floats, mu: Floats, counts: Floats, weights: Floats, _: Any) -> float:
    special = special_functions()
    return (counts * weights) @ (special.xlogy(y, mu) - mu - special.gammaln(y + 1))


def _start(y: Floats) -> Floats:
    return y + 0.1


def _draw(rng: np.random.Generator, mu: Floats, dispersion: Floats, _: Any) -> Any:
    return rng.poisson(mu)


POISSON = Glm(
    name="poisson",
    description="Poisson regression",
    response="count",
    learner=model_of,
    likelihood="probability",
    links=(LOG,),
    canonical="log",
    statsmodels="Poisson",
    variance=_variance,
    deviance=_deviance,
    log_likelihood=_log_likelihood,
    draw=_draw,
    start=_start,
    is_equidispersed=True,
    shape=(),
    takes_penalty=True,
)
