"""Some of statsmodels' classes, each with something that it lacks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.genmod.families import links
from statsmodels.genmod.generalized_linear_model import GLM

from evalspec.arrays import Floats, Ints
from evalspec.solvers.distribution import Distribution
from evalspec.solvers.gram import class_information, weighted_gram

_UNMOVED = 1e-9  # A step this short changes no digit of a standard error that anyone reads.
_NEAR_CERTAIN = 1e-6  # Nearer than this to 1, a chance has under ten digits left for its distance.


class Log(links.Log):  # type: ignore[misc]
    """Has one floor for the mean and for its slope.

    statsmodels' own has one for the slope alone, so a row whose mean is under 2e-16 gets a vast
    weight: a far-out row of counts, or every row of amounts in tiny units.
    """

    def __init__(self, floor: float) -> None:
        self.floor = floor

    def _bounded(self, mean: Floats) -> Floats:
        return np.clip(mean, self.floor, 1e150)  # A variance has its square.

    def inverse(self, eta: Floats) -> Floats:
        return self._bounded(np.exp(eta))

    def __call__(self, mean: Floats) -> Floats:
        return np.log(self._bounded(mean))

    def deriv(self, mean: Floats) -> Floats:
        return 1 / self._bounded(mean)

    def deriv2(self, mean: Floats) -> Floats:
        return -(self.deriv(mean) ** 2)


class _KeptInformation:
    """Newton's `fit` asks for the Hessian, which is most of its cost, thrice at one optimum."""

    unit = 1.0  # Of the parameters.
    _known: tuple[Floats, Floats] | None = None

    def information_at(self, params: Floats, compute: Callable[[Floats], Floats]) -> Floats:
        if self._known is None or np.abs(params - self._known[0]).max() > _UNMOVED * self.unit:
            self._known = params.copy(), compute(params)
        return self._known[1]


class FullRankGLM(_KeptInformation, GLM):  # type: ignore[misc]
    """For orthonormal columns, so that it need take no SVD of all the rows.

    Its Newton steps are Fisher scoring, and its covariance is from the expected information, as
    R's is.
    """

    def __init__(self, *data: Any, distribution: Distribution, **options: Any) -> None:
        super().__init__(*data, hasconst=False, **options)
        self.distribution = distribution

    def initialize(self) -> None:
        self.wnobs, rank = self.exog.shape
        self.df_model, self.df_resid = rank - 1, self.wnobs - rank

    def far_rows(self, params: Floats) -> Ints:
        """Those whose chance is so near 0 or 1 that statsmodels would round or clip it."""
        if self.distribution.response != "binary":
            return np.arange(0)
        return np.flatnonzero(np.abs(self.predict(params) - 0.5) > 0.5 - _NEAR_CERTAIN)

    def loglike(self, params: Floats, scale: float | None = None) -> float:
        """Less a constant, whose log-gamma functions would take as long as the rest of the fit."""
        return -self.family.deviance(self.endog, self.predict(params), self.var_weights) / 2

    def score_factor(self, params: Floats, scale: float | None = None) -> Floats:
        """A far-out row that is predicted wrongly must still pull on the fit."""
        found = super().score_factor(params, scale)
        if len(far := self.far_rows(params)):
            eta = self.predict(params, which="linear")[far]
            exact = self.distribution.derivatives(self.endog[far], eta, None)[0]
            found[far] = exact * self.var_weights[far]
        return found

    def hessian(self, params: Floats, scale: float | None = None, **_: Any) -> Floats:
        if scale is None and self.distribution.has_dispersion:
            scale = self.estimate_scale(self.predict(params))
        return -self.information_at(params, self._information) / (scale or 1)

    def _information(self, params: Floats) -> Floats:
        return weighted_gram(self.exog, self.hessian_factor(params, scale=1.0, observed=False))


class WeightedMNLogit(_KeptInformation, MNLogit):  # type: ignore[misc]
    def __init__(self, endog: Any, exog: Any, weights: Floats, **options: Any) -> None:
        super().__init__(endog, exog, **options)
        self.weights = weights

    def cdf(self, eta: Floats) -> Floats:
        """Its own overflows for a far-out row. The floor keeps a logarithm finite."""
        return softmax(np.insert(np.ascontiguousarray(eta.T), 0, 0, axis=0), axis=0).T.clip(
            min=1e-300
        )

    def loglike(self, params: Floats) -> float:
        return self.weights @ self.loglikeobs(params).sum(axis=1)

    def loglike_and_score(self, params: Floats) -> tuple[float, Floats]:
        return self.loglike(params), self.score(params)

    def score(self, params: Floats) -> Floats:
        errors = self.wendog - self.cdf(self.exog @ params.reshape(self.K, -1, order="F"))
        return ((errors[:, 1:].T * self.weights) @ self.exog).ravel()

    def hessian(self, params: Floats) -> Floats:
        return -self.information_at(params, self._information)

    def _information(self, params: Floats) -> Floats:
        p = self.cdf(self.exog @ params.reshape(self.K, -1, order="F"))[:, 1:]
        return class_information(self.exog.T, p.T, self.weights)
