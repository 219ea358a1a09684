"""The probability that a prediction gives a count."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import FitError
from evalspec.metrics.metric import Metric, Tested

_LEAST_MEAN = 1e-15  # Keeps the loss of a confident mistake finite.


def count_log_probability(
    y: Floats, mean: Floats, theta: Floats | None = None, extra_zeros: Floats | None = None
) -> Floats:
    """Poisson, or with `theta` negative binomial. `mean` is the whole one, extra zeros and all."""
    from scipy.special import betaln, gammaln

    kept = 1.0 if extra_zeros is None else (1 - extra_zeros).clip(min=_LEAST_MEAN)
    mu = (mean / kept).clip(min=_LEAST_MEAN)
    if theta is None:
        found = y * np.log(mu) - mu - gammaln(y + 1)
    else:
        ways = -betaln(y + 1, theta) - np.log(y + theta)
        found = ways - theta * np.log1p(mu / theta) + y * np.log(mu / (mu + theta))
    if extra_zeros is None:
        return found
    return np.logaddexp(found + np.log(kept), np.log(extra_zeros * (y == 0)))


def _log_loss(tested: Tested) -> Floats:
    if tested.lacks_shape:
        raise FitError("it predicts only the mean, and `logloss` needs the chance of each count")
    shape = tested.parts.get("theta"), tested.parts.get("extra_zeros")
    return -count_log_probability(tested.observed, tested.predicted, *shape)


# What `logloss` means where every candidate is of a family of counts.
COUNT_LOGLOSS = Metric(
    "logloss", "log loss", _log_loss, ("numbers",), cost_of_parameter=lambda loss: 0.5
)
