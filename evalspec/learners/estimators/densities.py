"""Classifiers that model each class's predictors, with scikit-learn's interface and R's figures.

scikit-learn's own divide their variances by n, take no weights, and have no naive Bayes for
numbers beside categories.
"""
# mypy: allow-subclassing-any

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from evalspec.arrays import Floats, Ints, narrowed, take_rows
from evalspec.errors import FitError

_COLLINEAR = 1e-8  # Of a direction's variance within classes, as MASS's `tol` squared.
_RARE = 0.001  # e1071's `threshold`: the chance of a level that a class never showed.


class _Generative(ClassifierMixin, BaseEstimator):
    def fit(self, x: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.classes_ = np.unique(y)
        members = (np.flatnonzero(y == each) for each in self.classes_)
        parts = [(take_rows(np.asarray(x), rows), weights.take(rows)) for rows in members]
        self.priors_ = np.array([own.sum() for _, own in parts]) / weights.sum()
        self._learn(parts)
        return self

    def predict_proba(self, x: Floats) -> Floats:
        log_densities = self._log_densities(np.asarray(x, float))
        return softmax(log_densities + np.log(self.priors_)[:, None], axis=0).T

    def predict(self, x: Floats) -> Ints:
        return self.classes_[self.predict_proba(x).argmax(axis=1)]

    def _learn(self, parts: list[tuple[Floats, Floats]]) -> None:
        """From each class's rows and their weights."""
        raise NotImplementedError

    def _log_densities(self, x: Floats) -> Floats:
        """Classes × rows, up to a constant."""
        raise NotImplementedError


class Discriminant(_Generative):
    """Normal classes, whose covariance is `pooled` (MASS's `lda`) or their own (`qda`)."""

    def __init__(self, pooled: bool = True) -> None:
        self.pooled = pooled

    def _learn(self, parts: list[tuple[Floats, Floats]]) -> None:
        self.means_ = np.array([weights @ x / weights.sum() for x, weights in parts])
        sizes, covariances = np.array([len(x) for x, _ in parts]), []
        for (x, weights), mean in zip(parts, self.means_, strict=True):
            # Less its first row, a constant column is exactly 0, whatever the mean's rounding.
            centred = x - np.where(np.ptp(x, axis=0), mean, x[0])
            covariances.append((centred.T * weights) @ centred / weights.sum())
        if self.pooled:
            within = np.tensordot(self.priors_, covariances, 1)
            common = _sphering(within * sizes.sum() / max(1, sizes.sum() - len(sizes)))
            if not common.size:
                raise FitError("every column is constant within the classes")
            self.spherings_ = [common] * len(parts)
            return
        self.spherings_ = [
            _sphering(own * size / max(1, size - 1))
            for own, size in zip(covariances, sizes, strict=True)
        ]
        if any(each.shape[1] < each.shape[0] for each in self.spherings_):
            raise FitError("within a class its columns are collinear, or the rows too few for them")

    def _log_densities(self, x: Floats) -> Floats:
        found = []
        for mean, sphering in zip(self.means_, self.spherings_, strict=True):
            volume = 0 if self.pooled else np.linalg.slogdet(sphering)[1]
            found.append(volume - np.square(sphering.T @ (x - mean).T).sum(axis=0) / 2)
        return np.array(found)


def _sphering(covariance: Floats) -> Floats:
    """Takes the columns to uncorrelated ones of variance 1, less directions that have none."""
    scales = np.sqrt(np.diag(covariance))
    scales = np.where(scales > 0, scales, np.inf)
    variances, directions = np.linalg.eigh(covariance / np.outer(scales, scales))
    kept = variances > _COLLINEAR
    return directions[:, kept] / np.sqrt(variances[kept]) / scales[:, None]


class NaiveBayes(_Generative):
    """As e1071's: numbers are normal, categories have tables, and a missing value is skipped.

    `levels` has each column's number of them, which is 0 for a number.
    """

    def __init__(self, levels: Sequence[int] = ()) -> None:
        self.levels = levels

    def _learn(self, parts: list[tuple[Floats, Floats]]) -> None:
        self.tables_: list[Floats] = []
        for column, levels in enumerate(self.levels):
            own = [_known(x[:, column], weights) for x, weights in parts]
            self.tables_.append(_shares(own, levels) if levels else _normals(own))

    def _log_densities(self, x: Floats) -> Floats:
        total = np.zeros((len(self.classes_), len(x)))
        for values, levels, table in zip(x.T, self.levels, self.tables_, strict=True):
            if levels:
                term = np.log(table).T.take(np.nan_to_num(values).astype(np.intp), axis=1)
                term[:, np.isnan(values)] = np.nan
            else:
                means, sds = table[..., None]
                term = -np.log(sds) - ((values - means) / sds) ** 2 / 2
            total += np.where(np.isnan(term).any(axis=0), 0, term)
        return total


def _known(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    rows = narrowed(slice(None), ~np.isnan(values))
    return values[rows], weights[rows]


def _shares(classes: list[tuple[Floats, Floats]], levels: int) -> Floats:
    """Levels × classes."""
    counts = np.array([np.bincount(x.astype(np.intp), w, levels) for x, w in classes], float).T
    return np.where(counts == 0, _RARE, counts / counts.sum(axis=0))


def _normals(classes: list[tuple[Floats, Floats]]) -> Floats:
    """The classes' means, and their standard deviations; NaN where the column says nothing."""
    spread = np.concatenate([x for x, _ in classes])
    if min(len(x) for x, _ in classes) < 2 or not np.ptp(spread):
        return np.full((2, len(classes)), np.nan)
    means = [weights @ x / weights.sum() for x, weights in classes]
    variances = [
        weights @ (x - mean) ** 2 / weights.sum() * len(x) / (len(x) - 1)
        for (x, weights), mean in zip(classes, means, strict=True)
    ]
    # A class in which the column is constant would otherwise have an infinite density.
    sds = [
        np.sqrt(own) if np.ptp(x) else _RARE * spread.std()
        for (x, _), own in zip(classes, variances, strict=True)
    ]
    return np.array([means, sds])
