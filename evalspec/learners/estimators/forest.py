"""Breiman's random forest."""

from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import Estimator
from evalspec.learners.kind import LearnerKind, LearningTask
from evalspec.learners.learner import Learner

_TREES = 300
_LEAF = 5  # Leaves of one row would give probabilities of 0 and 1.


def _forest(task: LearningTask) -> Learner:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestClassifier if task.target.classes else RandomForestRegressor
    trees, seed = task.arguments.get("trees", _TREES), task.seed % 2**32
    forest = kind(trees, min_samples_leaf=_LEAF, random_state=seed)
    return Estimator(task.design, task.target, forest)


FOREST = LearnerKind(
    "forest",
    f"a random forest of {_TREES} `trees`",
    "random forest",
    _forest,
    (Argument("trees", "whole number", most=100_000),),
)
