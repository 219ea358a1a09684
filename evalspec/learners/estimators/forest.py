"""Breiman's random forest."""

from collections.abc import Iterator
from math import ceil, sqrt
from operator import attrgetter
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import Method, TrainingSet
from evalspec.learners.estimators.tree import DEPTH, LEAF, criterion
from evalspec.learners.kind import OF_MEANS, LearnerKind

_TREES = 300
_LEAF = 5  # Leaves of one row would give probabilities of 0 and 1.


class _Forest:
    """scikit-learn's forest, without the checks and copies that it makes for each tree.

    On a few thousand rows they take a third of its time.
    """

    def __init__(self, forest: Any, training: TrainingSet) -> None:
        self.forest, trees = forest, forest.n_estimators
        if training.weights is not None or np.isnan(training.x).any():
            forest.fit(training.x, training.y, training.weights)
        else:
            forest.set_params(n_estimators=1).fit(training.x, training.y)
            forest.estimators_ += _other_trees(forest.estimators_[0], trees, training)
            forest.n_estimators = trees
        self.classes_ = getattr(forest, "classes_", None)

    def predict(self, x: Floats, method: str = "predict") -> Any:
        from sklearn.utils import check_array

        x = check_array(x, dtype=np.float32, ensure_all_finite="allow-nan")
        trees = self.forest.estimators_
        return sum(getattr(tree, method)(x, check_input=False) for tree in trees) / len(trees)

    def predict_proba(self, x: Floats) -> Any:
        return self.predict(x, "predict_proba")


def _other_trees(first: Any, trees: int, training: TrainingSet) -> Iterator[Any]:
    """Each has the seed and the resample that scikit-learn would give it."""
    from sklearn import config_context

    x, y, rows = training.x.astype(np.float32), training.y, len(training.y)
    if training.has_classes:
        y = np.unique(y, return_inverse=True)[1]
    stream = np.random.RandomState(training.seed)  # To seed it again is quicker than to make one.
    settings = first.get_params() | {"random_state": stream}
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for seed in stream.randint(np.iinfo(np.int32).max, size=trees)[1:].tolist():
            stream.seed(seed)
            counts = np.bincount(stream.randint(0, rows, rows), minlength=rows)
            stream.seed(seed)
            tree = type(first)(**settings).fit(x, y, counts, check_input=False)
            tree.random_state = seed
            yield tree


def _train(training: TrainingSet) -> _Forest:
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
    return _Forest(forest, training)


def _settings(trained: _Forest) -> dict[str, float | None]:
    forest = trained.forest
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
    Method(_train, counts_votes=True, settings=_settings, library=attrgetter("forest")),
    (
        Argument("trees", "whole number", most=100_000),
        DEPTH,
        LEAF,
        Argument("tries", "whole number", "by name"),
    ),
    families=OF_MEANS,
    takes_missing=True,
)
