"""Metrics of a predicted number. A probability is one too."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.metrics.metric import Metric, Predicted, Tested

_NUMBERS: tuple[Predicted, ...] = ("numbers", "two classes")


def squared(tested: Tested) -> Floats:
    return (tested.observed - tested.predicted) ** 2


def _absolute(tested: Tested) -> Floats:
    return np.abs(tested.observed - tested.predicted)


def _percent(tested: Tested) -> Floats:
    return 100 * _absolute(tested) / np.abs(tested.observed)


def _scaled(tested: Tested) -> Floats:
    return _absolute(tested) / tested.parts["naive_error"]


def _deviance(tested: Tested) -> Floats:
    assert tested.deviance is not None, "the planner refuses a family that has none"
    return tested.deviance(tested.observed, tested.predicted, None)


MSE = Metric("mse", "mean squared error", squared, _NUMBERS, cost_of_parameter=float)
RMSE = Metric(
    "rmse",
    "root mean squared error",
    squared,
    _NUMBERS,
    finish=lambda loss, variance: np.sqrt(loss),
    cost_of_parameter=float,
)
MAE = Metric("mae", "mean absolute error", _absolute, _NUMBERS)
MAPE = Metric("mape", "mean absolute percentage error", _percent, ("numbers",))
MASE = Metric("mase", "mean absolute scaled error", _scaled, ("numbers",), needs=("naive_error",))
R2 = Metric(
    "r2",
    "R²",
    squared,
    _NUMBERS,
    "higher",
    lambda loss, variance: 1 - np.float64(loss) / variance,
    cost_of_parameter=float,
)
DEVIANCE = Metric(
    "deviance",
    "mean deviance",
    _deviance,
    (*_NUMBERS, "more classes"),
    # The dispersion: the mean deviance where that is estimated, and 1 where it is not.
    cost_of_parameter=lambda loss: max(loss, 1.0),
)
