"""The k nearest neighbours, on standardised columns."""

from typing import Any

from evalspec.errors import FitError
from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import Method, TrainingSet
from evalspec.learners.kind import OF_MEANS, LearnerKind

_K = 10


def _train(training: TrainingSet) -> Any:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    rows = len(training.y)
    if (k := training.setting("k", min(_K, rows))) > rows:
        raise FitError(f"{k:,} neighbours need as many training rows, and there are {rows:,}")
    neighbours = (KNeighborsClassifier if training.has_classes else KNeighborsRegressor)(k)
    return make_pipeline(StandardScaler(), neighbours).fit(training.x, training.y)


def _settings(pipeline: Any) -> dict[str, float | None]:
    return {"k": pipeline[-1].n_neighbors}


KNN = LearnerKind(
    "knn",
    f"`knn(terms, k = {_K})` averages the nearest rows, on standardised columns",
    "nearest-neighbour model",
    Method(_train, counts_votes=True, settings=_settings),
    (Argument("k", "whole number"),),
    families=OF_MEANS,
    takes_weights=False,
)
