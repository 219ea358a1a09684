"""statsmodels' multinomial model, which has no weights of its own."""

from typing import Any

import numpy as np
from statsmodels.discrete.discrete_model import MNLogit

from evalspec.arrays import Floats


class WeightedMNLogit(MNLogit):  # type: ignore[misc]
    def __init__(self, endog: Any, exog: Any, weights: Floats, **options: Any) -> None:
        super().__init__(endog, exog, **options)
        self.weights = weights
        self._init_keys.append("weights")  # The null model of `summary()` needs them too.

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
