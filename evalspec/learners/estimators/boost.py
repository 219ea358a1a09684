"""Histogram gradient boosting, stopped on a split that respects groups and time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import FitError
from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import Method, TrainingSet
from evalspec.learners.estimators.features import Feature, with_codes
from evalspec.learners.estimators.tree import DEPTH, LEAF
from evalspec.learners.kind import OF_MEANS, LearnerKind
from evalspec.resampling.samples import generator
from evalspec.resampling.splits import Holdout

_RATE = 0.1
_DEPTH = 4
_LEAF = 20
_MOST_TREES = 2000
_USUAL_TREES = 150  # Those that are grown to find their best number, and then again.
_TREE_SECONDS = 0.0005
_HELD_OUT = 0.2
_PATIENCE = 1.5  # Over the rate: the trees that may pass without a gain before it stops.
_MOST_LEVELS = 255  # All that scikit-learn's histograms hold.
_LOSSES = {"count": "poisson", "positive": "gamma"}


def _layout(features: Sequence[Feature]) -> Floats:
    """Of a category with too many levels, the rarest count as missing."""
    x = with_codes(features)
    for column, feature in zip(x.T, features, strict=True):
        if feature.levels and len(shares := feature.levels.shares) > _MOST_LEVELS:
            column[np.isin(column, np.argsort(-shares, kind="stable")[_MOST_LEVELS:])] = np.nan
    return x


def _booster(training: TrainingSet, trees: int, **stopping: Any) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    common = {
        "learning_rate": training.setting("rate", _RATE),
        "max_iter": trees,
        "max_depth": training.setting("depth", _DEPTH),
        "max_leaf_nodes": None,
        # A small table could not be split at all with the usual leaves.
        "min_samples_leaf": training.setting("leaf", min(_LEAF, max(2, len(training.y) // 20))),
        "categorical_features": [each.levels is not None for each in training.features],
        "early_stopping": bool(stopping),
        "random_state": training.seed,
    }
    if training.has_classes:
        return HistGradientBoostingClassifier(**common, **stopping)
    loss = _LOSSES.get(training.task.target.family.response, "squared_error")
    return HistGradientBoostingRegressor(loss, **common, **stopping)


def _train(training: TrainingSet) -> Any:
    trees = training.setting("trees") or _best_size(training)
    return _booster(training, trees).fit(_binnable(training.x), training.y, training.weights)


def _binnable(x: Floats) -> Floats:
    """scikit-learn cannot bin a column that is missing throughout; a constant is as useless."""
    return np.where(np.isnan(x).all(axis=0), 0, x)


def _best_size(training: TrainingSet) -> int:
    """The number of trees that best predicts a part of the training rows from the others.

    scikit-learn's own split would part the rows of a group, and the copies of a row.
    """
    try:
        splits = Holdout(_HELD_OUT).split(training.sample, generator(training.seed, "stopping"))
    except FitError as error:
        raise FitError(f"it needs `trees`, since {error}") from None
    x, y, weights = training.x, training.y, training.weights
    kept = ~np.isin(training.positions, splits.removed[0])
    tested = np.isin(training.positions, splits.tested[0])
    if training.has_classes:
        tested &= np.isin(y, y[kept])
    if not tested.any() or y[kept].min() == y[kept].max():
        raise FitError("it needs `trees`, since the rows are too few to say when to stop")
    patience = max(10, round(_PATIENCE / training.setting("rate", _RATE)))
    booster = _booster(training, _MOST_TREES, n_iter_no_change=patience, tol=0.0).fit(
        _binnable(x[kept]),
        y[kept],
        None if weights is None else weights[kept],
        X_val=x[tested],
        y_val=y[tested],
        sample_weight_val=None if weights is None else weights[tested],
    )
    return max(1, int(booster.validation_score_.argmax()))


def _settings(booster: Any) -> dict[str, float | None]:
    return {
        "trees": booster.n_iter_,
        "rate": booster.learning_rate,
        "depth": booster.max_depth,
        "leaf": booster.min_samples_leaf,
    }


def _python_seconds(settings: Mapping[str, Any]) -> float:
    """scikit-learn grows each tree in Python, node by node."""
    return float(settings.get("trees") or _USUAL_TREES) * _TREE_SECONDS


BOOST = LearnerKind(
    "boost",
    "`boost(terms)` is gradient boosting, with `trees`, `rate`, `depth` and `leaf`",
    "boosted model",
    Method(_train, _layout, settings=_settings, python_seconds=_python_seconds),
    (
        Argument("trees", "whole number", most=100_000),
        Argument("rate", "positive number", "by name", most=1),
        DEPTH,
        LEAF,
    ),
    families=OF_MEANS,
    takes_missing=True,
)
