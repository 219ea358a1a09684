"""Overdispersed counts, of variance μ + μ²/θ."""

from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.families.poisson import POISSON
from evalspec.learners.linear.glm import Glm
from evalspec.learners.linear.imputing import model_of
from evalspec.solvers.distribution import x_log_ratio
from evalspec.solvers.links import (
    LOG,
    special_functions,
)


def _variance(mu: Floats, theta: Any) -> Floats:
    return mu + mu**2 / theta


def _deviance(y: Floats, mu: Floats, theta: Any) -> Floats:
    return 2 * (x_log_ratio(y, mu) - (y + theta) * np.log1p((y - mu) / (mu + theta)))


def _log_likelihood(y: Floats, mu: Floats, counts: Floats, weights: Floats, theta: Any) -> float:
    special = special_functions()
    ways = -special.betaln(y + 1, theta) - np.log(y + theta)
    rows = ways - theta * np.log1p(mu / theta) + special.xlogy(y, mu / (mu + theta))
    return (counts * weights) @ rows


def _derivatives(y: Floats, mu: Floats, theta: Any) -> tuple[Floats, Floats]:
    spread = 1 / (mu + theta)
    ratio = theta * spread
    return (y - mu) * ratio, (y + theta) * mu * ratio * spread


def _draw(rng: np.random.Generator, mu: Floats, dispersion: Floats, theta: Any) -> Any:
    return rng.poisson(rng.gamma(theta, mu / theta))


NEGBIN = Glm(
    name="negbin",
    description="negative binomial regression",
    response="count",
    learner=model_of,
    likelihood="probability",
    links=(LOG,),
    canonical=None,
    statsmodels="NegativeBinomial",
    variance=_variance,
    deviance=_deviance,
    log_likelihood=_log_likelihood,
    draw=_draw,
    start=POISSON.start,
    log_derivatives=_derivatives,
    has_theta=True,
    shape=("theta",),
    scored_as=POISSON,
    overdisperses=POISSON.label,
)
