"""Scores of predictions. Each is the mean of a loss for each row, and then perhaps rescaled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from evalspec.arrays import Bools, Floats, Ints

Predicted: TypeAlias = Literal["numbers", "two classes", "more classes"]
Deviance: TypeAlias = Callable[[Floats, Floats, None], Floats]  # Of each row, from y and its mean.
LEAST_PROBABILITY = 1e-15  # Keeps the loss of a confident mistake finite.


class Tested(NamedTuple):
    """Rows and their predictions. For more than two classes, `predicted` has a column for each."""

    observed: Floats
    predicted: Floats
    weights: Floats
    deviance: Deviance | None

    def take(self, rows: Ints | slice) -> "Tested":
        return Tested(self.observed[rows], self.predicted[rows], self.weights[rows], self.deviance)


@dataclass(frozen=True)
class Metric:
    name: str
    description: str
    loss: Callable[[Tested], Floats]
    suits: tuple[Predicted, ...]
    better: Literal["lower", "higher"] = "lower"
    # From the mean loss and the variance of the tested responses.
    finish: Callable[[float, float], float] = lambda loss, variance: loss
    # Whether a row's loss depends on the others that were tested with it.
    ranks: bool = False


def _squared(tested: Tested) -> Floats:
    return (tested.observed - tested.predicted) ** 2


def _absolute(tested: Tested) -> Floats:
    return np.abs(tested.observed - tested.predicted)


def _deviance(tested: Tested) -> Floats:
    assert tested.deviance is not None, "the planner refuses a family that has none"
    return tested.deviance(tested.observed, tested.predicted, None)


def _truth(tested: Tested) -> Bools:
    return tested.observed[:, None] == np.arange(tested.predicted.shape[1])


def _wrong(tested: Tested) -> Floats:
    y, p = tested.observed, tested.predicted
    # Rounding keeps an exact tie, such as a balanced fold's ½, from being settled by noise.
    if p.ndim == 2:
        return (p.round(9).argmax(axis=1) != y).astype(float)
    return np.abs(y - (p > 0.5 + 1e-9))


def _log_loss(tested: Tested) -> Floats:
    y, p, least = tested.observed, tested.predicted, LEAST_PROBABILITY
    if p.ndim == 2:
        return -np.log(p[_truth(tested)].clip(min=least))
    return -(y * np.log(p.clip(min=least)) + (1 - y) * np.log((1 - p).clip(min=least)))


def _brier(tested: Tested) -> Floats:
    if tested.predicted.ndim == 2:
        return ((_truth(tested) - tested.predicted) ** 2).sum(axis=1)
    return _squared(tested)


def _misranked(tested: Tested) -> Floats:
    """DeLong's placements, scaled so that their mean is 1 − AUC and their spread its error."""
    y, weights = tested.observed, tested.weights
    log_odds = np.log(tested.predicted) - np.log1p(-tested.predicted)
    _, rank = np.unique(log_odds.round(9), return_inverse=True)
    events, others = np.bincount(rank, weights * y), np.bincount(rank, weights * (1 - y))
    others_above = 1 - (others.cumsum() - others / 2) / others.sum()
    events_below = (events.cumsum() - events / 2) / events.sum()
    mean = events @ others_above / events.sum()
    pulls = y * (others_above[rank] - mean) / events.sum()
    pulls += (1 - y) * (events_below[rank] - mean) / others.sum()
    return mean + pulls * weights.sum()


def _complement(loss: float, variance: float) -> float:
    return 1 - loss


METRICS = {
    metric.name: metric
    for metric in (
        Metric("mse", "mean squared error", _squared, ("numbers", "two classes")),
        Metric(
            "rmse",
            "root mean squared error",
            _squared,
            ("numbers", "two classes"),
            finish=lambda loss, variance: np.sqrt(loss),
        ),
        Metric(
            "mae",
            "mean absolute error",
            _absolute,
            ("numbers", "two classes"),
        ),
        Metric(
            "r2",
            "R²",
            _squared,
            ("numbers", "two classes"),
            "higher",
            lambda loss, variance: 1 - np.float64(loss) / variance,
        ),
        Metric(
            "deviance",
            "mean deviance",
            _deviance,
            ("numbers", "two classes", "more classes"),
        ),
        Metric("error", "error rate", _wrong, ("two classes", "more classes")),
        Metric(
            "accuracy", "accuracy", _wrong, ("two classes", "more classes"), "higher", _complement
        ),
        Metric("logloss", "log loss", _log_loss, ("two classes", "more classes")),
        Metric("brier", "Brier score", _brier, ("two classes", "more classes")),
        Metric(
            "auc",
            "area under the ROC curve",
            _misranked,
            ("two classes",),
            "higher",
            _complement,
            ranks=True,
        ),
    )
}
