"""One fit of each family: by the quickest standard tool, and by bare NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import statsmodels.api as sm
from scipy import special

from evalspec.arrays import Floats
from speed.job import Peer
from speed.loops import squares

Fit = Callable[[Floats, Floats, Floats | None], Floats]  # Design, response, start → coefficients.


def lstsq(x: Floats, y: Floats, start: Floats | None = None) -> Floats:
    return np.linalg.lstsq(x, y)[0]


def normal_equations(x: Floats, y: Floats, start: Floats | None = None) -> Floats:
    return np.linalg.solve(x.T @ x, y @ x)


def discrete(model: Any) -> Fit:
    """statsmodels' own Newton fit, which is quicker than its `GLM`, without its checks."""

    def fit(x: Floats, y: Floats, start: Floats | None) -> Floats:
        built = model(y, x, check_rank=False, hasconst=True)
        return built.fit(start, method="newton", disp=False).params.ravel(order="F")

    return fit


def gamma_glm(x: Floats, y: Floats, start: Floats | None) -> Floats:
    return sm.GLM(y, x, sm.families.Gamma(sm.families.links.Log())).fit(start).params


def newton(slopes: Callable[[Floats, Floats], tuple[Floats, Floats]]) -> Fit:
    """`slopes(eta, y)` gives each row's score and information."""

    def fit(x: Floats, y: Floats, start: Floats | None) -> Floats:
        beta = np.zeros(x.shape[1]) if start is None else start
        for _ in range(50):
            score, information = slopes(x @ beta, y)
            step = np.linalg.solve((x.T * information) @ x, score @ x)
            beta = beta + step
            # The error after a Newton step is about the step's square.
            if np.abs(step).max() < 1e-4:
                break
        return beta

    return fit


def _logit(eta: Floats, y: Floats) -> tuple[Floats, Floats]:
    p = 1 / (1 + np.exp(-eta))
    return y - p, p * (1 - p)


def _poisson(eta: Floats, y: Floats) -> tuple[Floats, Floats]:
    mean = np.exp(eta)
    return y - mean, mean


def _gamma(eta: Floats, y: Floats) -> tuple[Floats, Floats]:
    ratio = y * np.exp(-eta)
    return ratio - 1, ratio


def _squared_error(x: Floats, y: Floats, beta: Floats) -> float:
    return squares(y - x @ beta)


def _squared_error_of_log_link(x: Floats, y: Floats, beta: Floats) -> float:
    return squares(y - np.exp(x @ beta[: x.shape[1]]))  # A dispersion may follow the slopes.


def _logit_loss(x: Floats, y: Floats, beta: Floats) -> float:
    return -special.log_expit((2 * y - 1) * (x @ beta)).sum()


def _probit_loss(x: Floats, y: Floats, beta: Floats) -> float:
    return -special.log_ndtr((2 * y - 1) * (x @ beta)).sum()


def _multinomial_loss(x: Floats, y: Floats, beta: Floats) -> float:
    eta = np.column_stack([np.zeros(len(x)), x @ beta.reshape(-1, x.shape[1]).T])
    return -special.log_softmax(eta, axis=1)[np.arange(len(x)), y.astype(int)].sum()


@dataclass(frozen=True)
class Family:
    spelling: str  # After `as` in a spec.
    response: str  # Its column of `data.survey`.
    loss: Callable[[Floats, Floats, Floats], float]  # The default metric, summed over rows.
    tool: Fit
    expert: Fit | None = None

    def peers(self, job: Callable[[Fit], Callable[[Any], Any]]) -> tuple[Peer, ...]:
        """The same job around each way to fit."""
        is_linear = self.tool is lstsq
        tool = Peer("lstsq loop" if is_linear else "statsmodels loop", job(self.tool))
        if self.expert is None:
            return (tool,)
        name = "normal equations" if is_linear else "Newton steps"
        return tool, Peer(name, job(self.expert), expert=True)


GAUSSIAN = Family("gaussian", "y", _squared_error, lstsq, normal_equations)
LOGISTIC = Family("binomial", "event", _logit_loss, discrete(sm.Logit), newton(_logit))
FAMILIES = {
    "gaussian": GAUSSIAN,
    "logistic": LOGISTIC,
    "probit": Family("binomial(probit)", "event", _probit_loss, discrete(sm.Probit)),
    "multinomial": Family("multinomial", "kind", _multinomial_loss, discrete(sm.MNLogit)),
    "poisson": Family(
        "poisson", "visits", _squared_error_of_log_link, discrete(sm.Poisson), newton(_poisson)
    ),
    "negbin": Family("negbin", "claims", _squared_error_of_log_link, discrete(sm.NegativeBinomial)),
    "gamma": Family("gamma", "cost", _squared_error_of_log_link, gamma_glm, newton(_gamma)),
}
