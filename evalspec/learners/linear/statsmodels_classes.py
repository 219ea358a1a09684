"""Some of statsmodels' classes, each with something that it lacks."""

from typing import Any

import numpy as np
from scipy.special import softmax
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.genmod.families import links
from statsmodels.genmod.generalized_linear_model import GLM

from evalspec.arrays import Floats


class Log(links.Log):  # type: ignore[misc]
    """Has one floor for the mean and for its slope.

    statsmodels' own has one for the slope alone, so a row whose mean is under 2e-16 gets a vast
    weight: a far-out row of counts, or every row of amounts in tiny units.
    """

    def __init__(self, floor: float) -> None:
        self.floor = floor

    def _clean(self, mean: Floats) -> Floats:
        return np.clip(mean, self.floor, 1e150)  # A variance has its square.

    def inverse(self, eta: Floats) -> Floats:
        return self._clean(np.exp(eta))


class FullRankGLM(GLM):  # type: ignore[misc]
    """For columns that are known to be independent."""

    def initialize(self) -> None:
        self.wnobs, rank = self.exog.shape
        self.df_model, self.df_resid = rank - 1, self.wnobs - rank


class WeightedMNLogit(MNLogit):  # type: ignore[misc]
    def __init__(self, endog: Any, exog: Any, weights: Floats, **options: Any) -> None:
        super().__init__(endog, exog, **options)
        self.weights = weights
        self._init_keys.append("weights")  # The null model of `summary()` needs them too.

    def cdf(self, eta: Floats) -> Floats:
        """Its own overflows for a far-out row. The floor keeps a logarithm finite."""
        return softmax(np.column_stack([np.zeros(len(eta)), eta]), axis=1).clip(min=1e-300)

    def loglike(self, params: Floats) -> float:
        return self.weights @ self.loglikeobs(params).sum(axis=1)

    def score(self, params: Floats) -> Floats:
        return self.weights @ self.score_obs(params)

    def loglike_and_score(self, params: Floats) -> tuple[float, Floats]:
        return self.loglike(params), self.score(params)

    def hessian(self, params: Floats) -> Floats:
        p = self.cdf(self.exog @ params.reshape(self.K, -1, order="F"))[:, 1:]
        classes = range(p.shape[1])

        def block(j: int, k: int) -> Floats:
            return -(self.exog.T * (self.weights * p[:, j] * ((j == k) - p[:, k]))) @ self.exog

        return np.block([[block(j, k) for k in classes] for j in classes])
