"""The k nearest neighbours, on standardised columns."""

from operator import attrgetter
from typing import Any, cast

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import FitError
from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import Method, TrainingSet
from evalspec.learners.kind import OF_MEANS, LearnerKind

_K = 10
_MOST_COLUMNS = 15  # With more, no tree helps, and scikit-learn measures every distance.
_LEAF = 48
_PROBED = 32  # Rows that show whether ties are the rule.
_TIED = 1e-9


class _Neighbours:
    """scikit-learn's predictions, from SciPy's k-d tree, which is twice as quick.

    Which of several equally near rows counts depends on the search, so ties go to scikit-learn.
    """

    def __init__(self, k: int, training: TrainingSet) -> None:
        from scipy.spatial import KDTree
        from sklearn.preprocessing import StandardScaler

        self.k, self._y = k, training.y
        self._scaler = StandardScaler().set_output(transform="default")  # Whatever a user has set.
        self._z = self._scaler.fit_transform(training.x)
        self.classes_ = np.unique(training.y) if training.has_classes else None
        rows, columns = self._z.shape
        suits_tree = columns <= _MOST_COLUMNS and k < rows // 2
        self._tree: Any = KDTree(self._z, _LEAF, balanced_tree=False) if suits_tree else None
        self._pipeline: Any = None

    @property
    def pipeline(self) -> Any:
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
        from sklearn.pipeline import make_pipeline

        if self._pipeline is None:
            kind = KNeighborsRegressor if self.classes_ is None else KNeighborsClassifier
            self._pipeline = make_pipeline(self._scaler, kind(self.k).fit(self._z, self._y))
        return self._pipeline

    def predict(self, x: Floats) -> Any:
        return self._y[self._nearest(x)].mean(axis=1)

    def predict_proba(self, x: Floats) -> Any:
        votes, classes = self._y[self._nearest(x)], cast(Ints, self.classes_)
        return np.column_stack([(votes == each).mean(axis=1) for each in classes])

    def _nearest(self, x: Floats) -> Ints:
        z = self._scaler.transform(x)
        if self._tree and self._search(z[:_PROBED])[1].mean() < 0.5:
            nearest, is_tied = self._search(z)
        else:
            nearest, is_tied = np.empty((len(z), self.k), np.intp), np.ones(len(z), bool)
        if is_tied.any():
            nearest[is_tied] = self.pipeline[-1].kneighbors(z[is_tied], return_distance=False)
        return nearest

    def _search(self, z: Floats) -> tuple[Ints, Bools]:
        distances, nearest = self._tree.query(z, self.k + 1)
        return nearest[:, :-1], ~(distances[:, -2] < distances[:, -1] * (1 - _TIED))


def _train(training: TrainingSet) -> _Neighbours:
    rows = len(training.y)
    if (k := training.setting("k", min(_K, rows))) > rows:
        raise FitError(f"{k:,} neighbours need as many training rows, and there are {rows:,}")
    return _Neighbours(k, training)


def _settings(neighbours: _Neighbours) -> dict[str, float | None]:
    return {"k": neighbours.k}


KNN = LearnerKind(
    "knn",
    f"`knn(terms, k = {_K})` averages the nearest rows, on standardised columns",
    "nearest-neighbour model",
    Method(_train, counts_votes=True, settings=_settings, library=attrgetter("pipeline")),
    (Argument("k", "whole number"),),
    families=OF_MEANS,
    takes_weights=False,
)
