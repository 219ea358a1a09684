"""Distributions of the response."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from evalspec.arrays import Floats
from evalspec.solvers.links import (
    CAUCHIT,
    CLOGLOG,
    IDENTITY,
    INVERSE,
    LOG,
    LOGIT,
    PROBIT,
    Link,
    special_functions,
)

Theta: TypeAlias = Floats | float | None  # The negative binomial's shape.

_EPSILON = float(np.finfo(float).eps)
LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Family:
    """Linear predictors have the shape (…, predictors, rows); all but `multinomial` have one."""

    name: str
    description: str
    response: Literal["number", "positive", "count", "binary", "classes"]
    links: tuple[Link, ...]  # The first is in use.
    canonical: str | None  # The link whose slope is the variance.
    statsmodels: str
    variance: Callable[[Floats, Any], Floats]
    deviance: Callable[[Floats, Floats, Theta], Floats]  # Of each row.
    # From y, the means, the counts, the precision weights and θ.
    log_likelihood: Callable[[Floats, Floats, Floats, Floats, Any], float]
    start: Callable[[Floats], Floats] = np.positive  # Means from which a fit can begin.
    # The score and observed information under the log link: the expected one converges slowly.
    log_derivatives: Callable[[Floats, Floats, Any], tuple[Floats, Floats]] | None = None
    has_theta: bool = False
    predictors: int = 1

    @property
    def link(self) -> Link:
        return self.links[0]

    @property
    def label(self) -> str:
        is_default = self.link.name == FAMILIES[self.name].link.name
        return self.name if is_default else f"{self.name}({self.link.name})"

    @property
    def has_dispersion(self) -> bool:
        """Whether the likelihood is a density. The others are probabilities."""
        return self.response in ("number", "positive")

    @property
    def has_classes(self) -> bool:
        return self.response in ("binary", "classes")

    @property
    def is_least_squares(self) -> bool:
        return self.name == "gaussian"

    def with_link(self, link: Link) -> "Family":
        return replace(self, links=(link,))

    def mean(self, eta: Floats) -> Floats:
        return self.link.inverse(eta[..., 0, :])

    def derivatives(
        self, y: Floats, eta: Floats, theta: Theta, informs: bool = True
    ) -> tuple[Floats, Floats]:
        """Each row's score and information, with respect to its linear predictors.

        Unless it `informs`, the second may be anything.
        """
        if self.link.derivatives:
            return self.link.derivatives(y, eta)
        assert self.link.slope
        mu = self.link.inverse(eta)
        if self.link.name == self.canonical:
            return y - mu, self.link.slope(eta, mu) if informs else mu
        if self.log_derivatives and self.link.name == "log":
            return self.log_derivatives(y, mu, theta)
        slope = self.link.slope(eta, mu)
        if self.response == "binary":
            mu = mu.clip(_EPSILON, 1 - _EPSILON)
        ratio = slope / self.variance(mu, theta)
        return (y - mu) * ratio, slope * ratio

    def misfit(self, y: Floats, eta: Floats, theta: Theta) -> Floats:
        """Each row's deviance, less a constant, with no chance clipped: what a fit minimises."""
        if self.link.log_likelihood:
            return -2 * self.link.log_likelihood(y, eta[0])
        return self.deviance(y, self.mean(eta), theta)

    def first_guess(self, y: Floats) -> Floats:
        return self.link.forward(self.start(y))[None]


@dataclass(frozen=True)
class Multinomial(Family):
    """A predictor for each class but the first; the means are rows × classes."""

    def mean(self, eta: Floats) -> Floats:
        return np.swapaxes(self._probabilities(eta), -1, -2)

    def derivatives(
        self, y: Floats, eta: Floats, theta: Theta, informs: bool = True
    ) -> tuple[Floats, Floats]:
        """The information has an entry for each pair of predictors, in `triu_indices` order."""
        p = self._probabilities(eta)[..., 1:, :]
        score = (y == np.arange(1, self.predictors + 1)[:, None]) - p
        if not informs:
            return score, p
        first, second = np.triu_indices(self.predictors)
        return score, p[..., first, :] * ((first == second)[:, None] - p[..., second, :])

    def misfit(self, y: Floats, eta: Floats, theta: Theta) -> Floats:
        every = np.vstack([np.zeros(len(y)), eta])
        every -= every.max(axis=0)
        own = every[y.astype(np.intp), np.arange(len(y))]
        return 2 * (np.log(np.exp(every).sum(axis=0)) - own)

    def first_guess(self, y: Floats) -> Floats:
        return np.zeros((self.predictors, len(y)))

    @staticmethod
    def _probabilities(eta: Floats) -> Floats:
        odds = np.concatenate([np.zeros_like(eta[..., :1, :]), eta], axis=-2)
        odds -= odds.max(axis=-2, keepdims=True)
        np.exp(odds, out=odds)
        return odds / odds.sum(axis=-2, keepdims=True)


def _x_log_ratio(x: Floats, y: Floats) -> Floats:
    """x·log(x/y), which is 0 where x is."""
    return x * np.log(np.where(x > 0, x / y, 1))


def gaussian_likelihood(rss: float, n: float, log_weights: float) -> float:
    return float(0.5 * (log_weights - n * (np.log(2 * np.pi * rss / n) + 1)))


def _binomial_deviance(y: Floats, mu: Floats, _: Theta) -> Floats:
    if ((y == 0) | (y == 1)).all():  # Then one logarithm will do.
        return -2 * np.log(np.abs(1 - y - mu).clip(min=LEAST_PROBABILITY))
    yes, no = mu.clip(min=LEAST_PROBABILITY), (1 - mu).clip(min=LEAST_PROBABILITY)
    return 2 * (_x_log_ratio(y, yes) + _x_log_ratio(1 - y, no))


def _binomial_likelihood(y: Floats, mu: Floats, counts: Floats, trials: Floats, _: Any) -> float:
    """As in R, a response between 0 and 1 is a share of as many trials as its weight."""
    rows = -0.5 * trials * _binomial_deviance(y, mu, None)
    if (shares := (y > 0) & (y < 1)).any():
        p, m, log_gamma = y[shares], trials[shares], special_functions().gammaln
        ways = log_gamma(m + 1) - log_gamma(m * p + 1) - log_gamma(m * (1 - p) + 1)
        rows[shares] += ways + m * (p * np.log(p) + (1 - p) * np.log1p(-p))
    return float(counts @ rows)


def _multinomial_deviance(y: Floats, mu: Floats, _: Theta) -> Floats:
    return -2 * np.log(mu[np.arange(len(y)), y.astype(np.intp)].clip(min=LEAST_PROBABILITY))


def _poisson_likelihood(y: Floats, mu: Floats, counts: Floats, weights: Floats, _: Any) -> float:
    return (counts * weights) @ (
        special_functions().xlogy(y, mu) - mu - special_functions().gammaln(y + 1)
    )


def _negbin_deviance(y: Floats, mu: Floats, theta: Any) -> Floats:
    return 2 * (_x_log_ratio(y, mu) - (y + theta) * np.log1p((y - mu) / (mu + theta)))


def _negbin_derivatives(y: Floats, mu: Floats, theta: Any) -> tuple[Floats, Floats]:
    spread = 1 / (mu + theta)
    ratio = theta * spread
    return (y - mu) * ratio, (y + theta) * mu * ratio * spread


def _negbin_likelihood(y: Floats, mu: Floats, counts: Floats, weights: Floats, theta: Any) -> float:
    ways = -special_functions().betaln(y + 1, theta) - np.log(y + theta)
    rows = ways - theta * np.log1p(mu / theta) + special_functions().xlogy(y, mu / (mu + theta))
    return (counts * weights) @ rows


def _gamma_deviance(y: Floats, mu: Floats, _: Theta) -> Floats:
    return 2 * ((y - mu) / mu - np.log(y / mu))


def _gamma_derivatives(y: Floats, mu: Floats, _: Theta) -> tuple[Floats, Floats]:
    ratio = y / mu
    return ratio - 1, ratio


def _gamma_likelihood(y: Floats, mu: Floats, counts: Floats, weights: Floats, _: Any) -> float:
    """With the dispersion taken as the mean deviance, as in R."""
    weights = counts * weights
    shape = weights.sum() / (weights @ _gamma_deviance(y, mu, None))
    scaled = shape * y / mu
    return weights @ (
        shape * np.log(scaled) - scaled - np.log(y) - special_functions().gammaln(shape)
    )


FAMILIES = {
    family.name: family
    for family in (
        Family(
            "gaussian",
            "linear regression",
            "number",
            (IDENTITY,),
            canonical="identity",
            statsmodels="Gaussian",
            variance=lambda mu, _: np.ones_like(mu),
            deviance=lambda y, mu, _: (y - mu) ** 2,
            log_likelihood=lambda y, mu, counts, weights, _: gaussian_likelihood(
                float((counts * weights) @ (y - mu) ** 2),
                counts.sum(),
                float(counts @ np.log(weights)),
            ),
        ),
        Family(
            "binomial",
            "logistic regression",
            "binary",
            (LOGIT, PROBIT, CLOGLOG, CAUCHIT),
            canonical="logit",
            statsmodels="Binomial",
            variance=lambda mu, _: mu * (1 - mu),
            deviance=_binomial_deviance,
            log_likelihood=_binomial_likelihood,
            start=lambda y: (y + 0.5) / 2,
        ),
        Multinomial(
            "multinomial",
            "multinomial logistic regression",
            "classes",
            (LOGIT,),
            canonical="logit",
            statsmodels="MNLogit",
            variance=lambda mu, _: mu * (1 - mu),
            deviance=_multinomial_deviance,
            log_likelihood=lambda y, mu, counts, weights, _: float(
                -0.5 * (counts * weights) @ _multinomial_deviance(y, mu, None)
            ),
        ),
        Family(
            "poisson",
            "Poisson regression",
            "count",
            (LOG,),
            canonical="log",
            statsmodels="Poisson",
            variance=lambda mu, _: mu,
            deviance=lambda y, mu, _: 2 * (_x_log_ratio(y, mu) - (y - mu)),
            log_likelihood=_poisson_likelihood,
            start=lambda y: y + 0.1,
        ),
        Family(
            "negbin",
            "negative binomial regression",
            "count",
            (LOG,),
            canonical=None,
            statsmodels="NegativeBinomial",
            variance=lambda mu, theta: mu + mu**2 / theta,
            deviance=_negbin_deviance,
            log_likelihood=_negbin_likelihood,
            start=lambda y: y + 0.1,
            log_derivatives=_negbin_derivatives,
            has_theta=True,
        ),
        Family(
            "gamma",
            "gamma regression",
            "positive",
            (LOG, INVERSE),
            canonical=None,
            statsmodels="Gamma",
            variance=lambda mu, _: mu**2,
            deviance=_gamma_deviance,
            log_likelihood=_gamma_likelihood,
            log_derivatives=_gamma_derivatives,
        ),
    )
}
