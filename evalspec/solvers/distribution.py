"""The arithmetic of a generalised linear model's response."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from evalspec.arrays import Floats
from evalspec.solvers.links import Link

Theta: TypeAlias = Floats | float | None  # The negative binomial's shape.
# A chance is kept this far from 0 and 1, where its variance vanishes.
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """Linear predictors have the shape (…, predictors, rows); all but `multinomial` have one."""

    response: Literal["number", "positive", "count", "binary", "classes"]
    links: tuple[Link, ...]  # The first is the default.
    canonical: str | None  # The name of the link whose slope is the variance.
    variance: Callable[[Floats, Any], Floats]  # From the means and θ, up to the dispersion.
    deviance: Callable[[Floats, Floats, Any], Floats]  # Of each row, from y, the means and θ.
    # Of all the rows, from y, the means, how often each row was drawn, the weights and θ. It
    # estimates any dispersion itself, as R's `logLik` does.
    log_likelihood: Callable[[Floats, Floats, Floats, Floats, Any], float]
    start: Callable[[Floats], Floats] = np.positive  # From y, means at which a fit can begin.
    # The score and observed information under the log link: the expected one converges slowly.
    log_derivatives: Callable[[Floats, Floats, Any], tuple[Floats, Floats]] | None = None
    # New responses, from a generator, the means, each row's dispersion and θ. The dispersion of a
    # share is one over its trials.
    draw: Callable[[np.random.Generator, Floats, Floats, Any], Any] | None = None
    has_theta: bool = False
    is_least_squares: bool = False
    predictors: int = 1
    chosen_link: int = 0

    @property
    def link(self) -> Link:
        return self.links[self.chosen_link]

    @property
    def has_dispersion(self) -> bool:
        """Whether the likelihood is a density. The others are probabilities."""
        return self.response in ("number", "positive")

    @property
    def observes_information(self) -> bool:
        """Whether `derivatives` gives the likelihood's true curvature, and not its expectation."""
        has_own = self.link.derivatives or (self.log_derivatives and self.link.name == "log")
        return bool(has_own) or self.link.name == self.canonical

    def mean(self, eta: Floats) -> Floats:
        return eta[..., 0, :] if self.is_least_squares else self.link.inverse(eta[..., 0, :])

    def derivatives(
        self, y: Floats, eta: Floats, theta: Theta, informs: bool = True
    ) -> tuple[Floats, Floats]:
        """Each row's score and information, with respect to its linear predictors.

        Unless it `informs`, the second may be anything.
        """
        if self.link.derivatives:
            return self.link.derivatives(y, eta)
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

    def expected_information(self, eta: Floats, theta: Theta) -> Floats:
        """Each row's, for one predictor. It is the observed one where y is at its mean."""
        return self.derivatives(self.link.inverse(eta), eta, theta)[1]

    def objective(self, y: Floats, eta: Floats, theta: Theta) -> Floats:
        """Each row's deviance, less a constant, with no chance clipped: what a fit minimises."""
        if self.link.log_likelihood:
            return -2 * self.link.log_likelihood(y, eta[0])
        return self.deviance(y, self.mean(eta), theta)

    def first_guess(self, y: Floats) -> Floats:
        return self.link.forward(self.start(y))[None]


def x_log_ratio(x: Floats, y: Floats) -> Floats:
    """x·log(x/y), which is 0 where x is."""
    return x * np.log(np.where(x > 0, x / y, 1))


def gaussian_likelihood(rss: float, n: float, log_weights: float) -> float:
    return float(0.5 * (log_weights - n * (np.log(2 * np.pi * rss / n) + 1)))
