"""Metrics of predicted probabilities."""

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.metrics.metric import CLASSES, TWO_CLASSES, Metric, Tested
from evalspec.metrics.numbers import squared

LEAST_PROBABILITY = 1e-15  # Keeps the loss of a confident mistake finite.
_MOST_STEPS = 50  # Of Newton's method. Only separation needs more.
_SETTLED = 1e-9


def _truth(tested: Tested) -> Bools:
    return tested.observed[:, None] == np.arange(tested.predicted.shape[1])


def _log_loss(tested: Tested) -> Floats:
    y, p, least = tested.observed, tested.predicted, LEAST_PROBABILITY
    if p.ndim == 2:
        return -np.log(p[_truth(tested)].clip(min=least))
    return -(y * np.log(p.clip(min=least)) + (1 - y) * np.log((1 - p).clip(min=least)))


def _brier(tested: Tested) -> Floats:
    if tested.predicted.ndim == 2:
        return ((_truth(tested) - tested.predicted) ** 2).sum(axis=1)
    return squared(tested)


def _calibration_slope(tested: Tested) -> Floats:
    """Pseudo-values of the slope of a logistic regression on the predicted log odds (Cox 1958).

    They are NaN where the predictions are all equal, or separate the classes.
    """
    y, shares = tested.observed, tested.weights / tested.weights.sum()
    p = tested.predicted.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    log_odds = np.log(p) - np.log1p(-p)
    x = np.array([np.ones(len(y)), log_odds - shares @ log_odds])
    estimates = np.zeros(2)
    for _ in range(_MOST_STEPS if np.ptp(log_odds) > _SETTLED else 0):
        fitted = (1 + np.tanh(estimates @ x / 2)) / 2
        information = (x * (shares * fitted * (1 - fitted))) @ x.T
        if not np.linalg.det(information) > 0:
            break
        influence = np.linalg.inv(information) @ (x * (y - fitted))
        estimates += (step := influence @ shares)
        if abs(step[1]) <= _SETTLED * max(1, abs(estimates[1])):
            return estimates[1] + influence[1] - step[1]
    return np.full(len(y), np.nan)


LOGLOSS = Metric("logloss", "log loss", _log_loss, CLASSES, cost_of_parameter=lambda loss: 0.5)
BRIER = Metric("brier", "Brier score", _brier, CLASSES, cost_of_parameter=float)
CALIBRATION_SLOPE = Metric(
    "calibration_slope",
    "calibration slope",
    _calibration_slope,
    TWO_CLASSES,
    "higher",
    pooled=True,
    ideal=1.0,
    bounds=(-np.inf, np.inf),
)
