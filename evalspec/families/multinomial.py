"""More than two classes, in no order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.families.binomial import BINOMIAL
from evalspec.learners.family import Family
from evalspec.learners.linear.glm import Glm
from evalspec.learners.linear.imputing import model_of
from evalspec.metrics import LEAST_PROBABILITY
from evalspec.solvers.distribution import Theta
from evalspec.solvers.links import (
    LOGIT,
)


@dataclass(frozen=True, kw_only=True)
class _Multinomial(Glm):
    """A predictor for each class but the first; the means are rows × classes."""

    def with_classes(self, count: int) -> Family:
        return BINOMIAL if count == 2 else replace(self, predictors=count - 1)

    def mean(self, eta: Floats) -> Floats:
        return np.swapaxes(self._probabilities(eta), -1, -2)

    def derivatives(
        self, y: Floats, eta: Floats, theta: Theta, informs: bool = True
    ) -> tuple[Floats, Floats]:
        """The information has an entry for each pair of predictors, in `triu_indices` order.

        Unless it `informs`, the predictors' chances stand in its place.
        """
        p = self._probabilities(eta)[..., 1:, :]
        score = (y == np.arange(1, self.predictors + 1)[:, None]) - p
        if not informs:
            return score, p
        first, second = np.triu_indices(self.predictors)
        return score, p[..., first, :] * ((first == second)[:, None] - p[..., second, :])

    def objective(self, y: Floats, eta: Floats, theta: Theta) -> Floats:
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


def _deviance(y: Floats, mu: Floats, _: Any) -> Floats:
    return -2 * np.log(mu[np.arange(len(y)), y.astype(np.intp)].clip(min=LEAST_PROBABILITY))


def _log_likelihood(y: Floats, mu: Floats, counts: Floats, weights: Floats, _: Any) -> float:
    return float(-0.5 * (counts * weights) @ _deviance(y, mu, None))


MULTINOMIAL = _Multinomial(
    name="multinomial",
    description="multinomial logistic regression",
    response="classes",
    learner=model_of,
    likelihood="probability",
    links=(LOGIT,),
    canonical="logit",
    statsmodels="MNLogit",
    variance=BINOMIAL.variance,
    deviance=_deviance,
    log_likelihood=_log_likelihood,
)
