"""Links from a linear predictor to a mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalspec.arrays import Floats

_FAR = 200.0  # Its exponential, and the square of that, are finite and not zero.


def special_functions() -> Any:
    """scipy.special, which a Gaussian model need not wait for."""
    from scipy import special

    return special


@dataclass(frozen=True)
class Link:
    name: str  # One word, as it is written in `gamma(inverse)`.
    statsmodels: str  # The name of its class in `statsmodels.genmod.families.links`.
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    # Of the mean, given the predictor and the mean.
    slope: Callable[[Floats, Floats], Floats]
    # A chance can round to 0 or 1 at a far-out row that the model gets wrong, and the fit must
    # still feel that row. So these work from the share of events and the predictor: the row's
    # log-likelihood, and its score and observed information.
    log_likelihood: Callable[[Floats, Floats], Floats] | None = None
    derivatives: Callable[[Floats, Floats], tuple[Floats, Floats]] | None = None
    # Whether the predictor is a power of the mean, and so must be positive, and has units.
    is_power: bool = False


@np.errstate(over="ignore")  # Far out, one over infinity is the right chance.
def _logistic(eta: Floats) -> Floats:
    # In place, since this is where a bootstrap of a logistic model spends its time.
    mean = np.negative(eta)
    np.exp(mean, out=mean)
    mean += 1
    return np.reciprocal(mean, out=mean)


def _logit_likelihood(y: Floats, eta: Floats) -> Floats:
    return y * eta - np.maximum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))


def _probit_likelihood(y: Floats, eta: Floats) -> Floats:
    log_chance = special_functions().log_ndtr
    return np.sum([share * log_chance(sign * eta) for share, sign in _outcomes(y)], axis=0)


def _probit_derivatives(y: Floats, eta: Floats) -> tuple[Floats, Floats]:
    score: Any = 0
    information: Any = 0
    for share, sign in _outcomes(y):
        ahead = sign * eta
        hazard = _normal_hazard(ahead)
        score = score + share * sign * hazard
        information = information + share * hazard * (hazard + ahead)
    return score, information


def _normal_hazard(z: Floats) -> Floats:
    """The density over the chance below z. The slower formula serves where both underflow."""
    special, is_far = special_functions(), z < -30
    hazard = np.exp(-0.5 * z**2) / (np.sqrt(2 * np.pi) * special.ndtr(z))
    hazard[is_far] = np.sqrt(2 / np.pi) / special.erfcx(z[is_far] * -np.sqrt(0.5))
    return hazard


def _outcomes(y: Floats) -> list[tuple[Any, Any]]:
    """Each outcome's share and sign. Rows of 0 or 1 have only one, which halves the work."""
    return [(1, 2 * y - 1)] if ((y == 0) | (y == 1)).all() else [(y, 1), (1 - y, -1)]


def _cloglog_likelihood(y: Floats, eta: Floats) -> Floats:
    rate = np.exp(eta.clip(-_FAR, _FAR))
    return y * (np.log(-np.expm1(-rate)) + np.minimum(eta + _FAR, 0)) - (1 - y) * rate


def _cloglog_derivatives(y: Floats, eta: Floats) -> tuple[Floats, Floats]:
    rate = np.exp(eta.clip(-_FAR, _FAR))
    event, no_event = rate / np.expm1(rate), (1 - y) * rate
    information = y * event * np.maximum(event + rate - 1, 0) + no_event
    return y * event - no_event, information


IDENTITY = Link("identity", "Identity", np.positive, np.positive, lambda eta, mu: np.ones_like(mu))
LOG = Link("log", "Log", np.log, np.exp, lambda eta, mu: mu)
INVERSE = Link(
    "inverse", "InversePower", np.reciprocal, np.reciprocal, lambda eta, mu: -(mu**2), is_power=True
)
LOGIT = Link(
    "logit",
    "Logit",
    lambda mu: np.log(mu / (1 - mu)),
    _logistic,
    lambda eta, mu: mu * (1 - mu),
    _logit_likelihood,
)
PROBIT = Link(
    "probit",
    "Probit",
    lambda mu: special_functions().ndtri(mu),
    lambda eta: special_functions().ndtr(eta),
    lambda eta, mu: np.exp(-0.5 * eta**2) / np.sqrt(2 * np.pi),
    log_likelihood=_probit_likelihood,
    derivatives=_probit_derivatives,
)
CLOGLOG = Link(
    "cloglog",
    "CLogLog",
    lambda mu: np.log(-np.log1p(-mu)),
    lambda eta: -np.expm1(-np.exp(eta)),
    lambda eta, mu: np.exp(eta - np.exp(eta)),
    log_likelihood=_cloglog_likelihood,
    derivatives=_cloglog_derivatives,
)
CAUCHIT = Link(
    "cauchit",
    "Cauchy",
    lambda mu: np.tan(np.pi * (mu - 0.5)),
    lambda eta: 0.5 + np.arctan(eta) / np.pi,
    lambda eta, mu: 1 / (np.pi * (1 + eta**2)),
)
