"""Two classes, or the share of events among some trials."""

from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.linear.glm import Glm
from evalspec.learners.linear.imputing import model_of
from evalspec.metrics import LEAST_PROBABILITY
from evalspec.solvers.distribution import x_log_ratio
from evalspec.solvers.links import (
    CAUCHIT,
    CLOGLOG,
    LOGIT,
    PROBIT,
    special_functions,
)


def _variance(mu: Floats, _: Any) -> Floats:
    return mu * (1 - mu)


def _deviance(y: Floats, mu: Floats, _: Any) -> Floats:
    if ((y == 0) | (y == 1)).all():  # Then one logarithm will do.
        return -2 * np.log(np.abs(1 - y - mu).clip(min=LEAST_PROBABILITY))
    yes, no = mu.clip(min=LEAST_PROBABILITY), (1 - mu).clip(min=LEAST_PROBABILITY)
    return 2 * (x_log_ratio(y, yes) + x_log_ratio(1 - y, no))


def _log_likelihood(y: Floats, mu: Floats, counts: Floats, trials: Floats, _: Any) -> float:
    """As in R, a response between 0 and 1 is a share of as many trials as its weight."""
    rows = -0.5 * trials * _deviance(y, mu, None)
    if (shares := (y > 0) & (y < 1)).any():
        p, m, log_gamma = y[shares], trials[shares], special_functions().gammaln
        ways = log_gamma(m + 1) - log_gamma(m * p + 1) - log_gamma(m * (1 - p) + 1)
        rows[shares] += ways + m * (p * np.log(p) + (1 - p) * np.log1p(-p))
    return float(counts @ rows)


def _start(y: Floats) -> Floats:
    return (y + 0.5) / 2


def _draw(rng: np.random.Generator, mu: Floats, dispersion: Floats, _: Any) -> Any:
    trials = np.rint(1 / dispersion).clip(min=1).astype(np.int64)
    return rng.binomial(trials, mu) / trials


BINOMIAL = Glm(
    name="binomial",
    description="logistic regression",
    response="binary",
    learner=model_of,
    likelihood="probability",
    links=(LOGIT, PROBIT, CLOGLOG, CAUCHIT),
    canonical="logit",
    statsmodels="Binomial",
    variance=_variance,
    deviance=_deviance,
    log_likelihood=_log_likelihood,
    draw=_draw,
    start=_start,
    takes_penalty=True,
)
