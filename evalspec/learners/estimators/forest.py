"""Breiman's random forest."""

from math import ceil, sqrt
from typing import Any

from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import Method, TrainingSet
from evalspec.learners.estimators.tree import DEPTH, LEAF, criterion
from evalspec.learners.kind import OF_MEANS, LearnerKind

_TREES = 300
_LEAF = 5  # Leaves of one row would give probabilities of 0 and 1.


def _train(training: TrainingSet) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    columns = training.x.shape[1]
    # Breiman's choices: the root of the number of columns for classes, and a third for numbers.
    tries = ceil(sqrt(columns) if training.has_classes else max(sqrt(columns), columns / 3))
    forest = (RandomForestClassifier if training.has_classes else RandomForestRegressor)(
        training.setting("trees", _TREES),
        criterion=criterion(training),
        max_depth=training.setting("depth"),
        min_samples_leaf=training.setting("leaf", _LEAF),
        max_features=min(columns, training.setting("tries", tries)),
        random_state=training.seed,
    )
    return forest.fit(training.x, training.y, training.weights)


def _settings(forest: Any) -> dict[str, float | None]:
    return {
        "trees": forest.n_estimators,
        "depth": forest.max_depth,
        "leaf": forest.min_samples_leaf,
        "tries": forest.max_features,
    }


FOREST = LearnerKind(
    "forest",
    f"`forest(terms, trees = {_TREES})` is a random forest, with `depth`, `leaf` and `tries`",
    "random forest",
    Method(_train, counts_votes=True, settings=_settings),
    (
        Argument("trees", "whole number", most=100_000),
        DEPTH,
        LEAF,
        Argument("tries", "whole number", "by name"),
    ),
    families=OF_MEANS,
    takes_missing=True,
)
