"""The record of a metric, and the rows that it scores.

Every metric is the weighted mean of a loss for each row, and then perhaps rescaled. One that is no
such mean, as AUC and precision are not, gives each row a pseudo-value: the score plus the row's
influence on it. So one set of formulas gives every standard error and test.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

from evalspec.arrays import Floats, Ints

Predicted: TypeAlias = Literal["numbers", "two classes", "more classes", "survival times"]
Deviance: TypeAlias = Callable[[Floats, Floats, None], Floats]  # Of each row, from y and its mean.

TWO_CLASSES: tuple[Predicted, ...] = ("two classes",)
CLASSES: tuple[Predicted, ...] = ("two classes", "more classes")


class Tested(NamedTuple):
    """Rows and their predictions. For more than two classes, `predicted` has a column for each."""

    observed: Floats
    predicted: Floats
    weights: Floats
    deviance: Deviance | None
    # The other fields of the `Prediction` that were set, by name. Each has an entry for each row.
    parts: Mapping[str, Floats] = {}
    # The probability above which the event is predicted, unless `parts` has a tuned one.
    threshold: float = 0.5
    lacks_shape: bool = (
        False  # Whether `parts` falls short of what the family's distribution needs.
    )

    def take(self, rows: Ints | slice) -> "Tested":
        return self._replace(
            observed=self.observed[rows],
            predicted=self.predicted[rows],
            weights=self.weights[rows],
            parts={name: values[rows] for name, values in self.parts.items()},
        )


@dataclass(frozen=True)
class Metric:
    name: str
    description: str
    loss: Callable[[Tested], Floats]
    suits: tuple[Predicted, ...]
    better: Literal["lower", "higher"] = "lower"
    # From the mean loss and the variance of the tested responses.
    finish: Callable[[float, float], float] = lambda loss, variance: loss
    # The fields of a `Prediction`, beside its centre, that `loss` reads from `Tested.parts`.
    needs: tuple[str, ...] = ()
    # Whether it uses only the order of the predictions. It is then taken within each fold.
    ranks: bool = False
    # Whether it is taken once over the rows of all the folds, as a ratio of counts must be.
    pooled: bool = False
    # Whether it scores the predicted class, and so depends on the threshold.
    classifies: bool = False
    # Its loss from the weights of the hits, false alarms, misses and correct rejections of two
    # classes, for many thresholds or resamples at once.
    of_counts: Callable[[Floats, Floats, Floats, Floats], Floats] | None = None
    # The loss of guessing, where that is the same whatever the data.
    chance: float | None = None
    # The best score, where that lies at neither end: a calibration slope of 1.
    ideal: float | None = None
    # The least and the most that the mean loss can be, which an interval must respect.
    bounds: tuple[float, float] = (0.0, float("inf"))
    # Only for a loss that is least at the true mean, and quadratic near it. From the mean loss,
    # what one needless parameter adds to the sum of the losses: σ² for squared error.
    cost_of_parameter: Callable[[float], float] | None = None

    @property
    def is_joint(self) -> bool:
        """Whether a row's loss depends on the others that were tested with it."""
        return self.ranks or self.pooled

    def at_threshold(self, threshold: float) -> "Metric":
        if not self.classifies:
            return self
        return replace(self, loss=partial(_at_threshold, self.loss, threshold))


def _at_threshold(loss: Callable[[Tested], Floats], threshold: float, tested: Tested) -> Floats:
    return loss(tested._replace(threshold=threshold))


def complement(loss: float, variance: float) -> float:
    return 1 - loss
