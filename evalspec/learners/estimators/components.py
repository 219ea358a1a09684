"""Regression on a few components of the standardised columns: principal ones, or those of PLS."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import FitError, counted
from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import EstimatorFit, Method, TrainingSet
from evalspec.learners.kind import LearnerKind
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn
from evalspec.solvers.basis import householder

_LONG = 1000  # Rows for each column.
_ROUNDING = 1e-8  # Of the largest component.


def _components(training: TrainingSet) -> int:
    k, (rows, columns) = training.setting("k"), training.x.shape
    if k > min(rows - 1, columns):
        size = f"{counted(columns, 'column')} and {counted(rows, 'training row')}"
        raise FitError(f"{k:,} components are too many for {size}")
    return int(k)


def _rows(training: TrainingSet) -> tuple[Floats, Floats]:
    """x and y. A long fold gives a few rows with its means and covariances, and so with its fit."""
    x, y = training.x, training.y
    if training.sample.parent is None or len(x) < _LONG * x.shape[1]:
        return x, y
    both, first = np.vstack([x.T, y]).T, np.r_[x[0], y[0]]
    both -= first  # So a constant column is exactly 0, whatever its mean's rounding.
    both -= (shift := both.mean(axis=0))
    arms = householder(both, np.full(len(x), both.shape[1] / len(x)))
    few = first + shift + np.vstack([arms, -arms])
    return few[:, :-1], few[:, -1]


def _principal(training: TrainingSet) -> Any:
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    # Both are exact, where scikit-learn's own choice may be an approximation.
    solver = "covariance_eigh" if len(training.x) > training.x.shape[1] else "full"
    components = PCA(_components(training), svd_solver=solver)
    return make_pipeline(StandardScaler(), components, LinearRegression()).fit(*_rows(training))


def _partial(training: TrainingSet) -> Any:
    from sklearn.cross_decomposition import PLSRegression

    rows = _rows(training)
    fitted = PLSRegression(k := _components(training)).fit(*rows)
    # Past the columns' rank a component is rounding error, and scikit-learn gives it a vast slope.
    sizes = np.linalg.norm(fitted.x_scores_, axis=0)
    real = int(np.count_nonzero(sizes > _ROUNDING * sizes.max()))
    return PLSRegression(real).fit(*rows) if 0 < real < k else fitted


def _slopes(fit: EstimatorFit) -> Iterator[Exhibit]:
    """The model is linear, so its predictions one step along each column give its slopes."""
    training = fit.training
    centre, steps = training.x.mean(axis=0), training.x.std(axis=0)
    steps[steps == 0] = 1
    level, *moved = fit.estimator.predict(np.vstack([centre, centre + np.diag(steps)]))
    slopes = (np.array(moved) - level) / steps
    names = ["Intercept", *(each.name for each in training.features)]
    values = zip(names, [level - slopes @ centre, *slopes], strict=True)
    yield Listing(
        "slopes",
        f"The model of {counted(training.setting('k'), 'component')}, in the columns' own units",
        [ListingColumn("name", "Term", "name"), ListingColumn("estimate", "estimate")],
        [{"name": name, "estimate": float(value)} for name, value in values],
    )


PCR, PLS = (
    LearnerKind(
        name,
        f"`{name}(terms, k)` is regression on k {components} of the standardised columns",
        noun,
        Method(train, as_in_regression=True, exhibits=_slopes),
        (Argument("k", "whole number", "required"),),
        suits=("numbers",),
        families=("gaussian",),
        takes_weights=False,
    )
    for name, components, noun, train in (
        ("pcr", "principal components", "principal-components regression", _principal),
        ("pls", "PLS components", "partial least-squares regression", _partial),
    )
)
