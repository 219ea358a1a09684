"""Metrics of the predicted class: the likeliest, or the event wherever it passes a threshold."""

from collections.abc import Callable

import numpy as np

from evalspec.arrays import Floats
from evalspec.metrics.metric import CLASSES, TWO_CLASSES, Metric, Predicted, Tested, complement


def predicted_classes(tested: Tested) -> Floats:
    # Rounding keeps an exact tie, such as a balanced fold's ½, from being settled by noise.
    if tested.predicted.ndim == 2:
        return tested.predicted.round(9).argmax(axis=1).astype(float)
    return (tested.predicted > tested.parts.get("threshold", tested.threshold) + 1e-9).astype(float)


def _wrong(tested: Tested) -> Floats:
    if tested.predicted.ndim == 2:
        return (predicted_classes(tested) != tested.observed).astype(float)
    return np.abs(tested.observed - predicted_classes(tested))


def _ratio(tested: Tested, above: Floats, below: Floats) -> Floats:
    """Pseudo-values of a ratio of two weighted sums. They are NaN where the second is 0."""
    total = tested.weights @ below
    ratio = tested.weights @ above / total
    return ratio + (above - ratio * below) * (tested.weights.sum() / total)


def _false_alarms(tested: Tested) -> Floats:
    flagged = predicted_classes(tested)
    return _ratio(tested, flagged * (1 - tested.observed), flagged)


def _missed_events(tested: Tested) -> Floats:
    return _ratio(tested, tested.observed * (1 - predicted_classes(tested)), tested.observed)


def _flagged_others(tested: Tested) -> Floats:
    others = 1 - tested.observed
    return _ratio(tested, others * predicted_classes(tested), others)


def _f1_shortfall(tested: Tested) -> Floats:
    return _ratio(tested, _wrong(tested), tested.observed + predicted_classes(tested))


def _balanced_error(tested: Tested) -> Floats:
    """The mean, over the classes that occur, of the share of each that is misclassified."""
    if tested.predicted.ndim == 1:
        return (_missed_events(tested) + _flagged_others(tested)) / 2
    wrong, classes = _wrong(tested), np.unique(tested.observed[tested.weights > 0])
    members = ((tested.observed == each).astype(float) for each in classes)
    return np.sum([_ratio(tested, wrong * each, each) for each in members], axis=0) / len(classes)


def _share(
    name: str,
    description: str,
    shortfall: Callable[[Tested], Floats],
    of_counts: Callable[[Floats, Floats, Floats, Floats], Floats],
    suits: tuple[Predicted, ...] = TWO_CLASSES,
    pooled: bool = True,
) -> Metric:
    """A score from 0 to 1, of which `shortfall` gives the distance from 1."""
    return Metric(
        name,
        description,
        shortfall,
        suits,
        "higher",
        complement,
        pooled=pooled,
        classifies=True,
        of_counts=of_counts,
        bounds=(0, 1),
    )


def _error_of(hits: Floats, alarms: Floats, misses: Floats, rejections: Floats) -> Floats:
    return (alarms + misses) / (hits + alarms + misses + rejections)


def _balanced_of(hits: Floats, alarms: Floats, misses: Floats, rejections: Floats) -> Floats:
    return (misses / (hits + misses) + alarms / (alarms + rejections)) / 2


ERROR = Metric(
    "error", "error rate", _wrong, CLASSES, classifies=True, of_counts=_error_of, bounds=(0, 1)
)
ACCURACY = _share("accuracy", "accuracy", _wrong, _error_of, CLASSES, pooled=False)
BALANCED_ACCURACY = _share(
    "balanced_accuracy", "balanced accuracy", _balanced_error, _balanced_of, CLASSES
)
PRECISION = _share("precision", "precision", _false_alarms, lambda tp, fp, fn, tn: fp / (tp + fp))
RECALL = _share("recall", "recall", _missed_events, lambda tp, fp, fn, tn: fn / (tp + fn))
SPECIFICITY = _share(
    "specificity", "specificity", _flagged_others, lambda tp, fp, fn, tn: fp / (fp + tn)
)
F1 = _share("f1", "F1 score", _f1_shortfall, lambda tp, fp, fn, tn: (fp + fn) / (2 * tp + fp + fn))
